"""Finds the steps of an undo that would do harm, or would leave work behind in silence. It only reads.

The merge in `merging.py` sees one file at a time, and these checks see the project around it: something in a
file's way, a database in use, lines that have moved to another file, and a file that is an only copy.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.restore.comparing import read_blobs, versions_in
from sessionwatch.restore.disk import Disk
from sessionwatch.restore.left_out import displaced_between, size_in, stamp_of, times_of
from sessionwatch.restore.process import LINK, FileStep, Version, folders_of
from sessionwatch.restore.repository import Repository

_ARCHIVE = re.compile(rb"(?s)\x1f\x8b|PK\x03\x04|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{257}ustar")
"""How gzip, zip, bzip2, xz, zstd, 7z and tar files begin."""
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
        if path + ending not in taken and size_in(stamp_of(f"{project}/{path}{ending}"))
    }


def moved_away(
    repository: Repository, sought: Mapping[str, Sequence[bytes]], since: Iterable[FileStep]
) -> dict[str, str]:
    """For each file whose `sought` lines have mostly turned up through one of the steps `since`: its path."""
    wanted = {path: found for path, lines in sought.items() if (found := _distinctive_lines(lines))}
    steps = [step for step in since if step.new]
    contents = read_blobs(repository, [it for step in steps for it in (step.old, step.new) if it])
    moved: dict[str, str] = {}
    for step in steps:
        known = _distinctive_lines(next(contents).splitlines()) if step.old else set()
        arrived = _distinctive_lines(next(contents).splitlines()) - known
        moved |= {path: step.path for path, lines in wanted.items() if len(lines & arrived) * 2 >= len(lines)}
    return moved


def _distinctive_lines(lines: Iterable[bytes]) -> set[bytes]:
    """Without indentation, and without lines such as `}` that are everywhere."""
    return {line.strip() for line in lines if re.search(rb"[\w\x80-\xff]", line)}


def _is_folder(path: Path) -> bool:
    """Not a link to one."""
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False


class OnlyCopies(NamedTuple):
    returns: list[FileStep]
    """Further steps, which put moved files back where they came from."""
    held: set[str]
    """Files that may hold an only copy, and whose way back is not known or not free."""


def only_copies(
    repository: Repository,
    disk: Disk,
    spans: Sequence[tuple[str, str]],
    steps: Sequence[FileStep],
    began: float,
) -> OnlyCopies:
    """Keeps `steps` from deleting content that came from where no restore point could see.

    They would undo the `spans`, whose work began at the time `began`. A task can move an ignored or oversized
    file to where it is recorded, or pack it into an archive. That looks like a new file, yet it is the only
    copy. It is moved back if its old place is known, and otherwise held back. `left_out.py` has the evidence.
    """
    project, restored = disk.project, {step.new.blob for step in steps if step.new}
    going = {path: old for path, old, _ in steps if old and old.blob not in restored}
    files = {path: status for path in going if (status := disk.examine(path))}
    displaced = _displaced(repository, project, spans) if files else {}
    returns, held, lost = dict[str, FileStep](), set[str](), list[int | None]()
    for (path, stamp), is_lost in sorted(displaced.items()):
        if path in returns:
            continue
        homes = _homes(project, path, stamp, files)
        for moved, home in homes.items():
            del files[moved]
            if home in returns or os.path.lexists(project / home):
                held.add(moved)
            else:
                returns[home] = FileStep(home, None, going[moved])
        if is_lost and not homes:
            lost.append(None if path.endswith("/") else size_in(stamp))
    starts = {began, *(time for before, _ in spans[:1] for time in times_of(repository, before))}
    held |= {
        path for path, status in files.items() if going[path].mode != LINK and _was_moved(status, starts)
    }
    if displaced:
        held |= _could_hold(repository, [step for step in steps if step.path in files], lost)
    return OnlyCopies([*returns.values()], held)


def _was_moved(status: os.stat_result, starts: Collection[float]) -> bool:
    """A file that is moved in keeps the time of its last write, so it is older than the work on it."""
    return any(status.st_mtime < start <= status.st_ctime for start in starts)


def _displaced(
    repository: Repository, project: Path, spans: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], bool]:
    """By path and old stamp, what is no longer as it was: whether it went or shrank during the spans."""
    found = {}
    for before, after in spans:
        sizes = displaced_between(repository, before, after)
        uncovered = versions_in(
            repository, after, [path for (path, _), size in sizes.items() if size is None]
        )
        for (path, stamp), size in sizes.items():
            old_size, now = size_in(stamp), stamp_of(f"{project}/{path}")
            if path.endswith("/"):
                is_lost = size is None and size_in(now) is None
            else:
                size = size_in(now) if path in uncovered else size
                # Editors and other tools rewrite their own files all day, in folders such as `.idea`.
                is_a_tools = any(os.path.basename(folder).startswith(".") for folder in folders_of(path))
                is_lost = old_size != 0 and (size is None or (size < (old_size or 0) and not is_a_tools))
            if now != stamp:
                found[path, stamp] = is_lost
    return found


def _homes(project: Path, old_path: str, stamp: str, files: Mapping[str, os.stat_result]) -> dict[str, str]:
    """Those of `files` that are the file at `old_path`, or were in that folder, each with its old path."""
    name, is_folder = os.path.basename(old_path.removesuffix("/")), old_path.endswith("/")
    places = sorted({it for path in files for it in folders_of(path)} if is_folder else files)
    same = [it for it in places if stamp_of(f"{project}/{it}") == stamp]
    namesakes = [it for it in same or places if os.path.basename(it) == name]
    if not (same or is_folder or os.path.lexists(project / old_path)):  # a redo writes files afresh
        same = [it for it in namesakes if files[it].st_size == size_in(stamp)]
    if not (place := next((it for it in (*namesakes, *same) if it in same), None)):
        return {}
    if is_folder:
        return {it: old_path + it.removeprefix(f"{place}/") for it in files if it.startswith(f"{place}/")}
    return {place: old_path}


def _could_hold(repository: Repository, steps: Sequence[FileStep], lost: Sequence[int | None]) -> set[str]:
    """The archives, and the files that might have taken in what was lost, whole, in pieces or appended.

    `lost` has sizes in bytes, with None where that is not known.
    """
    least = min((size or 0 for size in lost), default=0)
    versions: list[Version] = [it for step in steps for it in (step.old, step.new) if it]
    contents, held, new_texts = read_blobs(repository, versions), set[str](), dict[str, int]()
    for path, _, earlier in steps:
        content, earlier_size = next(contents), len(next(contents)) if earlier else 0
        has_grown = bool(earlier and least and len(content) - earlier_size >= least)
        if _ARCHIVE.match(content) or has_grown or (lost and b"\0" in content):
            held.add(path)
        elif lost and not earlier:
            new_texts[path] = len(content)
    return held | (new_texts.keys() if sum(new_texts.values()) * 2 >= least else set())
