"""Records a project's working tree, and compares what was recorded.

Nothing is written in the project and nothing of the project's is run. It needs no repository.
"""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from sessionwatch.core.message import msg
from sessionwatch.restore import comparing, ignoring, index, upkeep
from sessionwatch.restore.process import GitFailed
from sessionwatch.restore.repository import Repository, explained, folder_for
from sessionwatch.restore.scanning import Scan
from sessionwatch.restore.values import Cancelled, FileChange, LeftOut, RestorePoint, StoreError

__all__ = ["Cancelled", "FileChange", "LeftOut", "RestorePoint", "RestorePoints", "StoreError"]

ATTEMPTS = 4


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
        repository = Repository(self.folder, is_cancelled)
        named = sorted({name for path in also for name in self._names_of(path)})
        upkeep.prune_if_due(repository)
        return record_point(
            repository, self.project, lambda: Scan(repository, self.project, named, (), on_progress).record()
        )

    def has(self, tree: str) -> bool:
        """Whether the point is still kept. Never raises."""
        return Repository(self.folder).has(tree)

    def changed_paths(self, before: str, after: str) -> list[str]:
        """The files whose bytes or permissions differ, sorted.

        A file that one of the points left out is not among them, so two points can differ in id only.
        """
        with self.reading(before, after) as repository:
            return [step.path for step in comparing.steps_between(repository, before, after)]

    def changes(self, before: str, after: str) -> list[FileChange]:
        """The same files, with their lines counted. A renamed file is one deleted and one added."""
        with self.reading(before, after) as repository:
            lines = comparing.count_lines(repository, f"{before}:files", f"{after}:files")
            steps = comparing.steps_between(repository, before, after)
        return [comparing.describe(step, lines.get(step.path)) for step in steps]

    def patch(self, before: str, after: str, paths: Collection[str] | None = None) -> bytes:
        """A patch for `git apply`, binary files included, of all changed files or of those in `paths`.

        Inside a repository its names start from the repository's top, as `git apply` expects.
        """
        changed = set(self.changed_paths(before, after))
        root = ignoring.checkout_around(self.project) or self.project
        prefix = "".join(f"{name}/" for name in self.project.relative_to(root).parts)
        with self.reading() as repository:
            chosen = changed if paths is None else changed.intersection(paths)
            return comparing.make_patch(repository, before, after, chosen, prefix)

    def read(self, tree: str, path: str | Path) -> bytes | None:
        """A file's bytes, or a link's target. None if the point has no such file."""
        with self.reading(tree) as repository:
            name = self.name_of(path)
            version = comparing.versions_in(repository, tree, [name]).get(name) if name else None
            return b"".join(comparing.read_blobs(repository, [version])) if version else None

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
            except (GitFailed, FileNotFoundError):
                if attempt == ATTEMPTS:
                    raise
    raise AssertionError("the last attempt returns or raises")
