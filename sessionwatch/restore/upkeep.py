"""Keeps the stores within their limits of age and size.

Old points expire. A store that grows is packed, so that similar versions of a file share their bytes, and a
full one gives up its oldest runs. Nothing that an undo record asks to be kept is ever removed.
"""

import contextlib
import itertools
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sessionwatch.model.text import msg
from sessionwatch.restore.process import MAX_STORE_BYTES, StoreError
from sessionwatch.restore.repository import Repository, stores_folder
from sessionwatch.restore.undo_log import kept_trees, records_in
from sessionwatch.state import MAX_AGE, files_by_age

DAY = 86400
BREAK = 3600
"""Points that are further apart than this belong to different runs, or different sittings by day."""
SPARE_BYTES = 100 << 20
"""Left free on the disk, for the agent's own work."""
PACK_AFTER_BYTES = 200 << 20
BLOCK = 4096
OVERHEAD = 256 << 10
"""A generous guess at what a point takes besides its files."""
_REPACK = ("repack", "-d", "-q", "-n", "--no-write-bitmap-index")


def make_room(repository: Repository, memory: dict[str, Any], size: int, count: int) -> None:
    """Raises StoreError unless `count` more files of `size` bytes in all fit.

    `memory` carries estimates that err on the high side, so the store is seldom measured.
    """
    if not count:
        return
    if shutil.disk_usage(repository.folder).free < size + SPARE_BYTES:
        raise StoreError(msg("the disk that holds {folder} is nearly full", folder=repository.folder))
    used, unpacked = memory.get("bytes"), memory.get("unpacked", 0)
    if unpacked > PACK_AFTER_BYTES:
        _pack(repository)
        used, unpacked = None, 0
    if used is None or used + size > MAX_STORE_BYTES:
        used = _measure(repository)
    if used + size > MAX_STORE_BYTES:
        used = _shrink(repository, MAX_STORE_BYTES - size)
    memory |= {"bytes": used + size + count * BLOCK + OVERHEAD, "unpacked": unpacked + size}


def is_idle(repository: Repository) -> bool:
    """Whether it has been out of use, so that no run is in the middle of its work."""
    return _age(repository.folder / "scan.json") >= BREAK


def expire_old_points(is_cancelled: Callable[[], bool] = lambda: False) -> None:
    """Removes the old points of every project, once a day at most. It blocks, and never raises."""
    stamp = stores_folder() / "pruned"
    if _age(stamp) < DAY:
        return
    for _, path in files_by_age(str(stores_folder())):
        # Trouble with one store must not stop a restore point in another.
        with contextlib.suppress(OSError, StoreError):
            _expire(Path(path), is_cancelled)
        if is_cancelled():
            return
    with contextlib.suppress(OSError):
        stamp.touch(0o600)


def _expire(folder: Path, is_cancelled: Callable[[], bool]) -> None:
    """A store whose project has vanished is no exception: it may hold the only copy."""
    if not folder.is_dir():
        return
    repository, oldest = Repository(folder, lambda: True), time.time() - MAX_AGE
    times = _times(folder) or [folder.stat().st_mtime]
    with repository.locked():  # one that is in use is not waited for
        repository.is_cancelled = is_cancelled
        if max(times + _times(folder)) < oldest and not kept_trees(folder):
            shutil.rmtree(folder)
        elif min(times) < oldest:
            _remove_before(repository, oldest)
        elif is_idle(repository):
            _pack(repository)


def _shrink(repository: Repository, limit: int) -> int:
    """Gives up the oldest runs, but never the latest, until the store is within `limit`. Returns its size."""
    times = sorted([*_times(repository.folder), time.time()])
    starts = [later for earlier, later in itertools.pairwise(times) if later - earlier > BREAK]
    for start in (0.0, *starts):
        _remove_before(repository, start)
        # Room for a while, so that the next point need not do all this again.
        if (used := _measure(repository)) <= limit * 0.8:
            break
    if used > limit:
        raise StoreError(
            msg(
                "this run's restore points have reached {size} GB; sessionwatch forget deletes them",
                size=MAX_STORE_BYTES >> 30,
            )
        )
    return used


def _remove_before(repository: Repository, oldest: float) -> None:
    folder = repository.folder
    kept = kept_trees(folder)
    for record in list(records_in(folder)):
        if record.file.stat().st_mtime < oldest and not record.is_kept:
            record.delete()
    for at, path in files_by_age(str(folder / "patches")):
        if at < oldest and not (folder / "undos" / Path(path).stem).exists():
            os.unlink(path)
    for at, path in files_by_age(str(folder / "refs/points")):
        if at < oldest and (tree := os.path.basename(path)) not in kept:
            os.unlink(path)
            shutil.rmtree(folder / "left-out" / tree, ignore_errors=True)
    repository.run(*_REPACK, "-a")
    repository.run("prune", "--expire=now")


def _pack(repository: Repository) -> None:
    """Only what has been stored since the last time, so it takes as long as that is large."""
    repository.run(*_REPACK)


def _times(folder: Path) -> list[float]:
    return [at for at, _ in files_by_age(str(folder / "refs/points"))]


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
