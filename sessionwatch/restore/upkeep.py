"""Limits, and what is left out."""

import contextlib
import os
import shutil
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, cast

from sessionwatch.model.text import msg
from sessionwatch.restore.process import (
    CHUNK,
    MAX_STORE_BYTES,
    LeftOut,
    StoreError,
    Why,
    folders_of,
    split_records,
)
from sessionwatch.restore.repository import Repository, stores_folder
from sessionwatch.state import MAX_AGE, files_by_age

# SEAM Keeps the stores within their limits of age and size.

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


def is_rested(repository: Repository) -> bool:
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
            _prune(Path(path), is_cancelled)
        if is_cancelled():
            return
    with contextlib.suppress(OSError):
        stamp.touch(0o600)


def _prune(folder: Path, is_cancelled: Callable[[], bool]) -> None:
    """A store whose project has vanished is no exception: it may hold the only copy."""
    ages = [time.time() - at for at, _ in files_by_age(str(folder / "refs/points"))] or [_age(folder)]
    if not folder.is_dir() or max(ages) <= MAX_AGE:
        return
    repository = Repository(folder, lambda: True)  # one that is in use is not waited for
    with repository.locked():
        repository.is_cancelled = is_cancelled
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


# SEAM What each point has no copy of.
# SEAM
# SEAM Undo needs this to tell a file that did not exist from one that was only ignored. It is kept beside
# SEAM the point and not in it, so that a build's output does not change the point's id. The same point can
# SEAM therefore be recorded with several lists, and all of them count.
# SEAM
# SEAM A list is a compressed series of records "why stamp path". The stamp differs once the file is written.

MAX_STAMPS = 2000
"""Further entries get no stamp, so a change to one of them goes unnoticed."""
_NO_STAMP = "-"


def pack(project: Path, entries: Iterable[LeftOut]) -> bytes:
    packer, packed = zlib.compressobj(1), bytearray()
    for count, (path, why) in enumerate(entries):
        stamp = _stamp(f"{project}/{path}") if count < MAX_STAMPS else _NO_STAMP
        packed += packer.compress(os.fsencode(f"{why} {stamp} {path}\0"))
    return bytes(packed + packer.flush())


def save(repository: Repository, tree: str, packed: bytes) -> None:
    (repository.folder / "left-out" / tree).mkdir(parents=True, exist_ok=True)
    repository.save(f"left-out/{tree}/{zlib.crc32(packed):08x}", packed)


def inherit(repository: Repository, tree: str, sources: Iterable[str]) -> None:
    """A point that is made of others has no copy of anything that one of them left out."""
    for source in sources:
        for file in (repository.folder / "left-out" / source).glob("*"):
            save(repository, tree, file.read_bytes())


def covering(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Why]:
    """Those of `paths` that the point left out, by name or with their folder."""
    if not paths:
        return {}
    names = {*paths, *(f"{folder}/" for path in paths for folder in folders_of(path))}
    found = {entry.path: entry.why for entry, _ in _entries(repository, tree) if entry.path in names}
    return {
        path: found[name]
        for path in paths
        for name in (path, *(f"{folder}/" for folder in folders_of(path)))
        if name in found
    }


def changed_between(repository: Repository, before: str, after: str) -> list[LeftOut]:
    """What came, went or was written. For a folder, only its own list of names is looked at."""
    old, new = (set(_entries(repository, tree)) for tree in (before, after))
    same = {entry for entry, _ in old & new}
    unknown = {entry for entry, stamp in old | new if stamp == _NO_STAMP}
    return sorted({entry for entry, _ in old ^ new} - same - unknown)


def _entries(repository: Repository, tree: str) -> Iterator[tuple[LeftOut, str]]:
    for file in (repository.folder / "left-out" / tree).glob("*"):
        for record in split_records(_unpack(file.read_bytes())):
            why, stamp, path = record.split(" ", 2)
            yield LeftOut(path, cast(Why, why)), stamp


def _unpack(packed: bytes) -> Iterator[bytes]:
    unpacker = zlib.decompressobj()
    while chunk := unpacker.decompress(packed, CHUNK):
        yield chunk
        packed = unpacker.unconsumed_tail


def _stamp(path: str) -> str:
    if path.endswith("/.git"):
        return "there"  # a nested repository's history is named when it comes or goes, not at each commit
    try:
        status = os.lstat(path)
    except OSError:
        return "unseen"
    return f"{status.st_size}:{status.st_mtime_ns}"
