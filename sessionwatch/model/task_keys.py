"""Knows a list's tasks by who they are, and not by where they stand.

A task's key is a checksum of its id or title. Journals store it, so it must stay the same between releases.
A run, a report and an undo are about `units`: see `tasks.py`.
"""

import zlib
from collections import Counter, deque
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import Task, TaskState, walk, walk_units, workable

_KEYED: deque[tuple[Document, dict[int, Task]]] = deque(maxlen=3)


def identities(tasks: Iterable[Task]) -> dict[int, Task]:
    """By id, else by title. A number such as 2.1 is only a position. Namesakes go by their order."""
    keyed = [task for task in walk(tasks) if task.is_heading or not task.is_group]
    seen, keys = Counter[str](), {}
    # Journals store these keys, so a heading with steps must not take the number of a box of the same name.
    for task in sorted(keyed, key=attrgetter("is_group")):
        name = task.id if task.id and not task.id[0].isdigit() else task.title
        seen[name] += 1
        keys[id(task)] = _digest(f"{seen[name]} {name}")
    return {keys[id(task)]: task for task in keyed}


def keyed_tasks(document: Document | None) -> dict[int, Task]:
    """The `identities` of a document, kept for the last few, since a run asks at every step."""
    if document is None:
        return {}
    found = next((tasks for known, tasks in tuple(_KEYED) if known is document), None)
    if found is None:
        _KEYED.append((document, found := identities(document.tasks)))
    return found


def units(document: Document | None) -> dict[int, Task]:
    """The tasks that are handed over whole, checked and undone, in the file's order and in any state."""
    wanted = {id(task) for task in walk_units(document.tasks if document else ())}
    return {key: task for key, task in keyed_tasks(document).items() if id(task) in wanted}


def ready_units(document: Document | None) -> dict[int, Task]:
    """The units that can be worked on now, with the list's current one first."""
    if document is None:
        return {}
    owners = {id(part): (key, unit) for key, unit in units(document).items() for part in walk([unit])}
    ready = filter(None, (document.current, *sorted(workable(document.tasks), key=attrgetter("rank"))))
    return dict(owners[id(task)] for task in ready if id(task) in owners)


def units_for(document: Document | None, key: int) -> dict[int, Task]:
    """The units that a task stands for: itself, the one whose step it is, or those under a parent."""
    task = keyed_tasks(document).get(key)
    parts = {id(part) for part in walk([task] if task else ())}
    return {key: it for key, it in units(document).items() if not parts.isdisjoint(map(id, walk([it])))}


def substance(documents: Iterable[Document]) -> int:
    """Changes with the files' content, but not when a task is only unticked or ticked again."""
    parts: list[str] = []
    for document in documents:
        tasks = keyed_tasks(document)
        task_lines = {task.line for task in tasks.values()}
        lines = enumerate(document.text.split("\n"), 1)
        parts += (line.strip() for number, line in lines if number not in task_lines and line.strip())
        parts += (f"{it.title} {it.state is TaskState.BLOCKED}" for it in tasks.values())
    return _digest("\n".join(parts))


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


class SeenTasks(NamedTuple):
    """The keys of one list's units, as the last reading had them."""

    file: str = ""
    open: frozenset[int] = frozenset()
    finished: frozenset[int] = frozenset()
    """Every task that has ever been, so that ticking one again is no news."""
    finished_now: int = 0


class TaskNews(NamedTuple):
    """What has happened to a list between two readings."""

    ticked: tuple[Task, ...] = ()


def compare(before: SeenTasks, document: Document | None) -> tuple[SeenTasks, TaskNews]:
    """Another list starts afresh. One that is missing for the moment changes nothing."""
    if document is None:
        return before, TaskNews()
    tasks = units(document)
    finished = {key: task for key, task in tasks.items() if task.state.finished}
    seen = SeenTasks(
        document.file, frozenset(tasks.keys() - finished.keys()), frozenset(finished), len(finished)
    )
    if document.file != before.file:
        return seen, TaskNews()
    # A finished task that was only reworded looks new, but adds nothing to the count.
    has_more = bool(before.open - before.finished - tasks.keys()) or len(finished) > before.finished_now
    new = (
        it for key, it in finished.items() if key not in before.finished and (has_more or key in before.open)
    )
    ticked = tuple(task for task in new if task.state is TaskState.DONE)
    return seen._replace(finished=before.finished | seen.finished), TaskNews(ticked)
