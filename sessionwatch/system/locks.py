"""Locks between sessionwatch processes. The system releases one when its holder dies, however it dies."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from sessionwatch.state import make_folder, prune, state_file

HANDOVER_TAKES = 10.0
"""Seconds for which a run that is moving to another process still counts as running."""


def take_lock(descriptor: int, *, waits: bool = False, is_shared: bool = False) -> bool:
    """False if another holds it. Raises OSError where the file system has no locks."""
    try:
        fcntl.flock(
            descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | (0 if waits else fcntl.LOCK_NB)
        )
    except BlockingIOError:
        return False
    return True


def unlock(descriptor: int) -> None:
    """Also for child processes that have the descriptor, which closing it would leave holding the lock."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)


class Lock:
    """A named lock in the state folder. Nobody waits for it."""

    def __init__(self, name: str, fallback: Path | None) -> None:
        """When the state folder cannot be written, `fallback` is locked: any readable folder, or nothing."""
        self._path = state_file("locks", name, ".lock")
        self._fallback = fallback
        self.descriptor: int | None = None
        """While it is held. A child process that is given this holds the lock too."""

    def acquire(self) -> bool:
        """False if another process holds it."""
        descriptor = None
        with contextlib.suppress(OSError):
            descriptor = self._open()
            if descriptor is None or take_lock(descriptor):
                self.descriptor = descriptor
                return True
        if descriptor is not None:
            os.close(descriptor)
        return False

    def is_intact(self) -> bool:
        """False once its file has been deleted, after which it keeps nobody out."""
        return self.descriptor is not None and os.fstat(self.descriptor).st_nlink > 0

    def renew(self) -> bool:
        """Locks a new file in place of a deleted one. False if another process got there first."""
        self.release()
        return self.acquire()

    def _open(self) -> int | None:
        try:
            make_folder(os.path.dirname(self._path))
            is_new = not os.path.exists(self._path)
            Path(self._path).touch(0o600)
            if is_new:
                prune(os.path.dirname(self._path))
            return os.open(self._path, os.O_RDWR)
        except OSError:
            return os.open(self._fallback, os.O_RDONLY) if self._fallback else None

    def release(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None


class FolderLock:
    """A lock on a folder itself. It writes nothing there, and holds whatever becomes of the state folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """False if another process holds it. A file system that cannot lock a folder keeps nobody out."""
        try:
            self._descriptor = os.open(self.folder, os.O_RDONLY)
            is_held = take_lock(self._descriptor)
        except OSError:
            self.release()
            return True
        if not is_held:
            self.release()
        return is_held

    def is_taken(self) -> bool:
        is_free = self.acquire()
        self.release()
        return not is_free

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


@contextlib.contextmanager
def alone_in(folder: str) -> Iterator[None]:
    """Waits for its turn in a state folder, where two writers of one file would lose each other's change."""
    make_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        take_lock(descriptor, waits=True)
        yield
    finally:
        os.close(descriptor)


def _run_path(run_id: str) -> str:
    return state_file("runs", run_id, ".lock")


def is_running(run_id: str) -> bool:
    """Whether some process holds the run's `RunLock`, or is about to take it over."""
    try:
        with open(_run_path(run_id), "rb") as file:
            if not take_lock(file.fileno(), is_shared=True):
                return True
            status = os.fstat(file.fileno())
            return status.st_size > 0 and abs(time.time() - status.st_mtime) < HANDOVER_TAKES
    except OSError:
        return False


class RunLock:
    """Held by the process that a run lives in."""

    def __init__(self, run_id: str) -> None:
        self._path = _run_path(run_id)
        self._descriptor: int | None = None
        with contextlib.suppress(OSError):  # then there is no journal to report from either
            make_folder(os.path.dirname(self._path))
            prune(os.path.dirname(self._path))
            self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            take_lock(self._descriptor, waits=True)
            os.ftruncate(self._descriptor, 0)

    def release(self, *, is_handed_over: bool = False) -> None:
        if self._descriptor is None:
            return
        with contextlib.suppress(OSError):
            if is_handed_over:
                os.write(self._descriptor, b"handed over\n")
            else:
                os.unlink(self._path)
        os.close(self._descriptor)
        self._descriptor = None
