"""Records a project's working tree, and compares what was recorded.

Nothing is written in the project and nothing of the project's is run. It needs no repository.
"""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from sessionwatch.model.text import msg
from sessionwatch.restore import left_out
from sessionwatch.restore.comparing import (
    count_lines,
    describe,
    make_patch,
    read_blobs,
    steps_between,
    versions_in,
    write_edited,
)
from sessionwatch.restore.disk import checkout_around
from sessionwatch.restore.process import (
    FileChange,
    FileStep,
    GitFailed,
    LeftOut,
    RestorePoint,
    StoreError,
    TooLarge,
    Version,
)
from sessionwatch.restore.repository import (
    Repository,
    explained,
    folder_for,
    require_git,
    stores_folder,
)

ATTEMPTS = 4
MAX_FILES_AROUND = 100_000
"""A repository that tracks more is not recorded for the sake of one folder in it."""


def root_for(project: Path) -> Path:
    """The folder to record for a project: the repository around it, unless that is too wide or too large.

    Ask again after `record` has raised TooLarge, since the answer is then the project itself.
    """
    from sessionwatch.restore import ignoring

    project = Path(os.path.realpath(project))
    top = ignoring.repository_root(project)
    if top is None or top == project or holds_home(top) or ignoring.tracked_count(top) > MAX_FILES_AROUND:
        return project
    return project if (folder_for(top) / "too-large").exists() else top


def every_store() -> dict[Path, Path]:
    """The folder that each store has points of, by the store's own folder."""
    found = {}
    for file in stores_folder().glob("*/project"):
        with contextlib.suppress(OSError):
            found[file.parent] = Path(os.fsdecode(file.read_bytes().removesuffix(b"\n")))
    return found


def holds_home(folder: Path) -> bool:
    return Path(os.path.realpath(Path.home())).is_relative_to(folder)


class RestorePoints:
    """The restore points of one project. `changes/` records them, and shows and undoes what they hold.

    It is cheap to make and holds nothing open. Every method blocks, is safe beside other threads and
    processes, and raises StoreError if the store cannot be used or a point is no longer in it. Paths
    are relative to the project.
    """

    def __init__(self, project: Path) -> None:
        self.project = Path(os.path.realpath(project))
        self.folder = folder_for(self.project)
        """The store. Work that was shelved has no other copy."""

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
        from sessionwatch.restore import upkeep  # `diff` and `undo` are spared loading what only records

        repository = Repository(self.folder, is_cancelled)
        if upkeep.is_idle(repository):
            upkeep.expire_old_points(repository.is_cancelled)
        return self.record_in(
            repository, sorted({it for path in also for it in self._names_of(path)}), on_progress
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
            tree = write_edited(repository, base, wanted) if wanted else base
            if tree != base and tree not in sources:
                left_out.inherit(repository, tree, (base, *sources))
                repository.keep(tree)
            return tree

    def left_out(self, tree: str) -> list[LeftOut]:
        """What the point has no copy of, ignored files included. A folder stands for all that is in it.

        Points with the same tree share one list.
        """
        with self.reading(tree) as repository:
            return left_out.everything(repository, tree)

    def folders(self, tree: str) -> list[str]:
        """Every folder below the top that holds a file of the point."""
        with self.reading(tree) as repository:
            return list(repository.records("ls-tree", "-r", "-d", "-z", "--name-only", f"{tree}:files"))

    def has(self, tree: str) -> bool:
        """Whether the point is still kept. Never raises."""
        return Repository(self.folder).has(tree)

    def steps(self, before: str, after: str) -> list[FileStep]:
        """The files of `changed_paths`, each with its two versions."""
        with self.reading(before, after) as repository:
            return steps_between(repository, before, after)

    def changed_paths(self, before: str, after: str) -> list[str]:
        """The files whose bytes or permissions differ, sorted.

        A file that one of the points left out is not among them, so two points can differ in id only.
        """
        return [step.path for step in self.steps(before, after)]

    def changes(self, before: str, after: str) -> list[FileChange]:
        """The same files, with their lines counted. A renamed file is one deleted and one added."""
        with self.reading(before, after) as repository:
            lines = count_lines(repository, f"{before}:files", f"{after}:files")
            steps = steps_between(repository, before, after)
        return [describe(step, lines.get(step.path)) for step in steps]

    def patch(self, before: str, after: str, paths: Collection[str] | None = None) -> bytes:
        """A patch for `git apply`, binary files included, of the `changed_paths` or some of them.

        Inside a repository its names start from the repository's top, as `git apply` expects.
        """
        root = checkout_around(self.project) or self.project
        prefix = "".join(f"{name}/" for name in self.project.relative_to(root).parts)
        chosen = set(self.changed_paths(before, after) if paths is None else paths)
        with self.reading(before, after) as repository:
            return make_patch(repository, before, after, chosen, prefix)

    def read(self, tree: str, path: str | Path) -> bytes | None:
        """A file's bytes, or a link's target. None if the point has no such file."""
        with self.reading(tree) as repository:
            name = self.name_of(path)
            version = versions_in(repository, tree, [name]).get(name) if name else None
            return b"".join(read_blobs(repository, [version])) if version else None

    def content(self, version: Version) -> bytes:
        with self.reading() as repository:
            return b"".join(read_blobs(repository, [version]))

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

    def record_in(
        self,
        repository: Repository,
        also: Collection[str] = (),
        on_progress: Callable[[int, int], None] | None = None,
    ) -> RestorePoint:
        """For this package: scans under the lock, and again if files or the store vanish meanwhile."""
        from sessionwatch.restore import index

        require_git(os.environ.get("PATH", os.defpath))
        if holds_home(self.project):
            raise StoreError(msg("the home folder is never copied; keep the list in a project's own folder"))
        with explained():
            os.scandir(self.project).close()
            for _ in range(ATTEMPTS - 1):
                with contextlib.suppress(GitFailed, FileNotFoundError), repository.locked():
                    return self._scan(repository, also, on_progress)
            with repository.locked():
                index.forget(repository)  # it may be what is broken
                return self._scan(repository, also, on_progress)

    def _scan(
        self, repository: Repository, also: Collection[str], on_progress: Callable[[int, int], None] | None
    ) -> RestorePoint:
        from sessionwatch.restore.scanning import Scan

        repository.name_project(self.project)
        try:
            point = Scan(repository, self.project, also, on_progress).record()
        except TooLarge:
            (self.folder / "too-large").touch()
            raise
        repository.check_still_there()
        return point

    def _names_of(self, path: Path) -> Iterator[str]:
        """Its own name, and that of the file which it links to."""
        return filter(None, map(self.name_of, (path, Path(os.path.realpath(self.project / path)))))
