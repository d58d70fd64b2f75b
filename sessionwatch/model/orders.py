"""A send from beginning to end.

A `Request` is what somebody asked for, and an `Order` its exact words. An `Obstacle` may keep them waiting.
A `Receipt` says when they went, and an `Outcome` what came of it.
"""

from enum import Enum, StrEnum
from typing import NamedTuple

from sessionwatch.model.actions import ACTIONS, Action, Steer
from sessionwatch.model.agent import Place
from sessionwatch.model.run import Bounds
from sessionwatch.model.text import Message, msg


class Phrase(NamedTuple):
    """An action's words, ready to type into this agent."""

    idle: str
    mid_turn: str
    pauses: bool = False

    def followed_by(self, more: str) -> "Phrase":
        """With a full stop between the two, except after a slash command, where it would be an argument."""

        def joined(words: str) -> str:
            return f"{words} {more}" if words[0] == "/" or words[-1] in ".!?。！？" else f"{words}. {more}"

        return self._replace(idle=joined(self.idle), mid_turn=joined(self.mid_turn)) if more else self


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
    """The task that `steer` is about, by its key in `model.task_keys.identities`."""
    stops_after_task: bool = False
    """With AUTOPILOT: the run under way ends when its present task does."""
    resumes: bool = False
    """With AUTOPILOT: the run that the user's typing has paused goes on."""
    unsaved_at: Place | None = None
    """With a forced CYCLE: where the conversation stood when the user was asked whether to compact anyway."""
    is_from_agent: bool = False
    """It was made by a process that runs under the agent, so it is not the user's word."""
    turn: int | None = None
    """The turn that `steer` is about, in the place of a task."""
    is_kept: bool = False
    """It waited for an agent, and goes back to waiting if it cannot be sent."""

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


class Order(NamedTuple):
    action: Action
    phrase: Phrase
    needs_idle: bool = False
    is_automatic: bool = False
    """Nobody pressed a key for it."""


class Receipt(NamedTuple):
    """Enter has been pressed on `text`."""

    action: Action
    text: str
    at: float
    session_id: str | None
    position: int
    """Where the transcript stood before."""


class Obstacle(Enum):
    BUSY = msg("the agent is busy")
    DIALOG = msg("a dialog is open")
    DRAFT = msg("there is a draft in the prompt")
    COPY_MODE = msg("the agent's pane is in copy mode")
    NO_PROMPT = msg("the agent is not at its prompt")
    UNKNOWN_STATE = msg("the agent's state is unknown")
    TYPING = msg("you are typing in the agent's pane")
    SETTLING = msg("the agent's prompt has only just become free")
    RUN_BUSY = msg("autopilot is still finishing with the last turn")
    LOCKED = msg("another monitor is sending")
    WITHHELD = msg("Enter was not pressed, and the words are still in the agent's prompt")
    NOT_TAKEN = msg("the agent did not take Enter, and the words are still in its prompt")
    SYNCHRONIZED = msg("synchronize-panes is on")
    INPUT_OFF = msg("the agent's pane takes no input")
    LIMITED = msg("a usage limit is reached")
    GONE = msg("the agent has exited or is suspended")
    NO_TMUX = msg("tmux does not answer")
    NOT_BUSY = msg("the agent is not busy")
    UNSAFE_TEXT = msg("these words are too long, or would switch the agent's mode")
    STOPPED_BY_YOU = msg("stopped by you: the agent takes nothing until you send it something")
    REFUSED = msg("the agent refused it")
    NOT_COLLECTED = msg("the agent did not collect it in time")
    NO_RECEIPT = msg("the agent did not confirm it, but it may have arrived")
    OTHER_CONVERSATION = msg("the agent's pane shows a subagent or a side conversation")
    ENTER_REBOUND = msg("the agent's key bindings give Enter another job")
    SCREEN_READER = msg("the agent is in screen-reader mode, which has no prompt box to check")
    NO_TRANSCRIPT = msg("the agent keeps no transcript, so nothing could be seen to arrive")
    GARBLED = msg("the prompt did not show these words as written, so they were taken back")
    NO_TURN = msg("no turn is running: only Escape in the agent stops a compaction or background work")

    @property
    def is_final(self) -> bool:
        """Waiting would not help, or would surprise."""
        return self in _FINAL


_FINAL = {
    Obstacle.NOT_TAKEN,
    Obstacle.SYNCHRONIZED,
    Obstacle.INPUT_OFF,
    Obstacle.LIMITED,
    Obstacle.GONE,
    Obstacle.NO_TMUX,
    Obstacle.NOT_BUSY,
    Obstacle.UNSAFE_TEXT,
    Obstacle.STOPPED_BY_YOU,
    Obstacle.REFUSED,
    Obstacle.NOT_COLLECTED,
    Obstacle.NO_RECEIPT,
    Obstacle.ENTER_REBOUND,
    Obstacle.SCREEN_READER,
    Obstacle.NO_TRANSCRIPT,
    Obstacle.GARBLED,
    Obstacle.NO_TURN,
}


class Clearance(NamedTuple):
    """Whether words could reach the agent now."""

    obstacle: Obstacle | None
    draft: str | None = None
    is_busy: bool = False


class Status(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    DELIVERED = "delivered"
    FAILED = "failed"
    NOTICE = "notice"


class Outcome(NamedTuple):
    status: Status
    text: Message
    at: float


class CycleStep(Enum):
    """A step that ends in -ING waits for the outcome of the send that the step before it made.

    The owner's file stores these numbers, so they never change.
    """

    SAVE = 1
    SAVING = 2
    COMPACT = 3
    COMPACTING = 4
    RESUME = 5
    RESUMING = 6
    DONE = 7
    UNSAVED = 8
    """Stopped because the work is not saved. Only the user can take it on from here."""
    STOPPED = 9

    @property
    def is_over(self) -> bool:
        return self in (CycleStep.DONE, CycleStep.UNSAVED, CycleStep.STOPPED)
