"""A list's tasks as a tree: how they are counted, and which can be worked on next.

The count is of boxes. The work is handed over in units: a heading such as `Task 3` is one unit, and the boxes
under it are its steps. Anywhere else a unit is a task with no tasks under it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.text import pattern, shorten

LONGEST_TITLE = 1000
LONGEST_ID = 100
LONGEST_DETAIL = 10_000
MOST_RELATED = 20
MAX_CANDIDATES = 50

_TASK_HEADING = pattern(
    r"(?i)\W{0,3}((?:task|iteration|任[务務]|迭代) ?#?"
    r"(?:[A-Z]?[0-9]{1,4}(?:\.[0-9]{1,3}){0,3}[a-z]?(?![0-9A-Za-z])|[一二三四五六七八九十]{1,3}))"
)


class TaskState(StrEnum):
    OPEN = "open"
    ACTIVE = "active"
    DONE = "done"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"

    @property
    def finished(self) -> bool:
        return self in ("done", "cancelled")


_UNDER_WAY = frozenset({TaskState.OPEN, TaskState.ACTIVE})


class Tally(NamedTuple):
    total: int = 0
    done: int = 0
    hours_left: float | None = None
    """None when no leaf has an estimate."""


@dataclass(frozen=True)
class Task:
    title: str
    state: TaskState
    line: int
    id: str | None = None
    hours: float | None = None
    children: tuple["Task", ...] = ()
    is_group: bool = False
    """A heading over tasks. It is not counted, and its state is that of the tasks under it."""
    detail: str = ""
    """The lines under the task that are not tasks themselves."""
    waits_for: tuple[str, ...] = ()
    """Titles of the unfinished tasks that it depends on."""
    failed_attempts: tuple[str, ...] = ()
    is_linked: bool = False
    """The roadmap item that the plan works on."""
    stated: TaskState | None = None
    """Active or blocked, where a group's heading or `Status:` line says so."""
    path: Path | None = None
    """Its own file, in a list that is made of several."""
    question: str | None = None
    """What it needs from the user. Only a blocked task has one."""
    is_optional: bool = False
    """Its workflow lets it be left undone, as Kiro does with `[ ]*`."""
    is_heading: bool = False
    """A task that is written as a heading, such as `Task 3`. With boxes under it, it is also a group."""
    rank: tuple[int, ...] = ()
    """Where the list's tool has an order of its own: the lowest is taken first."""

    def __post_init__(self) -> None:
        """Whoever wrote the file, and whichever reader read it, nothing here is too large to draw."""
        if len(self.title) > LONGEST_TITLE:
            object.__setattr__(self, "title", shorten(self.title, LONGEST_TITLE))
        if self.id and len(self.id) > LONGEST_ID:
            object.__setattr__(self, "id", shorten(self.id, LONGEST_ID))
        if len(self.detail) > LONGEST_DETAIL:
            object.__setattr__(self, "detail", shorten(self.detail, LONGEST_DETAIL))
        if self.question:
            object.__setattr__(self, "question", shorten(self.question, LONGEST_TITLE))
        if self.waits_for:
            object.__setattr__(self, "waits_for", _few(self.waits_for))
        if self.failed_attempts:
            object.__setattr__(self, "failed_attempts", _few(self.failed_attempts))

    @cached_property
    def tally(self) -> Tally:
        """This task and everything under it. Only leaves add hours, so none is counted twice."""
        total, done, hours = tally(self.children)
        if self.is_spare:
            return Tally(total, done, hours)
        if hours is None and self.hours is not None:
            hours = 0.0 if self.state.finished else self.hours
        if self.is_group or self.state is TaskState.CANCELLED:
            return Tally(total, done, hours)
        return Tally(total + 1, done + (self.state is TaskState.DONE), hours)

    @cached_property
    def states_below(self) -> frozenset[TaskState]:
        below = (task.states_below for task in self.children if task.children)
        return frozenset(task.state for task in self.children).union(*below)

    @cached_property
    def holds_back(self) -> bool:
        """Nothing under it can be worked on. A group only sums up its tasks, so one holds no other."""
        if self.has_steps:
            # Its steps are done together, so it is held by whatever holds one, except another of them.
            steps = list(walk([self]))
            awaited = {title for step in steps for title in step.waits_for}
            return self.state is TaskState.BLOCKED or not awaited <= {step.title for step in steps}
        return bool(self.waits_for) or (self.stated if self.is_group else self.state) is TaskState.BLOCKED

    @property
    def is_spare(self) -> bool:
        """Optional and unfinished. It is shown, but neither counted nor worked on."""
        return self.is_optional and not self.state.finished

    @property
    def has_steps(self) -> bool:
        """It is a heading such as `Task 3`, and the boxes under it are done together."""
        return self.is_heading and self.is_group

    @property
    def is_over(self) -> bool:
        """Finished, or a parent that lacks only its own tick."""
        parts = [task for task in self.children if not task.is_spare]
        is_ready = bool(parts) and self.state is not TaskState.BLOCKED
        return self.state.finished or (is_ready and all(task.is_over for task in parts))

    @property
    def label(self) -> str:
        return f"{self.id} {self.title}".strip() if self.id and not self.has_hidden_id else self.title

    @property
    def has_hidden_id(self) -> bool:
        """Ids such as `t_a1b2c` live in comments and mean nothing to a reader."""
        return self.id is not None and self.id[1:2] == "_"


