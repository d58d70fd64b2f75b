"""A running coding agent, and what can be seen of its session."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.core.activity import Activity, Job
from sessionwatch.core.conversation import Conversation
from sessionwatch.core.gauges import GaugeName, Reading
from sessionwatch.core.message import Message

if TYPE_CHECKING:
    from sessionwatch.core.progress import Document


class AgentState(StrEnum):
    IDLE = "idle"
    BUSY = "busy"
    WAITING = "waiting"
    LIMITED = "limited"
    UNKNOWN = "unknown"


class Agent(NamedTuple):
    kind: str
    pid: int
    folder: Path
    home: Path
    """Its config folder, which stands for one account."""
    pane: str | None = None
    """None when it is not directly in a pane of our tmux server."""
    window: str | None = None

    @property
    def name(self) -> str:
        """In the journal and the state folder."""
        return f"{self.kind}-{self.pid}"


class Goal(NamedTuple):
    """A `/goal`, which makes the client start turn after turn by itself while it is active."""

    objective: str
    is_active: bool


class Session(NamedTuple):
    state: AgentState = AgentState.UNKNOWN
    id: str | None = None
    conversation: Conversation = Conversation()
    readings: Mapping[GaugeName, Reading] = {}
    in_vim_insert: bool = False
    activity: Activity | None = None
    jobs: tuple[Job, ...] = ()
    heard_at: float | None = None
    """The latest sign of life from the conversation or one of its subagents."""
    model: str | None = None
    compactions: int | None = None
    """None unless the whole conversation has been counted."""
    cache_cold_at: float | None = None
    window_tokens: int | None = None
    """The model's real context window."""
    asks_permission: str | None = None
    """The name of the permission mode in force, if it is one that opens dialogs."""
    continues_after_limit: bool = True
    """The client goes on by itself once a 5h limit has reset."""
    own_list: "Document | None" = None
    """The task list or plan that the client itself keeps."""
    has_crashed: bool = False
    """The agent that we followed has gone, and nobody told it to."""
    is_turn_over: bool = False
    """It is busy only with a background subagent: its own turn has ended, and it takes a prompt."""
    goal: Goal | None = None
    other_windows: tuple[tuple[str, Reading], ...] = ()
    """Usage windows that are neither 5h nor 7d, each under its own length, such as "30d"."""
    mode_warning: Message | None = None
    """Why the client's present mode can open a dialog in an unattended run, and how to change that."""
