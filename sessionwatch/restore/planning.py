"""Works out what each file must become for some steps to be taken back. It only reads the project."""

import os
import stat
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from sessionwatch.restore.comparing import read_blobs
from sessionwatch.restore.merging import Resolver, merge_with_git
from sessionwatch.restore.repository import Repository
from sessionwatch.restore.values import LINK, Step, Version, folders_of


def take_back(
    repository: Repository,
    steps: Iterable[Step],
    present: Mapping[str, Version],
    resolvers: Mapping[str, Resolver],
) -> tuple[list[Step], set[str]]:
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
    wanted = (Step(path, present.get(path), result[path]) for path in sorted(result.keys() - conflicts))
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


def obstructed(project: Path, steps: Collection[Step]) -> set[str]:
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
