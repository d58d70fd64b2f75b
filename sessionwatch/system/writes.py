"""A log of the writes in a tree: when each file was written, and what it then held.

A file's ctime shows only its last write. With this log, the lines of two writers in one file can be told
apart. It may miss writes, so its readers also look at the files themselves.
"""

import contextlib
import os
import re
import stat
import sys
import threading
import time
from collections.abc import Collection, Iterable
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.inotify_c import InotifyEvent, WatchDescriptor

MAX_FOLDERS = 4000
"""The user's editor needs watches too, and older systems have only 8,192."""
MAX_NEW_FOLDERS = 200
"""Between two restore points. Only a point knows which of them git ignores."""
MAX_PATHS = 20_000
MAX_WRITES = 200
"""For one path. Beyond that the oldest go, but for the first."""
MAX_FILE_BYTES = 512 << 10
MAX_PATH_BYTES = 1 << 20
MAX_BYTES = 4 << 20
_MADE_BY_TOOLS = r"\.(?:git|hg|jj|svn|venv|tox|nox|next|gradle|.*cache)|node_modules|__pycache__"
"""The names of new folders that are not worth a watch."""


class Content(Enum):
    GONE = auto()
    UNKNOWN = auto()


class Write(NamedTuple):
    at: float
    content: bytes | Content = Content.UNKNOWN


def changed_at(path: Path | str) -> float | None:
    """None for a file that is gone. It is the inode's time, which a rename moves too."""
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return None


def removed_at(path: Path) -> float:
    """A file that is gone has no time of its own. The nearest folder that is still there has."""
    return next(filter(None, map(changed_at, path.parents)))


