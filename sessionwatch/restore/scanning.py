"""Records one restore point: finds what has changed since the last, and has it copied."""

import itertools
import os
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from sessionwatch.core.message import msg
from sessionwatch.restore import ignoring, left_out, upkeep
from sessionwatch.restore.index import Index
from sessionwatch.restore.process import read_records
from sessionwatch.restore.repository import Repository
from sessionwatch.restore.values import MAX_FILES, MAX_STORE_BYTES, LeftOut, RestorePoint, StoreError
from sessionwatch.system.files import signature

BATCH = 2000
"""Files copied between two reports of progress. A cancelled scan keeps its finished batches."""
MAX_ALSO = 500
_UNREADABLE_FOLDER = re.compile(r"^warning: could not open directory '(.+/)': ", re.MULTILINE)


class Scan:
    """One attempt at a restore point. The caller holds the store's lock.

    A point holds what git does not ignore, what the project tracks anyway, and what callers name.
    """

    def __init__(
        self,
        repository: Repository,
        project: Path,
        on_progress: Callable[[int, int], None] | None = None,
        is_capped: bool = True,
    ) -> None:
        self._repository, self._project, self._is_capped = repository, project, is_capped
        self._on_progress = on_progress or (lambda done, total: None)
        self._index = Index(repository, project)
        self._root = ignoring.repository_root(project)
        self._outside_rules = ignoring.outside_rules(project, self._root)
        self._done = self._total = 0
        own = self._index.state_folder
        self._excludes = ("--exclude-standard", *([f"--exclude=/{ignoring.escape(own)}"] if own else []))

    def record(self, also: Collection[str] = (), once: Collection[str] = ()) -> RestorePoint:
        """Files in `also` and `once` are taken even if ignored: the first from now on, the second now."""
        index, repository = self._index, self._repository
        remembered = [path for path in index.memory["also"] if path not in also]
        index.memory["also"] = [*remembered[-MAX_ALSO:], *also]
        named = {*index.memory["also"], *once}
        self._write_rules()
        index.drop_doubtful()
        self._copy_with_new_files(index.git("diff-files", "-z", "--name-only"), named)
        packed = self._pack_left_out()
        if self._follow_rules(named):
            packed = self._pack_left_out()
        (repository.folder / "modes").touch()
        files = repository.write_object("write-tree")
        modes = repository.write_object("hash-object", "-w", "--no-filters", "modes")
        entries = f"040000 tree {files}\tfiles\n100644 blob {modes}\tmodes\n"
        tree = repository.write_object("mktree", given=entries.encode())
        left_out.save(repository, tree, packed)
        repository.keep(tree)
        index.save()
        return RestorePoint(tree, tuple(LeftOut(*entry) for entry in sorted(index.left_out.items())))

    def _write_rules(self) -> bytes:
        index = self._index
        index.nested = {it for it in index.nested if os.path.exists(self._project / it / ".git")}
        nested = (rule for it in sorted(index.nested) for rule in ignoring.nested_rules(self._project, it))
        rules = os.fsencode("\n".join([*self._outside_rules, *nested]))
        self._repository.save("exclude", rules)
        return rules

    def _copy_with_new_files(self, known: Iterable[str], named: Collection[str]) -> None:
        """Each round finds the nested repositories whose files the next one lists."""
        index, complaints = self._index, bytearray()
        opened: set[str] = set()
        closed: list[str] = []
        stand_ins: list[str] = []

        def new_files(*folders: str) -> Iterator[str]:
            listing = ("ls-files", "-z", "--others", *self._excludes, "--", *folders)
            for path in index.git(*listing, complaints=complaints):
                if not path.endswith("/"):
                    yield path
                elif path[:-1] not in opened:
                    closed.append(path[:-1])

        def noting_repositories(paths: Iterable[str]) -> Iterator[str]:
            for path in paths:
                if os.path.exists(f"{self._project}/{path}/.git") and not os.path.islink(
                    self._project / path
                ):
                    closed.append(path)  # git lists nothing for one that has taken a file's place
                yield path

        self._copy(noting_repositories(known), itertools.chain(new_files(), named, self._tracked()))
        while closed:
            folders, closed[:] = closed[:BATCH], closed[BATCH:]
            opened.update(folders)
            index.nested.update(folders)
            self._write_rules()
            stand_ins += index.open_up(folders)
            self._copy((), new_files(*folders))
        index.drop(stand_ins)
        for folder in _UNREADABLE_FOLDER.findall(os.fsdecode(bytes(complaints))):
            index.left_out[folder] = "unreadable"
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
        upkeep.make_room(self._repository, index.memory, size, count, self._is_capped)
        self._total += count
        waiting = read_records(queue)
        while batch := list(itertools.islice(waiting, BATCH)):
            self._on_progress(self._done, self._total)
            index.copy(batch)
            self._done += len(batch)
        if count:
            self._on_progress(self._done, self._total)
        queue.unlink()

    def _pack_left_out(self) -> bytes:
        others = [LeftOut(*entry) for entry in self._index.left_out.items()]
        others += [LeftOut(f"{folder}/.git", "special") for folder in sorted(self._index.nested)]
        return left_out.pack(self._project, itertools.chain(others, self._ignored()))

    def _ignored(self) -> Iterator[LeftOut]:
        index = self._index
        listing = index.git("ls-files", "-z", "--others", "--ignored", "--directory", *self._excludes)
        for path, following in itertools.pairwise(itertools.chain(listing, [""])):
            if os.path.basename(path) == ".gitignore":
                index.rule_files.add(path)
            # A folder that merely holds nothing but ignored files is listed too, just before them.
            is_only_a_holder = path.endswith("/") and following.startswith(path)
            if not is_only_a_holder and path != index.state_folder:
                yield LeftOut(path, "ignored")

    def _tracked(self) -> Iterator[str]:
        return read_records(self._repository.folder / "tracked")

    def _follow_rules(self, named: set[str]) -> bool:
        """Drops files that have become ignored, and adds ignored ones that have become tracked.

        Matching every file against every rule is slow, so it is done only when the answer can have
        changed. Returns whether it was.
        """
        index, project, memory = self._index, self._project, self._index.memory
        rule_files = {path: it for path in sorted(index.rule_files) if (it := signature(project / path))}
        index.rule_files = set(rule_files)
        rules = _digest(self._write_rules(), rule_files)
        checkouts = [*filter(None, [self._root]), *(project / it for it in sorted(index.nested))]
        tracking = _digest(rules, [signature(ignoring.git_folder(it) / "index") for it in checkouts])
        if memory.get("tracking") != tracking:
            memory["tracked"] = self._list_tracked()
            memory["tracking"] = tracking
        chosen = _digest(rules, memory["tracked"], sorted(named))
        if memory.get("chosen") == chosen:
            return False
        memory["chosen"] = None
        kept = named.union(self._tracked())
        matching = index.git("ls-files", "-z", "--cached", "--ignored", *self._excludes)
        index.drop([path for path in matching if path not in kept])
        self._copy((), self._tracked())
        memory["chosen"] = chosen
        return True

    def _list_tracked(self) -> int:
        """Writes down the files that are tracked though ignored, and returns a digest of their names."""
        repository, project, digest = self._repository, self._project, 0
        with open(repository.folder / "tracked.new", "wb") as file:
            for folder in [*([""] if self._root else []), *sorted(self._index.nested)]:
                outer = ignoring.rules_reaching(project / folder, project, self._outside_rules)
                repository.save("outer-rules", os.fsencode("\n".join(outer if folder else [])))
                for path in ignoring.tracked_but_ignored(
                    project / folder, repository.folder / "outer-rules", repository.is_cancelled
                ):
                    if ".." not in path.split("/") and not os.path.isabs(path):
                        record = os.fsencode(os.path.join(folder, path)) + b"\0"
                        file.write(record)
                        digest = zlib.crc32(record, digest)
        os.replace(file.name, repository.folder / "tracked")
        return digest


def _digest(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())


def _too_large(project: Path) -> StoreError:
    return StoreError(
        msg(
            "{project} is too large for restore points: it has over {files} files or {size} GB",
            project=project,
            files=f"{MAX_FILES:,}",
            size=MAX_STORE_BYTES >> 30,
        )
    )
