"""What was sent and why: on screen, and in a small log file that outlives the monitor."""

import contextlib
import os
import time
from pathlib import Path

from sessionwatch.bridge import store
from sessionwatch.core.message import Message
from sessionwatch.core.orders import Outcome, Status
from sessionwatch.journal.file import project_key

MAX_ENTRIES = 100
MAX_BYTES = 256 << 10


def log_file(project: Path) -> str:
    return store.state_file("logs", project_key(project), ".log")


class Journal:
    def __init__(self) -> None:
        self.entries: tuple[Outcome, ...] = ()
        self.project: Path | None = None
        self.now = 0.0

    def add(self, status: Status, text: Message) -> None:
        self.entries = (*self.entries, Outcome(status, text, self.now))[-MAX_ENTRIES:]
        if self.project:
            with contextlib.suppress(OSError):
                self._append(log_file(self.project), text)

    def _append(self, path: str, text: Message) -> None:
        store.make_folder(os.path.dirname(path))
        if not os.path.exists(path):
            store.prune(os.path.dirname(path))
        elif os.path.getsize(path) > MAX_BYTES:
            os.replace(path, f"{path}.1")
        with open(
            os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w", encoding="utf-8"
        ) as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(self.now))} {text}\n")
