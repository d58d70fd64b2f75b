"""Takes recorded changes out of files, or puts them onto files, whatever those hold now.

Undo and the shelf give it the working tree and git's index, and `commit` gives it the files of HEAD. It
writes only in the store. `lines.py` does the work inside one file.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sessionwatch.restore.comparing import blob_history, read_blobs, steps_between, write_edited
from sessionwatch.restore.lines import merge_lines
from sessionwatch.restore.process import EMPTY_BLOB, LINK, FileStep, Version
from sessionwatch.restore.repository import Repository
from sessionwatch.restore.store import RestorePoints


class MergedFiles(NamedTuple):
    """What some steps make of some files."""

    versions: dict[str, Version | None]
    conflicts: set[str]
    missing: dict[str, list[bytes]]
    """For each file, the lines that were to go but had been deleted already."""


def net_spans(
    points: RestorePoints, spans: Sequence[tuple[str, str]], history: Sequence[str]
) -> list[tuple[str, str, set[str]]]:
    """The same change as (before, after, paths), with each file in one of them only, where that can be.

    What others did to a file between two spans is left out. If a later span builds on that, both stay.
    """
    with points.reading(*(tree for span in spans for tree in span)) as repository:
        each = [steps_between(repository, *span) for span in spans]
        counts = Counter(step.path for steps in each for step in steps)
        repeated = [step for steps in each for step in steps if counts[step.path] > 1]
        joined: list[tuple[str, str, set[str]]] = []
        if repeated:
            with repository.locked():
                first = {step.path: step.old for step in reversed(repeated)}
                last = merge_steps(
                    repository, repeated, {path: it for path, it in first.items() if it}, history
                ).versions
                trees = [write_edited(repository, spans[0][0], side) for side in (first, last)]
                for tree in trees:
                    repository.keep(tree)
                joined.append((trees[0], trees[1], set(last)))
    done = joined[0][2] if joined else set()
    return [
        *((*span, {it.path for it in steps} - done) for span, steps in zip(spans, each, strict=True)),
        *joined,
    ]


def merge_steps(
    repository: Repository, steps: Iterable[FileStep], present: Mapping[str, Version], history: Iterable[str]
) -> MergedFiles:
    """Takes `steps` in order, starting from the `present` files. The caller holds the store's lock."""
    by_path = defaultdict[str, list[FileStep]](list)
    for step in steps:
        by_path[step.path].append(step)
    result = MergedFiles({}, set(), {})
    edited: dict[str, list[FileStep]] = {}
    for path, own in by_path.items():
        now, rest = _take_whole(present.get(path), own)
        result.versions[path] = now
        if rest:
            edited[path] = rest
    blobs = blob_history(repository, history, edited)
    arriving = {new.blob for own in by_path.values() for _, old, new in own if new and not old}
    for path, rest in edited.items():
        # Edits to a file that is to be renamed would be left behind under the other name.
        is_renamed = any(old and not new and old.blob in arriving for _, old, new in rest)
        if is_renamed or not _take_by_lines(repository, rest, blobs[path], result):
            del result.versions[path]
            result.conflicts.add(path)
    return result


def _take_whole(now: Version | None, steps: list[FileStep]) -> tuple[Version | None, list[FileStep]]:
    """Takes the steps that need no look inside the file. Returns the result, and the steps that are left."""
    if now == steps[-1].new and now != steps[0].old:
        return now, []
    for number, (_, old, new) in enumerate(steps):
        if now in (old, new):
            now = new
        elif not (now and old and new) or LINK in (now.mode, old.mode, new.mode):
            return now, steps[number:]
        elif now.blob == old.blob or new.blob in (old.blob, now.blob):
            now = Version(new.blob if now.blob == old.blob else now.blob, _mode(now, old, new))
        else:
            return now, steps[number:]
    return now, []


def _take_by_lines(
    repository: Repository, steps: list[FileStep], blobs: list[str], result: MergedFiles
) -> bool:
    """False for a conflict. A file that is to go stays if it holds lines that others have added."""
    path = steps[0].path
    now, sides = result.versions[path], [side for _, *both in steps for side in both]
    versions = [it for it in (now, *sides) if isinstance(it, Version)]
    if not now or not all(step.old for step in steps) or any(it.mode == LINK for it in versions):
        return False
    asked = {*blobs, *(it.blob for it in versions)} - {EMPTY_BLOB}
    texts = dict(zip(asked, read_blobs(repository, (Version(it, 0) for it in asked)), strict=True))
    texts[EMPTY_BLOB] = b""
    edits = [(texts[old.blob] if old else b"", texts[new.blob] if new else b"") for _, old, new in steps]
    if not (merged := merge_lines(texts[now.blob], edits, [texts[it] for it in blobs])):
        return False
    for _, old, new in steps:
        now = now._replace(mode=_mode(now, old, new)) if old and new else now
    is_gone = not steps[-1].new and not merged.content
    result.versions[path] = None if is_gone else Version(repository.write_blob(merged.content), now.mode)
    result.missing[path] = list(merged.missing)
    return True


def _mode(now: Version, old: Version, new: Version) -> int:
    return new.mode if now.mode == old.mode else now.mode
