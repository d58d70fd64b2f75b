"""An autopilot run: the bounds that it is given, and why it ends."""

from enum import StrEnum
from typing import NamedTuple


class Bounds(NamedTuple):
    until: float | None = None
    """A time of day, in epoch seconds."""
    seconds: float | None = None
    max_seven_day: int | None = None
    check: str | None = None
    """None leaves it to the user's config."""
    is_fresh: bool = False
    """Clear and start, in place of compact and resume."""


class EndReason(StrEnum):
    COMPLETE = "complete"
    DEADLINE = "deadline"
    QUOTA = "quota"
    STEPS = "steps"
    STUCK = "stuck"
    ERRORS = "errors"
    CHECK_FAILED = "check-failed"
    NEEDS_YOU = "needs-you"
    UNSAVED = "unsaved"
    USER = "user"
    AGENT_EXITED = "agent-exited"
    INTERRUPTED = "interrupted"
    """Its own process died."""
    NO_TASKS = "no-tasks"
    """The list is missing, or holds work that could not be counted."""
    NO_READING = "no-reading"
    UNDELIVERED = "undelivered"
    DISTORTION = "distortion"
    """The agent kept reporting on tasks that are in no file."""

    @property
    def is_success(self) -> bool:
        """The list is done, or a bound is reached."""
        return self in ("complete", "deadline", "quota", "steps")
