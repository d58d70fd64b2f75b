"""Follows each task through a run's entries, to its outcome, figures, check, change and verdict.

The entries are read once, in order. To show a new fact about a task, add a field to `RunTask` and a case to
`_TaskFold.read`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from sessionwatch.journal import records
from sessionwatch.journal.changes import Change, read_changes
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.records import Commit, Fate, TaskName, Verdict
from sessionwatch.model.text import Message
from sessionwatch.reports.net_change import net_change
from sessionwatch.reports.sharing_out import TOGETHER, ClosingWords, Meter
from sessionwatch.reports.tasks import UNFINISHED, CheckResult, RunTask

_TASK_ID = r"[A-Z]{1,8}-?[0-9]+(?:\.[0-9]+)*"


class RunTasks(NamedTuple):
    worked_on: tuple[RunTask, ...]
    """Those that the run handed over, saw ticked or set aside, in the order in which it came to them."""
    done: tuple[RunTask, ...]
    """In the order of their ticks. Those that were stored with no key are only here."""
    account: tuple[RunTask, ...]
    """Every task that was open at the start, added or worked on."""
    changes: tuple[Change, ...]
    """Everyone's, in order."""


def run_tasks(entries: Sequence[JournalEntry]) -> RunTasks:
    """`entries` are those of one run, and at least one."""
    fold = _TaskFold(entries[0])
    first_points = [it for it in entries if it.kind is EntryKind.RESTORE_POINT]
    for entry in entries:
        fold.read(entry)
        for change in read_changes([*first_points, entry]) if entry.kind is EntryKind.CHANGE else ():
            fold.add_change(change)
    return fold.result()


