"""The state of the project's git checkout."""

from typing import NamedTuple


class Worktree(NamedTuple):
    branch: str
    changes: tuple[str, ...]
    last_commit: str | None
    head: str | None = None
    """The full hash; None before the first commit."""
