"""What each point has no copy of: ignored, large and unreadable files.

Undo needs this to tell a file that did not exist from one that was only ignored. It is kept beside the point
and not in it, so that a build's output does not change the point's id. The same point can therefore be
recorded with several lists, and all of them count.

A list is a compressed series of records "why stamp path". The stamp differs once the file is written, and
stays the same when it is moved.
"""

import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import cast

from sessionwatch.restore.process import CHUNK, LeftOut, Why, folders_of, split_records
from sessionwatch.restore.repository import Repository

MAX_STAMPS = 2000
"""Further entries get no stamp, so a change to one of them goes unnoticed."""
_NO_STAMP = "-"


def pack(project: Path, entries: Iterable[LeftOut]) -> bytes:
    packer, packed = zlib.compressobj(1), bytearray()
    for count, (path, why) in enumerate(entries):
        stamp = stamp_of(f"{project}/{path}") if count < MAX_STAMPS else _NO_STAMP
        packed += packer.compress(os.fsencode(f"{why} {stamp} {path}\0"))
    return bytes(packed + packer.flush())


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


def vanished_between(repository: Repository, before: str, after: str) -> dict[str, str]:
    """The stamp of each path that went, unless it only moved to another place that is left out too."""
    old, lists = dict(_entries(repository, before)), [dict(_read(it)) for it in _files(repository, after)]
    arrived = {stamp for found in lists for entry, stamp in found.items() if entry not in old} - {_NO_STAMP}
    return {
        entry.path: stamp
        for entry, stamp in old.items()
        if entry.why != "special" and stamp not in arrived and any(entry not in found for found in lists)
    }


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


def _files(repository: Repository, tree: str) -> list[Path]:
    """Oldest first."""
    files = (repository.folder / "left-out" / tree).glob("[!.]*")
    return sorted(files, key=lambda file: file.stat().st_mtime_ns)


def _entries(repository: Repository, tree: str) -> Iterator[tuple[LeftOut, str]]:
    for file in _files(repository, tree):
        yield from _read(file)


def _read(file: Path) -> Iterator[tuple[LeftOut, str]]:
    for record in split_records(_unpack(file.read_bytes())):
        why, stamp, path = record.split(" ", 2)
        yield LeftOut(path, cast(Why, why)), stamp


def _unpack(packed: bytes) -> Iterator[bytes]:
    unpacker = zlib.decompressobj()
    while chunk := unpacker.decompress(packed, CHUNK):
        yield chunk
        packed = unpacker.unconsumed_tail
