"""Reads points, and the differences between two."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator

from sessionwatch.core.message import msg
from sessionwatch.restore import left_out
from sessionwatch.restore.modes import differing_paths, find_modes
from sessionwatch.restore.process import join_records
from sessionwatch.restore.repository import Repository
from sessionwatch.restore.values import LINK, FileChange, Step, StoreError, Version

MAX_PATH_ARGUMENTS = 200
_DIFF = ("diff-tree", "-r", "--no-renames")


def steps_between(repository: Repository, before: str, after: str) -> list[Step]:
    """Sorted by path. A file that one of the two points left out is not known to have changed."""
    steps = {}
    records = repository.records(*_DIFF, "-z", "--raw", f"{before}:files", f"{after}:files")
    for header, path in zip(records, records, strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = header[1:].split(" ")
        steps[path] = Step(path, _version(old_blob, old_mode), _version(new_blob, new_mode))
    other_modes = differing_paths(_modes(repository, before), _modes(repository, after)) - steps.keys()
    for path, version in _find(repository, after, other_modes).items():
        plain = version._replace(mode=0o755 if version.mode & 0o100 else 0o644)
        steps[path] = Step(path, plain, plain)
    old_modes, new_modes = (find_modes(_modes(repository, tree), steps) for tree in (before, after))
    unknown = {
        *left_out.covering(repository, before, [path for path, old, _ in steps.values() if not old]),
        *left_out.covering(repository, after, [path for path, _, new in steps.values() if not new]),
    }
    return [
        Step(path, _with_mode(old, old_modes.get(path)), _with_mode(new, new_modes.get(path)))
        for path, old, new in map(steps.__getitem__, sorted(steps.keys() - unknown))
    ]


def versions_in(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Version]:
    """Of those `paths` that are files in the point."""
    found = _find(repository, tree, paths)
    modes = find_modes(_modes(repository, tree), found)
    return {path: version._replace(mode=modes.get(path, version.mode)) for path, version in found.items()}


def read_blobs(repository: Repository, versions: Iterable[Version]) -> Iterator[bytes]:
    """Their contents, in order and one at a time."""
    asked, unread = "".join(f"{version.blob}\n" for version in versions).encode(), bytearray()
    for chunk in repository.stream("cat-file", "--batch=%(objectsize)", given=asked):
        unread += chunk
        while start := unread.find(b"\n") + 1:
            if not unread[: start - 1].isdigit():
                raise StoreError(msg("that restore point is no longer kept"))
            if (end := start + int(unread[:start])) >= len(unread):
                break
            yield bytes(unread[start:end])
            del unread[: end + 1]


def pair_up(repository: Repository, steps: Iterable[Step]) -> tuple[str, str]:
    """Two trees, with the old and the new content of each step under the step's number."""
    sides: tuple[list[str], list[str]] = [], []
    for number, (_, *versions) in enumerate(steps):
        for side, version in zip(sides, versions, strict=True):
            if isinstance(version, Version):
                side.append(f"100644 blob {version.blob}\t{number}")
    old, new = (repository.write_object("mktree", "-z", given=join_records(side)) for side in sides)
    return old, new


def count_lines(repository: Repository, old: str, new: str) -> dict[str, tuple[int | None, int | None]]:
    """Lines added and removed, for each name that differs between two git trees."""
    rows = (record.split("\t", 2) for record in repository.records(*_DIFF, "-z", "--numstat", old, new))
    return {name: (None, None) if added == "-" else (int(added), int(gone)) for added, gone, name in rows}


def describe(step: Step, lines: tuple[int | None, int | None] | None) -> FileChange:
    added, removed = lines or (0, 0)
    if step.old and step.new:
        return FileChange(step.path, "modified", added, removed)
    return FileChange(step.path, "added" if step.new else "deleted", added, removed)


def make_patch(repository: Repository, before: str, after: str, paths: set[str], prefix: str) -> bytes:
    """For exactly these paths, each written with `prefix` before it."""
    if not paths:
        return b""
    compared = (f"{before}:files", f"{after}:files", "--", *_narrowed(paths))
    names = repository.records(*_DIFF, "-z", "--name-only", *compared)
    prefixes = f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"
    whole = repository.run(*_DIFF, "--patch", "--binary", *prefixes, *compared)
    sections = re.split(rb"^(?=diff --git )", whole, flags=re.MULTILINE)[1:]
    # A file that became a link has two sections under the same heading.
    files = (b"".join(group) for _, group in itertools.groupby(sections, lambda it: it[: it.index(b"\n")]))
    return b"".join(text for name, text in zip(names, files, strict=True) if name in paths)


def _find(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Version]:
    """With the modes that git keeps."""
    wanted, found = set(paths), {}
    if wanted:
        for record in repository.records("ls-tree", "-r", "-z", f"{tree}:files", "--", *_narrowed(wanted)):
            header, _, path = record.partition("\t")
            if path in wanted and (version := _version(header[-40:], header[:6])):
                found[path] = version
    return found


def _narrowed(paths: Collection[str]) -> Collection[str]:
    """Arguments that spare git the rest of the tree, if they surely fit on a command line."""
    fits = len(paths) <= MAX_PATH_ARGUMENTS and sum(len(os.fsencode(path)) for path in paths) < 1 << 16
    return paths if fits else ()


def _modes(repository: Repository, tree: str) -> Iterator[str]:
    return repository.records("cat-file", "blob", f"{tree}:modes")


def _version(blob: str, git_mode: str) -> Version | None:
    mode = int(git_mode, 8)
    return Version(blob, mode if mode == LINK else mode & 0o777) if mode else None


def _with_mode(version: Version | None, mode: int | None) -> Version | None:
    return version._replace(mode=mode) if version and mode is not None else version
