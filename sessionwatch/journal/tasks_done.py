"""Shares a run's time, usage, commits and checks out among the tasks that it finished."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sessionwatch.bridge.store import number, string
from sessionwatch.core.gauges import GaugeName
from sessionwatch.journal.changes import whole
from sessionwatch.journal.entries import EntryKind, JournalEntry

TOGETHER = 0.5
"""Ticks closer than this came from one edit."""
_GAUGES = tuple(GaugeName)


class Commit(NamedTuple):
    hash: str
    subject: str


class CheckResult(NamedTuple):
    command: str
    status: int | None
    """None after a timeout."""


class TaskDone(NamedTuple):
    label: str
    at: float
    seconds: float | None
    """Spent on it, without waits. None if ticked together with the one before, which has the figures."""
    used: dict[GaugeName, float]
    """Percentage points, for each gauge that was read before and after."""
    commits: tuple[Commit, ...] = ()
    check: CheckResult | None = None
    key: int | None = None


def commit_of(entry: JournalEntry) -> Commit:
    return Commit(string(entry.values.get("hash")), string(entry.values.get("subject")))


def check_of(entry: JournalEntry) -> CheckResult:
    status = number(entry.values.get("status"))
    return CheckResult(string(entry.values.get("command")), None if status is None else int(status))


def tasks_done(entries: Sequence[JournalEntry]) -> list[TaskDone]:
    tasks, meter = list[TaskDone](), _Meter()
    began, waited = entries[0].at, 0.0
    first_of_turn = first_unchecked = 0
    early_commits: list[Commit] = []
    earlier = defaultdict[int | None, list[_Turn]](list)
    for entry in entries:
        meter.read(entry)
        key = whole(entry.values.get("key"))
        if entry.kind is EntryKind.WAITED:
            waited += number(entry.values.get("seconds")) or 0
        elif entry.kind is EntryKind.TICK:
            is_together = bool(tasks[first_of_turn:]) and abs(entry.at - began) < TOGETHER
            turns = earlier.pop(key, [])
            if early_commits or not is_together:
                turns.append(_Turn(entry.at - began - waited, meter.take(), early_commits))
            tasks.append(_task_done(entry, key, turns))
            began, waited, early_commits = entry.at, 0.0, []
        elif entry.kind is EntryKind.COMMIT:
            commit = commit_of(entry)
            if (index := _task_of(commit, tasks, first_of_turn)) is None:
                early_commits.append(commit)
            else:
                tasks[index] = tasks[index]._replace(commits=(*tasks[index].commits, commit))
        elif entry.kind is EntryKind.TURN:
            first_of_turn = len(tasks)
            if key is not None:  # so that a task which was parked is not charged to the next
                earlier[key].append(_Turn(entry.at - began - waited, meter.take(), early_commits))
                began, waited, early_commits = entry.at, 0.0, []
        elif entry.kind is EntryKind.CHECK and not entry.values.get("is_at_start"):
            check = check_of(entry)
            tasks[first_unchecked:] = [task._replace(check=check) for task in tasks[first_unchecked:]]
            if check.status == 0:  # after a failure, the next check is of the same tasks
                first_unchecked = len(tasks)
    return tasks


class _Turn(NamedTuple):
    """What went into one turn of a task, up to its end or to the tick."""

    seconds: float
    used: dict[GaugeName, float]
    commits: list[Commit]


def _task_done(tick: JournalEntry, key: int | None, turns: Sequence[_Turn]) -> TaskDone:
    names = dict.fromkeys(name for turn in turns for name in turn.used)
    return TaskDone(
        string(tick.values.get("task")),
        tick.at,
        sum(max(turn.seconds, 0) for turn in turns) if turns else None,
        {name: sum(turn.used.get(name, 0) for turn in turns) for name in names},
        tuple(commit for turn in turns for commit in turn.commits),
        key=key,
    )


def _task_of(commit: Commit, tasks: list[TaskDone], first_of_turn: int) -> int | None:
    """The task whose id its subject names, else the latest of this turn. None leaves it to the next."""
    ids = re.findall(r"[A-Z]{1,8}-?[0-9]+(?:\.[0-9]+)*", commit.subject)
    named = (index for index in reversed(range(len(tasks))) if tasks[index].label.partition(" ")[0] in ids)
    return next(named if ids else iter(()), len(tasks) - 1 if len(tasks) > first_of_turn else None)


class _Meter:
    """Adds up what each gauge rose by. After a compaction or a reset it counts from zero."""

    def __init__(self) -> None:
        self._levels: dict[GaugeName, float] = {}
        self._used: dict[GaugeName, float] = {}

    def read(self, entry: JournalEntry) -> None:
        for name in _GAUGES:
            if name not in entry.values or (level := number(entry.values[name])) is None:
                continue
            if (before := self._levels.get(name)) is not None:
                has_reset = level < before / 2
                self._used[name] = self._used.get(name, 0) + (level if has_reset else max(level - before, 0))
            self._levels[name] = level
        if entry.kind is EntryKind.COMPACTION:
            self._levels[GaugeName.CTX] = 0

    def take(self) -> dict[GaugeName, float]:
        used, self._used = self._used, {}
        return used
