"""A run's tasks and figures."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from sessionwatch.journal.changes import NetChange, change_of, combined, keys_of, whole
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.model.gauges import GaugeName
from sessionwatch.model.text import Message
from sessionwatch.state import number, string

# SEAM Shares a run's time, usage, commits and checks out among the tasks that it finished.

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


# SEAM The tasks that a run worked on: what became of each, what it changed, and its number in the report.

UNFINISHED = "unfinished"
"""Beside PARKED's `why`: the run ended, or is still at work, before the task was ticked or parked."""
_NAMING = (EntryKind.NOTICE, EntryKind.TICK, EntryKind.PARKED, EntryKind.TURN)


class RunTask(NamedTuple):
    number: int
    """Given in the order in which the run came to its tasks, so that it holds while the run goes on."""
    key: int
    id: str | None
    label: str
    why: str | None
    """Why it is not done: "question", "waits", "quiet", "skipped" or UNFINISHED. None if it is done."""
    question: str | None
    last_message: str | None
    change: NetChange
    shared_with: tuple[int, ...]
    """The keys of the other tasks that have a part in its change."""
    is_undone: bool
    done: TaskDone | None
    answer: str | None = None
    """What the user has answered since it was last parked."""
    reason: Message | None = None
    """Autopilot's own words for why it was parked."""


def run_tasks(entries: Sequence[JournalEntry], done: Sequence[TaskDone]) -> list[RunTask]:
    """Empty for a run of an earlier release, whose tasks had no keys."""
    seen = _Sightings(entries)
    figures = {task.key: task for task in done}
    ids = {key: string(values.get("id")) or None for key, values in seen.names.items()}
    # A task whose id is a number keeps it, so that `undo 3` can mean only one task.
    own = {int(it): key for key, it in ids.items() if it and it.isascii() and it.isdigit() and len(it) < 9}
    numbers = {key: number for number, key in own.items()}
    free = (number for number in count(1) if number not in own)
    tasks = []
    for key, names in seen.names.items():
        last = seen.outcomes.get(key)
        parked = last.values if last and last.kind is EntryKind.PARKED else None
        is_done = bool(last and last.kind is EntryKind.TICK)
        tasks.append(
            RunTask(
                number=numbers[key] if key in numbers else next(free),
                key=key,
                id=ids[key],
                label=string(names.get("task")),
                why=None if is_done else string(parked and parked.get("why")) or UNFINISHED,
                question=string(parked and parked.get("question")) or None,
                last_message=seen.words.of(key),
                change=combined(seen.changes[key]),
                shared_with=tuple(other for other in seen.partners[key] if other != key),
                is_undone=key in seen.undone,
                done=figures.get(key) if is_done else None,
                answer=seen.answers.get(key),
                reason=_reason_in(last.text) if last and parked else None,
            )
        )
    return tasks


def _reason_in(parked: Message) -> Message | None:
    return next((it for name, it in parked.values if name == "reason" and isinstance(it, Message)), None)


class _ClosingWords:
    """The agent's last message about each task.

    A later save is not about it, and nor is the end of a turn that went on to other tasks or failed.
    """

    def __init__(self) -> None:
        self._own: dict[int, str] = {}
        self._at_tick: dict[int, str] = {}
        self._ticks: dict[int, float] = {}
        self._closing: set[int] = set()
        self._closed: set[int] = set()

    def of(self, key: int) -> str | None:
        return self._own.get(key) or self._at_tick.get(key)

    def read(self, entry: JournalEntry, key: int | None) -> None:
        if key is not None and entry.kind in (EntryKind.TICK, EntryKind.PARKED):
            self._closing.add(key)
            self._closed.discard(key)
            self._ticks |= {key: entry.at} if entry.kind is EntryKind.TICK else {}
        elif key is not None and entry.kind is EntryKind.UNPARKED:
            self._closing.discard(key)
            self._closed.discard(key)
        elif entry.kind is EntryKind.ERROR:
            self._ticks = {}
        elif entry.kind is EntryKind.TURN:
            if words := string(entry.values.get("last_message")):
                last = max(self._ticks.values(), default=0)
                self._at_tick |= {it: words for it, at in self._ticks.items() if last - at < TOGETHER}
                self._own |= {} if key is None or key in self._closed else {key: words}
            self._ticks, self._closing, self._closed = {}, set(), self._closed | self._closing


class _Sightings:
    """All that the entries say of each task, by its key."""

    def __init__(self, entries: Sequence[JournalEntry]) -> None:
        self.names: dict[int, dict[str, object]] = {}
        self.outcomes: dict[int, JournalEntry] = {}
        self.words = _ClosingWords()
        self.answers: dict[int, str] = {}
        self.changes = defaultdict[int, list[NetChange]](list)
        self.partners = defaultdict[int, dict[int, None]](dict)
        self.undone: set[int] = set()
        for entry in entries:
            self._read(entry)

    def _read(self, entry: JournalEntry) -> None:
        kind, values, key = entry.kind, entry.values, whole(entry.values.get("key"))
        self.words.read(entry, key)
        if key is not None and kind in _NAMING:
            self.names.setdefault(key, {}).update({it: values[it] for it in ("task", "id") if it in values})
        if key is not None and kind in (EntryKind.TICK, EntryKind.PARKED):
            self.outcomes[key] = entry
            if kind is EntryKind.PARKED:
                self.answers.pop(key, None)
        elif key is not None and kind is EntryKind.ANSWERED:
            self.answers[key] = string(values.get("answer"))
        elif kind is EntryKind.UNPARKED and key in self.outcomes:
            if self.outcomes[key].kind is EntryKind.PARKED:
                del self.outcomes[key]
        elif kind is EntryKind.CHANGE:
            change = change_of(entry, string(values.get("before")), string(values.get("after")))
            keys = dict.fromkeys(keys_of(entry))
            for key in keys:
                self.names.setdefault(key, {})
                self.changes[key].append(change)
                self.partners[key] |= keys
        elif kind is EntryKind.UNDO:
            self.undone.update(keys_of(entry))
        elif kind is EntryKind.REDO:
            self.undone.difference_update(keys_of(entry))
