"""Finds the steps of an undo that would do harm, or would leave work behind in silence. It only reads.

The merge in `merging.py` sees one file at a time. These checks, and those in `only_copies.py`, see the
project around it.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from sessionwatch.restore import left_out
from sessionwatch.restore.comparing import read_blobs
from sessionwatch.restore.disk import Disk
from sessionwatch.restore.process import FileStep, folders_of
from sessionwatch.restore.repository import Repository

_SIDE_FILES = ("-wal", "-journal", ".wal")
"""SQLite and DuckDB keep recent writes in these, and apply them to whichever file has the database's name."""


def obstructed(disk: Disk, steps: Collection[FileStep]) -> set[str]:
    """The files that cannot be made without destroying something else, or writing through a link."""
    project, spelling = disk.project, str.casefold if disk.ignores_case else str
    leaving = {spelling(step.path) for step in steps if not step.new}
    arriving = {spelling(step.path) for step in steps if step.new}

    def is_clear(path: str) -> bool:
        if not arriving.isdisjoint(folders_of(spelling(path))):
            return False
        for folder in reversed(list(folders_of(path))):
            if not _is_folder(project / folder):
                return is_free(folder)
        return is_emptied(path) if _is_folder(project / path) else is_free(path)

    def is_free(path: str) -> bool:
        return spelling(path) in leaving or not os.path.lexists(project / path)

    def is_emptied(folder: str) -> bool:
        inside = (f"{folder}/{name}" for name in os.listdir(project / folder))
        return all(is_emptied(it) if _is_folder(project / it) else is_free(it) for it in inside)

    return {
        path
        for path, old, _ in steps
        if {"..", "", ".git"} & set(path.lower().split("/")) or not (old or is_clear(path))
    }


def databases_in_use(project: Path, steps: Collection[FileStep]) -> set[str]:
    """Those whose side file holds writes that the steps would leave in place, which would corrupt them."""
    taken = {step.path for step in steps}
    return {
        path
        for path in taken
        for ending in _SIDE_FILES
        if path + ending not in taken and left_out.size_in(left_out.stamp_of(f"{project}/{path}{ending}"))
    }


def moved_away(
    repository: Repository, sought: Mapping[str, Sequence[bytes]], since: Iterable[FileStep]
) -> dict[str, str]:
    """For each file whose `sought` lines have mostly turned up through one of the steps `since`: its path."""
    wanted = {path: found for path, lines in sought.items() if (found := _telling(lines))}
    steps = [step for step in since if step.new]
    contents = read_blobs(repository, [it for step in steps for it in (step.old, step.new) if it])
    moved: dict[str, str] = {}
    for step in steps:
        known = _telling(next(contents).splitlines()) if step.old else set()
        arrived = _telling(next(contents).splitlines()) - known
        moved |= {path: step.path for path, lines in wanted.items() if len(lines & arrived) * 2 >= len(lines)}
    return moved


def _telling(lines: Iterable[bytes]) -> set[bytes]:
    """Without indentation, and without lines such as `}` that are everywhere."""
    return {line.strip() for line in lines if re.search(rb"[\w\x80-\xff]", line)}


def _is_folder(path: Path) -> bool:
    """Not a link to one."""
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False
