"""A project's journal on disk: private JSON lines, in two files of bounded size."""

import contextlib
import fcntl
import json
import os
import zlib
from pathlib import Path

from sessionwatch.bridge import store
from sessionwatch.journal.archive import keep_runs
from sessionwatch.journal.entries import EntryKind, JournalEntry, entry_json, parse_entry
from sessionwatch.system.files import open_to_read
from sessionwatch.system.lines import parse

MAX_BYTES = 1 << 20
"""The file before it is kept too, so at least this much of the past is always there. Runs are kept longer."""


def project_key(project: Path) -> str:
    return f"{zlib.crc32(bytes(project)):08x}-{project.name}"


def journal_file(project: Path) -> str:
    return store.state_file("journal", project_key(project), ".jsonl")


def append(project: Path, entry: JournalEntry) -> None:
    """Safe beside other writers. Raises OSError when the state folder is full or read-only."""
    path = journal_file(project)
    folder, line = os.path.dirname(path), entry_json(entry)
    if entry.kind is EntryKind.RUN_STARTED:
        line["project"] = str(project)  # the file's name does not tell, and `report --all` must
    store.make_folder(folder)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH)
        if not os.path.exists(path):
            store.prune(folder)
        elif os.path.getsize(path) > MAX_BYTES:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.getsize(path) > MAX_BYTES:  # another writer may have got here first
                with contextlib.suppress(OSError):  # better a long journal than a lost run
                    keep_runs(path)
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
        return [entry for line in self.read_lines() if (entry := parse_entry(parse(line)))]

    def read_lines(self) -> list[bytes]:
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
        return lines
