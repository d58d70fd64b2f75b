"""How an agent records in one list that a task is done, blocked or waiting."""

from typing import NamedTuple

from sessionwatch.core.message import Message


class Marking(NamedTuple):
    """Three clauses for autopilot's prompt. `protocols.marking.marking_for` makes them.

    Each is in our own words, and holds nothing that a project's files chose. Where a clause is None,
    the list has no way to say it, and autopilot has to remember the parked task itself.
    """

    done: Message
    """Completes "When it is finished and works, ...", as in "change its `[ ]` to `[x]`"."""
    blocked: Message | None = None
    """Completes "If it needs a decision or a secret, leave it undone: ..."."""
    waiting: Message | None = None
    """Completes "If it only waits for another task, ..."."""
