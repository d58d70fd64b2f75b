"""The way in, and comparing."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sessionwatch.model.text import msg
from sessionwatch.restore import ignoring, index, upkeep
from sessionwatch.restore.process import (
    EMPTY_BLOB,
    LINK,
    FileChange,
    FileStep,
    GitFailed,
    RestorePoint,
    StoreError,
    TooLarge,
    Version,
    join_records,
    split_records,
)
from sessionwatch.restore.repository import (
    USUAL_MODES,
    Repository,
    differing_paths,
    explained,
    find_modes,
    folder_for,
    update_modes,
)
from sessionwatch.restore.scanning import Scan
from sessionwatch.restore.upkeep import covering

# SEAM Reads points, and the differences between two.

MAX_PATH_ARGUMENTS = 200
_DIFF = ("diff-tree", "-r", "--no-renames")


def steps_between(repository: Repository, before: str, after: str) -> list[FileStep]:
    """Sorted by path. A file that one of the two points left out is not known to have changed."""
    steps = {}
    records = repository.records(*_DIFF, "-z", "--raw", f"{before}:files", f"{after}:files")
    for header, path in zip(records, records, strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = header[1:].split(" ")
        steps[path] = FileStep(path, _version(old_blob, old_mode), _version(new_blob, new_mode))
    other_modes = differing_paths(_modes(repository, before), _modes(repository, after)) - steps.keys()
    for path, version in _find(repository, after, other_modes).items():
        plain = version._replace(mode=0o755 if version.mode & 0o100 else 0o644)
        steps[path] = FileStep(path, plain, plain)
    old_modes, new_modes = (find_modes(_modes(repository, tree), steps) for tree in (before, after))
    unknown = {
        *covering(repository, before, [path for path, old, _ in steps.values() if not old]),
        *covering(repository, after, [path for path, _, new in steps.values() if not new]),
    }
    return [
        FileStep(path, _with_mode(old, old_modes.get(path)), _with_mode(new, new_modes.get(path)))
        for path, old, new in map(steps.__getitem__, sorted(steps.keys() - unknown))
    ]


def versions_in(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Version]:
    """Of those `paths` that are files in the point."""
    found = _find(repository, tree, paths)
    modes = find_modes(_modes(repository, tree), found)
    return {path: version._replace(mode=modes.get(path, version.mode)) for path, version in found.items()}


def blob_history(
    repository: Repository, trees: Sequence[str], paths: Collection[str]
) -> dict[str, list[str]]:
    """For each path, the contents that it went through in those of `trees` that are still kept."""
    blobs: dict[str, list[str]] = {path: [] for path in paths}
    kept = [tree for tree, _ in itertools.groupby(trees) if repository.has(tree)] if paths else []
    if len(kept) < 2:
        return blobs
    pairs = "".join(f"{old} {new}\n" for old, new in itertools.pairwise(kept)).encode()
    narrowed = _narrowed([f"files/{path}" for path in paths])
    records = split_records(repository.stream(*_DIFF, "-z", "--raw", "--stdin", "--", *narrowed, given=pairs))
    for header, name in zip(records, records, strict=False):  # git also repeats each pair, with no zero byte
        if name.startswith("files/") and (path := name.removeprefix("files/")) in blobs:
            blobs[path] += (blob if blob.strip("0") else EMPTY_BLOB for blob in header.split(" ")[-3:-1])
    return blobs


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


def pair_up(repository: Repository, steps: Iterable[FileStep]) -> tuple[str, str]:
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


def describe(step: FileStep, lines: tuple[int | None, int | None] | None) -> FileChange:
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


def _edited(repository: Repository, base: str, wanted: Mapping[str, Version | None]) -> str:
    """Stores a point that differs from `base` in these files. The caller holds the lock."""
    scratch, modes = repository.folder / "composing", repository.folder / "composing-modes"
    entries = (
        f"{_git_mode(version.mode):o} {version.blob}\t{path}" if version else f"0 {'0' * 40}\t{path}"
        for path, version in sorted(wanted.items(), key=lambda it: it[1] is not None)
    )
    scratch.with_suffix(".lock").unlink(missing_ok=True)
    repository.run("read-tree", f"{base}:files", index=scratch)
    repository.run("update-index", "-z", "--index-info", given=join_records(entries), index=scratch)
    files = repository.run("write-tree", index=scratch).decode().strip()
    modes.write_bytes(join_records(_modes(repository, base)))
    usual = (*USUAL_MODES, LINK)
    update_modes(
        modes, {path: it.mode if it and it.mode not in usual else None for path, it in wanted.items()}
    )
    tree = repository.write_point(files, modes.read_bytes())
    scratch.unlink()
    modes.unlink()
    return tree


def _git_mode(mode: int) -> int:
    return LINK if mode == LINK else 0o100755 if mode & 0o100 else 0o100644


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


# SEAM Records a project's working tree, and compares what was recorded.
# SEAM
# SEAM Nothing is written in the project and nothing of the project's is run. It needs no repository.

ATTEMPTS = 4
MAX_FILES_AROUND = 100_000
"""A repository that tracks more is not recorded for the sake of one folder in it."""


def root_for(project: Path) -> Path:
    """The folder to record for a project: the repository around it, unless that is too wide or too large.

    Ask again after `record` has raised TooLarge, since the answer is then the project itself.
    """
    project = Path(os.path.realpath(project))
    top = ignoring.repository_root(project)
    if top is None or top == project or holds_home(top) or ignoring.tracked_count(top) > MAX_FILES_AROUND:
        return project
    return project if (folder_for(top) / "too-large").exists() else top


def holds_home(folder: Path) -> bool:
    return Path(os.path.realpath(Path.home())).is_relative_to(folder)


class RestorePoints:
    """The restore points of one project. Autopilot records them; the report, `diff` and `undo` read them.

    It is cheap to make and holds nothing open. Every method blocks, is safe beside other threads and
    processes, and raises StoreError if the store cannot be used or a point is no longer in it. Paths
    are relative to the project.
    """

    def __init__(self, project: Path) -> None:
        self.project = Path(os.path.realpath(project))
        self.folder = folder_for(self.project)
        """The store. Deleting it deletes the project's points, and harms nothing else."""

    def record(
        self,
        on_progress: Callable[[int, int], None] | None = None,
        is_cancelled: Callable[[], bool] | None = None,
        also: Collection[Path] = (),
    ) -> RestorePoint:
        """Copies what has changed since the last point, which the first time is everything.

        `on_progress` gets the number of files copied and the number to copy. Once `is_cancelled`
        returns True, Cancelled is raised. Files in `also` are recorded even if git ignores them, in
        this point and in later ones.
        """
        if holds_home(self.project):
            raise StoreError(msg("the home folder is never copied; keep the list in a project's own folder"))
        repository = Repository(self.folder, is_cancelled)
        named = sorted({name for path in also for name in self._names_of(path)})
        if upkeep.is_rested(repository):
            upkeep.expire_old_points(repository.is_cancelled)
        return record_point(
            repository, self.project, lambda: Scan(repository, self.project, named, (), on_progress).record()
        )

    def compose(self, base: str, files: Mapping[str, str | bytes | None]) -> str:
        """A point that is `base` but for `files`, each as it is in a given point, or bytes, or None for gone.

        Bytes keep the mode that the file has in `base`.
        """
        sources = {source for source in files.values() if isinstance(source, str)}
        with self.reading(base, *sources) as repository, repository.locked():
            wanted: dict[str, Version | None] = dict.fromkeys(files)
            for source in sources:
                wanted |= versions_in(repository, source, [path for path in files if files[path] == source])
            contents = {path: it for path, it in files.items() if isinstance(it, bytes)}
            known = versions_in(repository, base, contents)
            for path, content in contents.items():
                wanted[path] = Version(
                    repository.write_blob(content), known[path].mode if path in known else 0o644
                )
            tree = _edited(repository, base, wanted) if wanted else base
            if tree != base and tree not in sources:
                upkeep.inherit(repository, tree, (base, *sources))
                repository.keep(tree)
            return tree

    def folders(self, tree: str) -> list[str]:
        """Every folder below the top that holds a file of the point."""
        with self.reading(tree) as repository:
            return list(repository.records("ls-tree", "-r", "-d", "-z", "--name-only", f"{tree}:files"))

    def has(self, tree: str) -> bool:
        """Whether the point is still kept. Never raises."""
        return Repository(self.folder).has(tree)

    def changed_paths(self, before: str, after: str) -> list[str]:
        """The files whose bytes or permissions differ, sorted.

        A file that one of the points left out is not among them, so two points can differ in id only.
        """
        with self.reading(before, after) as repository:
            return [step.path for step in steps_between(repository, before, after)]

    def changes(self, before: str, after: str) -> list[FileChange]:
        """The same files, with their lines counted. A renamed file is one deleted and one added."""
        with self.reading(before, after) as repository:
            lines = count_lines(repository, f"{before}:files", f"{after}:files")
            steps = steps_between(repository, before, after)
        return [describe(step, lines.get(step.path)) for step in steps]

    def patch(self, before: str, after: str, paths: Collection[str] | None = None) -> bytes:
        """A patch for `git apply`, binary files included, of all changed files or of those in `paths`.

        Inside a repository its names start from the repository's top, as `git apply` expects.
        """
        changed = set(self.changed_paths(before, after))
        root = ignoring.checkout_around(self.project) or self.project
        prefix = "".join(f"{name}/" for name in self.project.relative_to(root).parts)
        with self.reading() as repository:
            chosen = changed if paths is None else changed.intersection(paths)
            return make_patch(repository, before, after, chosen, prefix)

    def read(self, tree: str, path: str | Path) -> bytes | None:
        """A file's bytes, or a link's target. None if the point has no such file."""
        with self.reading(tree) as repository:
            name = self.name_of(path)
            version = versions_in(repository, tree, [name]).get(name) if name else None
            return b"".join(read_blobs(repository, [version])) if version else None

    def name_of(self, path: str | Path) -> str | None:
        """What points call a path, which may be absolute. None if it lies outside the project."""
        whole = self.project / path
        if os.path.isabs(path) or ".." in whole.parts:
            whole = Path(os.path.normpath(Path(os.path.realpath(whole.parent), whole.name)))
        return str(whole.relative_to(self.project)) if self.project in whole.parents else None

    @contextlib.contextmanager
    def reading(self, *trees: str) -> Iterator[Repository]:
        """For this package: the store, once it is known to have these points."""
        if not all(map(self.has, trees)):
            raise StoreError(msg("that restore point is no longer kept"))
        with explained():
            yield Repository(self.folder)

    def _names_of(self, path: Path) -> Iterator[str]:
        """Its own name, and that of the file which it links to."""
        return filter(None, map(self.name_of, (path, Path(os.path.realpath(self.project / path)))))


def record_point(repository: Repository, project: Path, scan: Callable[[], RestorePoint]) -> RestorePoint:
    """Runs `scan` under the lock, and again if files, or the store itself, vanish under it."""
    with explained():
        os.scandir(project).close()
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with repository.locked():
                    if attempt == ATTEMPTS:
                        index.forget(repository)  # it may be what is broken
                    if not (repository.folder / "project").exists():
                        repository.save("project", os.fsencode(project) + b"\n")
                    point = scan()
                    repository.check_still_there()
                    return point
            except TooLarge:
                (repository.folder / "too-large").touch()
                raise
            except (GitFailed, FileNotFoundError):
                if attempt == ATTEMPTS:
                    raise
    raise AssertionError("the last attempt returns or raises")
