"""Copies named files into the store, and keeps git's index and our lists of modes in step."""

import json
import os
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sessionwatch import state
from sessionwatch.restore.process import (
    EMPTY_BLOB,
    MAX_FILE_BYTES,
    Why,
    folders_of,
    join_records,
    split_records,
)
from sessionwatch.restore.repository import USUAL_MODES, Repository, update_modes

PACK_FROM = 100
"""This many files at once go into one pack, which is quicker and smaller than a file for each."""
RECENT = 2.0
"""Git compares times in whole seconds, so it can miss a second change to a file this new."""


class Index:
    """The store's picture of the project's files. The caller holds the store's lock."""

    def __init__(self, repository: Repository, project: Path) -> None:
        self.repository, self.project = repository, project
        self.left_out: dict[str, Why] = {}
        self.memory: dict[str, Any] = _load(repository.folder / "scan.json")
        """What one scan hands to the next."""
        if not self.memory or not (repository.folder / "index").exists():
            forget(repository)
            self.memory = {"also": self.memory.get("also", [])}
        self.recent: dict[str, str] = self.memory.setdefault("recent", {})
        """Files that git cannot vouch for, each with its signature when it was copied."""
        self.nested = set(self.memory.get("nested", ()))
        """The repositories inside the project."""
        self.rule_files = set(self.memory.get("rule_files", ()))
        """Each `.gitignore` inside the project."""
        own = Path(os.path.realpath(state.state_root()))
        self.state_folder = f"{own.relative_to(project)}/" if own.is_relative_to(project) else None
        self._settings = (
            *("-c", f"core.excludesFile={repository.folder / 'exclude'}"),
            *("-c", f"core.ignoreCase={_ignores_case(project)}"),
        )
        self._real_folders: dict[str, bool] = {"": True}
        self._folder_modes: dict[str, int | None] = {}

    def git(self, *arguments: str, given: bytes = b"", complaints: bytearray | None = None) -> Iterator[str]:
        """The records that git prints when it is run on the project."""
        return split_records(
            self.repository.stream(
                *self._settings, *arguments, given=given, project=self.project, complaints=complaints
            )
        )

    def save(self) -> None:
        self.memory |= {"nested": sorted(self.nested), "rule_files": sorted(self.rule_files)}
        self.repository.save("scan.json", json.dumps(self.memory).encode())

    def drop_doubtful(self) -> None:
        """Drops the recent files that have changed again, so that git lists them as new."""
        settled, changed = time.time() - RECENT, []
        for path, known in list(self.recent.items()):
            if (status := self.examine(path)) is None or _signature(status) != known:
                changed.append(path)
            elif status.st_ctime < settled:
                del self.recent[path]
        self.drop(changed)

    def examine(self, path: str) -> os.stat_result | None:
        """The status of a file that can be copied. Otherwise None, and any reason goes in `left_out`."""
        folder, _, name = path.rpartition("/")
        if {"", ".."} & set(path.split("/")):  # a name that leads out of the project
            return None
        if not self._is_real_folder(folder) or (self.state_folder and path.startswith(self.state_folder)):
            return None
        whole = f"{self.project}/{path}"
        try:
            status = os.lstat(whole)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            self.left_out[path] = "unreadable"
            return None
        is_link = stat.S_ISLNK(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return None
        if "/.git/" in f"/{path.lower()}/" or (is_link and "/.gitmodules/" in f"/{path.lower()}/"):
            self.left_out[path] = "special"  # git refuses these names
        elif not is_link and not stat.S_ISREG(status.st_mode):
            self.left_out[path] = "special"
        elif status.st_size > MAX_FILE_BYTES:
            self.left_out[path] = "large"
        elif not is_link and not os.access(whole, os.R_OK):
            self.left_out[path] = "unreadable"
        else:
            if name == ".gitignore":
                self.rule_files.add(path)
            return status
        return None

    def copy(self, paths: list[str]) -> None:
        """Brings these entries up to date, which drops those that can no longer be copied."""
        started = time.time()
        present = {path: None for path in paths if self.examine(path)}
        self.drop([path for path in paths if path not in present])
        if not present:
            return
        self._doubt(present)
        packing = ("-c", "core.bigFileThreshold=1") if len(present) >= PACK_FROM else ()
        self._update(*packing, "update-index", "--add", "--remove", "--replace", paths=present)
        # Read after git has, so that any later change shows in a signature: git's or ours.
        modes: dict[str, int | None] = dict.fromkeys(present)
        for path in present:
            if status := self.examine(path):
                if stat.S_ISREG(status.st_mode) and stat.S_IMODE(status.st_mode) not in USUAL_MODES:
                    modes[path] = stat.S_IMODE(status.st_mode)
                if status.st_ctime < started - RECENT:
                    del self.recent[path]
                else:
                    self.recent[path] = _signature(status)
        update_modes(self.repository.folder / "modes", modes)
        update_modes(self.repository.folder / "folder-modes", self._folder_modes)
        self._folder_modes.clear()

    def drop(self, paths: list[str]) -> None:
        if paths:
            self._doubt(paths)
            self._update("update-index", "--force-remove", paths=paths)
            update_modes(self.repository.folder / "modes", dict.fromkeys(paths))
            for path in paths:
                self.recent.pop(path, None)

    def open_up(self, nested: Iterable[str]) -> list[str]:
        """Git lists a nested repository's files only once the index has an entry in it.

        Adds such entries, for files that do not exist, and returns them for the caller to drop.
        """
        paths = [f"{folder}/.sessionwatch-{os.urandom(4).hex()}" for folder in nested]
        entries = join_records(f"100644 {EMPTY_BLOB}\t{path}" for path in paths)
        list(self.git("update-index", "-z", "--index-info", given=entries))
        return paths

    def _update(self, *command: str, paths: Iterable[str]) -> None:
        list(self.git(*command, "-z", "--stdin", given=join_records(paths)))

    def _doubt(self, paths: Iterable[str]) -> None:
        """If we are killed between writing the index and the modes, the next scan does these again."""
        self.recent.update(dict.fromkeys(paths, ""))
        self.save()

    def _is_real_folder(self, folder: str) -> bool:
        """Whether it is reached through no link. Notes its mode, and whether it is a repository."""
        if folder not in self._real_folders:
            is_real = self._is_real_folder(next(folders_of(folder), ""))
            try:
                mode = os.lstat(f"{self.project}/{folder}").st_mode if is_real else 0
            except OSError:
                mode = 0
            self._real_folders[folder] = stat.S_ISDIR(mode)
            if stat.S_ISDIR(mode):
                self._folder_modes[folder] = None if stat.S_IMODE(mode) == 0o755 else stat.S_IMODE(mode)
                if os.path.exists(f"{self.project}/{folder}/.git"):
                    self.nested.add(folder)
        return self._real_folders[folder]


def forget(repository: Repository) -> None:
    """Makes the next scan read every file. No point is lost."""
    for name in ("index", "modes", "tracked"):
        (repository.folder / name).unlink(missing_ok=True)


def _load(path: Path) -> dict[str, Any]:
    try:
        return state.table(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _signature(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mode} {status.st_ctime_ns}"


def _ignores_case(project: Path) -> bool:
    """Where it does, a file renamed from `A` to `a` must not be recorded under both names."""
    other = str(project).swapcase()
    return other != str(project) and os.path.exists(other) and os.path.samefile(other, project)
