"""Whether a run's process is alive. It holds a lock, which the system releases however it dies."""

import contextlib
import fcntl
import os
import time

from sessionwatch.bridge import store

HANDOVER_TAKES = 10.0


def _path(run_id: str) -> str:
    return store.state_file("runs", run_id, ".lock")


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
            store.make_folder(os.path.dirname(self._path))
            store.prune(os.path.dirname(self._path))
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
