"""What an agent is doing at this moment, where its client tells."""

from enum import StrEnum
from typing import NamedTuple


class ActivityKind(StrEnum):
    THINKING = "thinking"
    TOOL = "tool"
    RETRYING = "retrying"
    COMPACTING = "compacting"
    ASKING = "asking"
    IDLE = "idle"


class Activity(NamedTuple):
    kind: ActivityKind
    text: str = ""
    """The tool and its target, the error, the question, or the end of the last message. Clean and masked."""
    since: float | None = None
    attempt: int | None = None
    """Which retry this is."""


class Job(NamedTuple):
    """A subagent or a shell command that runs beside the conversation."""

    is_subagent: bool
    name: str
    since: float | None = None
