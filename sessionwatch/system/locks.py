"""Locks between sessionwatch processes. The system releases one when its holder dies."""

import fcntl
import os
from pathlib import Path

from sessionwatch.bridge import store


class Lock:
    def __init__(self, name: str, fallback: Path | None) -> None:
        """When the state folder cannot be written, `fallback` is locked: any readable folder, or nothing."""
        self._path = store.state_file("locks", name, ".lock")
        self._fallback = fallback
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """False if another process holds it."""
        descriptor = None
        try:
            descriptor = self._open()
            if descriptor is not None:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            if descriptor is not None:
                os.close(descriptor)
            return False
        self._descriptor = descriptor
        return True

    def _open(self) -> int | None:
        try:
            store.make_folder(os.path.dirname(self._path))
            is_new = not os.path.exists(self._path)
            Path(self._path).touch(0o600)
            if is_new:
                store.prune(os.path.dirname(self._path))
            return os.open(self._path, os.O_RDWR)
        except OSError:
            return os.open(self._fallback, os.O_RDONLY) if self._fallback else None

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
