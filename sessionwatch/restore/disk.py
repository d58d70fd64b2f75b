"""Looks at a project's files as they are now: which can be copied, and how their names are spelt."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from sessionwatch import state
from sessionwatch.restore.process import LINK, MAX_FILE_BYTES, Version, Why, folders_of
from sessionwatch.restore.repository import Repository
from sessionwatch.system.files import open_to_read

HISTORIES = (".hg", ".jj", ".svn", ".bzr", ".sl", "_darcs", ".pijul")
"""Where other version control systems keep their history. Like `.git`, it is never copied or written."""


class Disk:
    """One look at the project. It remembers what it has seen of folders, so make a new one for the next."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.left_out: dict[str, Why] = {}
        self.folder_modes: dict[str, int] = {}
        """Of each real folder that was passed on the way to a file."""
        own = Path(os.path.realpath(state.state_root()))
        self.state_folder = f"{own.relative_to(project)}/" if own.is_relative_to(project) else None
        self.ignores_case = _ignores_case(project)
        self._real_folders: dict[str, bool] = {"": True}
        self._names: dict[str, set[str]] = {}

    def examine(self, path: str) -> os.stat_result | None:
        """The status of a file that can be copied. Otherwise None, and any reason goes in `left_out`."""
        if {"", ".."} & set(path.split("/")) or is_history(path):
            return None
        if self.state_folder and path.startswith(self.state_folder):
            return None
        if not self.may_have(path):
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
            return status
        return None

    def copy(self, repository: Repository, paths: Iterable[str]) -> dict[str, Version]:
        """Stores those that exist, even if ignored or the store is full. The caller holds the lock."""
        versions = {}
        for path in paths:
            if not (status := self.examine(path)):
                continue
            if stat.S_ISLNK(status.st_mode):
                versions[path] = Version(repository.write_blob(os.readlink(bytes(self.project / path))), LINK)
            else:
                with open_to_read(self.project / path) as file:
                    versions[path] = Version(repository.write_blob(file.read()), stat.S_IMODE(status.st_mode))
        return versions

    def may_have(self, path: str) -> bool:
        """False if the path leads through a link, or would open a file whose name differs in case."""
        return self._is_real_folder(path.rpartition("/")[0]) and self._is_spelt_so(path)

    def _is_spelt_so(self, path: str) -> bool:
        """Where case is ignored, `a` still opens a file that has been renamed to `A`."""
        if not self.ignores_case:
            return True
        folder, _, name = path.rpartition("/")
        if folder not in self._names:
            try:
                self._names[folder] = set(os.listdir(self.project / folder))
            except OSError:
                return True  # `examine` finds out why
        return name in self._names[folder]

    def _is_real_folder(self, folder: str) -> bool:
        """Whether it is reached through no link."""
        if folder not in self._real_folders:
            is_real = self._is_real_folder(next(folders_of(folder), "")) and self._is_spelt_so(folder)
            try:
                mode = os.lstat(f"{self.project}/{folder}").st_mode if is_real else 0
            except OSError:
                mode = 0
            self._real_folders[folder] = stat.S_ISDIR(mode)
            if stat.S_ISDIR(mode):
                self.folder_modes[folder] = stat.S_IMODE(mode)
        return self._real_folders[folder]


def checkout_around(folder: Path) -> Path | None:
    """The top of the nearest one, which may be the folder itself. Like git, it passes an empty `.git`."""
    for top in (folder, *folder.parents):
        if os.path.isfile(top / ".git") or os.path.lexists(top / ".git/HEAD"):
            return top
    return None


def is_history(path: str) -> bool:
    return any(name in HISTORIES for name in path.split("/")[:-1])


def _ignores_case(project: Path) -> bool:
    """Asks about a name inside the project, since the way to it can cross file systems, as under /mnt/c."""
    names = set(os.listdir(project))
    other = next((it.swapcase() for it in names if it.isascii() and it.swapcase() not in names), None)
    return other is not None and os.path.lexists(project / other)
