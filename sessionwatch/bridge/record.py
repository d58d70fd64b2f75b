"""One record per conversation, made from Claude Code's status line payloads.

Each reading carries `at`, the time of the API activity behind it. The client repeats old numbers
whenever it redraws, and a repeat must not look like news.
"""

import os

from sessionwatch.bridge import store
from sessionwatch.bridge.store import number, string, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

READINGS = "readings"
WINDOWS = {"5h": "five_hour", "7d": "seven_day"}


def claude_home() -> str:
    return os.path.realpath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def record_path(session_id: str) -> str:
    return store.state_file(READINGS, session_id)


def record_payload(payload: "dict[str, Any]", now: float) -> None:
    session_id = string(payload.get("session_id"))
    if not session_id:
        return
    path = record_path(session_id)
    previous = store.load(path)
    record = updated(previous, payload, now)
    if record != previous:
        store.save(path, record)


def updated(previous: "dict[str, Any]", payload: "dict[str, Any]", now: float) -> "dict[str, Any]":
    transcript = string(payload.get("transcript_path"))
    api_ms = number(table(payload.get("cost")).get("total_api_duration_ms"))
    has_activity = api_ms != previous.get("api_ms")
    # The first payload that we see may be an idle conversation's redraw.
    at = now if previous else _last_written(transcript, now)

    def stamped(name: str, values: "dict[str, Any]") -> "dict[str, Any]":
        old = table(previous.get(name))
        is_repeat = "at" in old and not has_activity and all(old.get(key) == values[key] for key in values)
        return old if is_repeat else {**values, "at": at}

    context = table(payload.get("context_window"))
    tokens = context_tokens(context)
    record = {
        "format": store.FORMAT,
        "session_id": payload["session_id"],
        "account": claude_home(),
        "project": string(table(payload.get("workspace")).get("project_dir")) or string(payload.get("cwd")),
        "transcript": transcript,
        "vim": string(table(payload.get("vim")).get("mode")),
        "api_ms": api_ms,
        "window": number(context.get("context_window_size")),
        "ctx": stamped("ctx", {"percent": _reported(context.get("used_percentage")), "tokens": tokens}),
    }
    for name, key in WINDOWS.items():
        window = table(table(payload.get("rate_limits")).get(key))
        percent = _reported(window.get("used_percentage"))
        if percent is not None:
            record[name] = stamped(name, {"percent": percent, "resets_at": number(window.get("resets_at"))})
            if not previous and api_ms == 0 and not tokens:
                record[name]["at"] = None  # inherited through /clear, so of unknown age
        elif name in previous:
            record[name] = previous[name]
    return record


def context_tokens(context: "dict[str, Any]") -> int | None:
    """What the latest reply was given. Older clients keep a running total in `total_input_tokens`."""
    if "current_usage" in context:
        return input_tokens(table(context["current_usage"]))
    return int(max(number(context.get("total_input_tokens")) or 0, 0)) or None


def input_tokens(usage: "dict[str, Any]") -> int | None:
    parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return int(sum(max(number(usage.get(part)) or 0, 0) for part in parts)) or None


def _reported(value: object) -> float | str | None:
    """Keeps the difference between no value and one that is not a number."""
    return "invalid" if value is not None and number(value) is None else number(value)


def _last_written(transcript: str, now: float) -> float:
    try:
        return min(now, os.stat(transcript).st_mtime)
    except (OSError, ValueError):
        return now
