"""Rebuilds a lost file from Claude Code's transcripts, for `sessionwatch recover`.

It gathers the calls of Read, Write and Edit that touched the file, and replays them in order.
"""

import json
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sessionwatch.bridge.record import claude_home
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.text import Message, Refusal, msg, shorten
from sessionwatch.state import table, tables
from sessionwatch.tasks.markdown.inline import read_stamp

FILE_TOOLS = ("Write", "Read", "Edit", "MultiEdit")
READ_LIMIT_LINES = 2000
_NUMBERED_LINE = re.compile(r" {0,8}([0-9]{1,7})(?:[→\t]|$)")
MAX_LINE_BYTES = 16 * 1024 * 1024


class Edit(NamedTuple):
    old: str
    new: str
    everywhere: bool = False


def effect_of(
    call: dict[str, Any], result: dict[str, Any], details: Any
) -> tuple[str | None, tuple[Edit, ...]]:
    """The file's whole text if the call shows it, and the edits that follow it."""
    given, details = call["input"], table(details)
    text, edits = None, _edits(given, details) if call["name"].endswith("Edit") else ()
    if call["name"] == "Read":
        text = _whole_read(given, result.get("content"), details.get("file"))
    elif call["name"] == "Write":
        text = details.get("content") if details.get("userModified") else given.get("content")
    elif edits and not edits[0].old:
        text, edits = edits[0].new, edits[1:]
    elif edits and isinstance(before := details.get("originalFile"), str) and edits[0].old in before:
        # The text before an edit also shows what was changed by hand or through the shell.
        text = before
    return text if isinstance(text, str) else None, edits


def _edits(given: dict[str, Any], details: dict[str, Any]) -> tuple[Edit, ...]:
    """The result has the last word: the client adjusts quotes, and the user can amend an edit."""
    changes = tables(given.get("edits"))
    if not changes:
        old = details.get("oldString", given.get("old_string"))
        new = details.get("newString", given.get("new_string"))
        deletes_text = new == "" and not str(old).endswith("\n")
        if deletes_text and isinstance(old, str) and _lines_removed(details) == old.count("\n") + 1:
            old += "\n"  # The client takes the line break along with a deleted line.
        changes = [given | {"old_string": old, "new_string": new}]
    return tuple(
        Edit(change["old_string"], change["new_string"], change.get("replace_all") in (True, "true"))
        for change in changes
        if isinstance(change.get("old_string"), str) and isinstance(change.get("new_string"), str)
    )


def _lines_removed(details: dict[str, Any]) -> int:
    hunks = ((hunk.get("oldLines"), hunk.get("newLines")) for hunk in tables(details.get("structuredPatch")))
    return sum(old - new for old, new in hunks if isinstance(old, int) and isinstance(new, int))


def _whole_read(given: dict[str, Any], shown: object, file: object) -> object:
    """The text that a Read returned, unless it was only a part of the file."""
    if isinstance(file, dict) and "totalLines" in file:
        is_whole = file.get("startLine") in (0, 1) and file.get("numLines") == file["totalLines"]
        if not is_whole or "content" in file:
            return file["content"] if is_whole else None
    if not isinstance(shown, str):
        shown = "\n".join(str(block.get("text", "")) for block in tables(shown))
    lines: list[str] = []
    for row in shown.split("\n"):
        if (number := _NUMBERED_LINE.match(row)) and int(number[1]) == len(lines) + 1:
            lines.append(row[number.end() :])
        elif number or lines:
            break
    limit = given.get("limit")
    if not 0 < len(lines) < (limit if isinstance(limit, int) else READ_LIMIT_LINES):
        return None
    return "\n".join(lines) + ("\n" if lines[-1] else "")


class FileCall(NamedTuple):
    """One tool call: the whole text if it shows it, then its edits; or what is unknown about it."""

    order: tuple[float, int]
    text: str | None = None
    edits: tuple[Edit, ...] = ()
    gap: Message | None = None


def time_of(order: tuple[float, int]) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(order[0]))


