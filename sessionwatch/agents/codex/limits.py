"""What can stop Codex or keep it going, as a rollout reports it: errors, usage limits and the `/goal`.

The functions say what the error that ends a turn means. `UsageWindows` follows the account's usage and names
the limit that a full window means. `GoalRecord` follows the goal, which an error or a limit halts.
"""

import contextlib
import math
import re
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sessionwatch.agents.transcript import shown
from sessionwatch.model.agent import Goal, Limit
from sessionwatch.model.gauges import GaugeName, Reading, checked_reading, plausible_time
from sessionwatch.model.text import Message, msg
from sessionwatch.state import number, string, table
from sessionwatch.system.files import parse

_PERMANENT = (
    r"unauthorized|bad_request|model_not_found|inference_hook_denied"
    r"|(?:usage_limit|spend_limit|budget)_exceeded$|_policy(?:_violation)?$"
)
_PASSING_STATUSES = (408, 409, 425, 429)
_RESET = r"(?i)try again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M"
_LONGEST_SHORT_WAIT = 5 * 3600 + 120
_MOST_MINUTES = 1000 * 1440
GOAL_LANDMARKS = (b'"thread_goal_updated"', b"User cleared the goal.")
"""In the lines that speak of the goal."""
_CLEARED = '<codex_internal_context source="user_goal">\nUser cleared the goal.'


def is_usage_limit(error: dict[str, Any], *, has_full_window: bool) -> bool:
    """An unpaid bill and a plan without Codex have the same code as a limit, but never reset."""
    message = string(error.get("message"))
    is_passing = has_full_window or not message or "usage limit" in message
    return error.get("codex_error_info") == "usage_limit_exceeded" and is_passing


def stated_reset(error: dict[str, Any], at: float) -> float | None:
    """The message gives the local minute in which a limit ends. This is the end of that minute."""
    if found := re.search(_RESET, string(error.get("message"))):
        date, year, hour, minute, half = found.groups()
        with contextlib.suppress(ValueError, OverflowError, OSError):
            day = datetime.strptime(f"{date} {year}", "%b %d %Y") if date else datetime.fromtimestamp(at)
            time = day.replace(
                hour=int(hour) % 12 + 12 * (half in "Pp"), minute=int(minute), second=0, microsecond=0
            )
            return (time + timedelta(minutes=1)).timestamp()
    return None


def is_context_full(error: dict[str, Any]) -> bool:
    code = table(_server_json(error).get("error")).get("code")
    return error.get("codex_error_info") == "context_window_exceeded" or code == "context_length_exceeded"


def is_permanent(error: dict[str, Any]) -> bool:
    """Whether trying again cannot help, as with a login, billing or request error."""
    if is_context_full(error):
        return False
    info = error.get("codex_error_info")
    for details in table(info).values():
        if status := number(table(details).get("http_status_code")):
            return 400 <= status < 500 and status not in _PASSING_STATUSES
    # Only a bad request is passed on as the server's own JSON.
    return bool(re.search(_PERMANENT, string(info)) or _server_json(error))


def words_of(error: dict[str, Any]) -> str:
    body = _server_json(error)
    inner = string(table(body.get("error")).get("message")) or string(body.get("detail"))
    return inner or string(error.get("message")).partition(", url: ")[0]


def _server_json(error: dict[str, Any]) -> dict[str, Any]:
    return parse(string(error.get("message")).encode(errors="replace"))


