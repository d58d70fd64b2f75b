"""Which folder is the project, and which files are its progress."""

import os
from pathlib import Path, PurePosixPath

from sessionwatch.core.progress import FileChoice
from sessionwatch.protocols.generic import GENERIC, PLANS
from sessionwatch.protocols.project import Project
from sessionwatch.protocols.reader import choose_protocol
from sessionwatch.protocols.table import PROTOCOLS
from sessionwatch.protocols.task_file import find_todo


def find_project(start: Path) -> Path:
    """The nearest folder upward with progress files or `.git`, else `start`."""
    start = Path(os.path.abspath(start))
    return next(filter(_is_project, (start, *start.parents)), start)


def _is_project(folder: Path) -> bool:
    if any(os.path.lexists(folder / name) for name in (".git", ".sessionwatch.toml")):
        return True
    project, choice = Project(folder), FileChoice()
    has_a_list = project.first(*PLANS) or find_todo(project, choice, None)
    return bool(has_a_list) or choose_protocol(project, choice) is not GENERIC


def is_progress_file(root: Path, path: Path) -> bool:
    """By name only: the file need not exist. A relative path is taken from `root`."""
    root = Path(os.path.abspath(root))
    path = Path(os.path.abspath(root / path))
    if not path.is_relative_to(root):
        return False
    name = PurePosixPath("/", path.relative_to(root).as_posix().casefold())
    return any(name.match(f"/{pattern.casefold()}") for each in PROTOCOLS.values() for pattern in each.files)
