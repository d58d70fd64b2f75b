"""The state of the project's git checkout."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Worktree:
    branch: str
    changes: tuple[str, ...]
    last_commit: str | None
