"""Every lock."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from sessionwatch.state import make_folder, prune, state_file

# SEAM Locks between sessionwatch processes. The system releases one when its holder dies.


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
        try:
            descriptor = self._open()
            if descriptor is not None:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            if descriptor is not None:
                os.close(descriptor)
            return False
        self.descriptor = descriptor
        return True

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
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.release()
            return not isinstance(error, BlockingIOError)
        return True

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
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


# SEAM Whether a run's process is alive. It holds a lock, which the system releases however it dies.

HANDOVER_TAKES = 10.0


def _path(run_id: str) -> str:
    return state_file("runs", run_id, ".lock")


def is_running(run_id: str) -> bool:
    try:
        with open(_path(run_id), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            status = os.fstat(file.fileno())
            return status.st_size > 0 and abs(time.time() - status.st_mtime) < HANDOVER_TAKES
    except OSError as error:
        return isinstance(error, BlockingIOError)


class RunLock:
    def __init__(self, run_id: str) -> None:
        self._path = _path(run_id)
        self._descriptor: int | None = None
        with contextlib.suppress(OSError):  # then there is no journal to report from either
            make_folder(os.path.dirname(self._path))
            prune(os.path.dirname(self._path))
            self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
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
