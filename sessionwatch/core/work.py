"""Which tool calls are work that a save has to record, and which are part of saving."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from sessionwatch.core.conversation import ToolCall

_GIT = r"git(?: -[cC] \S+| --no-pager)* (?:add|commit|status|log|diff|show|push|rev-parse|branch|tag)\b"
_IDLE = rf"{_GIT}|(?:cd|pwd|date|echo|sleep|true)\b"
_READS = r"(?:ls|cat|head|tail|wc|grep|rg|stat|nl|sed -n)\b"
_HERE_DOCUMENT = r"<<-?\s*['\"]?(\w+)['\"]?\n.*?(?:\n\1\b|$)"
_QUOTED = r"'[^']*(?:'|$)|\"[^\"]*(?:\"|$)"
_FILE_NAME = r"[^\s<>=]+\.[A-Za-z]\w*(?!\S)"
_TO_NOWHERE = r"\d?>&\d|[\d&]?> ?/dev/null"


def is_bookkeeping(call: ToolCall, progress_files: Collection[Path]) -> bool:
    """It reads or writes a progress file, or commits."""
    if not call.command:
        return any(os.path.basename(call.path) == file.name for file in progress_files)
    return _only_runs(f"{_IDLE}|{_READS}" if re.search(_GIT, call.command) else _IDLE, call, progress_files)


def writes_progress(call: ToolCall, progress_files: Collection[Path]) -> bool:
    if not call.command:
        return call.writes and is_bookkeeping(call, progress_files)
    is_named = any(file.name in call.command for file in progress_files)
    return is_named and not _only_runs(f"{_IDLE}|{_READS}", call, ())


def changes_something(call: ToolCall, progress_files: Collection[Path]) -> bool:
    """A save may look around and write further notes. Anything else is new work."""
    if call.command:
        return not _only_runs(f"{_IDLE}|{_READS}", call, progress_files)
    # A call that names no file may be a subagent's or a server's, and do anything.
    is_code = call.writes and not call.path.lower().endswith(".md")
    return not (call.path or call.only_reads) or (is_code and not is_bookkeeping(call, progress_files))


def _only_runs(programs: str, call: ToolCall, files: Collection[Path]) -> bool:
    """Whether each part of a shell command is one of these programs, or works on these files alone."""

    def names_in(text: str) -> str:
        return " ".join(file.name for file in files if file.name in text)

    bare = re.sub(_HERE_DOCUMENT, lambda found: names_in(found[0]), call.command, flags=re.DOTALL)
    bare = re.sub(f"{_QUOTED}|{_TO_NOWHERE}", lambda found: names_in(found[0]), bare)
    parts = [part.strip() for part in re.split(r"[;&|\n]+", bare) if part.strip()]

    def names_only_these(part: str) -> bool:
        named = [os.path.basename(it) for it in re.findall(_FILE_NAME, part)]
        return bool(names_in(part)) and all(names_in(name) for name in named)

    return all(names_only_these(part) or (">" not in part and re.match(programs, part)) for part in parts)
