"""What the agent has still to be told about undos and redos. Whoever sends its next prompt adds it."""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from sessionwatch.bridge import store
from sessionwatch.core.message import Message, msg
from sessionwatch.journal.file import project_key

MOST_NAMED = 4


def _path(project: Path) -> str:
    return store.state_file("untold", project_key(project))


def _load(project: Path) -> list[dict[str, Any]]:
    return store.tables(store.load(_path(project)).get("tasks"))


def _save(project: Path, tasks: list[dict[str, Any]]) -> None:
    with contextlib.suppress(OSError):  # the agent can still read the files
        if tasks:
            store.save(_path(project), {"tasks": tasks})
        else:
            os.unlink(_path(project))


def add_untold(project: Path, names: Iterable[tuple[int, str]], *, is_undone: bool) -> None:
    """`names` are each task's key, with an id that is safe to type, or its line, or nothing.

    An undo and a redo of which the agent has heard neither cancel out.
    """
    tasks = _load(project)
    for key, name in names:
        opposite = [it for it in tasks if it.get("key") == key and it.get("is_undone") != is_undone]
        tasks = [it for it in tasks if it.get("key") != key]
        tasks += [] if opposite else [{"key": key, "name": name, "is_undone": is_undone}]
    _save(project, tasks)


def untold(project: Path) -> tuple[Message, ...]:
    """At most two sentences. They hold no title, since a cloned repository chooses those."""
    tasks = _load(project)
    return tuple(filter(None, (_sentence(tasks, is_undone) for is_undone in (True, False))))


def mark_told(project: Path, sentences: Collection[Message]) -> None:
    """`sentences` are from `untold`. What has happened since they were made stays untold."""
    if sentences and (tasks := _load(project)):
        _save(project, [it for it in tasks if _sentence(tasks, bool(it.get("is_undone"))) not in sentences])


def _sentence(tasks: list[dict[str, Any]], is_undone: bool) -> Message | None:
    names = [store.string(it.get("name")) or "?" for it in tasks if bool(it.get("is_undone")) == is_undone]
    if not names:
        return None
    listed = ", ".join(names[:MOST_NAMED] + ["..."] * (len(names) > MOST_NAMED))
    if is_undone:
        return msg("The user undid the work on these tasks, so reread the files: {tasks}.", tasks=listed)
    return msg("The user brought back the undone work on these tasks: {tasks}.", tasks=listed)
