"""What a run asked of the user or wants them to look at: questions, warnings, refusals and limits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sessionwatch.bridge.store import string
from sessionwatch.core.message import Message
from sessionwatch.core.units import plausible_time
from sessionwatch.journal.changes import whole
from sessionwatch.journal.entries import JournalEntry


class RunWarning(NamedTuple):
    text: Message
    about: str
    file: str | None
    key: int | None


class Declined(NamedTuple):
    tool: str
    target: str | None
    rule: str | None
    """The permission rule that would allow it next time."""
    task: str | None


class Limit(NamedTuple):
    text: Message
    name: str | None
    resets_at: float | None


def warning_of(entry: JournalEntry) -> RunWarning:
    values = entry.values
    return RunWarning(
        entry.text, string(values.get("about")), string(values.get("file")) or None, whole(values.get("key"))
    )


def declined_of(entry: JournalEntry) -> Declined:
    tool, *rest = (string(entry.values.get(name)) for name in Declined._fields)
    return Declined(tool, *(it or None for it in rest))


def last_limit(limits: Sequence[JournalEntry], end: JournalEntry | None) -> Limit | None:
    """The limit that ended the run, else the last one that it met."""
    entry = end if end and end.values.get("limit") else limits[-1] if limits else None
    if entry is None:
        return None
    name, resets_at = string(entry.values.get("limit")), plausible_time(entry.values.get("resets_at"))
    return Limit(entry.text, name or None, resets_at)


def each_once(texts: Iterable[str], known: Iterable[str] = ()) -> tuple[str, ...]:
    """Earlier releases recorded three questions as "A", "A; B" and "A; B; C"."""
    found, known = dict[str, None](), list(known)
    for text in filter(None, texts):
        while first := next((it for it in (*found, *known) if text.startswith(f"{it}; ")), None):
            found[first], text = None, text[len(first) + 2 :]
        found[text] = None
    return tuple(filter(None, found))
