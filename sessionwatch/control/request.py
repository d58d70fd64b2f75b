"""The request: what a key, a command or a script asks for."""

from typing import NamedTuple

from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.conversation import Place
from sessionwatch.core.run import Bounds
from sessionwatch.core.snapshot import Phrase
from sessionwatch.core.steering import Steer


class Request(NamedTuple):
    """One action that somebody wants. `Controller.step` takes it, and may post it to another process."""

    action: Action
    text: str = ""
    """A note's words. For CANCEL, the id of the one request to withdraw."""
    is_forced: bool = False
    """Overrides the resume/continue check, or confirms compacting unsaved work."""
    bounds: Bounds = Bounds()
    """For starting autopilot. They can hold a command, so they never pass through a file."""
    wait: float | None = None
    """How long it may wait for the way to clear. None waits as a key does."""
    id: str = ""
    phrase: Phrase | None = None
    """The asker's own words for the action, which follow its flags and language."""
    only_halts: bool = False
    """Cancels what is under way, and sends nothing."""
    steer: Steer | None = None
    """Makes a NOTE one about a task. `text` is then the answer, or the new task."""
    task: int | None = None
    """The task that `steer` is about, by its key in `core.ledger.identities`."""
    stops_after_task: bool = False
    """With AUTOPILOT: the run under way ends when its present task does."""
    resumes: bool = False
    """With AUTOPILOT: the run that the user's typing has paused goes on."""
    unsaved_at: Place | None = None
    """With a forced CYCLE: where the conversation stood when the user was asked whether to compact anyway."""
    is_from_agent: bool = False
    """It was made by a process that runs under the agent, so it is not the user's word."""

    @property
    def halts(self) -> bool:
        return self.only_halts or ACTIONS[self.action].halts

    @property
    def starts_run(self) -> bool:
        changes_a_run = self.only_halts or self.stops_after_task or self.resumes
        return self.action is Action.AUTOPILOT and not changes_a_run

    @property
    def asker(self) -> str:
        """Names the process that made it."""
        return self.id.rpartition("-")[0]
