"""Keeps an undo from deleting content that came from where no restore point could see.

A task can move an ignored or oversized file to where it is recorded, or pack it into an archive. That looks
like a new file, yet it is the only copy. Such a file is moved back if its old place is known, and otherwise
held back. `left_out.py` has the evidence.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.restore.comparing import read_blobs, versions_in
from sessionwatch.restore.disk import Disk
from sessionwatch.restore.left_out import displaced_between, size_in, stamp_of, times_of
from sessionwatch.restore.process import LINK, FileStep, Version, folders_of
from sessionwatch.restore.repository import Repository

_ARCHIVE = re.compile(rb"(?s)\x1f\x8b|PK\x03\x04|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{257}ustar")
"""How gzip, zip, bzip2, xz, zstd, 7z and tar files begin."""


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
    """`steps` would undo the `spans`, whose work began at the time `began`."""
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
