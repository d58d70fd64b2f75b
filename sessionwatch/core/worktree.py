"""The state of the project's git checkout."""

from typing import NamedTuple


class Worktree(NamedTuple):
    branch: str
    changes: tuple[str, ...]
    last_commit: str | None
    head: str | None = None
    """The full hash; None before the first commit."""


class TreeState(NamedTuple):
    """Enough of a checkout to tell later whether anything in it has changed."""

    head: str | None
    contents: dict[str, str]
    """A digest for each changed or untracked file, by its path in the project."""
