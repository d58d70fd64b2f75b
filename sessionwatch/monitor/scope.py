"""What the user pointed us at."""

import os
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.choice import FileChoice
from sessionwatch.protocols.locate import find_project


class Scope(NamedTuple):
    folder: Path | None = None
    pane: str | None = None
    files: FileChoice = FileChoice()
    pid: int | None = None
    """Pins one agent. Only a process that resumes its conversation can succeed it."""

    def project(self) -> Path:
        """Where we look until an agent shows its own project."""
        try:
            return self.folder.resolve() if self.folder else find_project(Path.cwd())
        except FileNotFoundError:  # the current folder has been deleted
            return Path(os.environ.get("PWD") or "/")
