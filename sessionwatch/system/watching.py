"""Wakes the monitor when a file that it read may have changed.

Events are only hints to look again: the readers compare signatures, so a missed event costs one
tick of delay and never a wrong answer.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from sessionwatch.system.files import signature

POLL_EVERY = 0.2
# Without the filter, our own reads come back as thousands of events a second.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]


class _Poller:
    """Compares the signatures of a few paths, on a thread. A folder's changes with its entries."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._signatures: dict[Path, object] = {}
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="poller", daemon=True).start()

    def watch(self, sources: frozenset[Path]) -> bool:
        known = self._signatures
        if sources != known.keys():
            self._signatures = {path: known[path] if path in known else signature(path) for path in sources}
        return not sources <= known.keys()

    def _run(self) -> None:
        while not self._stopped.wait(POLL_EVERY):
            known = self._signatures
            latest = {path: signature(path) for path in known}
            if latest != known:
                known.update(latest)
                self._on_change()

    def close(self) -> None:
        self._stopped.set()


class Watcher(events.FileSystemEventHandler):
    """Flat watches on the folders around a set of paths. `on_change` runs on another thread."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        # FSEvents has no flat watch: one on a project or a home folder hears every build under it.
        self._poller = _Poller(on_change) if sys.platform == "darwin" else None
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[str, tuple[ObservedWatch, int]] = {}
        self._sources: frozenset[Path] = frozenset()
        self._paths: frozenset[str] = frozenset()
        self._folders: set[str] = set()
        self._deleted: set[str] = set()
        self._is_outdated = False
        self.is_polling = False
        """The system has run out of watches."""

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        is_write = event.event_type == events.EVENT_TYPE_MODIFIED
        for path in filter(None, map(os.fsdecode, (event.src_path, event.dest_path))):
            if event.event_type == events.EVENT_TYPE_DELETED and path in self._watches:
                self._deleted.add(path)  # its successor can get the same inode number
            if path in self._paths:
                self._is_outdated |= not is_write
                self._on_change()
            elif event.is_directory:
                self._is_outdated = True
                self._on_change()
            elif not is_write and os.path.dirname(path) in self._paths and not path.endswith(".tmp"):
                self._on_change()

    def watch(self, sources: frozenset[Path]) -> bool:
        """Follow these files and folders. True if a watch was added, which may have missed a change."""
        if self._poller:
            return self._poller.watch(sources)
        if sources != self._sources or self._is_outdated:
            self._is_outdated = False
            self._sources = sources
            self._paths = frozenset(name for path in sources for name in (str(path), os.path.realpath(path)))
            self._folders = set(_nearest_folders(self._paths))
        for folder, (watch, inode) in list(self._watches.items()):
            if folder not in self._folders or folder in self._deleted or _inode(folder) != inode:
                self._is_outdated |= folder in self._folders
                self._deleted.discard(folder)
                del self._watches[folder]
                self._observer.unschedule(watch)
        self.is_polling = False
        return any([self._add(folder) for folder in self._folders - self._watches.keys()])  # noqa: C419

    def _add(self, folder: str) -> bool:
        inode = _inode(folder)
        try:
            self._watches[folder] = self._observer.schedule(self, folder, event_filter=_CHANGES), inode
        except (FileNotFoundError, NotADirectoryError):
            self._is_outdated = True
        except PermissionError:
            pass  # nor can we read what is in it
        except (OSError, RuntimeError):
            self.is_polling = True
        return folder in self._watches

    def close(self) -> None:
        if self._poller:
            self._poller.close()
        self._observer.stop()


def _inode(folder: str) -> int:
    try:
        return os.stat(folder).st_ino
    except OSError:
        return 0


def _nearest_folders(paths: Iterable[str]) -> Iterable[str]:
    """A missing path's nearest parent sees it appear."""
    for path in paths:
        while not os.path.isdir(path) and path != os.path.dirname(path):
            path = os.path.dirname(path)
        yield os.path.realpath(path)
