"""What passes between the pure machine and `Run`: what it is told, and what it wants sent, done or noted."""

from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.journal.entries import Record
from sessionwatch.model.actions import Action
from sessionwatch.model.text import Message
from sessionwatch.sending.send import Send

Keys: TypeAlias = tuple[int, ...]
"""Tasks, by their keys in `model.task_keys.identities`."""


class Inputs(NamedTuple):
    """What autopilot needs at each step besides the snapshot."""

    tree: Tree | None = Tree()
    """None until there is a restore point of the tree as it is now."""
    sends: Sequence[Send] = ()
    """The outbox's, from which it knows our prompts from the user's."""
    is_occupied: bool = False
    """A cycle or another send is under way."""
    is_send_waiting: bool = False
    """A person's send is yet to go. It goes before anything of the run's."""
    slept: float = 0.0
    """Seconds that the machine has slept during the run."""
    state_failure: Message | None = None
    """Why the state folder cannot be relied on."""


class Past(NamedTuple):
    """What earlier runs and the user's review have left for this one."""

    shelved: frozenset[int] = frozenset()
    dropped: frozenset[int] = frozenset()
    sent_back: frozenset[int] = frozenset()


class Purpose(Enum):
    """What a brief asks the agent to do."""

    TASK = auto()
    MEND_CHECK = auto()
    MEND_LIST = auto()


class Move(NamedTuple):
    """What autopilot wants sent."""

    action: Action
    why: Message
    brief: Message | None = None
    """Follows the action's own words."""
    purpose: Purpose | None = None
    task: int | None = None
    """The key of the task that the brief hands over."""
    is_saved: bool = False
    """For a cycle: it may compact with no save."""


class ChoreKind(Enum):
    """What `Run` can do in the project while the agent rests."""

    CHECK = auto()
    SHELVE = auto()
    BRING_BACK = auto()
    PUT_BACK = auto()
    """Brings back work that was wrongly blamed, with its ticks."""
    COMMIT = auto()


class Chore(NamedTuple):
    """The machine asks for one by setting `Autopilot.chore`, and `checking` hears how it went."""

    kind: ChoreKind
    keys: Keys = ()
    """A commit with none is of the saves."""
    has_failed_check: bool = False
    """For shelving: that is the reason."""


class Note(NamedTuple):
    """A journal entry that has yet to be written."""

    text: Message
    record: Record


def without(keys: Keys, others: Collection[int]) -> Keys:
    return tuple(key for key in keys if key not in others)


def joined(*groups: Iterable[int]) -> Keys:
    """In order, and each key once."""
    return tuple(dict.fromkeys(key for group in groups for key in group))
