"""A running coding agent, and what can be seen of its session."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.conversation import Conversation
from sessionwatch.core.gauges import GaugeName, Reading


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


class Session(NamedTuple):
    state: AgentState = AgentState.UNKNOWN
    id: str | None = None
    conversation: Conversation = Conversation()
    readings: Mapping[GaugeName, Reading] = {}
    in_vim_insert: bool = False
