"""A task tree as rows, with the user's folds, cursor and scroll kept across refreshes."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import Task, TaskState, walk
from sessionwatch.ui.cursor import Cursor

MARKED_FOR = 4.0
BROWSING_FOR = 60.0

Key = tuple[tuple[str, int], ...]
"""A task's names from the root down. Unlike its line, this survives edits elsewhere."""


class Row(NamedTuple):
    key: Key
    task: Task
    last_of: tuple[bool, ...]
    """For each level below the top: whether the branch there is its parent's last."""
    is_folded: bool


def _keyed(tasks: Sequence[Task], parent: Key) -> Iterator[tuple[Key, Task]]:
    seen: dict[str, int] = {}
    for task in tasks:
        name = task.id or task.title
        seen[name] = count = seen.get(name, 0) + 1
        yield (*parent, (name, count)), task


def _key_of(wanted: Task, tasks: Sequence[Task], parent: Key = ()) -> Key:
    """Tasks are in the order of their lines, so only one branch can hold it."""
    above = [(key, task) for key, task in _keyed(tasks, parent) if task.line <= wanted.line]
    if not above:
        return parent
    key, task = above[-1]
    return key if task is wanted else _key_of(wanted, task.children, key)


def _changed(before: Sequence[Task], after: Sequence[Task], parent: Key = ()) -> Iterator[Key]:
    old = dict(_keyed(before, parent))
    for key, task in _keyed(after, parent):
        was = old.get(key)
        if was is task:
            continue
        if was is None or was.state is not task.state:
            yield key
        if was and task.children:
            yield from _changed(was.children, task.children, key)


