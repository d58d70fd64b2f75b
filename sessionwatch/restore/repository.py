"""One project's store: a bare git repository that reads nobody's config, and the lock on it.

Besides git's own files, the folder holds:

    project          the project's path
    too-large        if the project was refused as too large
    refs/points/ID   one for each point; the file's age is the point's age
    left-out/ID/     what that point has no copy of (see `left_out.py`)
    undos/, kept/, patches/
                     what redo and the shelf need (see `undo_log.py`)
    scan.json, modes, folder-modes, tracked, exclude
                     what the last scan found (see `scanning.py`)

A point is a git tree with two entries: `files`, and the blob `modes`. Git keeps only one permission bit, so
`modes` has a record "600 path" for each file that is neither 644 nor 755, sorted by path.
"""

import contextlib
import functools
import hashlib
import heapq
import os
import re
import time
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from pathlib import Path

from sessionwatch import state
from sessionwatch.model.text import msg
from sessionwatch.restore.process import POLL, Cancelled, StoreError, read_records, split_records, stream
from sessionwatch.system.files import replace_file, replacing
from sessionwatch.system.locks import take_lock, unlock

USUAL_MODES = (0o644, 0o755)
OLDEST_GIT = (2, 34)
"""The oldest that was tested. 2.30 leaves some ignored files off its list, which undo relies on."""
_CONFIG = """\
[core]
repositoryFormatVersion = 0
fileMode = true
symlinks = true
protectNTFS = false
protectHFS = false
quotePath = false
compression = 1
[index]
version = 4
[pack]
threads = 1
windowMemory = 32m
"""
# This outranks the project's own attributes, which could convert bytes or name a program.
_ATTRIBUTES = "* -text -ident -filter -working-tree-encoding !eol !merge !diff\n"


def stores_folder() -> Path:
    return Path(state.state_folder("restore"))


def folder_for(project: Path) -> Path:
    path = os.fsencode(project)
    name = f"{project.name[:60]}-{zlib.crc32(path):08x}{zlib.adler32(path):08x}"
    return Path(state.state_file("restore", name, ""))


