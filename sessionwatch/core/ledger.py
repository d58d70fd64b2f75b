"""What has happened to a list's tasks, told by who they are and not by where they stand."""

import zlib
from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task, TaskState, walk

_KEYED: deque[tuple[Document, dict[int, Task]]] = deque(maxlen=3)


class Ledger(NamedTuple):
    """The keys of one list's tasks, as the last reading had them."""

    file: str = ""
    open: frozenset[int] = frozenset()
    finished: frozenset[int] = frozenset()
    """Every task that has ever been, so that ticking one again is no news."""
    finished_now: int = 0
    gone: frozenset[int] = frozenset()

    def has_known(self, task_id: str) -> bool:
        return any(_digest(f"1 {task_id}") in keys for keys in (self.open, self.finished, self.gone))


class Changes(NamedTuple):
    ticked: tuple[Task, ...] = ()
    is_one_closed: bool = False
    """A task was finished, cancelled, removed or replaced."""


def compare(before: Ledger, document: Document | None) -> tuple[Ledger, Changes]:
    """Another list begins a new ledger. One that is missing for the moment changes nothing."""
    if document is None:
        return before, Changes()
    tasks = keyed_tasks(document)
    finished = {key: task for key, task in tasks.items() if task.state.finished}
    ledger = Ledger(
        document.file, frozenset(tasks.keys() - finished.keys()), frozenset(finished), len(finished)
    )
    if document.file != before.file:
        return ledger, Changes()
    lost = before.open - before.finished - tasks.keys()
    has_lost_one = bool(lost)
    # A finished task that was only reworded looks new, but adds nothing to the count.
    has_more = has_lost_one or len(finished) > before.finished_now
    closed = [
        it for key, it in finished.items() if key not in before.finished and (has_more or key in before.open)
    ]
    ticked = tuple(task for task in closed if task.state is TaskState.DONE)
    return ledger._replace(finished=before.finished | ledger.finished, gone=before.gone | lost), Changes(
        ticked, bool(closed) or has_lost_one
    )


def identities(tasks: Iterable[Task]) -> dict[int, Task]:
    """By id, else by title. A number such as 2.1 is only a position. Namesakes go by their order."""
    seen, found = Counter[str](), {}
    for task in walk(tasks):
        if not task.is_group:
            name = task.id if task.id and not task.id[0].isdigit() else task.title
            seen[name] += 1
            found[_digest(f"{seen[name]} {name}")] = task
    return found


def keyed_tasks(document: Document | None) -> dict[int, Task]:
    """The `identities` of a document, kept for the last few, since a run asks at every step."""
    if document is None:
        return {}
    found = next((tasks for known, tasks in tuple(_KEYED) if known is document), None)
    if found is None:
        _KEYED.append((document, found := identities(document.tasks)))
    return found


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