class Outline:
    def __init__(self) -> None:
        self.document: Document | None = None
        self.rows: list[Row] = []
        self.is_tree = False
        self.cursor = Cursor()
        self.in_sight: list[int] = []
        """The row that each line of the pane shows. The current task may take several."""
        self.current: Key = ()
        self.current_row: int | None = None
        self.marked: dict[Key, float] = {}
        self._folds: dict[Key, bool] = {}
        self._branches: dict[Key, tuple[Task, object, list[Row]]] = {}
        self._chosen: Key | None = None
        """The user's row. With none, the cursor follows the current task."""
        self._touched_at = float("-inf")
        self._is_scrolled = False
        self._query, self._hides_done = "", False

    @property
    def selected(self) -> Task | None:
        return self.rows[self.cursor.row].task if self.rows else None

    @property
    def is_filtered(self) -> bool:
        return bool(self._query)

    @property
    def page(self) -> int:
        return len(set(self.in_sight))

    def update(self, document: Document | None, now: float) -> None:
        before, self.document = self.document, document
        marked = {key: at for key, at in self.marked.items() if now - at < MARKED_FOR}
        if document is before and len(marked) == len(self.marked):
            return
        self.marked = marked
        if before and document and before.path == document.path:
            if self._patch_flat_list(before, document, now):
                return
            marked |= dict.fromkeys(_changed(before.tasks, document.tasks), now)
        self.is_tree = bool(document and any(task.children for task in document.tasks))
        self._follow(_key_of(document.current, document.tasks) if document and document.current else (), now)
        self._rebuild(keeps_branches=bool(before and document and len(before.text) == len(document.text)))

    def _patch_flat_list(self, before: Document, after: Document, now: float) -> bool:
        """With no branches to keep, a tick replaces one row. False if more than that has changed."""
        if self.is_tree or self._query or self._hides_done or len(before.tasks) != len(after.tasks):
            return False
        pairs = zip(before.tasks, after.tasks, strict=True)
        changed = [(index, was, task) for index, (was, task) in enumerate(pairs) if was is not task]
        if any(task.children or (task.id, task.title) != (was.id, was.title) for _, was, task in changed):
            return False
        for index, was, task in changed:
            self.rows[index] = self.rows[index]._replace(task=task)
            if was.state is not task.state:
                self.marked[self.rows[index].key] = now
        current = after.current
        self.current_row = next((index for index, task in enumerate(after.tasks) if task is current), None)
        self._follow(() if self.current_row is None else self.rows[self.current_row].key, now)
        if self._chosen is None and self.current_row is not None:
            self.cursor.row = self.current_row
        elif self._chosen is None:
            self.cursor.row = self._nearest([row.key for row in self.rows], self._first_blocked())
        return True

    def _follow(self, current: Key, now: float) -> None:
        if current != self.current and now - self._touched_at > BROWSING_FOR:
            self._chosen, self._is_scrolled = None, False
        self.current = current

    def narrow(self, query: str, *, hides_done: bool) -> None:
        if (query.casefold(), hides_done) != (self._query, self._hides_done):
            self._query, self._hides_done, self._is_scrolled = query.casefold(), hides_done, False
            self._rebuild()

    def move_to(self, index: int, now: float) -> None:
        self._touched_at, self._is_scrolled = now, False
        if self.rows:
            self.cursor.move_to(index, len(self.rows))
            self._chosen = self.rows[self.cursor.row].key

    def scroll(self, rows: int, now: float) -> None:
        self.cursor.top, self._touched_at, self._is_scrolled = self.cursor.top + rows, now, True

    def fold(self, now: float, folded: bool | None = None) -> None:
        """None toggles. Folding a leaf goes to its parent."""
        if not self.rows:
            return
        row = self.rows[self.cursor.row]
        self.move_to(self.cursor.row, now)
        if row.task.children and not (folded and row.is_folded):
            self._folds[row.key] = not row.is_folded if folded is None else folded
        elif folded:
            self._chosen = row.key[:-1] or row.key
        self._rebuild()

    def go_to_current(self) -> None:
        self._folds = {key: it for key, it in self._folds.items() if key != self.current[: len(key)]}
        self._chosen, self._is_scrolled = None, False
        self._rebuild()

    def window(self, height: int, length: int) -> range:
        """The rows in sight, with a little room around the cursor."""
        margin = min((height - 1) // 2, 2 if self._chosen is None else 0)
        return self.cursor.window(
            height, length, margin=margin, follows=bool(self.rows) and not self._is_scrolled
        )

    def _rebuild(self, *, keeps_branches: bool = False) -> None:
        self._branches = self._branches if keeps_branches else {}
        held_open = {key[:depth] for key in (*self.marked, self._chosen or ()) for depth in range(len(key))}
        offset = self.cursor.row - self.cursor.top
        self.rows = list(self._flatten(self.document.tasks if self.document else (), (), (), held_open))
        keys = [row.key for row in self.rows]
        self.cursor.row = self._nearest(keys, self._chosen or self.current or self._first_blocked())
        self.current_row = keys.index(self.current) if self.current in keys else None
        if self._chosen and not self._is_scrolled:
            self.cursor.top = self.cursor.row - offset

    def _first_blocked(self) -> Key:
        """With no task to work on, the one that waits for the user matters most."""
        blocked = (row for row in self.rows if row.task.state is TaskState.BLOCKED and not row.task.children)
        return next((row.key for row in blocked), ())

    def _nearest(self, keys: list[Key], wanted: Key) -> int:
        """Its row, else that of the branch that hides it, else wherever the cursor was."""
        for depth in range(len(wanted), 0, -1):
            with contextlib.suppress(ValueError):
                return keys.index(wanted[:depth])
        return min(self.cursor.row, max(len(keys) - 1, 0))

    def _flatten(
        self, tasks: Sequence[Task], parent: Key, last_of: tuple[bool, ...], held: set[Key]
    ) -> Iterator[Row]:
        shown = [(key, task) for key, task in _keyed(tasks, parent) if self._is_shown(task)]
        for index, (key, task) in enumerate(shown, 1):
            branch = (*last_of, index == len(shown)) if parent else ()
            is_folded = bool(task.children) and not self._query
            is_folded = is_folded and self._folds.get(key, _is_finished(task) and key not in held)
            yield Row(key, task, branch, is_folded)
            if task.children and not is_folded:
                yield from self._rows_under(task, key, branch, held)

    def _rows_under(self, task: Task, key: Key, branch: tuple[bool, ...], held: set[Key]) -> list[Row]:
        """A tick leaves the other branches as they were, and so their rows too."""
        inputs = branch, {it for it in held if it[: len(key)] == key} if key in held else None
        kept = self._branches.get(key)
        if kept is None or kept[0] is not task or kept[1] != inputs:
            kept = self._branches[key] = task, inputs, list(self._flatten(task.children, key, branch, held))
        return kept[2]

    def _is_shown(self, task: Task) -> bool:
        if self._hides_done and _is_finished(task):
            return False
        return not self._query or any(self._query in it.label.casefold() for it in walk([task]))


def _is_finished(task: Task) -> bool:
    """A ticked parent does not hide the open tasks under it."""
    return task.state.finished and task.tally.done == task.tally.total
