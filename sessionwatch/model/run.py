"""An autopilot run as every package sees it: its bounds, how it stands, why it ends, and its git checkout.

`Bounds` and `RunStatus` are stored by position, so a new field goes at the end and has a default.
"""

import re
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal, NamedTuple

from sessionwatch.model.text import Message, Refusal, msg


class Bounds(NamedTuple):
    """What the user chose for one run, with flags or in the form."""

    until: float | None = None
    """A time of day, in epoch seconds."""
    seconds: float | None = None
    max_seven_day: int | None = None
    check: str | None = None
    """None leaves it to the user's config."""
    is_fresh: bool = False
    """Clear and start, in place of compact and resume."""
    tasks: int | None = None
    """End after this many tasks are done."""
    on_dialog: str | None = None
    """Either "wait" or "decline". None leaves it to the user's config."""
    commits: bool = False
    """Commit each task as it passes."""
    branch: str | None = None
    """The branch to start for those commits."""


def parse_time_of_day(text: str, now: float) -> float:
    """The next moment at which the local clock shows it."""
    found = re.fullmatch(r"([01]?[0-9]|2[0-3])[:：]([0-5][0-9])", text.strip())
    if not found:
        raise Refusal(msg("{text} is not a time such as 07:30", text=text))
    today = datetime.fromtimestamp(now).replace(
        hour=int(found[1]), minute=int(found[2]), second=0, microsecond=0
    )
    return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()


def parse_span(text: str) -> float:
    number = r"([0-9]{1,6}(?:\.[0-9]{1,3})?)"
    found = re.fullmatch(
        f"(?:{number}d)?(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s)?", text.lower().replace(" ", "")
    )
    seconds = (
        sum(float(it or 0) * unit for it, unit in zip(found.groups(), (86400, 3600, 60, 1), strict=True))
        if found
        else 0
    )
    if not seconds:
        raise Refusal(msg("{text} is not a length of time such as 8h, 90m or 1h30m", text=text))
    return seconds


def parse_percent(text: str) -> int:
    found = re.fullmatch(r"(100|[1-9][0-9]?) ?%?", text.strip())
    if not found:
        raise Refusal(msg("{text} is not a whole percentage from 1 to 100", text=text))
    return int(found[1])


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
    TASKS = "tasks"
    """It has done as many tasks as the user asked for."""
    TASKS_LOST = "tasks-lost"
    """Open tasks vanished from the list, and the agent did not put them back."""
    CONTEXT_FULL = "context-full"
    """The conversation is too long for the model, and compacting it failed."""
    NO_STATE = "no-state"
    """The state folder cannot be written, so gauges and `--stop` cannot be trusted."""

    @property
    def is_success(self) -> bool:
        """The list is done, or a bound is reached."""
        return self in ("complete", "deadline", "quota", "steps", "tasks")


class RunStatus(NamedTuple):
    """A run that is under way, as any process can show it."""

    id: str
    started_at: float
    bounds: Bounds
    ends_at: float | None
    """The earlier of the two bounds in time."""
    steps_left: int
    tasks_done: int
    pid: int
    """The process that runs it."""
    is_headless: bool
    pause: Message | None = None
    task: str | None = None
    """The label of the task that the agent was last told to do."""
    is_paused_by_user: bool = False
    """The user typed to the agent. Asking for autopilot again goes on with the same run."""
    is_last_task: bool = False
    """It will end when the present task does."""
    list_file: str | None = None
    """The run's one list, as `Document.file` names it."""
    pin: tuple[Literal["plan", "todo"], str] | None = None
    """The fields of its `ListPin`, whose module is too slow to import for a status bar."""


class Worktree(NamedTuple):
    """The state of the project's git checkout."""

    branch: str
    changes: tuple[str, ...]
    last_commit: str | None
    head: str | None = None
    """The full hash; None before the first commit."""
