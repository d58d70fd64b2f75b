"""Which folder is the project, and `Scope`: what the user pointed us at."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.actions import FileChoice
from sessionwatch.system.files import is_checkout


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


def find_project(start: Path) -> Path:
    """The nearest folder upward with progress files or `.git`, else with any other list, else `start`."""
    start = Path(os.path.abspath(start))
    upward = (start, *start.parents)
    return next(filter(_is_project, upward), None) or next(filter(_has_a_list, upward), start)


@lru_cache(maxsize=1024)
def belongs_to(folder: str, project: Path) -> bool:
    """Not every folder below it does: a home folder holds many projects."""
    real = Path(os.path.realpath(folder))
    return bool(folder) and real.is_relative_to(project) and project in (real, find_project(real))


def _is_project(folder: Path) -> bool:
    if is_checkout(folder) or os.path.lexists(folder / ".sessionwatch.toml"):
        return True
    # The status bar rarely gets this far, and is spared loading the readers.
    from sessionwatch.tasks.reader import has_progress_files

    return has_progress_files(folder)


def _has_a_list(folder: Path) -> bool:
    """Tools keep plans for every project in the home folder, which does not make it one."""
    from sessionwatch.tasks.reader import has_progress_files

    return not Path.home().is_relative_to(folder) and has_progress_files(folder, of_any_workflow=True)
