"""The only code that writes a project's files.

Every new file is first written whole under a temporary name, so a full disk changes nothing. Only then are
files deleted and renamed into place. Each folder is opened from the one above it without following links, so
nothing lands outside the project, whatever is swapped meanwhile.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sessionwatch.restore.comparing import read_blobs
from sessionwatch.restore.process import LINK, FileStep, folders_of, read_records
from sessionwatch.restore.repository import Repository, find_modes

TEMPORARY = ".sessionwatch-undo-"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

Stamp = tuple[int, ...] | None


class WriteFailed(Exception):
    """`path` could not be written. `cause` is None if somebody else changed it first."""

    def __init__(self, path: str, cause: str | None) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause


def in_order(steps: Iterable[FileStep]) -> list[FileStep]:
    """Deletions come first, since a file may be making way for a folder, or a folder for a file."""
    return sorted(steps, key=lambda step: (step.new is not None, step.path))


class Writer:
    """Takes steps in one project, with contents from its store."""

    def __init__(self, repository: Repository, project: Path) -> None:
        self._repository, self._project = repository, project
        self._folder_modes: dict[str, int] = {}
        self._emptied: dict[str, str] = {}
        """The folders that files are deleted from, by their paths in lower case."""

    def stamp(self, path: str) -> Stamp:
        """Differs once the file has changed. None where there is no file."""
        folder, name = os.path.split(path)
        try:
            with self._opened(folder) as parent:
                status = os.lstat(name, dir_fd=parent)
        except OSError:
            return None
        # Not the time of the last status change, which replacing a hard link to the file also moves.
        found = status.st_ino, status.st_size, status.st_mode, status.st_mtime_ns
        return None if stat.S_ISDIR(status.st_mode) else found

    def write(
        self, steps: Sequence[FileStep], stamps: Mapping[str, Stamp], on_done: Callable[[FileStep], None]
    ) -> None:
        """Takes `steps`, which are `in_order`. Raises WriteFailed at a file whose stamp is not as given."""
        folders = {folder for step in steps for folder in folders_of(step.path)}
        self._folder_modes = find_modes(read_records(self._repository.folder / "folder-modes"), folders)
        self._emptied = {it.casefold(): it for step in steps if not step.new for it in folders_of(step.path)}
        contents = read_blobs(self._repository, [step.new for step in steps if step.new])
        staged = {}
        try:
            for number, (path, _, new) in enumerate(steps):
                if new:
                    with _blaming(path):
                        staged[path] = self._stage(path, f"{TEMPORARY}{number}", next(contents), new.mode)
            for step in steps:
                if self.stamp(step.path) != stamps[step.path] and (step.old or self._is_listed(step.path)):
                    raise WriteFailed(step.path, None)
                with _blaming(step.path):
                    self._put(step, staged.get(step.path))
                on_done(step)
        finally:
            self.clean_up(step.path for step in steps)
        for folder in sorted({it for step in steps if not step.new for it in folders_of(step.path)})[::-1]:
            with contextlib.suppress(OSError), self._opened(os.path.dirname(folder)) as parent:
                os.rmdir(os.path.basename(folder), dir_fd=parent)  # only if that left it empty

    def clean_up(self, paths: Iterable[str]) -> None:
        """Removes any temporary files that were made for these paths."""
        for folder in {"", *(folder for path in paths for folder in folders_of(path))}:
            with contextlib.suppress(OSError), self._opened(folder) as descriptor:
                for name in os.listdir(descriptor):
                    if name.startswith(TEMPORARY) and name.removeprefix(TEMPORARY).isdigit():
                        os.unlink(name, dir_fd=descriptor)

    def _stage(self, path: str, name: str, content: bytes, mode: int) -> str:
        """Writes the temporary file in the nearest folder that exists, and returns its path."""
        folder = next(filter(self._exists, folders_of(path)), "")
        with self._opened(folder) as parent:
            if mode == LINK:
                os.symlink(content, name, dir_fd=parent)
            else:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with open(os.open(name, flags, 0o600, dir_fd=parent), "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fchmod(file.fileno(), mode)
                    os.fsync(file.fileno())
        return os.path.join(folder, name)

    def _put(self, step: FileStep, staged: str | None) -> None:
        folder, name = os.path.split(step.path)
        with self._opened(folder, is_made=staged is not None) as parent:
            if staged is None:
                os.unlink(name, dir_fd=parent)
                return
            if self._exists(step.path):
                _remove_empty_folders(name, parent)
            with self._opened(os.path.dirname(staged)) as source:
                os.replace(os.path.basename(staged), name, src_dir_fd=source, dst_dir_fd=parent)

    def _make_folder(self, folder: str, parent: int) -> bool:
        """False if it was there. Where case is ignored, one that the steps empty then takes this spelling."""
        name = os.path.basename(folder)
        try:
            os.mkdir(name, 0o700, dir_fd=parent)
        except FileExistsError:
            old_name = os.path.basename(self._emptied.get(folder.casefold(), name))
            if old_name != name and name not in os.listdir(parent):
                os.rename(old_name, name, src_dir_fd=parent, dst_dir_fd=parent)
            return False
        return True

    def _is_listed(self, path: str) -> bool:
        """Where case is ignored, the system can go on finding `a` for a while after `A` was deleted."""
        folder, name = os.path.split(path)
        with _blaming(path), self._opened(folder) as parent:
            return name.casefold() in map(str.casefold, os.listdir(parent))

    def _exists(self, folder: str) -> bool:
        try:
            with self._opened(folder):
                return True
        except OSError:
            return False

    @contextlib.contextmanager
    def _opened(self, folder: str, is_made: bool = False) -> Iterator[int]:
        descriptor, reached = os.open(self._project, _FOLDER), ""
        try:
            for name in filter(None, folder.split("/")):
                if name.lower() in ("..", ".git"):
                    raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))
                reached, is_new = os.path.join(reached, name), False
                if is_made:
                    is_new = self._make_folder(reached, descriptor)
                descriptor, outer = os.open(name, _FOLDER, dir_fd=descriptor), descriptor
                os.close(outer)
                if is_new:
                    os.fchmod(descriptor, self._folder_modes.get(reached, 0o755) | 0o700)
            yield descriptor
        finally:
            os.close(descriptor)


def _remove_empty_folders(name: str, parent: int) -> None:
    """Raises OSError if there is any file among them."""
    for _, folders, _, descriptor in os.fwalk(name, topdown=False, dir_fd=parent):
        for folder in folders:
            os.rmdir(folder, dir_fd=descriptor)
    os.rmdir(name, dir_fd=parent)


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteFailed(path, error.strerror or str(error)) from error
