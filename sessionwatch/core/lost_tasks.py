"""Whether open tasks have gone from a list. Rewording, splitting, or archiving what is done is no loss."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from itertools import groupby
from typing import NamedTuple

from sessionwatch.core.ledger import keyed_tasks
from sessionwatch.core.message import Message
from sessionwatch.core.progress import Document, Progress
from sessionwatch.core.tasks import Task, walk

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
        for key, it in keyed_tasks(work).items()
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
