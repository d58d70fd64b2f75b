"""One record per conversation, made from Claude Code's status line payloads.

Each reading carries `at`, the time of the API activity behind it. The client repeats old numbers whenever it
redraws, and a repeat must not look like news.

The mod writes a record of the same shape beside it (`gauges.js`), for where no status line runs.
"""

import os

from sessionwatch.state import FORMAT, load, number, read_json, save, state_file, string, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

READINGS = "readings"
WINDOWS = {"5h": "five_hour", "7d": "seven_day"}
LARGEST_WINDOW = 1_000_000
_OTHER_LOGINS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_OTHER_PROVIDERS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


def claude_home() -> str:
    return os.path.realpath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def record_path(session_id: str) -> str:
    return state_file(READINGS, session_id)


def load_record(session_id: str) -> "dict[str, Any]":
    """The newer of the status line's record and the mod's, with its gaps filled from the other."""
    newer, older = load(record_path(session_id)), load(mod_record_path(session_id))
    line, mod = table(newer.get("ctx")), table(older.get("ctx"))
    is_same = all(line.get(key) == mod.get(key) for key in ("percent", "tokens"))
    if not newer or (not is_same and (number(mod.get("at")) or 0) > (number(line.get("at")) or 0)):
        newer, older = older, newer
    return {**older, **{key: value for key, value in newer.items() if value is not None or key not in older}}


def mod_record_path(session_id: str) -> str:
    return state_file(READINGS, session_id, ".mod.json")


def record_payload(payload: "dict[str, Any]", now: float) -> None:
    session_id = string(payload.get("session_id"))
    if not session_id:
        return
    path = record_path(session_id)
    previous = load(path)
    record = updated(previous, payload, now)
    if record != previous:
        save(path, record)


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
        "format": FORMAT,
        "session_id": payload["session_id"],
        "account": claude_home(),
        "project": string(table(payload.get("workspace")).get("project_dir")) or string(payload.get("cwd")),
        "transcript": transcript,
        "vim": string(table(payload.get("vim")).get("mode")),
        "api_ms": api_ms,
        "pid": os.environ.get("CLAUDE_PID", ""),
        "model": string(table(payload.get("model")).get("display_name"))[:200],
        "window": number(context.get("context_window_size")),
        "cache_cold_at": number(table(payload.get("prompt_cache")).get("expires_at")),
        "compact_override": _compact_override(),
        "task_list": os.environ.get("CLAUDE_CODE_TASK_LIST_ID", "")[:200],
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
    reports_windows = any(table(payload.get("rate_limits")).get(key) for key in WINDOWS.values())
    # A fork begins with its parent's numbers, before any prompt and any transcript.
    is_fork = "version" in payload and "prompt_id" not in payload and not os.path.exists(transcript)
    is_new_reply = has_activity and _has_reply(record) and not is_fork
    record["has_quota"] = reports_windows or _quota_without_windows(previous, record["pid"], is_new_reply)
    return record


def has_quota(record: "dict[str, Any]") -> bool | None:
    """Whether the conversation draws on the account's 5h and 7d. None until that shows."""
    if "has_quota" in record:
        return record["has_quota"] if isinstance(record["has_quota"], bool) else None
    if any(name in record for name in WINDOWS):
        return True
    return False if _has_reply(record) else None


def _quota_without_windows(previous: "dict[str, Any]", pid: object, is_new_reply: bool) -> bool | None:
    # A conversation can be resumed under another login, and then repeats its last reply's numbers.
    is_resumed = previous.get("pid", pid) != pid
    if not is_resumed and (known := has_quota(previous)) is not None:
        return known
    has_other_login = any(map(os.environ.get, _OTHER_LOGINS)) or any(map(_is_on, _OTHER_PROVIDERS))
    return False if (is_new_reply and not is_resumed) or has_other_login else None


def _has_reply(record: "dict[str, Any]") -> bool:
    return bool(record.get("api_ms") and table(record.get("ctx")).get("tokens"))


def means_on(value: object) -> bool:
    """As the client reads a variable."""
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _is_on(variable: str) -> bool:
    return means_on(os.environ.get(variable))


def _compact_override() -> float | None:
    """We inherit the client's environment, including what its settings add."""
    try:
        percent = float(os.environ.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", ""))
    except ValueError:
        return None
    return (
        percent
        if 0 < percent <= 100 and not any(map(_is_on, ("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT")))
        else None
    )


def is_false_zero(percent: object, tokens: int | None, window: object) -> bool:
    """The client has been seen to report 0% beside hundreds of thousands of tokens."""
    return percent == 0 and (tokens or 0) > (number(window) or LARGEST_WINDOW) / 100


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


def compaction_settings(record: "dict[str, Any]") -> "list[float | None]":
    """What moves the ctx thresholds: the percentage that the mod has recorded, and the user's override."""
    beat = read_json(f"{state_file('mail', os.environ.get('CLAUDE_PID', ''), '')}/heartbeat")
    threshold, scale = number(beat.get("threshold")), number(beat.get("scale"))
    return [100 * threshold / scale if threshold and scale else None, number(record.get("compact_override"))]


def modified(path: "str | os.PathLike[str]") -> int:
    """Both halves of the hook compare it, to tell whether a file has changed since the hook last spoke."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
