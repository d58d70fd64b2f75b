"""A project's journal on disk: private JSON lines, in two files of bounded size.

When the newer file is full it replaces the older, whose runs and turns go to the archive first.
"""

import contextlib
import json
import os
import time
import zlib
from datetime import datetime
from pathlib import Path

from sessionwatch.config.values import main_checkout
from sessionwatch.journal.archive import archive, entries_in, forget_old
from sessionwatch.journal.entries import EntryKind, JournalEntry, Record, entry_json
from sessionwatch.model.text import Message
from sessionwatch.state import make_folder, state_file
from sessionwatch.system.files import open_to_read
from sessionwatch.system.locks import take_lock

MAX_BYTES = 1 << 20
"""The file before it is kept too, so at least this much of the past is always there."""
_STAMP = len("2026-01-31 23:59:59")


def project_key(project: Path) -> str:
    return f"{zlib.crc32(bytes(project)):08x}-{project.name}"


def journal_file(project: Path) -> str:
    return state_file("journal", project_key(project), ".jsonl")


def note(project: Path, text: Message, record: Record, run: str | None = None, after: float = 0.0) -> bool:
    """Writes a record from a process that has no `Journal`, such as a command. False if it could not.

    Its time is later than `after`, even if the clock has been set back.
    """
    entry = JournalEntry.of(max(time.time(), after + 0.002), text, record, run)
    try:
        for folder in {project, main_checkout(project)} if run else {project}:
            append(folder, entry)
    except OSError:
        return False
    return True


def append(project: Path, entry: JournalEntry, *, started_in: Path | None = None) -> None:
    """Safe beside other writers. Raises OSError when the state folder is full or read-only.

    `started_in` is the project of a run that is only copied to this journal.
    """
    path = journal_file(project)
    folder, line = os.path.dirname(path), entry_json(entry)
    if entry.kind is EntryKind.RUN_STARTED:
        line["project"] = str(started_in or project)  # the file's name does not tell
    make_folder(folder)
    lock = os.open(folder, os.O_RDONLY)
    try:
        take_lock(lock, waits=True, is_shared=True)
        if not os.path.exists(path):
            forget_old()
        elif os.path.getsize(path) > MAX_BYTES:
            take_lock(lock, waits=True)
            if os.path.getsize(path) > MAX_BYTES:  # another writer may have got here first
                with contextlib.suppress(OSError):  # better a long journal than a lost run
                    archive(path)
                    os.replace(path, f"{path}.1")
        with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "r+b", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            is_torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * bool(is_torn) + json.dumps(line).encode() + b"\n")
    finally:
        os.close(lock)


class JournalReader:
    """Each `read` gives the entries that are new since the last."""

    def __init__(self, project: Path, last_bytes: int = 4 * MAX_BYTES) -> None:
        self.path = journal_file(project)
        self._last_bytes = last_bytes
        self._offsets: dict[bytes, int] | None = None
        """By each file's first line, which stays with it when it is renamed."""

    def read(self) -> list[JournalEntry]:
        known, self._offsets = self._offsets, {}
        room, lines = self._last_bytes, list[bytes]()
        for path in (self.path, f"{self.path}.1"):
            try:
                with open_to_read(path) as file:
                    first, size = file.readline(MAX_BYTES), os.fstat(file.fileno()).st_size
                    if first in self._offsets:
                        continue  # renamed since we opened it
                    start = max(size - room, 0) if known is None else known.get(first, 0)
                    file.seek(start)
                    *whole, _ = file.read(4 * MAX_BYTES).split(b"\n")
            except OSError:
                continue
            self._offsets[first] = start + sum(len(line) + 1 for line in whole)
            room, lines = room - (size - start), whole + lines
        return entries_in(lines)


def log_file(project: Path) -> str:
    return state_file("logs", project_key(project), ".log")


def released_entries(project: Path) -> list[JournalEntry]:
    """The plain-text log of state v1, read as journal entries."""
    entries = []
    for path in (Path(f"{log_file(project)}.1"), Path(log_file(project))):
        for line in _lines(path):
            with contextlib.suppress(ValueError, OverflowError):  # a torn line
                at = datetime.fromisoformat(line[:_STAMP]).timestamp()
                entries.append(
                    JournalEntry(at, EntryKind.NOTICE, Message("{text}", (("text", line[_STAMP + 1 :]),)))
                )
    return entries


def _lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(MAX_BYTES).splitlines()
    except OSError:
        return []
