"""Follows the list of a run when it is moved, renamed or archived.

A list is recognised by its tasks, and only in a file that is the very same one or was written since the list
was last seen. So an older copy, or the template that it was made from, is never taken for it.
"""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sessionwatch.model.progress import Document, ListPin, Progress
from sessionwatch.model.task_keys import identities, keyed_tasks
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.workflows.reading import read_list

MOST_SEARCHED = 20_000
"""Files and folders that are looked at for a list that has gone, the nearest first."""
MOST_READ = 50

_NOT_SEARCHED = frozenset({".git", ".hg", ".jj", ".svn", ".venv", "node_modules", "__pycache__"})


class PinnedList:
    """Where a run's list is now, and what it held when it was last seen."""

    def __init__(self, pin: ListPin) -> None:
        self.pin = pin
        self.pins = {pin}
        """Every place that it has had."""
        self._reading: Progress | None = None
        self._keys: set[int] = set()
        self._path: Path | None = None
        self._status: os.stat_result | None = None

    def follow(self, root: Path, reading: Progress) -> None:
        """Takes a reading made with `pin`, and changes `pin` if the list has gone elsewhere."""
        if reading is self._reading:
            return
        self._reading, path, work = reading, Path(os.path.abspath(root / self.pin.key)), reading.work
        # A fresh list may have been put where the archived one lay.
        if not self._is_ours(work) and (moved := self._left_behind(root, path) or self._search(root, path)):
            path, work = moved.path, moved
            self.pin = self.pin._replace(key=os.path.relpath(path, root))
            self.pins.add(self.pin)
        if work and work.tasks and work.path == path:
            self._keys, self._path, self._status = set(keyed_tasks(work)), path, _status_of(path)

    def _shared(self, document: Document | None) -> int:
        return len(self._keys.intersection(identities(document.tasks))) if document else 0

    def _is_ours(self, document: Document | None) -> bool:
        return 2 * self._shared(document) > len(self._keys)

    def _left_behind(self, root: Path, path: Path) -> Document | None:
        """The agent has moved to a worktree, which has no copy of a list that was never committed."""
        if self._path in (None, path):
            return None
        document = read_list(Project(root), self._path, self.pin.pane).document
        return document if self._is_ours(document) else None

    def _search(self, root: Path, old: Path) -> Document | None:
        if self._status is None or root not in old.parents:
            return None
        project, seen = Project(root), self._status
        entries = islice(_nearest_first(old.parent, root), MOST_SEARCHED)
        paths = (Path(it.path) for it in entries if it.path != str(old) and _may_be(it, old, seen))
        found = (read_list(project, path, self.pin.pane).document for path in islice(paths, MOST_READ))
        return max(filter(self._is_ours, found), key=self._shared, default=None)


def _may_be(entry: os.DirEntry[str], old: Path, seen: os.stat_result) -> bool:
    """Moving a folder leaves the times of the files in it as they were, but also their inodes."""
    if os.path.splitext(entry.name)[1] != old.suffix or not (status := _status_of(entry.path)):
        return False
    is_new_file = entry.is_file(follow_symlinks=False) and status.st_ctime_ns > seen.st_ctime_ns
    return is_new_file or (os.path.samestat(status, seen) and not entry.is_symlink())


def _nearest_first(start: Path, root: Path) -> Iterator[os.DirEntry[str]]:
    """Everything under `start`, then under its parent, up to `root`. Other checkouts are left out."""
    searched = set()
    for top in (it for it in (start, *start.parents) if it.is_relative_to(root)):
        folders = deque([str(top)])
        while folders:
            searched.add(folder := folders.popleft())
            entries = _entries(folder)
            if folder != str(root) and any(entry.name == ".git" for entry in entries):
                continue
            for entry in entries:
                yield entry
                is_new = entry.path not in searched and entry.name not in _NOT_SEARCHED
                if is_new and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, MOST_SEARCHED))
    except OSError:
        return []


def _status_of(path: Path | str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None