class WriteLog:
    """Listens below `root` on a thread of watchdog's. Paths are relative to the root."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._writes: dict[str, list[Write]] = {}
        self._bytes = 0
        self._folders: frozenset[str] = frozenset()
        self._new_folders = 0
        self.watching = threading.RLock()
        """Held while the set of watches changes."""
        self._muted: set[str] = set()
        self._source: _Inotify | _WholeTree | None = None

    def watch(self, folders: Iterable[str] | None = None) -> None:
        """Listens in the root and these folders, or again in the last ones, as some may have been remade."""
        with self.watching, contextlib.suppress(OSError, RuntimeError):  # the system has run out of watches
            if folders is not None:
                recorded = {"", *sorted(folders, key=lambda it: it.count("/"))[:MAX_FOLDERS]}
                # A restore point has no empty folders. They are looked for once, and then heard of.
                others = (self._folders or self._folders_in(recorded)) - recorded
                empty = (folder for it in others for folder in self._empty_tree(it))
                self._folders, self._new_folders = frozenset([*recorded, *islice(empty, MAX_NEW_FOLDERS)]), 0
            self._source = self._source or (_Inotify if sys.platform == "linux" else _WholeTree)(self)
            self._source.watch(self._folders)

    def _folders_in(self, parents: Iterable[str]) -> frozenset[str]:
        listed = ((it, next(os.walk(self.root / it), ("", [], []))[1]) for it in parents)
        return frozenset(os.path.join(parent, name) for parent, names in listed for name in names)

    def _empty_tree(self, path: str) -> list[str]:
        """The folder and those below it, if they hold no file."""
        found: list[str] = []
        for folder, _, files in os.walk(self.root / path):
            if files or len(found) >= MAX_NEW_FOLDERS or os.path.islink(folder):
                return []
            found.append(os.path.relpath(folder, self.root))
        return [] if re.fullmatch(_MADE_BY_TOOLS, os.path.basename(path)) else found

    def note_folder(self, path: str, *, is_moved: bool) -> None:
        """Listens in a folder that has appeared, and notes what was written in it before we could.

        The files in a folder that was moved keep their own times, so they are noted at the time of the move.
        """
        self._enter(path, (changed_at(self.root / path) or 0) if is_moved else 0)

    def _enter(self, path: str, moved_at: float) -> None:
        parent, name = os.path.split(path)
        is_wanted = path not in self._muted and not re.fullmatch(_MADE_BY_TOOLS, name)
        if not (is_wanted and parent in self._folders and self._new_folders < MAX_NEW_FOLDERS):
            return
        with self.watching, contextlib.suppress(OSError):
            if self._source is None:
                return
            self._new_folders += 1
            self._folders |= {path}
            self._source.watch(self._folders)
            for entry in list(os.scandir(self.root / path)):
                if entry.is_dir(follow_symlinks=False):
                    self._enter(f"{path}/{entry.name}", moved_at)
                else:
                    self.note(f"{path}/{entry.name}", is_gone=False, not_before=moved_at)

    def mute(self, paths: Iterable[str]) -> None:
        """For files that nobody records, such as a log that grows all day."""
        self._muted.update(paths)

    def writes(self) -> dict[str, list[Write]]:
        """Oldest first. A folder that came or went is there too."""
        with self._lock:
            return {path: list(writes) for path, writes in self._writes.items()}

    def forget(self, before: float) -> None:
        with self._lock:
            kept = {path: [it for it in writes if it.at >= before] for path, writes in self._writes.items()}
            self._writes = {path: writes for path, writes in kept.items() if writes}
            self._bytes = sum(map(_size, self._writes.values()))

    def note(self, path: str, *, is_gone: bool, not_before: float = 0) -> None:
        """Logs one write, with what the file holds now."""
        if path in self._muted or os.path.dirname(path) not in self._folders or path == ".git":
            return
        whole = self.root / path
        # The event may have waited, so the time is taken from the file system.
        write = Write(removed_at(whole), Content.GONE) if is_gone else self._read(whole)
        if write is None or (is_gone and os.path.lexists(whole)):
            return  # a later event tells what became of it
        counts_whole_seconds = write.at % 1 == 0
        write = write._replace(at=time.time() if counts_whole_seconds else max(write.at, not_before))
        with self._lock:
            if path in self._writes or len(self._writes) < MAX_PATHS:
                self._add(self._writes.setdefault(path, []), write)

    def _add(self, writes: list[Write], write: Write) -> None:
        self._bytes -= _size(writes)
        is_repeat = bool(writes) and write in (writes[-1], Write(writes[-1].at))
        writes += [] if is_repeat else [write]
        del writes[1 : 1 - MAX_WRITES]
        for index, old in enumerate(writes):
            if _size(writes) <= MAX_PATH_BYTES:
                break
            writes[index] = Write(old.at)
        self._bytes += _size(writes)

    def _read(self, path: Path) -> Write | None:
        try:
            status = os.lstat(path)
            room = min(MAX_FILE_BYTES, MAX_BYTES - self._bytes)
            if not stat.S_ISREG(status.st_mode) or status.st_size > room:
                return Write(status.st_ctime)
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
                content, after = file.read(MAX_FILE_BYTES), os.fstat(file.fileno())
        except OSError:
            return None
        is_whole = (after.st_ctime_ns, after.st_size) == (status.st_ctime_ns, len(content))
        return Write(status.st_ctime, content if is_whole else Content.UNKNOWN)

    def close(self) -> None:
        with self.watching:
            source, self._source = self._source, None
        if source:
            source.close()


def _size(writes: list[Write]) -> int:
    return sum(len(it.content) for it in writes if isinstance(it.content, bytes))


class _Inotify:
    """One watch for each recorded folder. A recursive one would also cover `node_modules` and `.git`.

    Watchdog's observer would start a thread for each, so this uses the layer below it.
    """

    def __init__(self, log: WriteLog) -> None:
        from watchdog.observers import inotify_c

        self._log, self._id = log, inotify_c.CallbackId(0)
        flags = inotify_c.InotifyConstants
        changes = flags.IN_CLOSE_WRITE | flags.IN_MOVE | flags.IN_DELETE | flags.IN_CREATE
        self._mask = inotify_c.Mask(changes | flags.IN_ONLYDIR | flags.IN_DONT_FOLLOW)
        self._folders: dict[WatchDescriptor, str] = {}
        self._inotify = inotify_c.InotifyFD()
        self._inotify.start()

    def watch(self, folders: Collection[str]) -> None:
        watched = dict(self._folders)
        for descriptor in (it for it, folder in watched.items() if folder not in folders):
            self._folders.pop(descriptor, "")
            self._inotify.remove_callbacks([(descriptor, self._id)])
        for folder in {*folders} - {*watched.values()}:
            path = os.fsencode(self._log.root / folder)
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                self._folders[self._inotify.add_callback(path, self._mask, self, self._id)] = folder

    def _drop(self, path: str) -> None:
        """A folder that has moved keeps its watch, which would go on telling of the old path."""
        self.watch([it for it in dict(self._folders).values() if not f"{it}/".startswith(f"{path}/")])

    def on_event(self, event: "InotifyEvent") -> None:
        if event.name and (folder := self._folders.get(event.wd)) is not None:
            path = os.path.join(folder, os.fsdecode(event.name))
            is_gone = event.is_delete or event.is_moved_from
            if event.is_directory and event.is_moved_from:
                with self._log.watching:
                    self._drop(path)
            if event.is_directory and not is_gone:
                self._log.note_folder(path, is_moved=event.is_moved_to)
            elif not event.is_create:  # a new file is noted when it is closed
                self._log.note(path, is_gone=is_gone)

    def on_watch_deleted(self, wd: "WatchDescriptor") -> None:
        self._folders.pop(wd, None)

    def on_queue_overflow(self) -> None:
        """The files' own times still show their last writes."""

    def on_events_lost(self) -> None:
        """As above."""

    def close(self) -> None:
        self._inotify.stop()


class _WholeTree:
    """For macOS, where one watch covers a whole tree at no cost."""

    def __init__(self, log: WriteLog) -> None:
        from watchdog.events import FileSystemEventHandler
        from watchdog.observers import Observer

        class Handler(FileSystemEventHandler):
            def on_any_event(_, event: "FileSystemEvent") -> None:
                self._note(event)

        self._log, self._observer = log, Observer()
        self._observer.schedule(Handler(), str(log.root), recursive=True)
        self._observer.start()

    def watch(self, folders: Collection[str]) -> None:
        """It hears of all, and the log passes over the other folders."""

    def _note(self, event: "FileSystemEvent") -> None:
        kind = event.event_type
        if event.is_synthetic:  # for what is in a new or moved folder, which `note_folder` lists itself
            return
        if kind in ("created", "deleted", "moved") or (kind == "modified" and not event.is_directory):
            for whole, is_gone in ((event.src_path, kind in ("deleted", "moved")), (event.dest_path, False)):
                path = os.path.relpath(os.fsdecode(whole), self._log.root) if whole else None
                if path and event.is_directory and not is_gone:
                    self._log.note_folder(path, is_moved=kind == "moved")
                elif path:
                    self._log.note(path, is_gone=is_gone)

    def close(self) -> None:
        self._observer.stop()
