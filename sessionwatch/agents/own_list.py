"""The task list that a client keeps for itself, as a Document."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.transcript import shown
from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import Task, TaskState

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
    kept = [item._replace(title=shown(item.title)) for item in items[:MAX_ITEMS]]
    unfinished = {item.id: item.title for item in kept if not item.state.finished}
    tasks = tuple(
        Task(
            item.title,
            item.state,
            line,
            item.id and shown(item.id),
            detail=shown(item.detail),
            waits_for=tuple(
                unfinished[it] for it in item.blocked_by if it in unfinished and item.id in unfinished
            ),
        )
        for line, item in enumerate(kept, 1)
    )
    text = "\n".join(f"- [{'x' if task.state.finished else ' '}] {task.title}" for task in tasks)
    is_partial |= len(items) > MAX_ITEMS
    return Document(label, path, modified, text, tasks, is_partial=is_partial, is_agents_own=True)
