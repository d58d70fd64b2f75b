"""Works out what the progress files must hold for undone tasks to be open again, or dropped, and no other.

Every task edits these files, and one task's change can hold its neighbour's tick. So each of its edits is
taken back only if the list then still reads right, and `tasks.editing` sees to a tick that is left.
"""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import islice
from pathlib import Path

from sessionwatch.model.actions import FileChoice
from sessionwatch.model.progress import Document, Progress
from sessionwatch.model.task_keys import identities
from sessionwatch.model.tasks import Task, TaskState, walk
from sessionwatch.restore.lines import merge_lines
from sessionwatch.restore.process import FileStep
from sessionwatch.restore.store import RestorePoints
from sessionwatch.tasks.editing import ListDraft, marked
from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.tasks.workflows.marking import is_kept_by_a_tool

MOST_TRIES = 60
"""For each step of each file."""


class Reopening:
    """The list of `project` that holds one of `keys`, as an undo will leave it. Nothing is written.

    Paths are those of the restore points, which can start above the project.
    """

    def __init__(
        self, points: RestorePoints, project: Path, keys: Collection[int], list_file: str | None
    ) -> None:
        self._points, self._project, self._keys = points, project, keys
        self.document, files = _find_list(project, keys, list_file)
        self._paths = {name: path for path in sorted(files) if (name := self._name(path))}
        self.contents = {name: path.read_bytes() for name, path in self._paths.items()}
        """The new bytes of each progress file. The undo leaves these files to this."""
        self._list = self._name(project / list_file) if list_file else None
        self._tasks = identities(self.document.tasks) if self.document else {}
        self._moves_back = False
        self.is_lost = not self.document and bool(not list_file or Path(list_file).suffix)
        """No list has the tasks any more. The agent's own list, which has no file name, is not lost."""

    def is_ticked(self, key: int) -> bool:
        """Also if its list was not found."""
        return key not in self._tasks or self._tasks[key].is_over

    @property
    def lines(self) -> dict[int, int]:
        """Where each task stands, unless it has a file of its own."""
        return {key: task.line for key, task in self._tasks.items() if not task.path}

    def claims(self, steps: Sequence[FileStep]) -> set[str]:
        """The paths among `steps` that are progress files, and not to be undone like other files."""
        own = {self._name(it.path or self.document.path) for it in self._own()} if self.document else set()
        parts = {self._name(it) for it in self.document.parts} if self.document else set()
        for path, old, new in steps:
            if path in self.contents and new and not old:
                is_untouched = self.contents[path] == self._points.content(new)
                if path in own or (path in parts and is_untouched):  # moving it back opens it
                    self._moves_back = self._moves_back or path in own
                    del self.contents[path]
        is_list_gone = self._list and not os.path.lexists(self._points.project / self._list)
        edited = {path for path, old, new in steps if old and new} if is_list_gone else set()
        return {*self.contents, *(it for it in edited if f"{it}/".startswith(f"{self._list}/"))}

    def take_back(self, steps: Sequence[FileStep], *, only_ticks: bool) -> None:
        """Takes back the edits that `steps` made in progress files, as far as no other task suffers."""
        for path, old, new in reversed(steps):
            if old and new and path in self.contents and (self.document or not only_ticks):
                before, after = self._points.content(old), self._points.content(new)
                if only_ticks or not self._try(path, after, before, only_ticks):
                    for wanted in islice(_single_edits(after, before), MOST_TRIES):
                        self._try(path, after, wanted, only_ticks)

    def mark(self, keys: Collection[int], state: TaskState) -> set[int]:
        """Opens or cancels these tasks, steps and parents too. Returns those for which no edit does it."""
        if self._moves_back:
            return set() if state is TaskState.OPEN else {*keys}
        failed = {key for key in keys if not self._mark(key, state)}
        return {key for key in failed if state is not TaskState.OPEN or self.is_ticked(key)}

    def _mark(self, key: int, state: TaskState) -> bool:
        contents = self.document and marked(self._project, self.document, key, state, self._by_path())
        if not (self.document and contents) or not contents.keys() <= self._by_path().keys():
            return False
        self.contents = {name: contents[self._paths[name]] for name in self.contents}
        self._tasks = ListDraft(self._project, self.document, contents).tasks
        return True

    def _try(self, name: str, base: bytes, wanted: bytes, must_untick: bool) -> bool:
        now = self.contents[name]
        merged = (wanted, ()) if now == base else merge_lines(now, [(base, wanted)])
        if merged is None:
            return False
        contents = {**self._by_path(), self._paths[name]: merged[0]}
        tasks = ListDraft(self._project, self.document, contents).tasks if self.document else {}
        opened = {key for key, it in self._tasks.items() if key in tasks and it.state != tasks[key].state}
        if (must_untick and not opened) or not self._harms_no_task(tasks):
            return False
        self.contents[name], self._tasks = merged[0], tasks
        return True

    def _harms_no_task(self, tasks: dict[int, Task]) -> bool:
        """No task goes, no question is lost, and only these tasks, their steps and their parents open."""
        own = {id(it) for it in walk(self._own())}
        for key, before in self._tasks.items():
            if not (after := tasks.get(key)):
                return False
            if before.state is TaskState.BLOCKED and (after.state, after.question) != (
                before.state,
                before.question,
            ):
                return False
            is_own = any(id(it) in own for it in walk([before]))
            if before.state.finished != after.state.finished and (after.state.finished or not is_own):
                return False
        return True

    def _own(self) -> list[Task]:
        return [self._tasks[key] for key in self._keys if key in self._tasks]

    def _by_path(self) -> dict[Path, bytes]:
        return {self._paths[name]: content for name, content in self.contents.items()}

    def _name(self, path: Path) -> str | None:
        return self._points.name_of(os.path.realpath(path))


def _find_list(project: Path, keys: Collection[int], file: str | None) -> tuple[Document | None, set[Path]]:
    """The list that holds one of `keys`, which need not be the one shown, and the progress files."""
    shown = ProgressReader(project).read(time.time())
    files = _progress_files(shown)
    named = [project / it for it in (file, *(it.file for it in shown.lists)) if it]
    known = {it.path for it in shown.documents}
    for path in dict.fromkeys((*named[: bool(file)], *known, *named)):
        progress = (
            shown if path in known else ProgressReader(project, FileChoice(todo=path)).read(time.time())
        )
        for document in (it for it in progress.documents if it.path == path):
            if not identities(document.tasks).keys().isdisjoint(keys):
                return document, files | _progress_files(progress)
    return None, files


def _progress_files(progress: Progress) -> set[Path]:
    """The lists, and the notes that a save writes, unless a tool keeps them."""
    paths = {*progress.checkpoint_files}
    for document in progress.documents:
        own = {document.path, *document.parts}
        paths = paths - own if is_kept_by_a_tool(document) else paths | own
    return {path for path in paths if path.is_file()}


def _single_edits(new: bytes, old: bytes) -> Iterator[bytes]:
    """`new` with just one of its differences from `old` taken back, line by line where that is possible."""
    now, then = new.splitlines(True), old.splitlines(True)
    for kind, start, end, first, last in SequenceMatcher(None, now, then).get_opcodes():
        if kind == "replace" and end - start == last - first:
            for at, line in enumerate(then[first:last], start):
                yield b"".join([*now[:at], line, *now[at + 1 :]])
        elif kind != "equal":
            yield b"".join([*now[:start], *then[first:last], *now[end:]])
            for at in range(start, end):  # a tick beside a line that was added
                for line in get_close_matches(now[at], then[first:last], 1):
                    yield b"".join([*now[:at], line, *now[at + 1 :]])
