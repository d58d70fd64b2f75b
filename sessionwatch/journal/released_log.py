"""The plain-text log that the first release wrote, read as journal entries."""

import contextlib
from datetime import datetime
from pathlib import Path

from sessionwatch.bridge import store
from sessionwatch.core.message import Message
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import MAX_BYTES, project_key

_STAMP = len("2026-01-31 23:59:59")


def log_file(project: Path) -> str:
    return store.state_file("logs", project_key(project), ".log")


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
