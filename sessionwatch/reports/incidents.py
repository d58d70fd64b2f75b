"""What a run met beside its tasks: questions, warnings, limits and waits. `report.fold_run` asks for each."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sessionwatch.journal import records
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.model.gauges import plausible_time
from sessionwatch.model.text import Message
from sessionwatch.reports.task_fold import RunTasks, reason_in


class RunWarning(NamedTuple):
    text: Message
    about: str
    file: str | None
    key: int | None


class LimitHit(NamedTuple):
    text: Message
    name: str | None
    resets_at: float | None


def questions_in(entries: Sequence[JournalEntry]) -> tuple[str, ...]:
    asked = (it.read(records.Question) or it.read(records.Parked) for it in entries)
    return _each_once(it.question or "" for it in asked if it)


def left_for_the_user(ended: records.RunEnded, tasks: RunTasks, questions: Sequence[str]) -> tuple[str, ...]:
    left = _each_once(ended.needs_you or (), questions)
    still_asked = (it.question for it in tasks.worked_on if it.question and not it.answer)
    return _each_once((*left, *(it for it in still_asked if not any(it in text for text in left))))


def _each_once(texts: Iterable[str], known: Sequence[str] = ()) -> tuple[str, ...]:
    """A stored run may hold three questions as "A", "A; B" and "A; B; C"."""
    found = dict[str, None]()
    for text in filter(None, texts):
        while first := next((it for it in (*found, *known) if text.startswith(f"{it}; ")), None):
            found[first], text = None, text[len(first) + 2 :]
        found[text] = None
    return tuple(filter(None, found))


def warnings_in(entries: Sequence[JournalEntry]) -> tuple[RunWarning, ...]:
    warned = ((it.text, warning) for it in entries if (warning := it.read(records.Warned)))
    return tuple(dict.fromkeys(RunWarning(text, it.about, it.file, it.task.key) for text, it in warned))


def last_limit(entries: Sequence[JournalEntry], why: Message, ended: records.RunEnded) -> LimitHit | None:
    """The limit that ended the run, else the last one that it met."""
    if ended.limit:
        return LimitHit(why, ended.limit, plausible_time(ended.resets_at))
    met = ((it.text, limit) for it in reversed(entries) if (limit := it.read(records.LimitMet)))
    return next((LimitHit(text, it.limit, plausible_time(it.resets_at)) for text, it in met), None)


def waits_in(entries: Sequence[JournalEntry]) -> list[tuple[Message, float]]:
    """The cause and the seconds of each that has ended."""
    return [(_cause(it), wait.seconds) for it in entries if (wait := it.read(records.Waited))]


def unfinished_wait(entries: Sequence[JournalEntry]) -> tuple[Message, float] | None:
    """Its cause, and when it began."""
    for entry in reversed(entries):
        if entry.kind in (EntryKind.WAITED, EntryKind.CHECK):
            break
        if (step := entry.read(records.Step)) and step.is_pause:
            return _cause(entry), entry.at
    return None


def _cause(entry: JournalEntry) -> Message:
    """The log says "waited: X"; under the report's own heading, X is enough."""
    return reason_in(entry.text) or entry.text
