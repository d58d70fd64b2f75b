"""What the error that ends a Codex turn means."""

import contextlib
import re
from datetime import datetime, timedelta
from typing import Any

from sessionwatch.bridge.store import number, string, table
from sessionwatch.system.lines import parse

_PERMANENT = (
    r"unauthorized|bad_request|model_not_found|inference_hook_denied"
    r"|(?:usage_limit|spend_limit|budget)_exceeded$|_policy(?:_violation)?$"
)
_PASSING_STATUSES = (408, 409, 425, 429)
_RESET = r"(?i)try again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M"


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
