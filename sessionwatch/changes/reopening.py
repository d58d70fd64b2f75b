"""Opens undone tasks again."""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path

from sessionwatch.model.actions import FileChoice
from sessionwatch.model.decoding import encoding_of
from sessionwatch.model.progress import Progress
from sessionwatch.model.task_keys import identities
from sessionwatch.model.tasks import Task, TaskState, walk
from sessionwatch.restore.planning import merge_lines
from sessionwatch.restore.store import RestorePoints
from sessionwatch.tasks.reader import ProgressReader

# SEAM A scratch copy of a task list, in which an edit can be tried and read back by the list's own reader.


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


# SEAM Works out what the progress files must hold for undone tasks to be open again, and no other.
# SEAM
# SEAM Every task edits these files, so a plain reversal would conflict with the neighbours' ticks, or take
# SEAM one
# SEAM back. Instead each edit is tried, and kept only if the list then reads right. That works in any format.

MOST_TRIES = 60
"""For each file and each task."""
_TOKEN = re.compile(r"\[.\]|[\w-]+|\s*[^\w\s]|\s+")
_USUAL_MARKS = (
    *(("[x]", "[ ]"), ("[X]", "[ ]"), ("✅", "⏳"), ("true", "false"), ("closed", "open")),
    *(("done", "pending"), ("Done", "To Do"), ("completed", "pending"), ("complete", "pending")),
)


class Reopening:
    """`contents` holds the new bytes of each progress file, and `still_done` the keys that stay ticked."""

    def __init__(
        self,
        points: RestorePoints,
        root: Path,
        trial: TrialList,
        keys: Collection[int],
        spans: Sequence[tuple[str, str]],
    ) -> None:
        self._points, self._root, self._trial, self._keys = points, root, trial, keys
        names = filter(None, (name_in(root, path) for path in trial.files))
        self.contents = {name: (root / name).read_bytes() for name in sorted(names)}
        self._moved: dict[str, bytes | None] = {}
        """Files of a list that is a folder, which the reversal itself brings back or removes."""
        self._tasks = trial.tasks
        if keys:
            for span in reversed(spans):
                self._take_back(*span)

    @property
    def still_done(self) -> set[int]:
        return {key for key in self._keys if key not in self._tasks or self._tasks[key].state.finished}

    def _take_back(self, before: str, after: str) -> None:
        folder = name_in(self._root, self._trial.path)
        for name in self._points.changed_paths(before, after):
            is_part = name.startswith(f"{folder}/")
            if name not in self.contents and not is_part:
                continue
            old, new = self._points.read(before, name), self._points.read(after, name)
            if new is None or (old is None and is_part and self.contents.get(name) == new):
                self.contents.pop(name, None)
                self._moved[name] = old
                self._tasks = self._trial.read_with({**self._moved, **self.contents})
            elif old is not None and name in self.contents and not self._merge(name, new, old):
                for wanted in islice(_single_edits(new, old), MOST_TRIES):
                    self._merge(name, new, wanted)

    def _merge(self, name: str, base: bytes, wanted: bytes) -> bool:
        now = self.contents[name]
        merged = wanted if now == base else merge_lines(base, now, wanted)
        return merged is not None and self._try(name, merged)

    def untick(self, key: int, first_tree: str) -> None:
        """For a tick that the task's own change does not hold, or whose line has been edited since."""
        if not (task := self._trial.tasks.get(key)):
            return
        name = name_in(self._root, task.path or self._trial.path) or ""
        if name not in self.contents or not (encoding := encoding_of(self.contents[name])):
            return
        text = self.contents[name].decode(encoding)
        at_first = (self._points.read(first_tree, name) or b"").decode(encoding, "replace")
        for edited in islice(_untickings(text, at_first, self._tasks.get(key, task)), MOST_TRIES):
            if self._try(name, edited.encode(encoding, "replace"), opens=key):
                return

    def _try(self, name: str, content: bytes, opens: int | None = None) -> bool:
        tasks = self._trial.read_with({**self._moved, **self.contents, name: content}) if self._tasks else {}
        is_right = all(self._is_unharmed(key, it, tasks.get(key)) for key, it in self._tasks.items()) and (
            opens is None or (opens in tasks and not tasks[opens].state.finished)
        )
        if is_right:
            self.contents[name], self._tasks = content, tasks
        return is_right

    def _is_unharmed(self, key: int, before: Task, after: Task | None) -> bool:
        if after is None:
            return False
        own = [self._tasks[it] for it in self._keys if it in self._tasks]
        if key in self._keys or (before.children and any(it in own for it in walk(before.children))):
            return True
        is_unblocked = before.state is TaskState.BLOCKED and after.state is not TaskState.BLOCKED
        return before.state.finished == after.state.finished and not is_unblocked


def _single_edits(new: bytes, old: bytes) -> Iterator[bytes]:
    """`new` with just one of its differences from `old` taken back, line by line where that is possible."""
    now, then = new.splitlines(True), old.splitlines(True)
    for kind, start, end, first, last in SequenceMatcher(None, now, then).get_opcodes():
        if kind == "replace" and end - start == last - first:
            for at, line in enumerate(then[first:last], start):
                yield b"".join([*now[:at], line, *now[at + 1 :]])
        elif kind != "equal":
            yield b"".join([*now[:start], *then[first:last], *now[end:]])


def _untickings(text: str, at_first: str, task: Task) -> Iterator[str]:
    """The text with one mark changed back, nearest to the task first."""
    line_start = sum(map(len, text.split("\n")[: task.line - 1])) + task.line - 1
    line = text[line_start:].partition("\n")[0]
    place = line_start + (max(line.find(task.title[:40]), 0) if len(line) > 500 else 0)  # JSON on one line
    pairs = dict.fromkeys((*_learned_marks(text, at_first), *_USUAL_MARKS))
    found = [
        (
            0 if 0 <= hit.start() - place < len(line[:500]) else abs(hit.start() - place),
            rank,
            hit.span(),
            mark,
        )
        for rank, (tick, mark) in enumerate(islice(pairs, 200))
        for hit in re.finditer(re.escape(tick), text)
    ]
    for _, _, (start, end), mark in sorted(found):
        yield text[:start] + mark + text[end:]


def _learned_marks(text: str, at_first: str) -> Iterator[tuple[str, str]]:
    """Short pieces of the list that the run replaced, each with what stood there before."""
    now, then = text.splitlines(), at_first.splitlines()
    for kind, start, end, first, last in SequenceMatcher(None, now, then).get_opcodes():
        for new_line, old_line in (
            zip(now[start:end], then[first:last], strict=False) if kind != "equal" else ()
        ):
            new, old = _TOKEN.findall(new_line[:2000]), _TOKEN.findall(old_line[:2000])
            for how, a, b, c, d in SequenceMatcher(None, new, old, autojunk=False).get_opcodes():
                if how in ("replace", "delete") and b - a <= 3 and d - c <= 3 and "".join(new[a:b]).strip():
                    yield "".join(new[a:b]), "".join(old[c:d])
