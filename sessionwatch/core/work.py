"""Which tool calls are work that a save has to record, and which are part of saving."""

import re
from collections.abc import Collection
from pathlib import Path

from sessionwatch.core.conversation import ToolCall

_GIT = r"git(?: -[cC] \S+| --no-pager)* (?:add|commit|status|log|diff|show|push|rev-parse|branch|tag)\b"
_IDLE = rf"{_GIT}|(?:cd|pwd|date|echo|sleep|true)\b"
_READS = r"(?:ls|cat|head|tail|wc|grep|rg|stat|nl|sed -n)\b"
_HERE_DOCUMENT = r"<<-?\s*['\"]?(\w+)['\"]?\n.*?(?:\n\1\b|$)"
_QUOTED = r"'[^']*(?:'|$)|\"[^\"]*(?:\"|$)"
_TO_NOWHERE = r"\d?>&\d|[\d&]?> ?/dev/null"


def is_bookkeeping(call: ToolCall, progress_files: Collection[Path]) -> bool:
    """It reads or writes a progress file, or commits."""
    return _names_one_of(call, progress_files) or _only_runs(call, _IDLE)


def changes_something(call: ToolCall, progress_files: Collection[Path]) -> bool:
    """A save may look around and write further notes. Anything else is new work."""
    if _names_one_of(call, progress_files):
        return False
    if call.command:
        return not _only_runs(call, f"{_IDLE}|{_READS}")
    return call.writes and not call.path.lower().endswith(".md")


def _names_one_of(call: ToolCall, files: Collection[Path]) -> bool:
    return any(file.name in (call.path or call.command) for file in files)


def _only_runs(call: ToolCall, programs: str) -> bool:
    bare = re.sub(_HERE_DOCUMENT, "", call.command, flags=re.DOTALL)
    bare = re.sub(f"{_QUOTED}|{_TO_NOWHERE}", "", bare)
    parts = [part.strip() for part in re.split(r"[;&|\n]+", bare) if part.strip()]
    return bool(parts) and ">" not in bare and all(re.match(programs, part) for part in parts)
