"""The seam through which an autopilot run gets help from inside a client, such as declining a dialog."""

from typing import NamedTuple, Protocol, runtime_checkable

from sessionwatch.core.agent import Agent, Session
from sessionwatch.core.message import Message
from sessionwatch.core.snapshot import Snapshot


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


@runtime_checkable
class SupportsRuns(Protocol):
    """A driver whose client can help an unattended run."""

    def open_run_support(self, agent: Agent) -> RunSupport:
        """Arranges nothing until its first `step`."""


@runtime_checkable
class PausesGoals(Protocol):
    """A driver that can pause its client's `/goal`."""

    GOAL_PAUSED: Message
    """What the user is told after a pause, with how to take the goal up again."""

    def pause_goal(self, agent: Agent, session: Session) -> Message | None:
        """Returns None once the goal is paused, or else why it could not be."""
