"""What a Claude Code process says of itself in `sessions/<pid>.json`, and what that state means.

That includes what each permission mode means for a run with nobody there, and which usage limit a turn
has ended at.
"""

import os
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.transcript import shown
from sessionwatch.model.agent import AgentState, Conversation, EventKind, Limit
from sessionwatch.model.gauges import plausible_time
from sessionwatch.model.text import Message, msg
from sessionwatch.state import number, path_string, read_json, string
from sessionwatch.system.processes import Process

_STATES = {
    "idle": AgentState.IDLE,
    "shell": AgentState.IDLE,
    "busy": AgentState.BUSY,
    "waiting": AgentState.WAITING,
}
_START_SLACK = 2
_HEADLESS_FLAGS = ("-p", "--print", "--input-format", "--output-format")
_EDITORS = ("claude-vscode", "claude-desktop")
ASKING_MODES = ("default", "manual", "acceptEdits", "plan")
"""Those in which ordinary work opens a dialog."""
_MANUAL = msg(
    "Manual mode asks before edits and commands. "
    "Allow what the work needs with /permissions, or change the mode with Shift+Tab."
)
_WARNINGS = {
    "default": _MANUAL,
    "manual": _MANUAL,
    "acceptEdits": msg(
        "Accept-edits mode asks before commands. Allow those that the work needs with /permissions."
    ),
    "plan": msg(
        "In plan mode the agent changes nothing until you approve its plan. Leave it with Shift+Tab."
    ),
    "auto": msg(
        "Auto mode starts asking once it has denied too many calls. "
        "Allow what the work needs with /permissions."
    ),
    "bypassPermissions": msg(
        "With permissions bypassed, the agent can still open a question or a plan to approve. "
        "A run goes on past those only if you have autopilot decline dialogs."
    ),
    "dontAsk": None,
}
_UNKNOWN = msg("The permission mode is not known, and most modes can ask. Check it under the agent's prompt.")
MENU_OPENS_WITHIN = 5.0
_MODELS = ("opus", "sonnet", "haiku")


class Host(Enum):
    """What a client runs in. All of them write the same session file."""

    TERMINAL = auto()
    EDITOR = auto()
    SCRIPT = auto()
    """`claude -p` or the SDK. Nobody is at it, so it is never taken for the user's agent."""


class SessionFile(NamedTuple):
    pid: int
    session_id: str
    folder: str
    state: AgentState
    is_interactive: bool
    job_id: str
    parked_job_id: str
    started_at: float | None
    start_tick: str
    has_shell: bool = False
    """It is at the prompt, with a command running in the background."""
    waiting_for: str = ""
    state_since: float | None = None
    prompted_at: float | None = None
    entrypoint: str = ""

    def is_written_by(self, process: Process) -> bool:
        """The file outlives a killed client, and its pid may since have gone to another program."""
        if not process.is_alive():
            return False
        tick = process.start_tick()
        if tick is not None and self.start_tick.isdecimal() and len(self.start_tick) < 16:
            return abs(tick - int(self.start_tick)) < _START_SLACK
        born = process.started_at()
        return born is not None and self.started_at is not None and born <= self.started_at + _START_SLACK


def read_session(path: Path) -> SessionFile | None:
    content = read_json(path)
    pid = content.get("pid")
    if not isinstance(pid, int) or content.get("spare"):
        return None
    return SessionFile(
        pid=pid,
        session_id=string(content.get("sessionId")),
        folder=path_string(content.get("cwd")),
        state=_STATES.get(string(content.get("status")), AgentState.UNKNOWN),
        is_interactive=content.get("kind") in ("interactive", None),
        job_id=string(content.get("jobId")),
        parked_job_id=string(content.get("parkedJobId")),
        started_at=_seconds(content.get("startedAt")),
        start_tick=str(content.get("procStart")),
        has_shell=content.get("status") == "shell",
        waiting_for=string(content.get("waitingFor")),
        state_since=_seconds(content.get("statusUpdatedAt")),
        prompted_at=_seconds(content.get("promptedAt")),
        entrypoint=string(content.get("entrypoint")),
    )


def host_of(session: SessionFile, process: Process) -> Host:
    """The entrypoint alone will not do: a script that an editor's agent starts inherits the editor's."""
    if session.entrypoint.startswith("sdk"):
        return Host.SCRIPT
    flags = {word.partition("=")[0] for word in process.arguments()}
    if session.entrypoint in ("", "cli") or flags.isdisjoint(_HEADLESS_FLAGS):
        return Host.TERMINAL
    is_started_by_an_agent = bool(process.variable("CLAUDE_CODE_CHILD_SESSION"))
    is_panel = session.entrypoint in _EDITORS and "--input-format" in flags and not is_started_by_an_agent
    return Host.EDITOR if is_panel else Host.SCRIPT


def _seconds(value: object) -> float | None:
    milliseconds = number(value)
    return milliseconds and milliseconds / 1000


def live_sessions(home: Path) -> list[tuple[SessionFile, Process]]:
    try:
        names = sorted(name for name in os.listdir(home / "sessions") if name.endswith(".json"))
    except OSError:
        return []
    sessions = filter(None, (read_session(home / "sessions" / name) for name in names))
    return [
        (session, process) for session in sessions if session.is_written_by(process := Process(session.pid))
    ]


def session_path(home: Path, pid: int) -> Path:
    return home / "sessions" / f"{pid}.json"


def conversation_session(home: Path, pid: int) -> SessionFile | None:
    """A backgrounded conversation's state is in its job's file: the pane's own stays idle in a dialog."""
    own = read_session(session_path(home, pid))
    if own is None or not own.parked_job_id or own.state is AgentState.WAITING:
        return own
    return next((session for session, _ in live_sessions(home) if session.job_id == own.parked_job_id), None)


def mode_warning(mode: str, allows_shell: bool, allows_edits: bool) -> Message | None:
    """None where ordinary work opens no dialog, as in the mode that refuses instead of asking."""
    if allows_shell and mode in ASKING_MODES and mode != "plan":
        if allows_edits or mode == "acceptEdits":
            return None
        return msg("Commands are allowed, but each edit will wait for you. Shift+Tab accepts edits.")
    return _WARNINGS.get(mode, _UNKNOWN)


def read_limit(quota: dict[str, Any]) -> Limit:
    """From the `quotaLimits` of an error line. Its text can name another limit than the one that resets."""
    kind = string(quota.get("rateLimitType"))
    return Limit(plausible_time(quota.get("resetsAt")), kind.startswith("seven_day"), _name(kind))


def _name(kind: str) -> Message | None:
    if kind == "five_hour":
        return msg("the 5-hour limit")
    if kind == "overage" or "spend" in kind:
        return msg("the spend limit")
    if (model := kind.removeprefix("seven_day_")) in _MODELS:
        return msg("the weekly {model} limit", model=shown(model).title())
    return msg("the weekly limit") if kind.startswith("seven_day") else None


def is_at_limit_menu(session: SessionFile, conversation: Conversation) -> bool:
    """The session file calls every menu "dialog open". This one opens by itself, straight after the error."""
    event = conversation.last(EventKind.LIMIT)
    if session.waiting_for != "dialog open" or conversation.limit is None or event is None:
        return False
    return -1 < (session.state_since or 0) - event.at < MENU_OPENS_WITHIN
