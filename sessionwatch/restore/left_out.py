"""What each point has no copy of: ignored, large and unreadable files.

Undo needs this to tell a file that did not exist from one that was only ignored. It is kept beside the point
and not in it, so that a build's output does not change the point's id. The same point can therefore be
recorded with several lists, and all of them count.

A list is a compressed series of records "why stamp path". The stamp differs once the file is written, and
stays the same when it is moved. The files inside a small ignored folder have records too, with INSIDE for
their "why", so that undo can tell when one was moved out.
"""

import contextlib
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import cast

from sessionwatch.restore.process import CHUNK, LeftOut, Why, folders_of, split_records
from sessionwatch.restore.repository import Repository

MAX_STAMPS = 2000
"""Further entries get no stamp, so a change to one of them goes unnoticed."""
MAX_INSIDE = 500
INSIDE = "inside"
_NO_STAMP = "-"
_DISPOSABLE = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|tmp|logs?|\.?venv|dist|build|target|out|coverage|htmlcov|\.next|\.tox|\.git"
    r"|\.?[\w.-]*cache|[\w.-]+\.egg-info)/"
    r"|(?:\.(?:py[co]|o|class|sw[a-p]|tmp|tsbuildinfo|pid|lock|log|DS_Store|coverage)|-(?:wal|shm|journal)|~)$"
)
"""What tools make and delete all the time. Nobody moves it into another file."""


def pack(project: Path, entries: Iterable[LeftOut]) -> bytes:
    packer, packed, room = zlib.compressobj(1), bytearray(), MAX_INSIDE
    for count, (path, why) in enumerate(entries):
        stamp = stamp_of(f"{project}/{path}") if count < MAX_STAMPS else _NO_STAMP
        packed += packer.compress(os.fsencode(f"{why} {stamp} {path}\0"))
        if why == "ignored" and path.endswith("/") and room > 0 and not _DISPOSABLE.search(path):
            inside = list(islice(_walk(project, path), room))
            room -= len(inside) + 1
            for file in inside if room >= 0 else ():
                packed += packer.compress(os.fsencode(f"{INSIDE} {stamp_of(f'{project}/{file}')} {file}\0"))
    return bytes(packed + packer.flush())


def _walk(project: Path, folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(project / folder) as entries:
        for entry in entries:
            path = folder + entry.name + "/" * entry.is_dir(follow_symlinks=False)
            if not _DISPOSABLE.search(path):
                yield from _walk(project, path) if path.endswith("/") else [path]


def save(repository: Repository, tree: str, packed: bytes) -> None:
    (repository.folder / "left-out" / tree).mkdir(parents=True, exist_ok=True)
    repository.save(f"left-out/{tree}/{zlib.crc32(packed):08x}", packed)


def inherit(repository: Repository, tree: str, sources: Iterable[str]) -> None:
    """A point that is made of others has no copy of anything that one of them left out."""
    for source in sources:
        for file in _files(repository, source):
            save(repository, tree, file.read_bytes())


def everything(repository: Repository, tree: str) -> list[LeftOut]:
    return sorted({entry for entry, _ in _entries(repository, tree)})


def covering(repository: Repository, tree: str, paths: Collection[str]) -> set[str]:
    """Those of `paths` that the point left out, by name or with their folder."""
    if not paths:
        return set()
    names = {*paths, *(f"{folder}/" for path in paths for folder in folders_of(path))}
    found = {entry.path for entry, _ in _entries(repository, tree) if entry.path in names}
    return {path for path in paths if path in found or any(f"{it}/" in found for it in folders_of(path))}


def changed_between(repository: Repository, before: str, after: str) -> list[LeftOut]:
    """What came, went or was written. For a folder, only its own list of names is looked at."""
    old, new = (set(_entries(repository, tree)) for tree in (before, after))
    same = {entry for entry, _ in old & new}
    unknown = {entry for entry, stamp in old | new if stamp == _NO_STAMP}
    return sorted({entry for entry, _ in old ^ new} - same - unknown)


def displaced_between(repository: Repository, before: str, after: str) -> dict[tuple[str, str], int | None]:
    """The things of worth that went or changed, by path and old stamp, each with its new size or None.

    One that only moved to another place that is left out too is safe, and is not among them.
    """
    old = {it for file in _files(repository, before) for it in _read(file) if it[0].why != "special"}
    pairs = {(entry.path, stamp) for entry, stamp in old if not _DISPOSABLE.search(entry.path)}
    lists = [{it.path: stamp for it, stamp in _read(file)} for file in _files(repository, after) if pairs]
    arrived = {stamp for found in lists for _, stamp in found.items() - pairs} - {_NO_STAMP}
    return {
        (path, stamp): min((size_in(it) for it in others), key=lambda size: -1 if size is None else size)
        for path, stamp in pairs
        if stamp not in arrived and (others := {found.get(path, "") for found in lists} - {stamp})
    }


def times_of(repository: Repository, tree: str) -> list[float]:
    """Moments at which the point was recorded. Of several with the same list, only the last is known."""
    return [file.stat().st_mtime for file in _files(repository, tree)]


def stamp_of(path: str) -> str:
    if path.endswith("/.git"):
        return "there"  # a nested repository's history is named when it comes or goes, not at each commit
    try:
        status = os.lstat(path)
    except OSError:
        return "unseen"
    return f"{status.st_size}:{status.st_mtime_ns}"


def size_in(stamp: str) -> int | None:
    size, found, _ = stamp.partition(":")
    return int(size) if found else None


def _files(repository: Repository, tree: str) -> Iterator[Path]:
    return (repository.folder / "left-out" / tree).glob("[!.]*")


def _entries(repository: Repository, tree: str) -> Iterator[tuple[LeftOut, str]]:
    for file in _files(repository, tree):
        yield from (it for it in _read(file) if str(it[0].why) != INSIDE)


def _read(file: Path) -> Iterator[tuple[LeftOut, str]]:
    for record in split_records(_unpack(file.read_bytes())):
        why, stamp, path = record.split(" ", 2)
        yield LeftOut(path, cast(Why, why)), stamp


def _unpack(packed: bytes) -> Iterator[bytes]:
    unpacker = zlib.decompressobj()
    while chunk := unpacker.decompress(packed, CHUNK):
        yield chunk
        packed = unpacker.unconsumed_tail