class _TaskFold:
    def __init__(self, first: JournalEntry) -> None:
        self._run = first.run or ""
        self._tasks: dict[int, RunTask] = {}
        self._worked_on: dict[int, RunTask] = {}
        self._ticked: list[RunTask] = []
        self._first_of_turn = 0
        """Where the ticks of the turn under way begin in `_ticked`."""
        self._unchecked: list[RunTask] = []
        """Those ticked since the check last passed."""
        self._until: TaskName | None = None
        """The task that the check waits for."""
        self._has_terms = self._has_failed = False
        self._changes: list[Change] = []
        self._reopened: set[int] = set()
        """Finished, then sent back or unticked. The next Change of each begins a new round."""
        self._meter, self._words = Meter(first.at), ClosingWords()

    def read(self, entry: JournalEntry) -> None:
        record = entry.record
        self._meter.read(record)
        match record:
            case records.Terms(tasks=names):
                self._has_terms = True
                for name in names:
                    self._task(name, is_worked_on=False)
            case records.Step(task=name) if name.key is not None:
                self._task(name)
            case records.Ticked(task=name):
                self._tick(self._task(name), entry.at)
            case records.Unticked(task=name):
                if (task := self._task(name)).is_done:
                    self._reopen(task)
                    if task.commit or (task.check and task.check.has_passed):
                        self._reopened.add(task.key)
            case records.Replaced(task=name, into=names):
                self._reopen(task := self._task(name, is_worked_on=False))
                task.into = tuple(self._task(it, is_worked_on=False).key for it in names)
                task.fate = Fate.SPLIT if len(names) > 1 else Fate.REWORDED
            case records.TurnEnded():
                self._end_turn(record, entry.at)
            case records.Commit():
                self._commit(record)
            case records.Checked(is_at_start=False):
                self._check(record)
            case records.CheckDeferred(until=name):
                self._until = name
                for task in self._unchecked:
                    task.checked_with, task.failed_check, task.mending_words = name, None, None
                    task.has_early_test = True
            case records.Warned(about="check-unstable"):
                for task in self._unchecked:
                    task.check, task.failed_check = task.check and task.check._replace(was_failing=True), None
            case records.Parked(why=why, question=question, task=name) if name.key is not None:
                self._reopen(task := self._task(name))
                task.fate = Fate.SKIPPED if why == "skipped" else Fate.PARKED
                task.why, task.question, task.answer = why or UNFINISHED, question, None
                task.reason = reason_in(entry.text)
                self._until = None if self._until and self._until.key == task.key else self._until
                self._words.close(task)
            case records.Unparked(key=key):
                for task in self._known([key]):
                    self._words.reopen(task)
                    if not task.is_done:
                        self._reopen(task)
            case records.AgentError():
                self._words.forget_ticks()
            case records.BroughtBack(keys=keys):  # it can come before anything else that names the task
                for key in keys:
                    self._task(TaskName(key=key))
                self._read_aftermath(record, entry.text)
            case records.Account(tasks=rows):
                for row in rows:
                    self._account_for(row)
            case _:
                self._read_aftermath(record, entry.text)

    def _read_aftermath(self, record: object, text: Message) -> None:
        """What the shelf, or the user, has done with tasks that the run already has."""
        for task in self._known(getattr(record, "keys", None) or [getattr(record, "key", None)]):
            match record:
                case records.Shelved():
                    task.is_shelved, task.not_shelved = True, None
                case records.NotShelved():
                    task.not_shelved = text
                case records.BroughtBack(patch=patch, is_new_change=is_new_change):
                    task.is_shelved, task.was_brought_back, task.shelf_patch = False, True, patch
                    if patch or is_new_change:
                        _start_afresh(task)
                case records.Answered(answer=answer):
                    task.answer = answer
                case records.Undone(left=left):
                    task.is_undone, task.left_by_undo = True, left
                    task.verdict = task.verdict if task.verdict is Verdict.DROPPED else None
                case records.Redone():
                    task.is_undone, task.left_by_undo, task.is_shelved = False, (), False
                    task.verdict = None
                case records.Judged(verdict=verdict, comment=comment, commit=commit):
                    task.verdict, task.comment, task.commit = verdict, comment, commit or task.commit
                    if verdict is Verdict.SENT_BACK:
                        self._reopened.add(task.key)

    def _task(self, name: TaskName, *, is_worked_on: bool = True) -> RunTask:
        if name.key is None:
            return RunTask(0, label=name.label, run=self._run)
        if (task := self._tasks.get(name.key)) is None:
            task = self._tasks[name.key] = RunTask(name.key, run=self._run)
        task.label, task.id = name.label or task.label, name.id or task.id
        if is_worked_on:
            self._worked_on[name.key] = task
        return task

    def _known(self, keys: Iterable[int | None]) -> list[RunTask]:
        return [self._tasks[key] for key in keys if key is not None and key in self._tasks]

    def _tick(self, task: RunTask, at: float) -> None:
        self._reopen(task)
        is_together = len(self._ticked) > self._first_of_turn and abs(at - self._meter.since) < TOGETHER
        self._meter.charge(task, at, is_free=is_together)
        task.fate, task.why, task.done_at, task.not_shelved = Fate.DONE, None, at, None
        task.verdict, task.has_early_test = None, False
        task.checked_with = self._until if self._until and self._until.key != task.key else None
        self._ticked.append(task)
        # A check that was failing anyway, and passes with this task, has not passed with the earlier ones.
        self._unchecked = [it for it in self._unchecked if not (it.check and it.check.was_failing)] + [task]
        self._words.close(task, at)

    def _reopen(self, task: RunTask) -> None:
        """Clears its outcome, before it gets another."""
        task.fate, task.why, task.question, task.reason = Fate.OPEN, UNFINISHED, None, None
        self._unchecked = [it for it in self._unchecked if it is not task]

    def _end_turn(self, turn: records.TurnEnded, at: float) -> None:
        task = None if turn.task.key is None else self._task(turn.task)
        self._first_of_turn = len(self._ticked)
        if task and not task.is_done:  # so that a task which is parked is not charged to the next
            self._meter.charge(task, at)
        elif task:
            self._meter.restart(at)
        # The releases that recorded no terms did not mark a repair either. It followed the failure.
        is_unmarked_repair = self._has_failed and not self._has_terms and (task is None or task.is_done)
        if turn.is_mending or is_unmarked_repair:
            for it in self._unchecked or filter(None, [task]):
                it.failed_check, it.mending_words = it.check, turn.last_message or it.mending_words
        else:
            self._words.end_turn(task, turn.last_message)

    def _commit(self, commit: Commit) -> None:
        """It is the task's whose id its subject names, else the latest ticked in this turn, else the next."""
        ids = re.findall(_TASK_ID, commit.subject)
        named = [it for it in self._ticked if it.label.partition(" ")[0] in ids] if ids else []
        for task in (named or self._ticked[self._first_of_turn :])[-1:]:
            task.commits += (commit,)
            return
        self._meter.commits.append(commit)

    def _check(self, check: records.Checked) -> None:
        for task in (*self._unchecked, *self._known(check.keys)):
            if task.is_shelved and check.is_after_shelving:
                continue
            task.check = CheckResult.of(check)
        self._has_failed = check.status != 0 and not check.was_failing
        if check.status == 0:  # after a failure, the next check is of the same tasks
            self._unchecked, self._until = [], None

    def add_change(self, change: Change) -> None:
        self._changes.append(change)
        keys = change.owner.keys
        for task in (self._task(TaskName(key=key)) for key in dict.fromkeys(keys)):
            if not change.is_sure:
                task.unsure += (change,)
                continue
            if task.is_undone and not task.left_by_undo:
                _start_afresh(task)
            elif task.key in self._reopened:
                task.earlier = task.finished = task.every_change
                task.changes = ()
            self._reopened.discard(task.key)
            task.changes += (change,)
            task.is_undone, task.verdict, task.commit = False, None, None
            task.shared_with = tuple(it for it in dict.fromkeys(task.shared_with + keys) if it != task.key)

    def _account_for(self, row: records.TaskFate) -> None:
        task = self._task(TaskName(row.label, row.key, row.id), is_worked_on=row.fate is Fate.DONE)
        if task.is_done and row.fate is not Fate.DONE:
            self._reopen(task)
        if row.fate is Fate.DONE and not task.is_done:
            # Its work could not be shelved, so it stays ticked. What the agent asked about the check stands.
            task.why, task.question = None, task.question if task.why == "check" else None
            self._ticked.append(task)
        if row.fate is not Fate.OPEN:
            task.fate = row.fate
        task.into, task.is_added = row.into, row.is_added

    def _hand_on(self, task: RunTask) -> None:
        """The work on a task that was reworded or split goes with the first task that took its place."""
        for heir in self._known(task.into)[:1] if task.every_change or task.unsure else ():
            self._worked_on[heir.key] = heir
            heir.changes, heir.unsure = task.every_change + heir.changes, task.unsure + heir.unsure
            task.changes = task.earlier = task.finished = task.unsure = ()

    def result(self) -> RunTasks:
        for task in self._tasks.values():
            self._hand_on(task)
        for task in self._tasks.values():
            task.change = net_change(task.every_change)
        _number(self._worked_on)
        last_ticks = {id(it): it for it in reversed(self._ticked) if it.is_done}
        return RunTasks(
            worked_on=tuple(self._worked_on.values()),
            done=tuple(reversed(last_ticks.values())),
            account=tuple(self._tasks.values()),
            changes=tuple(self._changes),
        )


def _start_afresh(task: RunTask) -> None:
    task.changes = task.earlier = task.finished = ()
    task.starts_afresh = True


def _number(tasks: Mapping[int, RunTask]) -> None:
    """A task whose id is a number keeps it, so that `undo 3` can mean only one task."""
    own = {int(it.id): key for key, it in tasks.items() if it.id and re.fullmatch("[0-9]{1,8}", it.id)}
    numbers = {key: number for number, key in own.items()}
    free = (number for number in count(1) if number not in own)
    for key, task in tasks.items():
        task.number = numbers[key] if key in numbers else next(free)


def reason_in(text: Message) -> Message | None:
    """The X of "parked T1: X" or "waited: X"."""
    return next((it for name, it in text.values if name == "reason" and isinstance(it, Message)), None)
