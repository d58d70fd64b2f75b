"""A scratch copy of a task list, in which an edit can be tried and read back by the list's own reader."""

import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.ledger import identities
from sessionwatch.core.progress import Progress
from sessionwatch.core.tasks import Task
from sessionwatch.protocols.reader import ProgressReader


def progress_files(progress: Progress) -> set[Path]:
    """The lists, and the notes that a save writes."""
    lists = (path for it in progress.documents if not it.is_agents_own for path in (it.path, *it.parts))
    return {path for path in (*lists, *progress.checkpoint_files) if path.is_file()}


def name_in(root: Path, path: Path) -> str | None:
    """What restore points call the file that a path leads to. None if it lies outside the project."""
    real, top = Path(os.path.realpath(path)), Path(os.path.realpath(root))
    return str(real.relative_to(top)) if top in real.parents else None


class TrialList:
    """The list in `root` that holds one of `keys`. If there is none, `tasks` is empty."""

    def __init__(self, root: Path, shown: Progress, keys: Collection[int], scratch: Path) -> None:
        self._root, self._scratch, self._keys = root, scratch, keys
        self._choice, self._file, self._tried = FileChoice(), "", set[str]()
        self.tasks: dict[int, Task] = {}
        self.path = root
        self.files = progress_files(shown)
        for choice in _choices(root, shown):
            progress = ProgressReader(root, choice).read(time.time())
            for document in filter(None, (progress.work, *progress.documents)):
                if not (tasks := identities(document.tasks)).keys().isdisjoint(keys):
                    self._choice, self._file, self.path, self.tasks = (
                        choice,
                        document.file,
                        document.path,
                        tasks,
                    )
                    self.files |= progress_files(progress)
                    self._copy({*self.files, *progress.sources})
                    return

    def _copy(self, paths: Collection[Path]) -> None:
        for path in paths:
            if self._root in path.parents and path.is_file() and os.access(path, os.R_OK):
                copy = self._scratch / path.relative_to(self._root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copyfile(path, copy)
                os.utime(copy, (time.time(), path.stat().st_mtime))

    def read_with(self, contents: Mapping[str, bytes | None]) -> dict[int, Task]:
        """The tasks, if these files held these bytes. None stands for no file."""
        linked = {
            name_in(self._root, it): it.relative_to(self._root)
            for it in self.files
            if self._root in it.parents
        }
        for name in self._tried:
            (self._scratch / linked.get(name, name)).unlink(missing_ok=True)
        self._copy([self._root / linked.get(name, name) for name in self._tried])
        self._tried = set(contents)
        for name, content in contents.items():
            copy = self._scratch / linked.get(name, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            if content is not None:
                copy.write_bytes(content)
        progress = ProgressReader(self._scratch, self._choice).read(time.time())
        return next((identities(it.tasks) for it in progress.documents if it.file == self._file), {})


def _choices(root: Path, shown: Progress) -> Iterator[FileChoice]:
    """The list that the run finished may no longer be the one that is shown."""
    yield FileChoice(shown.protocol)
    paths = [*(it.path for it in shown.documents), *(root / it.file for it in shown.lists)]
    for path in dict.fromkeys(paths):
        if root in path.parents:
            yield FileChoice(todo=path.relative_to(root))
