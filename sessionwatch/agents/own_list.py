"""The task list that a client keeps for itself, as a Document."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.transcript import shown
from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.waits import Waits

MAX_ITEMS = 1000
STATES = {"in_progress": TaskState.ACTIVE, "completed": TaskState.DONE}
"""Both clients' words. Any other is an open task."""


class OwnItem(NamedTuple):
    title: str
    state: TaskState
    id: str | None = None
    blocked_by: tuple[str, ...] = ()
    """Ids of other items."""
    detail: str = ""


def own_document(
    label: str, path: Path, modified: float, items: Sequence[OwnItem], *, is_partial: bool = False
) -> Document:
    """Cleans and masks the items' text. Keep the result while they are unchanged."""
    kept = items[:MAX_ITEMS]
    bare = [
        Task(shown(item.title), item.state, line, item.id and shown(item.id), detail=shown(item.detail))
        for line, item in enumerate(kept, 1)
    ]
    by_id = {item.id: task for item, task in zip(kept, bare, strict=True)}
    waits = Waits((by_id[item.id], filter(None, map(by_id.get, item.blocked_by))) for item in kept if item.id)
    tasks = tuple(replace(task, waits_for=waits.titles(task)) for task in bare)
    text = "\n".join(f"- [{'x' if task.state.finished else ' '}] {task.title}" for task in tasks)
    is_partial |= len(items) > MAX_ITEMS
    return Document(label, path, modified, text, tasks, is_partial=is_partial, is_agents_own=True)
