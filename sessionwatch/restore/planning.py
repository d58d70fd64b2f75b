"""Three-way merges."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import TypeAlias

from sessionwatch.restore.process import LINK, FileStep, GitFailed, Version, folders_of
from sessionwatch.restore.repository import Repository
from sessionwatch.restore.store import read_blobs

# SEAM Three-way merges: carry the change from `base` to `wanted` into `now`, or return None for a conflict.

Resolver: TypeAlias = Callable[[bytes, bytes, bytes], bytes | None]
"""Takes `base`, `now` and `wanted`. It is asked only when all three differ."""


def merge_with_git(repository: Repository, base: bytes, now: bytes, wanted: bytes) -> bytes | None:
    """For code, where changes to neighbouring lines are too close to trust. Binary files conflict."""
    sides = {"merge-now": now, "merge-base": base, "merge-wanted": wanted}
    try:
        for name, content in sides.items():
            repository.save(name, content)
        return repository.run("merge-file", "--stdout", *sides)
    except GitFailed:
        return None
    finally:
        for name in sides:
            (repository.folder / name).unlink(missing_ok=True)


def merge_lines(base: bytes, now: bytes, wanted: bytes) -> bytes | None:
    """For lists, where each line stands alone: only two changes to the same line or gap conflict."""
    sides = base, now, wanted
    if any(b"\0" in side for side in sides):
        return None
    # Adding a line after one that has no line ending is not a change to that one.
    ending = b"\r\n" if b"\r\n" in now else b"\n"
    is_open = [bool(side) and not side.endswith(b"\n") for side in sides]
    old, ours, theirs = (
        (side + ending * it).splitlines(True) for side, it in zip(sides, is_open, strict=True)
    )
    merged: list[bytes] = []
    reached, last_gap = 0, None
    for start, end, lines in sorted({*_edits(old, ours), *_edits(old, theirs)}):
        if start < reached or start == end == last_gap:
            return None
        merged += [*old[reached:start], *lines]
        reached, last_gap = end, start if start == end else None
    text = b"".join(merged + old[reached:])
    stays_open = is_open[2] if is_open[1] == is_open[0] else is_open[1]
    return text.removesuffix(ending) if stays_open else text


def _edits(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, tuple[bytes, ...]]]:
    """Ranges of `old`, each with the lines that take its place."""
    for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if end - start == last - first:
            pairs = zip(range(start, end), new[first:last], strict=True)
            yield from ((at, at + 1, (line,)) for at, line in pairs if line != old[at])
        elif kind != "equal":
            yield start, end, tuple(new[first:last])


# SEAM Works out what each file must become for some steps to be taken back. It only reads the project.


def take_back(
    repository: Repository,
    steps: Iterable[FileStep],
    present: Mapping[str, Version],
    resolvers: Mapping[str, Resolver],
) -> tuple[list[FileStep], set[str]]:
    """The steps from the `present` files to those with `steps` (newest first) undone, and the conflicts."""
    result: dict[str, Version | None] = {}
    conflicts = set()
    for path, old, new in steps:
        now = result.get(path, present.get(path))
        if now in (old, new):
            result[path] = old
        elif now and old and new and (merged := _merge(repository, new, now, old, resolvers.get(path))):
            result[path] = merged
        else:
            conflicts.add(path)
    wanted = (FileStep(path, present.get(path), result[path]) for path in sorted(result.keys() - conflicts))
    return [step for step in wanted if step.old != step.new], conflicts


def _merge(
    repository: Repository, base: Version, now: Version, wanted: Version, resolver: Resolver | None
) -> Version | None:
    if LINK in (base.mode, now.mode, wanted.mode):
        return None
    mode = wanted.mode if now.mode == base.mode else now.mode
    if now.blob == base.blob:
        return Version(wanted.blob, mode)
    if wanted.blob in (base.blob, now.blob):
        return Version(now.blob, mode)
    texts = list(read_blobs(repository, (base, now, wanted)))
    merged = resolver(*texts) if resolver else merge_with_git(repository, *texts)
    if merged is None:
        return None
    return Version(repository.write_blob(merged), mode)


def obstructed(project: Path, steps: Collection[FileStep]) -> set[str]:
    """The files that cannot be made without destroying something else, or writing through a link."""
    leaving = {step.path for step in steps if not step.new}
    arriving = {step.path for step in steps if step.new}

    def is_clear(path: str) -> bool:
        if not arriving.isdisjoint(folders_of(path)):
            return False
        for folder in reversed(list(folders_of(path))):
            if not _is_folder(project / folder):
                return folder in leaving or not os.path.lexists(project / folder)
        return is_emptied(path) if _is_folder(project / path) else not os.path.lexists(project / path)

    def is_emptied(folder: str) -> bool:
        inside = (f"{folder}/{name}" for name in os.listdir(project / folder))
        return all(is_emptied(it) if _is_folder(project / it) else it in leaving for it in inside)

    return {
        path
        for path, old, _ in steps
        if {"..", "", ".git"} & set(path.lower().split("/")) or not (old or is_clear(path))
    }


def _is_folder(path: Path) -> bool:
    """Not a link to one."""
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False