def _few(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(shorten(text, LONGEST_TITLE) for text in islice(dict.fromkeys(texts), MOST_RELATED))


def tally(tasks: Iterable[Task]) -> Tally:
    total = done = 0
    hours: float | None = None
    for task in tasks:
        part = task.tally
        total += part.total
        done += part.done
        if part.hours_left is not None:
            hours = (hours or 0.0) + part.hours_left
    return Tally(total, done, hours)


def walk(tasks: Iterable[Task]) -> Iterator[Task]:
    """Every task and group, in the file's order."""
    for task in tasks:
        yield task
        if task.children:
            yield from walk(task.children)


def heading_name(title: str) -> str | None:
    """`Task 3` for `Task 3: Add the form`. The user can name such a task by it, as by an id."""
    found = _TASK_HEADING.match(title)
    return found[1] if found else None


def walk_units(tasks: Iterable[Task]) -> Iterator[Task]:
    """The units of work in the file's order, whatever their state."""
    for task in tasks:
        if task.has_steps or not (task.is_group or _has_parts(task)):
            yield task
        else:
            yield from walk_units(task.children)


def _has_parts(task: Task) -> bool:
    """A task with only optional or cancelled ones under it is still to be done itself."""
    return tally(task.children).total > 0


def current_task(tasks: Sequence[Task]) -> Task | None:
    """The lowest in rank, else the innermost of the first active task, else the first workable one."""
    first = next(workable(tasks), None)
    if first and first.rank:
        return min(workable(tasks), key=attrgetter("rank"))
    return _first_active(tasks) or _first_in_active_group(tasks) or first


def workable(tasks: Iterable[Task]) -> Iterator[Task]:
    """The unfinished leaves that are not blocked and wait for nothing, nor lie under a task that does."""
    for task in tasks:
        if task.children and (task.is_group or _has_parts(task)):
            if not task.holds_back and not task.states_below.isdisjoint(_UNDER_WAY):
                yield from workable(task.children)
        elif task.state in _UNDER_WAY and not (task.waits_for or task.is_group or task.is_optional):
            yield task


def _first_in_active_group(tasks: Iterable[Task]) -> Task | None:
    for group in tasks:
        if group.is_group and not group.state.finished and not group.holds_back:
            found = _first_in_active_group(group.children)
            if found := found or (next(workable([group]), None) if group.stated else None):
                return found
    return None


def _first_active(tasks: Iterable[Task]) -> Task | None:
    for task in tasks:
        found = None
        if task.children and TaskState.ACTIVE in task.states_below and not task.holds_back:
            found = _first_active(task.children)
        if not found and task.state is TaskState.ACTIVE and not task.is_group:
            found = next(workable([task]), None)
        if found:
            return found
    return None


def lightest(tasks: Sequence[Task]) -> Task | None:
    """The task to take when quota is short. None without estimates: nothing else says how heavy one is."""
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
