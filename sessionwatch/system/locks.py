"""Locks between sessionwatch processes. The system releases one when its holder dies."""

import fcntl
import os
from pathlib import Path

from sessionwatch.bridge import store


class Lock:
    def __init__(self, name: str, fallback: Path) -> None:
        """`fallback` is any readable folder, locked instead when the state folder cannot be written."""
        self._path = store.state_file("locks", name, ".lock")
        self._fallback = fallback
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """False if another process holds it."""
        descriptor = None
        try:
            descriptor = self._open()
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            if descriptor is not None:
                os.close(descriptor)
            return False
        self._descriptor = descriptor
        return True

    def _open(self) -> int:
        try:
            store.make_folder(os.path.dirname(self._path))
            Path(self._path).touch(0o600)
            store.prune(os.path.dirname(self._path))
            return os.open(self._path, os.O_RDWR)
        except OSError:
            return os.open(self._fallback, os.O_RDONLY)

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