class UsageWindows:
    """Any window can arrive as `primary`, so each is known by its length: "5h", "7d", "30d"."""

    def __init__(self) -> None:
        self.readings: dict[str, Reading] = {}
        self._refused: dict[str, Reading] = {}
        self._full_for_model: list[tuple[Reading, Message]] = []

    def take(self, limits: dict[str, Any], at: float, *, is_reply: bool, is_in_turn: bool) -> None:
        """Reads the `rate_limits` of a token count."""
        reported = _readings(limits, at)
        if is_reply:
            self._refused, self._full_for_model = {}, []
        if limits.get("limit_id") not in (None, "codex"):  # a single model's own quota moves no gauge
            model = shown(string(limits.get("limit_name")) or string(limits["limit_id"]))
            self._full_for_model = [
                (reading, msg("the {length} limit for {model}", length=length, model=model))
                for length, reading in reported.items()
                if _is_full(reading, at)
            ]
            return
        if is_reply and reported:  # a change of plan can take a window away
            self.readings = {}
        for length, reading in reported.items():
            old = self.readings.get(length)
            if is_in_turn and not is_reply and (reading.percent or 0) >= 100:
                # A refusal. Shown before its turn ends, it would pass for work that goes on in the red.
                self._refused[length] = reading
            elif old is None or (old.percent, old.resets_at) != (reading.percent, reading.resets_at):
                self.readings[length] = reading

    def end_turn(self, error: dict[str, Any], at: float) -> Limit | None:
        """The limit that ended the turn, if one did. Of several, the one that resets last."""
        self.readings, self._refused = self.readings | self._refused, {}
        full = [(it, _name(length)) for length, it in self.readings.items() if _is_full(it, at)]
        full, self._full_for_model = full + self._full_for_model, []
        if not is_usage_limit(error, has_full_window=bool(full)):
            return None
        reading, name = max(full, key=lambda pair: pair[0].resets_at or 0, default=(Reading(), None))
        resets_at = reading.resets_at or stated_reset(error, at)
        is_long = name == _name(GaugeName.SEVEN_DAY) or (resets_at or 0) - at > _LONGEST_SHORT_WAIT
        return Limit(resets_at, is_long, name)


def _readings(limits: dict[str, Any], at: float) -> dict[str, Reading]:
    return {
        _length(round(minutes)): checked_reading(
            window.get("used_percent"), at, resets_at=plausible_time(window.get("resets_at"))
        )
        for window in map(table, (limits.get("primary"), limits.get("secondary")))
        if 1 <= (minutes := number(window.get("window_minutes")) or 0) <= _MOST_MINUTES
    }


def _length(minutes: int) -> str:
    hours = round(minutes / 60)
    if not hours or abs(minutes - 60 * hours) > 1:  # a length can be reported one minute short
        return f"{minutes}m"
    return f"{hours}h" if hours % 24 else f"{hours // 24}d"


def _is_full(reading: Reading, at: float) -> bool:
    return (reading.percent or 0) >= 100 and (reading.resets_at or math.inf) > at


def _name(length: str) -> Message:
    is_weekly = length == GaugeName.SEVEN_DAY
    return msg("the weekly limit") if is_weekly else msg("the {length} limit", length=length)


class GoalRecord(NamedTuple):
    """A field is None until a line has spoken of it, and so older lines may fill it."""

    objective: str | None = None
    """Empty once the goal is cleared or complete."""
    is_active: bool | None = None

    def after(self, payload: dict[str, Any]) -> "GoalRecord":
        match payload:
            case {"type": "thread_goal_updated", "goal": {"objective": objective, "status": status}}:
                return GoalRecord(
                    "" if status == "complete" else shown(string(objective)), status == "active"
                )
            case {"type": "message", "role": "user", "content": [{"text": str(text)}]}:
                return GoalRecord("", False) if text.startswith(_CLEARED) else self
            case {"type": "task_started"} if is_goal_turn(payload):
                return self._replace(is_active=True)
            case {"type": "task_complete", "error": dict()}:
                return self._replace(is_active=False)  # a limit or an error halts it, with no line of its own
        return self

    def over(self, older: "GoalRecord") -> "GoalRecord":
        return GoalRecord(
            older.objective if self.objective is None else self.objective,
            older.is_active if self.is_active is None else self.is_active,
        )

    @property
    def goal(self) -> Goal | None:
        return Goal(self.objective or "", bool(self.is_active)) if self.objective or self.is_active else None


def is_goal_turn(task_started: dict[str, Any]) -> bool:
    return table(task_started.get("turn_attribution")).get("turn_trigger") == "goal"
