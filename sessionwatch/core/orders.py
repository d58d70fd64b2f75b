"""What is asked for, what stands in its way, and what came of it."""

from enum import Enum, StrEnum
from typing import NamedTuple

from sessionwatch.core.actions import Action
from sessionwatch.core.message import Message, msg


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
