"""The values, limits and errors that the whole package shares, and the way in which it runs git.

Git can be cancelled at any moment, and its output need not fit in memory.
"""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from sessionwatch.model.text import Refusal, msg

MAX_FILE_BYTES = 20 << 20
"""A larger file is left out."""
MAX_STORE_BYTES = 2 << 30
"""For each project."""
MAX_FILES = 300_000
LINK = 0o120000
"""The mode of a symbolic link, in git and in a `Version`."""

EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

POLL = 0.05
PATIENCE = 600.0
"""Seconds without output after which git is taken to hang."""
CHUNK = 1 << 16
MAX_COMPLAINTS = 1 << 18

Why: TypeAlias = Literal["large", "unreadable", "special", "ignored"]


class StoreError(Refusal):
    """Restore points cannot be recorded or read. `reason` names the cause."""


class Cancelled(StoreError):
    """The caller asked to stop. What was copied so far speeds up the next attempt."""

    def __init__(self) -> None:
        super().__init__(msg("the restore point was cancelled"))


class TooLarge(StoreError):
    """The folder holds more than a store can take."""


class GitFailed(StoreError):
    """Git ended with an error."""

    def __init__(self, status: int, complaints: bytes) -> None:
        lines = complaints.decode(errors="replace").strip().splitlines() or [f"exit {status}"]
        cause = next((line for line in lines if line.startswith(("error:", "fatal:"))), lines[-1])
        super().__init__(msg("git failed on the restore points: {error}", error=cause))
        self.status, self.cause = status, cause


class LeftOut(NamedTuple):
    """Something in the project of which a point has no copy. A folder's path ends with a slash."""

    path: str
    why: Why


class RestorePoint(NamedTuple):
    tree: str
    """Its id, which depends only on the names, bytes and permissions of the files that it holds."""
    left_out: tuple[LeftOut, ...] = ()
    """Apart from what git ignores."""


class FileChange(NamedTuple):
    path: str
    kind: Literal["added", "deleted", "modified"]
    added: int | None
    """Lines. None for a binary file."""
    removed: int | None


class Version(NamedTuple):
    """One state of one file."""

    blob: str
    mode: int
    """Its permission bits, or LINK."""

    @classmethod
    def from_git(cls, blob: str, git_mode: str) -> "Version | None":
        """None for the zeros with which git says that there is no file."""
        mode = int(git_mode, 8)
        return cls(blob, mode if mode == LINK else mode & 0o777) if mode else None

    @property
    def git_mode(self) -> str:
        """Of all the permission bits, git keeps only whether the owner may run a file."""
        return "120000" if self.mode == LINK else "100755" if self.mode & 0o100 else "100644"


class FileStep(NamedTuple):
    """A file going from one state to another. None means that there is no such file."""

    path: str
    old: Version | None
    new: Version | None


def folders_of(path: str) -> Iterator[str]:
    """The folders that lead to a relative path, innermost first."""
    while path := os.path.dirname(path):
        yield path


def stream(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    is_cancelled: Callable[[], bool],
    given: bytes = b"",
    complaints: bytearray | None = None,
    inherited: Sequence[int] = (),
) -> Iterator[bytes]:
    """The output in pieces. `given` is the input, and `complaints` collects standard error.

    The command starts at once, so several can work side by side, and is killed if the result is
    thrown away. Raises OSError if it cannot start; reading raises Cancelled or GitFailed.
    """
    complaints = bytearray() if complaints is None else complaints
    output = _run(command, environment, folder, is_cancelled, given, complaints, inherited)
    next(output)
    return output


def _run(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    is_cancelled: Callable[[], bool],
    given: bytes,
    complaints: bytearray,
    inherited: Sequence[int],
) -> Iterator[bytes]:
    pipe, unsent, heard_at = subprocess.PIPE, memoryview(given), time.monotonic()
    with (
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=folder, pass_fds=inherited
        ) as process,
        selectors.PollSelector() as selector,
    ):
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        try:
            yield b""
            while selector.get_map():
                if is_cancelled():
                    raise Cancelled
                if time.monotonic() - heard_at > PATIENCE:
                    raise StoreError(msg("git did not answer"))
                for ready, _ in selector.select(POLL):
                    if ready.fileobj is process.stdin:
                        if not (unsent := _send(ready.fd, unsent)):
                            selector.unregister(process.stdin)
                            process.stdin.close()
                    elif not (chunk := os.read(ready.fd, CHUNK)):
                        selector.unregister(ready.fileobj)
                    elif ready.fileobj is process.stdout:
                        yield chunk
                    elif len(complaints) < MAX_COMPLAINTS:
                        complaints += chunk
                    heard_at = time.monotonic()
            if process.wait():
                raise GitFailed(process.returncode, bytes(complaints))
        finally:
            process.kill()


def _send(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent[:CHUNK]) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]


def split_records(chunks: Iterable[bytes]) -> Iterator[str]:
    """The texts that each end with a zero byte, as git writes them when given `-z`."""
    rest = b""
    for chunk in chunks:
        whole, found, rest = (rest + chunk).rpartition(b"\0")
        if found:
            yield from os.fsdecode(whole).split("\0")


def join_records(records: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{record}\0" for record in records))


def read_records(path: Path) -> Iterator[str]:
    """Those in a file, which may be missing."""
    try:
        with path.open("rb") as file:
            yield from split_records(iter(lambda: file.read(CHUNK), b""))
    except FileNotFoundError:
        return
