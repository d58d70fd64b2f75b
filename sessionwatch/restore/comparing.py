"""Reads points, and the differences between two. `store.py` is the way in from other packages."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sessionwatch.model.text import msg
from sessionwatch.restore.disk import is_history
from sessionwatch.restore.left_out import covering
from sessionwatch.restore.process import (
    EMPTY_BLOB,
    LINK,
    FileChange,
    FileStep,
    StoreError,
    Version,
    join_records,
    split_records,
)
from sessionwatch.restore.repository import USUAL_MODES, Repository, differing_paths, find_modes, update_modes

MAX_PATH_ARGUMENTS = 200
_DIFF = ("diff-tree", "-r", "--no-renames")


def steps_between(repository: Repository, before: str, after: str) -> list[FileStep]:
    """Sorted by path. A file that one of the two points left out is not known to have changed."""
    steps = {step.path: step for _, step in raw_steps(repository, [(before, after)])}
    old_list, new_list = _modes(repository, before), _modes(repository, after)
    if old_list != new_list:
        other_modes = differing_paths(old_list, new_list) - steps.keys()
        for path, version in _find(repository, after, other_modes).items():
            steps[path] = FileStep(path, version, version)
    old_modes, new_modes = (find_modes(it, steps) for it in (old_list, new_list))
    unknown = {
        *covering(repository, before, [path for path, old, _ in steps.values() if not old]),
        *covering(repository, after, [path for path, _, new in steps.values() if not new]),
        *filter(is_history, steps),  # a stored point may hold it
    }
    return [
        FileStep(path, _with_mode(old, old_modes.get(path)), _with_mode(new, new_modes.get(path)))
        for path, old, new in map(steps.__getitem__, sorted(steps.keys() - unknown))
    ]


def raw_steps(
    repository: Repository, spans: Iterable[tuple[str, str]], paths: Collection[str] = ()
) -> Iterator[tuple[int, FileStep]]:
    """How git sees each pair of points differ, with the pair's number. It may leave out all but `paths`."""
    pairs = "".join(f"{before} {after}\n" for before, after in spans).encode()
    within = narrowed([f"files/{path}" for path in paths])
    records = split_records(repository.stream(*_DIFF, "-z", "--raw", "--stdin", "--", *within, given=pairs))
    number = -1
    for header, name in zip(records, records, strict=False):
        number += header.count("\n")  # git repeats each pair on a line of its own
        old_mode, new_mode, old_blob, new_blob, _ = header.rpartition(":")[2].split(" ")
        if name.startswith("files/"):
            old, new = Version.from_git(old_blob, old_mode), Version.from_git(new_blob, new_mode)
            yield number, FileStep(name.removeprefix("files/"), old, new)


def versions_in(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Version]:
    """Of those `paths` that are files in the point."""
    found = _find(repository, tree, paths)
    modes = find_modes(_modes(repository, tree), found) if found else {}
    return {path: version._replace(mode=modes.get(path, version.mode)) for path, version in found.items()}


def blob_history(
    repository: Repository, trees: Iterable[str], paths: Collection[str]
) -> dict[str, list[str]]:
    """For each path, the contents that it went through in those of `trees` that are still kept."""
    blobs: dict[str, list[str]] = {path: [] for path in paths}
    kept = [tree for tree, _ in itertools.groupby(trees) if repository.has(tree)] if paths else []
    for _, (path, old, new) in raw_steps(repository, itertools.pairwise(kept), paths) if kept[1:] else ():
        if path in blobs:
            blobs[path] += (it.blob if it else EMPTY_BLOB for it in (old, new))
    return blobs


def read_blobs(repository: Repository, versions: Iterable[Version]) -> Iterator[bytes]:
    """Their contents, in order and one at a time."""
    names = [version.blob for version in versions]
    for number, name in enumerate(names):
        if (content := repository.read_loose(name)) is None:
            yield from _ask_git(repository, names[number:])
            return
        yield content


def _ask_git(repository: Repository, names: Sequence[str]) -> Iterator[bytes]:
    asked, unread = "".join(f"{name}\n" for name in names).encode(), bytearray()
    for chunk in repository.stream("cat-file", "--batch=%(objectsize)", given=asked):
        unread += chunk
        while start := unread.find(b"\n") + 1:
            if not unread[: start - 1].isdigit():
                raise StoreError(msg("that restore point is no longer kept"))
            if (end := start + int(unread[:start])) >= len(unread):
                break
            yield bytes(unread[start:end])
            del unread[: end + 1]


