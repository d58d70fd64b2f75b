"""Which task to take when the week's quota is short."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from sessionwatch.core.tasks import Task, walk, workable

MAX_CANDIDATES = 50


def lightest(tasks: Sequence[Task]) -> Task | None:
    """None without estimates: nothing else in a list says how heavy a task is."""
    estimated = (task for task in workable(tasks) if task.hours is not None)
    return min(estimated, key=lambda task: task.hours or 0, default=None)


def most_awaited(tasks: Sequence[Task]) -> Task | None:
    """Counts those that wait for it through others too. None if no task waits."""
    waiting: dict[str, list[str]] = defaultdict(list)
    for task in walk(tasks):
        for title in () if task.state.finished else task.waits_for:
            waiting[title].append(task.title)

    def held_up(task: Task) -> int:
        found, pending = set[str](), [task.title]
        while pending:
            fresh = set(waiting.get(pending.pop(), ())) - found
            found |= fresh
            pending += fresh
        return len(found)

    awaited = (task for task in workable(tasks) if task.title in waiting)
    return max(islice(awaited, MAX_CANDIDATES), key=held_up, default=None)
