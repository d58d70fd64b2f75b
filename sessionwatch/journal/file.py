"""Files, archive, the oldest log."""

import contextlib
import fcntl
import json
import os
import re
import time
import zlib
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from sessionwatch.journal.entries import EntryKind, JournalEntry, Record, entry_json, parse_entry
from sessionwatch.model.text import Message
from sessionwatch.state import files_by_age, make_folder, prune, state_file, state_folder
from sessionwatch.system.files import lines_with, open_to_read, parse, replace_file

# SEAM Keeps runs for 30 days after the journal, whose size is bounded, has dropped their lines.
# SEAM
# SEAM Each journal has a folder, with one file for each run and an index. The index repeats the lines that
# SEAM say
# SEAM when a run started and ended and whether it was seen, so that listing the runs reads little.

OF_A_RUN = b'"run": "'
MILESTONE = b'"kind": "run-'
"""In the lines of RUN_STARTED, RUN_ENDED and RUN_SEEN. Quotes inside a value are escaped, and never match."""
OF_A_TURN = b'"turn": '
_RUN_ID = re.compile(OF_A_RUN + rb'([^"]+)"')


def index_file(journal: str) -> Path:
    return Path(state_folder("reports"), Path(journal).stem, "index")


def turns_file(journal: str) -> Path:
    return index_file(journal).with_name("turns")


def run_file(journal: str, run: str) -> Path:
    return index_file(journal).with_name(os.path.basename(state_file("reports", run, ".jsonl")))


def run_of(line: bytes) -> str:
    found = _RUN_ID.search(line)
    return found[1].decode(errors="replace") if found else ""


def lines_in(path: Path | str, marker: bytes) -> list[bytes]:
    """The whole lines that hold the marker. None from a file that cannot be read."""
    try:
        with open_to_read(path) as file:
            return [
                line for _, line in lines_with(file, [marker], 0, os.fstat(file.fileno()).st_size) if line
            ]
    except OSError:
        return []


def keep_runs(journal: str) -> None:
    """Copies the runs out of the journal's older file, which is about to be replaced. Raises OSError.

    Doing it twice, as after a crash, adds nothing.
    """
    lines, by_run = lines_in(f"{journal}.1", OF_A_RUN), defaultdict[str, list[bytes]](list)
    for line in lines:
        by_run[run_of(line)].append(line)
    index = index_file(journal)
    for _, folder in files_by_age(str(index.parent.parent)):
        prune(folder)
        with contextlib.suppress(OSError):
            os.rmdir(folder)  # of a project that has had no run for 30 days
    if lines:
        make_folder(str(index.parent))
    for run, own in by_run.items():
        replace_file(
            run_file(journal, run), b"".join(merged(lines_in(run_file(journal, run), OF_A_RUN), own))
        )
    if milestones := merged(lines_in(index, MILESTONE), [line for line in lines if MILESTONE in line]):
        replace_file(index, b"".join(it for it in milestones if run_file(journal, run_of(it)).exists()))


def merged(older: list[bytes], newer: list[bytes]) -> list[bytes]:
    """A line that is in both was moved between the two readings."""
    known = set(newer)
    return [line for line in older if line not in known] + newer


# SEAM A project's journal on disk: private JSON lines, in two files of bounded size.

MAX_BYTES = 1 << 20
"""The file before it is kept too, so at least this much of the past is always there. Runs are kept longer."""


def project_key(project: Path) -> str:
    return f"{zlib.crc32(bytes(project)):08x}-{project.name}"


def journal_file(project: Path) -> str:
    return state_file("journal", project_key(project), ".jsonl")


def append(project: Path, entry: JournalEntry) -> None:
    """Safe beside other writers. Raises OSError when the state folder is full or read-only."""
    path = journal_file(project)
    folder, line = os.path.dirname(path), entry_json(entry)
    if entry.kind is EntryKind.RUN_STARTED:
        line["project"] = str(project)  # the file's name does not tell, and `report --all` must
    make_folder(folder)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH)
        if not os.path.exists(path):
            prune(folder)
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


def note(project: Path, text: Message, record: Record, run: str | None = None) -> bool:
    """Writes a record from a process that has no `Journal`, such as a command. False if it could not."""
    try:
        append(project, JournalEntry.of(time.time(), text, record, run))
    except OSError:
        return False
    return True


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


# SEAM The plain-text log that the first release wrote, read as journal entries.

_STAMP = len("2026-01-31 23:59:59")


def log_file(project: Path) -> str:
    return state_file("logs", project_key(project), ".log")


def released_entries(project: Path) -> list[JournalEntry]:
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
