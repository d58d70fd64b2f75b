"""Finds the steps of an undo that would do harm, or would leave work behind in silence. It only reads.

The merge in `merging.py` sees one file at a time. These checks see the project around it.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.restore import left_out
from sessionwatch.restore.comparing import read_blobs
from sessionwatch.restore.disk import Disk
from sessionwatch.restore.process import LINK, FileStep, Version, folders_of
from sessionwatch.restore.repository import Repository

_SIDE_FILES = ("-wal", "-journal", ".wal")
"""SQLite and DuckDB keep recent writes in these, and apply them to whichever file has the database's name."""
_DISPOSABLE = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|\.?venv|dist|build|target|out|coverage|htmlcov|\.next|\.tox"
    r"|\.?[\w.-]*cache|[\w.-]+\.egg-info)/$"
    r"|(?:\.(?:py[co]|o|class|sw[a-p]|tmp|pid|lock|DS_Store|coverage)|-(?:wal|shm|journal)|~)$"
)
"""What tools make and delete all the time. Nobody moves it into another file."""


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


class OnlyCopies(NamedTuple):
    """What an undo must not simply delete, because it came from where no restore point could see."""

    returns: list[FileStep]
    """Further steps, which put moved files back where they came from."""
    held: set[str]
    """Files that may hold such content, and whose way back is not known."""


def only_copies(
    repository: Repository,
    disk: Disk,
    spans: Iterable[tuple[str, str]],
    steps: Sequence[FileStep],
    began: float,
) -> OnlyCopies:
    """`steps` would undo the `spans`, whose work began at the time `began`."""
    project = disk.project
    vanished = {
        path: stamp
        for span in spans
        for path, stamp in left_out.vanished_between(repository, *span).items()
        if not os.path.lexists(project / path)
    }
    restored = {step.new.blob for step in steps if step.new}
    going = {path: old for path, old, _ in steps if old and old.blob not in restored}
    statuses = {path: status for path in going if (status := disk.examine(path))}
    returns, lost = list[FileStep](), dict[str, int | None]()
    for path, stamp in sorted(vanished.items()):
        homes = _homes(project, path, stamp, statuses)
        returns += (FileStep(home, None, going[moved]) for moved, home in homes.items())
        statuses = {it: status for it, status in statuses.items() if it not in homes}
        if not homes and not _DISPOSABLE.search(path):
            lost[path] = None if path.endswith("/") else left_out.size_in(stamp)
    # A file that is moved in from an ignored folder, or from outside, keeps the time of its last write.
    held = {
        path
        for path, it in statuses.items()
        if it.st_mtime < began <= it.st_ctime and going[path].mode != LINK
    }
    if lost:
        held |= _could_hold(repository, [step for step in steps if step.path in statuses], lost)
    return OnlyCopies(returns, held)


def _homes(project: Path, vanished: str, stamp: str, files: Mapping[str, os.stat_result]) -> dict[str, str]:
    """Those of `files` that are the vanished file, or were in the vanished folder, with their old paths."""
    name = os.path.basename(vanished.removesuffix("/"))
    is_folder = vanished.endswith("/")
    places = sorted({it for path in files for it in folders_of(path)} if is_folder else files)
    same = [it for it in places if left_out.stamp_of(f"{project}/{it}") == stamp]
    namesakes = [it for it in same or places if os.path.basename(it) == name]
    if not same:  # as after a redo, which writes files afresh
        same = [it for it in namesakes if not is_folder and files[it].st_size == left_out.size_in(stamp)]
    if not (place := next((it for it in (*namesakes, *same) if it in same), None)):
        return {}
    if is_folder:
        return {it: vanished + it.removeprefix(f"{place}/") for it in files if it.startswith(f"{place}/")}
    return {place: vanished}


def _could_hold(
    repository: Repository, steps: Sequence[FileStep], lost: Mapping[str, int | None]
) -> set[str]:
    """The files that might have taken in what was lost, as an archive, in pieces, or appended to them."""
    sizes = [size for size in lost.values() if size != 0]
    least = min((size or 0 for size in sizes), default=None)
    if least is None:
        return set()
    versions: list[Version] = [it for step in steps for it in (step.old, step.new) if it]
    contents, held, new_texts = read_blobs(repository, versions), set[str](), dict[str, int]()
    for path, _, earlier in steps:
        content, earlier_size = next(contents), len(next(contents)) if earlier else 0
        if b"\0" in content or (earlier and least and len(content) - earlier_size >= least):
            held.add(path)
        elif not earlier:
            new_texts[path] = len(content)
    return held | (new_texts.keys() if sum(new_texts.values()) * 2 >= least else set())


def _is_folder(path: Path) -> bool:
    """Not a link to one."""
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False
