"""Copies named files into the store, and keeps git's index and our lists of modes in step."""

import json
import os
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sessionwatch import state
from sessionwatch.restore.disk import Disk
from sessionwatch.restore.process import (
    EMPTY_BLOB,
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
        self.disk = Disk(project)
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
        self._settings = (
            *("-c", f"core.excludesFile={repository.folder / 'exclude'}"),
            *("-c", f"core.ignoreCase={self.disk.ignores_case}"),
        )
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

    def drop_changed_again(self) -> None:
        """Drops the recent files that have changed again, so that git lists them as new."""
        settled, changed = time.time() - RECENT, []
        for path, known in list(self.recent.items()):
            if (status := self.examine(path)) is None or _signature(status) != known:
                changed.append(path)
            elif status.st_ctime < settled:
                del self.recent[path]
        self.drop(changed)

    def drop_renamed_in_case(self, options: Iterable[str]) -> None:
        """Where case is ignored, git sees no change in a rename from `a` to `A`. Dropping `a` makes it."""
        if not self.disk.ignores_case:
            return
        exact = ("-c", "core.ignoreCase=false", "ls-files", "-z")
        if others := {path.casefold() for path in self.git(*exact, "--others", *options)}:
            self.drop([path for path in self.git(*exact) if path.casefold() in others])

    def examine(self, path: str) -> os.stat_result | None:
        """As `Disk.examine`. It also notes the rule files and the repositories that it passes."""
        status = self.disk.examine(path)
        if status and os.path.basename(path) == ".gitignore":
            self.rule_files.add(path)
        while self.disk.folder_modes:
            folder, mode = self.disk.folder_modes.popitem()
            self._folder_modes[folder] = None if mode == 0o755 else mode
            if os.path.exists(f"{self.project}/{folder}/.git"):
                self.nested.add(folder)
        return status

    def copy(self, paths: list[str]) -> None:
        """Brings these entries up to date, which drops those that can no longer be copied."""
        started = time.time()
        present = {path: None for path in paths if self.examine(path)}
        self.drop([path for path in paths if path not in present])
        if not present:
            return
        self._mark_for_rescan(present)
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
            self._mark_for_rescan(paths)
            self._update("update-index", "--force-remove", paths=paths)
            update_modes(self.repository.folder / "modes", dict.fromkeys(paths))
            for path in paths:
                self.recent.pop(path, None)

    def add_placeholders(self, nested: Iterable[str]) -> list[str]:
        """Git lists a nested repository's files only once the index has an entry in it.

        Adds such entries, for files that do not exist, and returns them for the caller to drop.
        """
        paths = [f"{folder}/.sessionwatch-{os.urandom(4).hex()}" for folder in nested]
        entries = join_records(f"100644 {EMPTY_BLOB}\t{path}" for path in paths)
        list(self.git("update-index", "-z", "--index-info", given=entries))
        return paths

    def _update(self, *command: str, paths: Iterable[str]) -> None:
        list(self.git(*command, "-z", "--stdin", given=join_records(paths)))

    def _mark_for_rescan(self, paths: Iterable[str]) -> None:
        """If we are killed between writing the index and the modes, the next scan does these again."""
        self.recent.update(dict.fromkeys(paths, ""))
        self.save()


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
