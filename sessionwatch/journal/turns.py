"""The turns that the monitor has recorded outside runs: each prompt of the user's, with its Changes."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.changes import Change, ChangedFile, OwnerKind, added_up, read_changes, whole
from sessionwatch.journal.entries import EntryKind, JournalEntry, parse_entry
from sessionwatch.journal.file import journal_file, lines_in, merged
from sessionwatch.state import number, string
from sessionwatch.system.files import parse

OF_A_TURN = b'"turn": '


class Turn(NamedTuple):
    number: int
    """Counts up within a project, and never changes."""
    at: float
    """When the prompt was given."""
    prompt: str
    """Its first words, on one line and masked."""
    agent: str | None = None
    conversation: str | None = None
    seconds: float | None = None
    tokens: int | None = None
    """By how much the context grew. None if that is not known, as after a compaction."""
    ctx: float | None = None
    """The same in percentage points of the context window."""
    last_message: str = ""
    changes: tuple[Change, ...] = ()
    """In order, with the mixed and the doubtful ones."""
    is_undone: bool = False

    @property
    def files(self) -> tuple[ChangedFile, ...]:
        """Those that it surely changed."""
        return added_up(file for change in self.changes if change.is_sure for file in change.files)

    @property
    def counts(self) -> tuple[int, int]:
        """Lines added and removed."""
        files = self.files
        return sum(it.added or 0 for it in files), sum(it.removed or 0 for it in files)


def turns_of(project: Path) -> list[Turn]:
    """Oldest first."""
    return read_turns(turn_entries(project))


def turn_entries(project: Path) -> list[JournalEntry]:
    """Every entry that names a turn, whatever its kind."""
    lines: list[bytes] = []
    for path in (journal_file(project), f"{journal_file(project)}.1"):
        lines = merged(lines_in(path, OF_A_TURN), lines)
    return [entry for line in lines if (entry := parse_entry(parse(line)))]


def read_turns(entries: Iterable[JournalEntry]) -> list[Turn]:
    turns: dict[int, Turn] = {}
    changes: dict[int, list[Change]] = {}
    for entry in entries:
        if (key := whole(entry.values.get("turn"))) is None:
            continue
        if entry.kind is EntryKind.CHANGE:
            own = (it for it in read_changes([entry]) if it.owner.kind is OwnerKind.TURN)
            changes.setdefault(key, []).extend(own)
        elif entry.kind == "user-turn":
            turns[key] = _read_turn(key, entry)
        elif entry.kind in (EntryKind.UNDO, EntryKind.REDO) and key in turns:
            turns[key] = turns[key]._replace(is_undone=entry.kind is EntryKind.UNDO)
    return [turns[key]._replace(changes=tuple(changes.get(key, ()))) for key in sorted(turns)]


def _read_turn(key: int, entry: JournalEntry) -> Turn:
    values = entry.values
    return Turn(
        key,
        number(values.get("began")) or entry.at,
        string(values.get("prompt")),
        entry.agent,
        entry.conversation,
        number(values.get("seconds")),
        whole(values.get("tokens")),
        number(values.get("ctx_used")),
        string(values.get("last_message")),
    )