def pair_up(repository: Repository, steps: Iterable[FileStep]) -> tuple[str, str]:
    """Two trees, with the old and the new content of each step under the step's number."""
    sides: tuple[dict[str, str], dict[str, str]] = {}, {}
    for number, (_, *versions) in enumerate(steps):
        for side, version in zip(sides, versions, strict=True):
            if isinstance(version, Version):
                side[str(number)] = version.blob
    old, new = map(repository.write_flat_tree, sides)
    return old, new


def count_lines(repository: Repository, old: str, new: str) -> dict[str, tuple[int | None, int | None]]:
    """Lines added and removed, for each name that differs between two git trees."""
    rows = (record.split("\t", 2) for record in repository.records(*_DIFF, "-z", "--numstat", old, new))
    return {name: (None, None) if added == "-" else (int(added), int(gone)) for added, gone, name in rows}


def describe(step: FileStep, lines: tuple[int | None, int | None] | None) -> FileChange:
    added, removed = lines or (0, 0)
    if step.old and step.new:
        return FileChange(step.path, "modified", added, removed)
    return FileChange(step.path, "added" if step.new else "deleted", added, removed)


def make_patch(repository: Repository, before: str, after: str, paths: set[str], prefix: str) -> bytes:
    """For exactly these paths, each written with `prefix` before it."""
    if not paths:
        return b""
    compared = (f"{before}:files", f"{after}:files", "--", *narrowed(paths))
    names = repository.records(*_DIFF, "-z", "--name-only", *compared)
    prefixes = f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"
    whole = repository.run(*_DIFF, "--patch", "--binary", *prefixes, *compared)
    sections = re.split(rb"^(?=diff --git )", whole, flags=re.MULTILINE)[1:]
    # A file that became a link has two sections under the same heading.
    files = (b"".join(group) for _, group in itertools.groupby(sections, lambda it: it[: it.index(b"\n")]))
    return b"".join(text for name, text in zip(names, files, strict=True) if name in paths)


def write_edited(repository: Repository, base: str, wanted: Mapping[str, Version | None]) -> str:
    """Stores a point that differs from `base` in these files. The caller holds the lock."""
    scratch, modes = repository.folder / "composing", repository.folder / "composing-modes"
    entries = (
        f"{version.git_mode} {version.blob}\t{path}" if version else f"0 {'0' * 40}\t{path}"
        for path, version in sorted(wanted.items(), key=lambda it: it[1] is not None)
    )
    scratch.with_suffix(".lock").unlink(missing_ok=True)
    repository.run("read-tree", f"{base}:files", index=scratch)
    repository.run("update-index", "-z", "--index-info", given=join_records(entries), index=scratch)
    files = repository.write_tree(scratch)
    modes.write_bytes(join_records(_modes(repository, base)))
    usual = (*USUAL_MODES, LINK)
    update_modes(
        modes, {path: it.mode if it and it.mode not in usual else None for path, it in wanted.items()}
    )
    tree = repository.write_point(files, modes.read_bytes())
    scratch.unlink()
    modes.unlink()
    return tree


def _find(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Version]:
    """With the modes that git keeps."""
    wanted, found = set(paths), {}
    if wanted:
        for record in repository.records("ls-tree", "-r", "-z", f"{tree}:files", "--", *narrowed(wanted)):
            header, _, path = record.partition("\t")
            if path in wanted and (version := Version.from_git(header[-40:], header[:6])):
                found[path] = version
    return found


def narrowed(paths: Collection[str]) -> Collection[str]:
    """Arguments that spare git the rest of the tree, if they surely fit on a command line."""
    fits = len(paths) <= MAX_PATH_ARGUMENTS and sum(len(os.fsencode(path)) for path in paths) < 1 << 16
    return paths if fits else ()


def _modes(repository: Repository, tree: str) -> list[str]:
    point = repository.read_loose(tree)
    listed = point and repository.read_loose(point[-20:].hex())  # a point ends with the id of its `modes`
    return list(split_records(_ask_git(repository, [f"{tree}:modes"]) if listed is None else [listed]))


def _with_mode(version: Version | None, mode: int | None) -> Version | None:
    return version._replace(mode=mode) if version and mode is not None else version
