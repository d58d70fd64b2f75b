"""The values, errors and limits that the rest of the package shares."""

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from sessionwatch.core.message import Refusal, msg

MAX_FILE_BYTES = 20 << 20
"""A larger file is left out."""
MAX_STORE_BYTES = 2 << 30
"""For each project."""
MAX_FILES = 300_000
LINK = 0o120000
"""The mode of a symbolic link, in git and in a `Version`."""

Why: TypeAlias = Literal["large", "unreadable", "special", "ignored"]


class StoreError(Refusal):
    """Restore points cannot be recorded or read. `reason` names the cause."""


class Cancelled(StoreError):
    """The caller asked to stop. What was copied so far speeds up the next attempt."""

    def __init__(self) -> None:
        super().__init__(msg("the restore point was cancelled"))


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


class Step(NamedTuple):
    """A file going from one state to another. None means that there is no such file."""

    path: str
    old: Version | None
    new: Version | None


def folders_of(path: str) -> Iterator[str]:
    """The folders that lead to a relative path, innermost first."""
    while path := os.path.dirname(path):
        yield path
