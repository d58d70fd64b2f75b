"""When an agent's tool calls could have written files, as its transcripts tell.

A change in the project is the agent's only if it falls in one of these windows. They are read apart from
the digest, and only while changes are being recorded.
"""

import math
import os
import re
import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sessionwatch.agents.transcript import MAX_MESSAGE, Digest
from sessionwatch.model.agent import ToolCall
from sessionwatch.model.saving import changes_something
from sessionwatch.system.files import line_start, open_to_read, parse, whole_lines

READ_BACK = 4 << 20
"""How much of a transcript's past is read at first."""
_HIDES_A_WRITE = r"\$\(|`|<\(|\bcommit\b|\bsed\b.* -\w*i|--output|(?:^|[;&|\n])\s*\w+[-./]"


@dataclass
class Window:
    """The time from one tool call to its result."""

    start: float
    end: float = math.inf
    paths: tuple[str, ...] = ()
    """The files that a file tool names, as absolute paths. With none, it can write any file."""
    label: str = ""
    """The shell command, or the name of another tool that can write anywhere. It is masked."""
    has_written: bool = False
    """A file tool has reported success."""
    found: int | None = None
    """The `fingerprint` of what a file tool found in its file, and of what it `left` there."""
    left: int | None = None
    is_subagent: bool = False
    """It stands for all of a subagent's work, and gives way to that subagent's own calls."""
    asked_at: float | None = None
    """For a subagent's call: when the subagent began, which may be in an earlier turn."""


def fingerprint(content: bytes) -> int:
    """Without white space or a byte-order mark, which a client changes as it reads a file."""
    return zlib.crc32(b"".join(content.removeprefix(b"\xef\xbb\xbf").split()))


def only_reads(command: str) -> bool:
    """Whether a shell command plainly writes no file, as `ls` and `git status` do not."""
    if not command or len(command) > MAX_MESSAGE or re.search(_HIDES_A_WRITE, command):
        return False
    return not changes_something(ToolCall(0, 0, command=command), ())


class CallLog(ABC):
    """The windows of one conversation and its subagents. Each client says what its lines mean."""

    def __init__(self, path: Path, home: Path) -> None:
        self.path, self.home = path, home
        self.began_at: float | None = None
        self._offset: int | None = None
        self._at = 0.0
        self._windows: list[Window] = []
        self._open: dict[str, Window] = {}
        self._subagents: dict[Path, CallLog] = {}

    @abstractmethod
    def interpret(self, line: dict[str, Any], at: float) -> None:
        """Takes in one line, and calls `begin` and `end`. It must ignore a shape that it does not know."""

    @abstractmethod
    def subagent_files(self, since: float) -> list[Path]:
        """The transcripts of its subagents that may have worked since then."""

    @classmethod
    @abstractmethod
    def conversations_in(cls, folder: Path, home: Path | None, since: float) -> list["CallLog"]:
        """Those that this client's users have had in a folder or below it. `home` is None for the default."""

    def begin(self, call_id: str, window: Window) -> None:
        self._windows.append(window)
        self._open[call_id] = window

    def end(self, call_id: str, at: float) -> Window | None:
        if window := self._open.pop(call_id, None):
            window.end = at
        return window

    def end_all(self, at: float) -> None:
        """For calls whose result never came, or was too long to read. Lines can be written out of order."""
        for call_id in [key for key, window in self._open.items() if window.start <= at]:
            self.end(call_id, at)

    def windows(self, since: float) -> list[Window]:
        """Those that were still open at `since`, or began later. Earlier ones are forgotten."""
        self._read()
        self._windows = found = [it for it in self._windows if it.end >= since]
        for path in self.subagent_files(since):
            self._subagents.setdefault(path, type(self)(path, self.home))
        for path, log in list(self._subagents.items()):
            theirs = log.windows(since) if path != self.path else []
            for window in theirs:
                window.asked_at = log.began_at
            began = log.began_at or 0
            found = [it for it in found if not (it.is_subagent and it.start - 1 <= began <= it.end)] + theirs
        return found

    def _read(self) -> None:
        try:
            with open_to_read(self.path) as file:
                size = os.fstat(file.fileno()).st_size
                if self._offset is None or self._offset > size:
                    self._offset = line_start(file, max(size - READ_BACK, 0))
                for self._offset, text in whole_lines(file, self._offset, size):  # noqa: B020
                    line = parse(text)
                    self._at = Digest.stamp_of(line) or self._at
                    self.began_at = self.began_at or self._at or None
                    self.interpret(line, self._at)
        except (OSError, ValueError):
            return  # what it does not show counts as someone else's
