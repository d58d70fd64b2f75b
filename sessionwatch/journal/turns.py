"""The turns that the monitor has recorded outside runs: each prompt of the user's, with its Changes."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.archive import entries_in
from sessionwatch.journal.changes import Change, ChangedFile, OwnerKind, added_up, read_changes
from sessionwatch.journal.entries import EntryKind, JournalEntry, stored_as
from sessionwatch.journal.history import turn_lines
from sessionwatch.journal.records import Judged, Redone, Undone, Verdict
from sessionwatch.system.locks import Lock

LINES_OF_A_TURN = 6
"""More than most turns have in the journal."""


@stored_as(EntryKind.USER_TURN)
class UserTurn(NamedTuple):
    """What the journal stores of a `Turn`. A later entry with the same number replaces an earlier one."""

    turn: int
    began: float
    prompt: str
    seconds: float | None = None
    tokens: int | None = None
    ctx_used: float | None = None
    last_message: str = ""
    is_under_way: bool = False
    is_partial: bool = False
    change_count: int = 0
    """It shows whether the archive has dropped some of its Changes."""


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
    is_under_way: bool = False
    is_partial: bool = False
    """No monitor was recording for a part of it, so it may have changed more than its Changes show."""
    verdict: Verdict | None = None

    @property
    def files(self) -> tuple[ChangedFile, ...]:
        """Those that it surely changed."""
        return added_up(file for change in self.changes if change.is_sure for file in change.files)

    @property
    def file_count(self) -> int:
        """A Change lists only the first of very many files."""
        return max([len(self.files), *(it.file_count for it in self.changes if it.is_sure)])

    @property
    def unsure_files(self) -> tuple[str, ...]:
        """Those that are mixed or doubtful."""
        return tuple(sorted({file.path for it in self.changes if not it.is_sure for file in it.files}))

    @property
    def counts(self) -> tuple[int, int]:
        """Lines added and removed."""
        files = self.files
        return sum(it.added or 0 for it in files), sum(it.removed or 0 for it in files)


def turns_of(project: Path, last: int | None = None) -> list[Turn]:
    """Oldest first. With `last`, at most that many of the latest, which are quicker to read."""
    lines = turn_lines(project)
    if last is None:
        return read_turns(entries_in(lines))
    return read_turns(entries_in(lines[-last * LINES_OF_A_TURN :]))[-last:]


def turn_entries(project: Path) -> list[JournalEntry]:
    """Every entry that names a turn, whatever its kind."""
    return entries_in(turn_lines(project))


def read_turns(entries: Iterable[JournalEntry]) -> list[Turn]:
    stored: dict[int, tuple[UserTurn, JournalEntry]] = {}
    changes: dict[int | None, list[Change]] = {}
    undone: dict[int | None, bool] = {}
    verdicts: dict[int | None, Verdict | None] = {}
    for entry in entries:
        match entry.record:
            case UserTurn() as turn:
                stored[turn.turn] = turn, entry
            case (Undone() | Redone()) as step:
                undone[step.turn] = isinstance(step, Undone)
            case Judged() as judged:
                verdicts[judged.turn] = judged.verdict
        for change in read_changes([entry]):
            if change.owner.kind is OwnerKind.TURN:
                changes.setdefault(change.owner.turn, []).append(change)
    latest = {entry.agent: number for number, (_, entry) in sorted(stored.items())}
    turns = []
    for number, (turn, entry) in sorted(stored.items()):
        # One that never ended in the journal had its monitor killed.
        is_under_way = turn.is_under_way and latest[entry.agent] == number and _is_witnessed(entry.agent)
        is_cut = len(changes.get(number, ())) < turn.change_count
        turns.append(
            Turn(
                number,
                turn.began,
                turn.prompt,
                entry.agent,
                entry.conversation,
                turn.seconds,
                turn.tokens,
                turn.ctx_used,
                turn.last_message,
                tuple(changes.get(number, ())),
                undone.get(number, False),
                is_under_way,
                turn.is_partial or is_cut or (turn.is_under_way and not is_under_way),
                verdicts.get(number),
            )
        )
    return turns


def _is_witnessed(agent: str | None) -> bool:
    """Whether a process is journaling what this agent does."""
    lock = Lock(f"witness-{agent}", None)
    is_free = lock.acquire()
    lock.release()
    return not is_free
