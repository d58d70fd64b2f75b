"""Which protocol and files to read, where the user says so."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

PROTOCOL_NAMES = ("session-protocol", "track-session", "session-memory", "generic")
"""Each is a module of `protocols`. When two plans were written at the same moment, the earlier name wins."""


class FileChoice(NamedTuple):
    """What the user named. Paths are absolute, or relative to the project."""

    protocol: str | None = None
    plan: Path | None = None
    todo: Path | None = None


class Remembered(NamedTuple):
    """What is kept for a project between runs. A list is given by its `FoundList.key`."""

    picked: Mapping[str, str] = {}
    """Pane -> the list that the user picked for it."""
    written: Mapping[str, tuple[str, float]] = {}
    """Pane -> the list that an agent wrote last, and when."""
    save_file: str | None = None


class RuleFiles(NamedTuple):
    """The files in a project from which one agent takes its standing instructions."""

    names: tuple[str, ...]
    """The usual one comes first."""
    override: str | None = None
    """Where this one exists, it is read instead."""
    follows_imports: bool = False
    """`@path` in one of them brings in another file."""
    max_bytes: int | None = None
    """It reads no further into the file."""
    private: str | None = None
    """The one among `names` that is not committed, and so is no place for a project's rules."""
