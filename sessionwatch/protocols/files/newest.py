"""The most recently written of many like folders, such as `specs/*` or `session/*`."""

from collections.abc import Sequence
from pathlib import Path

from sessionwatch.protocols.files.project import Project, modified

WATCHED_FOLDERS = 4
SURVEY_SECONDS = 30


def newest_folder(project: Project, parent: str, names: Sequence[str]) -> Path | None:
    """The folder under `parent` in which one of these files changed last.

    There may be hundreds, so only the latest few are looked at each time. All of them are surveyed
    when one is added or removed, and twice a minute.
    """
    folder = project.find(parent)
    if folder is None:
        return None
    folders = project.subfolders(folder)
    occasion = folders, project.now // SURVEY_SECONDS
    latest = project.remember(("latest", folder), occasion, lambda: _survey(project.root, folders, names))
    project.sources.update(latest)
    written = [(when, each) for each in latest if (when := _written(project, each, names)) is not None]
    return max(written)[1] if written else None


def _survey(root: Path, folders: list[Path], names: Sequence[str]) -> list[Path]:
    """The latest folders that hold such a file, and the latest that may be about to."""
    unwatched = Project(root)
    times = {folder: _written(unwatched, folder, names) for folder in folders}
    filled = sorted((when, folder) for folder, when in times.items() if when is not None)
    empty = sorted((modified(folder), folder) for folder, when in times.items() if when is None)
    return [folder for _, folder in filled[-WATCHED_FOLDERS:] + empty[-2:]]


def _written(project: Project, folder: Path, names: Sequence[str]) -> float | None:
    return max((modified(path) for name in names if (path := project.find(name, folder))), default=None)