class Repository:
    """The store in `folder`, for the length of one operation, which `is_cancelled` can end."""

    def __init__(self, folder: Path, is_cancelled: Callable[[], bool] | None = None) -> None:
        self.folder = folder
        self.is_cancelled = is_cancelled or (lambda: False)
        self.is_durable = False
        """Whether what we store ourselves must survive a power cut, at the price of a wait for each file."""
        self._lock: int | None = None

    def stream(
        self,
        *arguments: str,
        given: bytes = b"",
        project: Path | None = None,
        complaints: bytearray | None = None,
        index: Path | None = None,
    ) -> Iterator[bytes]:
        """Git's output. It sees the project's files only if `project` is given."""
        # With no HOME, git finds none of the user's config.
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LC_ALL": "C",
            "GIT_DIR": str(self.folder),
            "GIT_INDEX_FILE": str(index or self.folder / "index"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            # Else glibc gives memory back after each file, which makes a first point three times slower.
            "MALLOC_TRIM_THRESHOLD_": "8000000",
        }
        # A relative entry in PATH would find a `git` of the project's, were that the current folder.
        command = ["git", "-C", str(project), "--work-tree=."] if project else ["git", "--bare"]
        # Git shares the lock, so one that outlives us still keeps other processes out.
        lock = () if self._lock is None else (self._lock,)
        return stream(
            [*command, *arguments], environment, self.folder, self.is_cancelled, given, complaints, lock
        )

    def run(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> bytes:
        return b"".join(self.stream(*arguments, given=given, index=index))

    def records(self, *arguments: str) -> Iterator[str]:
        return split_records(self.stream(*arguments))

    def write_tree(self, index: Path | None = None) -> str:
        """Stores the files of an index, by default the store's own, as a git tree."""
        return self.run("write-tree", index=index).decode().strip()

    def write_blob(self, content: bytes) -> str:
        return self._write_loose("blob", content)

    def write_point(self, files: str, modes: bytes) -> str:
        """From git's tree of the files, and the list of their modes."""
        entries = (
            b"40000 files\0",
            bytes.fromhex(files),
            b"100644 modes\0",
            bytes.fromhex(self.write_blob(modes)),
        )
        return self._write_loose("tree", b"".join(entries))

    def write_flat_tree(self, blobs: Mapping[str, str]) -> str:
        """A git tree of plain files, from their names and ids."""
        entries = (f"100644 {name}\0".encode() + bytes.fromhex(blobs[name]) for name in sorted(blobs))
        return self._write_loose("tree", b"".join(entries))

    def read_loose(self, name: str) -> bytes | None:
        """An object's content, without the cost of a process. None if it has been packed, or is not there."""
        try:
            return zlib.decompress((self.folder / "objects" / name[:2] / name[2:]).read_bytes()).partition(
                b"\0"
            )[2]
        except (OSError, zlib.error):
            return None

    def _write_loose(self, kind: str, content: bytes) -> str:
        """Stores an object as git would, without the cost of a process. The caller holds the lock."""
        whole = f"{kind} {len(content)}\0".encode() + content
        name = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        file = self.folder / "objects" / name[:2] / name[2:]
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            replace_file(file, zlib.compress(whole, 1), is_durable=self.is_durable)
        return name

    def check_cancelled(self) -> None:
        if self.is_cancelled():
            raise Cancelled

    def save(self, name: str, content: bytes) -> None:
        """Replaces a file of the store in one step. The caller holds the lock."""
        replace_file(self.folder / name, content, is_durable=self.is_durable)

    def name_project(self, project: Path) -> None:
        if not (self.folder / "project").exists():
            self.save("project", os.fsencode(project) + b"\n")

    def keep(self, tree: str) -> None:
        """Keeps a tree from being pruned, for the full time from now."""
        self.save(f"refs/points/{tree}", f"{tree}\n".encode())

    def has(self, tree: str) -> bool:
        return bool(re.fullmatch("[0-9a-f]{40}", tree)) and os.path.exists(self.folder / "refs/points" / tree)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for other processes and threads, and makes the store if it is missing. Can be nested."""
        if self._lock is not None:
            yield
            return
        state.make_folder(str(self.folder.parent))
        self.folder.mkdir(0o700, exist_ok=True)
        self._lock = os.open(self.folder, os.O_RDONLY)
        try:
            while not take_lock(self._lock):
                self.check_cancelled()
                time.sleep(POLL)
            self.check_still_there()
            self._prepare()
            yield
        finally:
            # Closing alone would leave it with any git whose output was given up on.
            unlock(self._lock)
            os.close(self._lock)
            self._lock = None

    def check_still_there(self) -> None:
        """Raises FileNotFoundError if the folder that we locked has been deleted."""
        if self._lock is None or not os.path.samestat(os.fstat(self._lock), self.folder.stat()):
            raise FileNotFoundError(0, "it was deleted", str(self.folder))

    def _prepare(self) -> None:
        # Every git that writes here holds our lock, so this can only be left from one that was killed.
        (self.folder / "index.lock").unlink(missing_ok=True)
        for name in ("objects", "refs/points", "info"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        files = {"config": _CONFIG, "info/attributes": _ATTRIBUTES, "HEAD": "ref: refs/heads/none\n"}
        for name, content in files.items():
            if not (self.folder / name).exists() or (self.folder / name).read_bytes() != content.encode():
                self.save(name, content.encode())


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turns a failure of the system, such as a full disk, into a StoreError."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        where = error.filename or stores_folder()
        raise StoreError(msg("restore points cannot use {path}: {cause}", path=where, cause=cause)) from error


@functools.cache
def require_git(search_path: str) -> None:
    """Raises StoreError unless it has one that is new enough to record a point."""
    try:
        said = b"".join(stream(["git", "version"], {"PATH": search_path}, Path("/"), lambda: False))
    except (OSError, StoreError):
        raise StoreError(msg("restore points need git, which is not installed")) from None
    found = tuple(map(int, re.findall(rb"\d+", said)[:2]))
    if found < OLDEST_GIT:
        oldest, this = (".".join(map(str, version)) for version in (OLDEST_GIT, found))
        raise StoreError(
            msg("restore points need git {oldest} or later, and this is {found}", oldest=oldest, found=this)
        )


def update_modes(file: Path, modes: Mapping[str, int | None]) -> None:
    """Rewrites the list of modes in `file`, which can name every file. None takes a path off it."""
    kept = (record for record in read_records(file) if _path(record) not in modes)
    new = (f"{mode:o} {path}" for path, mode in sorted(modes.items()) if mode is not None)
    with replacing(file, is_durable=False) as merged:
        merged.writelines(os.fsencode(record) + b"\0" for record in heapq.merge(kept, new, key=_path))


def find_modes(records: Iterable[str], paths: Container[str]) -> dict[str, int]:
    return {path: int(record.partition(" ")[0], 8) for record in records if (path := _path(record)) in paths}


def differing_paths(old: Iterable[str], new: Iterable[str]) -> set[str]:
    """Those whose record is in only one of two lists."""
    unmatched: set[str] = set()
    for record in heapq.merge(old, new, key=_path):
        unmatched ^= {record}
    return set(map(_path, unmatched))


def _path(record: str) -> str:
    return record.partition(" ")[2]
