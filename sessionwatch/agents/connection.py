"""What an agent's package says about its own set-up: the change that would connect it, and what is wrong."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from sessionwatch.config.settings import Settings
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import Message
from sessionwatch.core.snapshot import Snapshot

OK, NOTE, FAIL = ("ok", "green"), ("note", "yellow"), ("FAIL", "red")


class Finding(NamedTuple):
    """One line of `doctor`: how bad it is (OK, NOTE or FAIL), what was found, and what to do."""

    level: tuple[str, str]
    text: Message
    remedy: Message | None = None


class SetupEdit(NamedTuple):
    """One part of a set-up, to be shown before it is made."""

    title: Message
    diff: Sequence[str]
    apply: Callable[[], Sequence[Path]]
    """Returns the backups that it made. Raises Refusal."""
    next_step: Message | None = None
    """What the user must then do for it to take effect."""


class SetupPlan(NamedTuple):
    """The edits that `setup` would make, and what would still be wrong after them."""

    edits: Sequence[SetupEdit]
    warnings: Sequence[Message]


class Connection(Protocol):
    """A module that connects one kind of client. `setup`, `doctor` and the monitor's connect key call it.

    With no agent, it acts on the config folder that a new client would use.
    """

    def plan_setup(
        self, agent: Agent | None, project: Path, *, hooks: bool = False, mod: bool = True, undo: bool = False
    ) -> SetupPlan:
        """What would connect the client, or with `undo` disconnect it. It writes nothing itself.

        Raises Refusal if the client's settings cannot be read, or not changed without loss.
        """

    def diagnose(self, snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
        """Checks each part of the set-up. It changes nothing, and reports a fault instead of raising."""
