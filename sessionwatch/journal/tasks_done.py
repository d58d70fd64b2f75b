"""Shares a run's time, usage, commits and checks out among the tasks that it finished."""

import re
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
    """Since the tick before, without waits. None if ticked together with that one, which has the figures."""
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
    for entry in entries:
        meter.read(entry)
        if entry.kind is EntryKind.WAITED:
            waited += number(entry.values.get("seconds")) or 0
        elif entry.kind is EntryKind.TICK:
            is_together = bool(tasks[first_of_turn:]) and abs(entry.at - began) < TOGETHER
            seconds = None if is_together else max(entry.at - began - waited, 0)
            used = {} if is_together else meter.take()
            label, key = string(entry.values.get("task")), whole(entry.values.get("key"))
            tasks.append(TaskDone(label, entry.at, seconds, used, (*early_commits,), key=key))
            began, waited, early_commits = entry.at, 0.0, []
        elif entry.kind is EntryKind.COMMIT:
            commit = commit_of(entry)
            if (index := _task_of(commit, tasks, first_of_turn)) is None:
                early_commits.append(commit)
            else:
                tasks[index] = tasks[index]._replace(commits=(*tasks[index].commits, commit))
        elif entry.kind is EntryKind.TURN:
            first_of_turn = len(tasks)
        elif entry.kind is EntryKind.CHECK and not entry.values.get("is_at_start"):
            check = check_of(entry)
            tasks[first_unchecked:] = [task._replace(check=check) for task in tasks[first_unchecked:]]
            if check.status == 0:  # after a failure, the next check is of the same tasks
                first_unchecked = len(tasks)
    return tasks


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
