"""Noticing that a file changed, opening one, and writing one so that a crash loses nothing."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO, TypeAlias

Signature: TypeAlias = tuple[int, int, int, int] | None


def signature(path: Path | str) -> Signature:
    """Differs after any write, replacement or change of mode. None for a missing file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def open_to_read(path: Path | str) -> BinaryIO:
    """Does not wait if a pipe has taken the file's place."""
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part. Keeps the file's mode and a symlink to it."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(file.fileno(), target.stat().st_mode & 0o7777)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def create_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Raises FileExistsError rather than overwrite."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)
