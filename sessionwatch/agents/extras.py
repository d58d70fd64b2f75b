"""What a driver can offer beyond reading and sending. `Driver` hands these out.

A `Connection` says what would connect its client, and what is wrong with the set-up. A `RunSupport` gets an
autopilot run help from inside the client, such as declining a dialog.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from sessionwatch.config.values import Settings
from sessionwatch.model.agent import Agent
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message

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

    def plan_mending(self) -> Sequence[SetupEdit]:
        """What would bring up to date the parts that are set up already. It adds no part. Raises Refusal."""

    def diagnose(self, snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
        """Checks each part of the set-up. It changes nothing, and reports a fault instead of raising."""


class DeclinePolicy(NamedTuple):
    """The user's choice to have unanswered dialogs refused."""

    after: float
    """Seconds that a dialog stays open first."""
    message: str
    """What the model reads in place of the tool's result."""


class Declined(NamedTuple):
    """A dialog that was refused. Its texts are outside text, with secrets masked."""

    tool: str
    target: str
    rule: str | None = None
    """The permission rule that would allow the call next time. We only ever show it."""


class RunSupport(Protocol):
    """One run's hold on one client. Whatever it arranges lapses within seconds if the run's process dies."""

    def why_cannot_decline(self, snapshot: Snapshot) -> Message | None:
        """Why dialogs could not be declined now, or None if they could. Changes nothing."""

    def step(self, snapshot: Snapshot, policy: DeclinePolicy | None) -> list[Declined]:
        """Called about once a second during a run. Returns what has been declined since the last call.

        With no policy every dialog waits. It never approves and never types, a person's answer wins, and
        nothing is declined while they type. It returns quickly, and raises nothing.
        """

    def close(self) -> None:
        """Puts the client back to how it behaves on a normal day."""
