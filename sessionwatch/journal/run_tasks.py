"""The tasks that a run worked on: what became of each, what it changed, and its number in the report."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from sessionwatch.bridge.store import string
from sessionwatch.core.message import Message
from sessionwatch.journal.changes import Change, change_of, combined, keys_of, whole
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.tasks_done import TOGETHER, TaskDone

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
    change: Change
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
        self.changes = defaultdict[int, list[Change]](list)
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
