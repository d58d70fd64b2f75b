"""Files: noticing a change, writing so that a crash loses nothing, and following one that grows.

A growing file of JSON lines is read in bounded memory, from wherever the caller left off.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from sessionwatch.state import table

MAX_LINE = 2 << 20
_CHUNK = 256 << 10

Signature: TypeAlias = tuple[int, int, int, int] | None


def signature(path: Path | str) -> Signature:
    """Differs after any write, replacement or change of mode. None for a missing file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_checkout(folder: Path) -> bool:
    """Like git, it passes over an empty `.git` folder, which a sandbox can leave behind."""
    return os.path.isfile(folder / ".git") or os.path.lexists(folder / ".git/HEAD")


def working_tree_of(folder: Path) -> Path:
    """The top of the checkout or worktree that holds `folder`; outside git, the folder itself."""
    return next(filter(is_checkout, (folder, *folder.parents)), folder)


def open_to_read(path: Path | str) -> BinaryIO:
    """Does not wait if a pipe has taken the file's place."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


@contextlib.contextmanager
def replacing(path: Path, *, is_durable: bool = True) -> Iterator[BinaryIO]:
    """A file to write, which then takes the place of `path`. Keeps the old file's mode and a symlink to it.

    Readers see the old content or the new, never a part. `is_durable` waits until it is on the disk.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(file.fileno(), target.stat().st_mode & 0o7777)
            yield file
            if is_durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes, *, is_durable: bool = True) -> None:
    with replacing(path, is_durable=is_durable) as file:
        file.write(content)


def create_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Raises FileExistsError rather than overwrite."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)


def parse(line: bytes) -> dict[str, Any]:
    """The JSON object on a line. Empty if it holds anything else."""
    try:
        return table(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def whole_lines(file: BinaryIO, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Each line with the offset after it. An overlong line comes in empty pieces; a half one waits."""
    file.seek(max(start - 1, 0))
    is_inside_line = start > 0 and file.read(1) != b"\n"
    while start < end and (line := file.readline(_CHUNK if is_inside_line else MAX_LINE)):
        is_complete = line.endswith(b"\n")
        if not is_complete and not is_inside_line and len(line) < MAX_LINE:
            return
        start += len(line)
        yield start, line if is_complete and not is_inside_line else b""
        is_inside_line = not is_complete


def lines_with(file: BinaryIO, markers: Sequence[bytes], start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Only the lines that hold a marker, in order, found at the speed of a byte search."""
    overlap, previous = max(map(len, markers)), -1
    for offset in range(start, end, _CHUNK):
        file.seek(offset)
        chunk = file.read(min(_CHUNK + overlap, end - offset))
        for hit in sorted(hit for marker in markers for hit in _occurrences(chunk, marker)):
            if offset + hit < previous:
                continue
            newline = chunk.rfind(b"\n", 0, hit)
            begin = offset + newline + 1 if newline >= 0 else line_start(file, offset)
            for previous, line in whole_lines(file, begin, begin + 1):
                yield previous, line


def line_start(file: BinaryIO, offset: int) -> int:
    """Where the line at `offset` begins, or `offset` itself inside an overlong line."""
    for end in range(offset, max(offset - MAX_LINE, 0), -_CHUNK):
        begin = max(end - _CHUNK, 0)
        file.seek(begin)
        newline = file.read(end - begin).rfind(b"\n")
        if newline >= 0 or begin == 0:
            return begin + newline + 1
    return offset


def _occurrences(chunk: bytes, marker: bytes) -> Iterator[int]:
    index = chunk.find(marker)
    while index >= 0:
        yield index
        index = chunk.find(marker, index + 1)
