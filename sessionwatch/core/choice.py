"""Which protocol and files to read, where the user says so."""

from pathlib import Path
from typing import NamedTuple

PROTOCOL_NAMES = ("session-protocol", "track-session", "session-memory", "generic")
"""Each is a module of `protocols`. When two plans were written at the same moment, the earlier name wins."""


class FileChoice(NamedTuple):
    """What the user named. Paths are absolute, or relative to the project."""

    protocol: str | None = None
    plan: Path | None = None
    todo: Path | None = None
