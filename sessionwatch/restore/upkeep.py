"""Keeps the stores within their limits of age and size."""

import contextlib
import os
import shutil
import time
from pathlib import Path
from typing import Any

from sessionwatch.bridge.store import MAX_AGE, files_by_age
from sessionwatch.core.message import msg
from sessionwatch.restore.repository import Repository, stores_folder
from sessionwatch.restore.values import MAX_STORE_BYTES, StoreError

DAY = 86400
BREAK = 3600
"""A store unused for this long is at the start of a run, where a slower point is expected."""
SPARE_BYTES = 100 << 20
"""Left free on the disk, for the agent's own work."""
BLOCK = 4096
OVERHEAD = 256 << 10
"""A generous guess at what a point takes besides its files."""


def make_room(repository: Repository, memory: dict[str, Any], size: int, count: int, is_capped: bool) -> None:
    """Raises StoreError unless `count` more files of `size` bytes in all fit.

    `memory` carries an estimate that errs on the high side, so the store is seldom measured.
    """
    if not count:
        return
    if is_capped and shutil.disk_usage(repository.folder).free < size + SPARE_BYTES:
        raise StoreError(msg("the disk that holds {folder} is nearly full", folder=repository.folder))
    used = memory.get("bytes")
    if used is None or used + size > MAX_STORE_BYTES:
        used = _measure(repository)
    if is_capped and used + size > MAX_STORE_BYTES:
        _expire(repository)
        if (used := _measure(repository)) + size > MAX_STORE_BYTES:
            raise StoreError(
                msg(
                    "this project's restore points have reached {size} GB; delete {folder} to start again",
                    size=MAX_STORE_BYTES >> 30,
                    folder=repository.folder,
                )
            )
    memory["bytes"] = used + size + count * BLOCK + OVERHEAD


def prune_if_due(own: Repository) -> None:
    """Removes old points of every project: once a day at most, and never in the middle of a run."""
    stamp = stores_folder() / "pruned"
    if _age(own.folder / "scan.json") < BREAK or _age(stamp) < DAY:
        return
    for _, path in files_by_age(str(stores_folder())):
        own.check_cancelled()
        # Trouble with one store must not stop a restore point in another.
        with contextlib.suppress(OSError, StoreError):
            _prune(Path(path), own)
    own.check_cancelled()
    with contextlib.suppress(OSError):
        stamp.touch(0o600)


def _prune(folder: Path, own: Repository) -> None:
    """A store whose project has vanished is no exception: it may hold the only copy."""
    ages = [time.time() - at for at, _ in files_by_age(str(folder / "refs/points"))] or [_age(folder)]
    if not folder.is_dir() or max(ages) <= MAX_AGE:
        return
    repository = Repository(folder, lambda: True)  # one that is in use is not waited for
    with repository.locked():
        repository.is_cancelled = own.is_cancelled
        if _expire(repository, is_emptied=True):
            shutil.rmtree(folder)


def _expire(repository: Repository, is_emptied: bool = False) -> bool:
    """Removes the old points. With `is_emptied`, returns True at once if no other is left."""
    folder, oldest = repository.folder, time.time() - MAX_AGE
    points = files_by_age(str(folder / "refs/points"))
    old = [path for at, path in points if at < oldest]
    if is_emptied and len(old) == len(points):
        return True
    for path in old:
        os.unlink(path)
        shutil.rmtree(folder / "left-out" / os.path.basename(path), ignore_errors=True)
    for at, path in files_by_age(str(folder / "undos")):
        if at < oldest:
            os.unlink(path)
    if old:
        repository.run("repack", "-a", "-d", "-q", "-n", "--window=0", "--no-write-bitmap-index")
    repository.run("prune", "--expire=now")
    return False


def _measure(repository: Repository) -> int:
    total = 0
    for folder, _, names in os.walk(repository.folder):
        repository.check_cancelled()
        total += sum(os.lstat(f"{folder}/{name}").st_blocks * 512 for name in names)
    return total


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return float("inf")
