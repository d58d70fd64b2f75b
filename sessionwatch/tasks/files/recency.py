"""What changed last: the newest of many like files, such as `specs/*`, the last save, or nothing at all."""

import os
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sessionwatch.system.files import Signature, signature
from sessionwatch.tasks.files.project import SETTLED_NS, Project, modified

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


class SaveTimes:
    """When progress was last saved. A file with an impossible date counts from when it was seen to change."""

    def __init__(self) -> None:
        self._seen: dict[Path, tuple[Signature, float]] = {}

    def latest(self, files: Iterable[Path]) -> float | None:
        earlier, self._seen, now = self._seen, {}, time.time()
        signatures = {path: signature(path) for path in files}
        changed = {
            path for path, it in signatures.items() if it and path in earlier and earlier[path][0] != it
        }
        for path, current in signatures.items():
            if path in changed or path not in earlier:
                at = modified(path) or (now if path in changed else 0.0)
            else:
                # After the clock was set back, an earlier save must not stay ahead of this one.
                at = min(earlier[path][1], now) if changed else earlier[path][1]
            self._seen[path] = current, at
        return max((at for _, at in self._seen.values()), default=0.0) or None


class SourceSignatures:
    """Tells, with one stat for each file that exists, that a reading would come out as it did before."""

    def __init__(self, sources: frozenset[Path], began_ns: int) -> None:
        """`began_ns` is when the reading began: it may have missed a change made since, or just before."""
        self._signatures: list[tuple[str, Signature]] = []
        self._is_sure = True
        for path in sources:
            found = signature(name := str(path))
            # A folder's signature changes when a file appears in it.
            if found or path.parent not in sources or os.path.islink(name):
                self._signatures.append((name, found))
            if found and found[3] > began_ns - SETTLED_NS:
                self._is_sure = False

    def are_unchanged(self) -> bool:
        return self._is_sure and all(signature(name) == found for name, found in self._signatures)
