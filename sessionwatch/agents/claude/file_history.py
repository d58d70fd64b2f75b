"""Gathers from transcripts, in order, the tool calls that touched one file."""

import json
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.claude.file_tools import FILE_TOOLS, Edit, effect_of
from sessionwatch.bridge.store import tables
from sessionwatch.core.message import Message, msg
from sessionwatch.protocols.parsing.stamps import read_stamp


class Step(NamedTuple):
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
        self.steps: dict[str, Step] = {}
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
                self._add(key, Step(order, gap=unsure))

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
            self._add(f"damaged {order}", Step(order, gap=damaged))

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
            self._add(key, Step(self._order, text, edits))

    def _add(self, key: str, step: Step) -> None:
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
