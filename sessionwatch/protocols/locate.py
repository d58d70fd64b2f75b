"""Which folder is the project."""

import os
from pathlib import Path


def find_project(start: Path) -> Path:
    """The nearest folder upward with progress files or `.git`, else `start`."""
    start = Path(os.path.abspath(start))
    return next(filter(_is_project, (start, *start.parents)), start)


def _is_project(folder: Path) -> bool:
    if any(os.path.lexists(folder / name) for name in (".git", ".sessionwatch.toml")):
        return True
    # The status bar rarely gets this far, and is spared loading the readers.
    from sessionwatch.protocols.reader import has_progress_files

    return has_progress_files(folder)
