"""Claude Code's own list: its task files, else TodoWrite's list, else its approved plan."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from sessionwatch.agents.claude.under_way import ListNotes
from sessionwatch.agents.own_list import MAX_ITEMS, STATES, OwnItem, own_document
from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import TaskState
from sessionwatch.state import read_json, string
from sessionwatch.system.files import Signature, signature
from sessionwatch.tasks.files.source import load_source
from sessionwatch.tasks.workflows.markdown import parse_todo


class OwnLists:
    """Of one conversation. Each Document stays the same object until its list changes."""

    def __init__(self, task_folder: Path) -> None:
        self.task_folder = task_folder
        self.sources: frozenset[Path] = frozenset()
        self._tasks = _TaskFiles(task_folder)
        self._todos: tuple[object, Document | None] = None, None
        self._plan: tuple[Signature, Document | None] = None, None

    def read(self, notes: ListNotes) -> Document | None:
        tasks = self._tasks.read(notes) or self._read_todos(notes)
        self.sources = self._tasks.sources
        # A plan that was approved after the list was finished is the next piece of work.
        if notes.plan is None or (tasks and not (tasks.is_complete and tasks.modified < notes.plan[0])):
            return tasks
        self.sources |= {Path(notes.plan[1])}
        return self._read_plan(Path(notes.plan[1])) or tasks

    def _read_todos(self, notes: ListNotes) -> Document | None:
        if notes.todos != self._todos[0]:
            at, todos = notes.todos or (0, [])
            items = [OwnItem(string(todo.get("content")), _state(todo)) for todo in todos]
            document = own_document("TodoWrite", self.task_folder, at, items) if items else None
            self._todos = notes.todos, document
        return self._todos[1]

    def _read_plan(self, path: Path) -> Document | None:
        if (current := signature(path)) != self._plan[0]:
            source = load_source(path, path.parent)
            plan = parse_todo(source, None).document if source.text.strip() else None
            # An empty or missing file is one that is being written.
            self._plan = current, replace(plan, is_agents_own=True) if plan else self._plan[1]
        return self._plan[1]


class _TaskFiles:
    """`tasks/<id>/<n>.json`. Five seconds after the last task is done, the client removes them all."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.sources: frozenset[Path] = frozenset()
        self._signatures: dict[str, Signature] = {}
        self._items: dict[str, OwnItem] = {}
        self._document: Document | None = None
        self._recalled: tuple[object, Document | None] = None, None

    def read(self, notes: ListNotes) -> Document | None:
        try:
            names = [name for name in os.listdir(self._folder) if name.endswith(".json")]
        except (OSError, ValueError):
            return self._document if self._document and self._document.is_complete else None
        names.sort(key=lambda name: (len(name), name))
        signatures = {name: signature(f"{self._folder}/{name}") for name in names[: MAX_ITEMS + 1]}
        if signatures != self._signatures or not self.sources:
            self.sources = frozenset({self._folder, *(self._folder / name for name in signatures)})
            self._load(signatures)
        return self._document if self._document or signatures else self._recall(notes)

    def _load(self, signatures: dict[str, Signature]) -> None:
        before, items = self._document, {}
        for name, current in signatures.items():
            fresh = _item(read_json(self._folder / name)) if current != self._signatures.get(name) else None
            if item := fresh or self._items.get(name):  # a half-written file counts as it was
                items[name] = item
        is_partial = any(current and name not in items for name, current in signatures.items())
        is_being_cleared = before and before.is_complete and items.items() <= self._items.items()
        if not items and is_partial:
            before = before or self._recalled[1]
            self._document = before and replace(before, is_partial=True)
        elif not items and not is_being_cleared:
            self._document = None
        elif is_partial or not is_being_cleared:
            modified = max((it[2] for it in signatures.values() if it), default=0) / 1e9
            self._document = own_document(
                "tasks", self._folder, modified, [*items.values()], is_partial=is_partial
            )
        self._signatures, self._items = signatures, items

    def _recall(self, notes: ListNotes) -> Document | None:
        """We may never have seen the files in their last state."""
        if notes.task_changes != self._recalled[0]:
            tasks, document = notes.last_tasks(), None
            if tasks and all(task.status == "completed" for task in tasks):
                items = [OwnItem(task.subject or "", TaskState.DONE, task.id) for task in tasks]
                document = own_document("tasks", self._folder, notes.tasks_changed_at, items)
            self._recalled = notes.task_changes, document
        return self._recalled[1]


def _item(task: dict[str, Any]) -> OwnItem | None:
    if not isinstance(task.get("subject"), str):
        return None
    blockers = task.get("blockedBy")
    blocked_by = tuple(map(string, blockers)) if isinstance(blockers, list) else ()
    return OwnItem(
        task["subject"],
        _state(task),
        string(task.get("id")) or None,
        blocked_by,
        string(task.get("description")),
    )


def _state(task: dict[str, Any]) -> TaskState:
    return STATES.get(string(task.get("status")), TaskState.OPEN)