class FileHistory:
    """The latest whole text of one file, and the steps after it. Anything earlier is dropped at once."""

    def __init__(self, target: Path) -> None:
        self.steps: dict[str, FileCall] = {}
        self._paths = {str(target), os.path.realpath(target)}
        names = {os.path.basename(path) for path in self._paths}
        self._names = {
            json.dumps(name, ensure_ascii=escaped)[1:].encode(errors="replace")
            for name in names
            for escaped in (True, False)
        }
        self._answered: set[str] = set()
        self._start = self._order = (0.0, 0)

    def read(self, lines: Iterable[bytes]) -> None:
        calls: dict[str, tuple[dict[str, Any], tuple[float, int]]] = {}
        self._order = 0.0, self._order[1]
        for line in lines:
            if not any(map(line.__contains__, (*self._names, *(key.encode() for key in calls)))):
                continue
            record = self._parse(line)
            message = record.get("message") if record.get("type") in ("assistant", "user") else None
            for block in tables(message.get("content") if isinstance(message, dict) else None):
                if block.get("type") == "tool_use" and self._is_ours(block, record):
                    calls[ascii(block.get("id"))[1:-1]] = block, self._order
                elif (key := ascii(block.get("tool_use_id"))[1:-1]) in calls:
                    self._answer(key, calls.pop(key)[0], block, record.get("toolUseResult"))
        for key, (call, order) in calls.items():
            if call["name"] != "Read" and key not in self._answered:
                unsure = msg(
                    "the change at {time} has no recorded result, so it was left out", time=time_of(order)
                )
                self._add(key, FileCall(order, gap=unsure))

    def _parse(self, line: bytes) -> dict[str, Any]:
        try:
            record = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            self._note_damage(line)
            return {}
        stamp = read_stamp(str(record.get("timestamp")))
        # Within one transcript, the order of the lines is surer than their times.
        self._order = max(self._order[0], stamp.seconds if stamp else 0.0), self._order[1] + 1
        return record

    def _note_damage(self, line: bytes) -> None:
        paths = (json.dumps(path, ensure_ascii=escaped) for path in self._paths for escaped in (True, False))
        is_ours = any(path.encode(errors="replace") in line for path in paths)
        if is_ours and re.search(rb'"name": ?"(?:Write|Edit|MultiEdit)"', line):
            written = re.search(rb'"timestamp": ?"([^"]{10,40})"', line)
            stamp = read_stamp(written[1].decode(errors="replace")) if written else None
            order = max(self._order[0], stamp.seconds if stamp else 0.0), self._order[1] + 1
            self._order = order
            damaged = msg("a transcript line that changes the file is damaged or too long")
            self._add(f"damaged {order}", FileCall(order, gap=damaged))

    def _is_ours(self, call: dict[str, Any], record: dict[str, Any]) -> bool:
        given = call.get("input")
        path = given.get("file_path") if isinstance(given, dict) else None
        if call.get("name") not in FILE_TOOLS or not isinstance(path, str):
            return False
        path = os.path.normpath(os.path.join(str(record.get("cwd", "")), path))
        return path in self._paths or (
            os.path.isabs(path) and "\0" not in path and _real(path) in self._paths
        )

    def _answer(self, key: str, call: dict[str, Any], result: dict[str, Any], details: object) -> None:
        # A resumed or forked conversation repeats the calls of the one before it.
        if key in self._answered:
            return
        self._answered.add(key)
        self.steps.pop(key, None)
        if result.get("is_error"):
            return
        text, edits = effect_of(call, result, details)
        if text is not None or edits:
            self._add(key, FileCall(self._order, text, edits))

    def _add(self, key: str, step: FileCall) -> None:
        if step.order < self._start:
            return
        if step.text is not None:
            self._start = step.order
            self.steps = {name: later for name, later in self.steps.items() if later.order > step.order}
        self.steps[key] = step


def _real(path: str) -> str:
    try:
        return os.path.realpath(path)
    except UnicodeError:
        return path


@dataclass(frozen=True, slots=True)
class Recovered:
    text: str
    as_of: str
    gaps: tuple[Message, ...]
    """Why the text may differ from the lost file."""


def transcripts_folder() -> Path:
    return Path(claude_home(), "projects")


def find_transcripts(folder: Path) -> dict[Path, int]:
    """Every project's, with their sizes: folder names collide, and an agent can edit outside its own."""
    found = {}
    for path in sorted(folder.rglob("*.jsonl")):
        try:
            status = path.stat()
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            found[path] = status.st_size
    if not found:
        raise Refusal(msg("There are no Claude Code transcripts in {folder}", folder=folder))
    return found


def recover(target: Path, transcripts: Iterable[Path], advance: Callable[[int], object]) -> Recovered:
    """`advance` is told how many more bytes have been read."""
    history, unreadable = FileHistory(target), []
    for path in transcripts:
        try:
            with open(path, "rb") as file:
                history.read(_lines(file, advance))
        except OSError as error:
            unreadable.append(msg("cannot read {file}: {reason}", file=path, reason=error.strerror))
    steps = sorted(history.steps.values(), key=lambda step: step.order)
    if not any(step.text is not None for step in steps):
        if any(step.edits for step in steps):
            raise Refusal(msg("The transcripts hold edits to {file}, but never its whole text", file=target))
        raise Refusal(msg("No transcript shows {file} being written or read in full", file=target))
    text, gaps = "", []
    for step in steps:
        text = text if step.text is None else step.text
        gaps += [step.gap] if step.gap else []
        for edit in step.edits:
            found = text.count(edit.old)
            if found == 1 or (found and edit.everywhere):
                text = text.replace(edit.old, edit.new)
            else:
                sought = shorten(mask_secrets(edit.old)[0], 40)
                gaps.append(
                    msg("the edit at {time} did not apply: {text}", time=time_of(step.order), text=sought)
                )
    return Recovered(text, time_of(steps[-1].order), (*gaps, *unreadable))


def _lines(file: BinaryIO, advance: Callable[[int], object]) -> Iterator[bytes]:
    """A line over the limit comes in pieces, which then fail to parse like any torn line."""
    unreported = 0
    while line := file.readline(MAX_LINE_BYTES):
        unreported += len(line)
        if unreported > 1_000_000:
            advance(unreported)
            unreported = 0
        yield line
    advance(unreported)
