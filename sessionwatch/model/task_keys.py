"""Task identity, ticks, losses."""

import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sessionwatch.model.progress import Document, Progress
from sessionwatch.model.tasks import Task, TaskState, walk, walk_units, workable
from sessionwatch.model.text import Message

# SEAM What has happened to a list's tasks, told by who they are and not by where they stand.

_KEYED: deque[tuple[Document, dict[int, Task]]] = deque(maxlen=3)


class SeenTasks(NamedTuple):
    """The keys of one list's tasks, as the last reading had them."""

    file: str = ""
    open: frozenset[int] = frozenset()
    finished: frozenset[int] = frozenset()
    """Every task that has ever been, so that ticking one again is no news."""
    finished_now: int = 0
    gone: frozenset[int] = frozenset()

    def has_known(self, task_id: str) -> bool:
        return any(_digest(f"1 {task_id}") in keys for keys in (self.open, self.finished, self.gone))


class TaskNews(NamedTuple):
    ticked: tuple[Task, ...] = ()
    is_one_closed: bool = False
    """A task was finished, cancelled, removed or replaced."""


def compare(before: SeenTasks, document: Document | None) -> tuple[SeenTasks, TaskNews]:
    """Another list starts afresh. One that is missing for the moment changes nothing."""
    if document is None:
        return before, TaskNews()
    tasks = units(document)
    finished = {key: task for key, task in tasks.items() if task.state.finished}
    ledger = SeenTasks(
        document.file, frozenset(tasks.keys() - finished.keys()), frozenset(finished), len(finished)
    )
    if document.file != before.file:
        return ledger, TaskNews()
    lost = before.open - before.finished - tasks.keys()
    has_lost_one = bool(lost)
    # A finished task that was only reworded looks new, but adds nothing to the count.
    has_more = has_lost_one or len(finished) > before.finished_now
    closed = [
        it for key, it in finished.items() if key not in before.finished and (has_more or key in before.open)
    ]
    ticked = tuple(task for task in closed if task.state is TaskState.DONE)
    return ledger._replace(finished=before.finished | ledger.finished, gone=before.gone | lost), TaskNews(
        ticked, bool(closed) or has_lost_one
    )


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


# SEAM Whether open tasks have gone from a list. Rewording, splitting, or archiving what is done is no loss.

MAX_COMPARED = 200
"""Titles are compared in pairs. More new ones than this are no rewording."""


class KnownTask(NamedTuple):
    """A task as an earlier reading had it."""

    key: int
    id: str | None
    title: str
    label: str
    is_open: bool
    file: str
    reference: Message
    """How to name it to the agent."""


class KnownList(NamedTuple):
    """A list as an earlier reading had it."""

    file: str = ""
    tasks: tuple[KnownTask, ...] = ()


def known_list(work: Document | None, refer: Callable[[Document, Task], Message]) -> KnownList:
    if work is None:
        return KnownList()
    tasks = (
        KnownTask(
            key,
            it.id,
            it.title,
            it.label,
            not (it.state.finished or it.is_optional),
            work.file,
            refer(work, it),
        )
        for key, it in units(work).items()
    )
    return KnownList(work.file, tuple(tasks))


def lost_tasks(before: KnownList, progress: Progress, finished: Collection[int]) -> tuple[KnownTask, ...]:
    """`finished` has the keys of every task that has been seen finished since."""
    work = next((it for it in progress.documents if it.file == before.file), None)
    if work is None and any(it.file == before.file and it.why is None for it in progress.lists):
        return ()  # another list has taken its place on the screen, and it is still there
    present = {key for document in progress.documents for key in keyed_tasks(document)}
    gone = [it for it in before.tasks if it.is_open and it.key not in present and it.key not in finished]
    if not gone or (work := work or progress.work) is None:
        return tuple(gone)
    known = {it.key for it in before.tasks}
    new = [it for key, it in keyed_tasks(work).items() if key not in known]
    headings = [it for it in walk(work.tasks) if it.is_group]
    replaced = _replaced_in_place(before, list(keyed_tasks(work))) if work.file == before.file else set()
    return tuple(it for it in gone if it.key not in replaced and not _lives_on(it, new, headings))


def _lives_on(old: KnownTask, new: list[Task], headings: list[Task]) -> bool:
    """As a heading over its parts, as parts such as T3a or T3.1, or under much the same title."""
    if any(it.title == old.title or (old.id and it.id == old.id) for it in headings):
        return True
    if old.id and any(
        it.id and it.id.startswith(old.id) and not it.id[len(old.id) :][:1].isdigit() for it in new
    ):
        return True
    titles = [it.title for it in new[:MAX_COMPARED]]
    return any(old.title in title for title in titles) or bool(get_close_matches(old.title, titles, 1, 0.7))


def _replaced_in_place(before: KnownList, keys: list[int]) -> set[int]:
    """Tasks that stood beside a task which is still there, where at least as many new ones stand now."""
    old_keys = [it.key for it in before.tasks]
    kept = set(old_keys) & set(keys)

    def gaps(order: list[int]) -> dict[int | None, list[int]]:
        """The tasks that are not kept, by the kept task before them."""
        found: dict[int | None, list[int]] = {}
        last = None
        for is_kept, run in groupby(order, kept.__contains__):
            if is_kept:
                last = list(run)[-1]
            else:
                found[last] = list(run)
        return found

    new = gaps(keys)
    return {
        key
        for last, old in gaps(old_keys).items()
        if kept and len(new.get(last, ())) >= len(old)
        for key in old
    }
