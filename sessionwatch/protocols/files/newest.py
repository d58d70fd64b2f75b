"""The most recently written of many like files or folders, such as `specs/*` or `session/*`."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sessionwatch.protocols.files.project import Project, modified

WATCHED_FOLDERS = 4
SURVEY_SECONDS = 30

Contents: TypeAlias = Callable[[Project, Path], list[Path]]
"""The files that matter in one entry."""


class Written(NamedTuple):
    at: float
    entry: Path
    file: Path
    """The one in it that changed last."""


def newest_folder(project: Project, parent: str, names: Sequence[str]) -> Path | None:
    """The folder under `parent` in which one of these files changed last."""

    def contents(project: Project, folder: Path) -> list[Path]:
        return [path for name in names if (path := project.find(name, folder))]

    folder = project.find(parent)
    latest = by_age(project, folder, project.subfolders(folder), contents)[0] if folder else []
    return latest[0].entry if latest else None


def by_age(
    project: Project, key: Hashable, entries: list[Path], contents: Contents
) -> tuple[list[Written], list[Written]]:
    """The latest entries that hold something, and the older ones; each newest first.

    There may be hundreds, so only the latest few are looked at each time. All of them are surveyed
    when one is added or removed, and twice a minute.
    """
    occasion = entries, project.now // SURVEY_SECONDS
    watched, older = project.remember(
        ("latest", key), occasion, lambda: _survey(Project(project.root), entries, contents)
    )
    project.sources.update(watched)
    return sorted(filter(None, (_written(project, each, contents) for each in watched)), reverse=True), older


def _survey(project: Project, entries: list[Path], contents: Contents) -> tuple[list[Path], list[Written]]:
    """Those to watch: the latest that hold something, and the latest that may be about to."""
    found = {entry: _written(project, entry, contents) for entry in entries}
    filled = sorted(filter(None, found.values()), reverse=True)
    empty = sorted((entry for entry, written in found.items() if written is None), key=modified)
    return [written.entry for written in filled[:WATCHED_FOLDERS]] + empty[-2:], filled[WATCHED_FOLDERS:]


def _written(project: Project, entry: Path, contents: Contents) -> Written | None:
    return max((Written(modified(file), entry, file) for file in contents(project, entry)), default=None)
