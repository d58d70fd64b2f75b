"""Records one restore point: finds what has changed since the last, and has it copied."""

import itertools
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from sessionwatch.model.text import msg
from sessionwatch.restore import left_out, upkeep
from sessionwatch.restore.disk import is_history
from sessionwatch.restore.ignoring import IndexFilter, is_worktree
from sessionwatch.restore.index import Index
from sessionwatch.restore.process import (
    MAX_FILES,
    MAX_STORE_BYTES,
    LeftOut,
    RestorePoint,
    TooLarge,
    read_records,
)
from sessionwatch.restore.repository import Repository

BATCH = 2000
"""Files copied between two reports of progress. A cancelled scan keeps its finished batches."""
MAX_ALSO = 500
_UNREADABLE_FOLDER = re.compile(r"^warning: could not open directory '(.+/)': ", re.MULTILINE)


class Scan:
    """One attempt at a restore point. The caller holds the store's lock.

    Files in `also` are taken from now on, even if they are ignored.
    """

    def __init__(
        self,
        repository: Repository,
        project: Path,
        also: Collection[str] = (),
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self._repository, self._project = repository, project
        self._on_progress = on_progress or (lambda done, total: None)
        self._done = self._total = 0
        self._index = Index(repository, project)
        remembered = [path for path in self._index.memory["also"] if path not in also]
        self._index.memory["also"] = [*remembered[-MAX_ALSO:], *also]
        self._selection = IndexFilter(self._index, set(self._index.memory["also"]))

    def record(self) -> RestorePoint:
        index, repository = self._index, self._repository
        index.drop_changed_again()
        index.drop_renamed_in_case(self._selection.options)
        self._copy_changes()
        files, packed = self._conclude()
        if (selection := self._selection.review()) is not None:
            index.memory["selection"] = None
            self._selection.drop_ignored()
            self._copy((), self._selection.exempt())
            files, packed = self._conclude()
            index.memory["selection"] = selection
        (repository.folder / "modes").touch()
        tree = repository.write_point(files, (repository.folder / "modes").read_bytes())
        left_out.save(repository, tree, packed)
        repository.keep(tree)
        index.save()
        return RestorePoint(tree, tuple(LeftOut(*entry) for entry in sorted(index.disk.left_out.items())))

    def _copy_changes(self) -> None:
        """Each round finds the nested repositories whose files the next one lists."""
        index, selection, complaints = self._index, self._selection, bytearray()
        opened: set[str] = set()
        closed: list[str] = []
        placeholders: list[str] = []

        def list_new(*folders: str) -> Iterator[str]:
            listing = ("ls-files", "-z", "--others", *selection.options, "--", *folders)
            return files_among(index.git(*listing, complaints=complaints))

        def files_among(paths: Iterable[str]) -> Iterator[str]:
            for path in paths:
                if not path.endswith("/"):
                    yield path
                elif is_worktree(self._project / path):  # it has points of its own
                    index.disk.left_out[path] = "special"
                elif path[:-1] not in opened:
                    closed.append(path[:-1])

        def noting_repositories(paths: Iterable[str]) -> Iterator[str]:
            for path in paths:
                whole = f"{self._project}/{path}"
                if os.path.exists(f"{whole}/.git") and not os.path.islink(whole):
                    closed.append(path)  # git lists nothing for one that has taken a file's place
                yield path

        changed = noting_repositories(index.git("diff-files", "-z", "--name-only"))
        self._copy(changed, itertools.chain(list_new(), selection.exempt()))
        while closed:
            folders, closed[:] = closed[:BATCH], closed[BATCH:]
            opened.update(folders)
            index.nested.update(folders)
            selection.write_rules()
            placeholders += index.add_placeholders(folders)
            self._copy((), list_new(*folders))
        index.drop(placeholders)
        for folder in _UNREADABLE_FOLDER.findall(os.fsdecode(bytes(complaints))):
            index.disk.left_out[folder] = "unreadable"
            index.drop(list(index.git("ls-files", "-z", "--", folder)))

    def _copy(self, known: Iterable[str], others: Iterable[str]) -> None:
        """Measures the work first, so that a project far too large is refused before any is copied.

        `known` files are in the index, and leave it if they are gone. The list waits on disk.
        """
        index, size, count = self._index, 0, 0
        queue = self._repository.folder / "queue"
        with queue.open("wb") as file:
            for paths, is_known in ((known, True), (others, False)):
                for path in paths:
                    self._repository.check_cancelled()
                    if (status := index.examine(path)) or is_known:
                        file.write(os.fsencode(path) + b"\0")
                        size, count = size + (status.st_size if status else 0), count + 1
                    if self._total + count > MAX_FILES or size > MAX_STORE_BYTES:
                        raise _too_large(self._project)
        upkeep.make_room(self._repository, index.memory, size, count)
        self._total += count
        waiting = read_records(queue)
        while batch := list(itertools.islice(waiting, BATCH)):
            self._on_progress(self._done, self._total)
            index.copy(batch)
            self._done += len(batch)
        if count:
            self._on_progress(self._done, self._total)
        queue.unlink()

    def _conclude(self) -> tuple[str, bytes]:
        """The tree of the index, and the packed list of what it leaves out."""
        index = self._index
        listing = index.git(
            "ls-files", "-z", "--others", "--ignored", "--directory", *self._selection.options
        )
        files = self._repository.write_tree()
        others = [LeftOut(*entry) for entry in index.disk.left_out.items()]
        others += [LeftOut(f"{folder}/.git", "special") for folder in sorted(index.nested)]
        return files, left_out.pack(self._project, itertools.chain(others, self._ignored(listing)))

    def _ignored(self, listing: Iterable[str]) -> Iterator[LeftOut]:
        for path, following in itertools.pairwise(itertools.chain(listing, [""])):
            if os.path.basename(path) == ".gitignore":
                self._index.rule_files.add(path)
            # A folder that merely holds nothing but ignored files is listed too, just before them.
            is_only_a_holder = path.endswith("/") and following.startswith(path)
            if not is_only_a_holder and not is_history(path) and path != self._index.disk.state_folder:
                yield LeftOut(path, "ignored")


def _too_large(project: Path) -> TooLarge:
    return TooLarge(
        msg(
            "{project} is too large for restore points: it has over {files} files or {size} GB",
            project=project,
            files=f"{MAX_FILES:,}",
            size=MAX_STORE_BYTES >> 30,
        )
    )
