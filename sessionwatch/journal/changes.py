"""Who changed what: the `Change` record, and how the journal stores it.

A Change is two restore points, the folder that they show, and one owner. The Changes of a folder follow on
from each other. Where two parties wrote between two real points, the trees between them are composed.
"""

from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.entries import EntryKind, JournalEntry, stored_as
from sessionwatch.journal.records import FirstPoint
from sessionwatch.state import path_string

MAX_FILES = 300
"""An entry lists no more files than this. Comparing its two trees gives the rest."""


class OwnerKind(StrEnum):
    TASK = "task"
    TURN = "turn"
    """A prompt that the user typed outside a run."""
    SAVE = "save"
    """A run had the agent write its progress files."""
    OTHER = "other"
    """The user, another program, or commits that a merge brought in."""


class Owner(NamedTuple):
    kind: OwnerKind = OwnerKind.OTHER
    run: str | None = None
    """The id of the run during which it happened."""
    keys: tuple[int, ...] = ()
    """Of a TASK: its key, or those of several tasks that were ticked together."""
    turn: int | None = None
    """Of a TURN: its number."""


class Certainty(StrEnum):
    SURE = "sure"
    MIXED = "mixed"
    """The owner and someone else both wrote these files, and their lines cannot be told apart."""
    DOUBTFUL = "doubtful"
    """These files changed while only a background job or another agent's command ran."""


class ChangedFile(NamedTuple):
    path: str
    added: int | None = None
    """Lines. None for a binary file, and in a run that had no restore points."""
    removed: int | None = None


class Change(NamedTuple):
    """The files under `root` went from the tree `before` to the tree `after`.

    Unless it is SURE, `owner` is only who it may belong to, and it counts as someone else's.
    """

    root: Path
    """The folder that the trees show, and that paths start from. It can lie above the project."""
    before: str
    after: str
    owner: Owner = Owner()
    certainty: Certainty = Certainty.SURE
    files: tuple[ChangedFile, ...] = ()
    """The first MAX_FILES of them."""
    file_count: int = 0
    calls: Mapping[str, str] = {}
    """For each file that changed during a shell call: that command, shortened and masked."""
    at: float = 0.0
    """When it was journaled."""

    @property
    def is_sure(self) -> bool:
        return self.certainty is Certainty.SURE

    @property
    def span(self) -> tuple[str, str]:
        return self.before, self.after


class _Call(NamedTuple):
    command: str
    files: tuple[int, ...]
    """Their places in the entry's `files`."""


@stored_as(EntryKind.CHANGE)
class StoredChange(NamedTuple):
    """What the journal stores of a `Change`. Release 0.3 had no `root`, `owner` or `certainty`."""

    before: str
    after: str
    root: str = ""
    owner: OwnerKind | None = None
    keys: tuple[int, ...] = ()
    turn: int | None = None
    certainty: Certainty = Certainty.SURE
    files: tuple[ChangedFile, ...] = ()
    file_count: int = 0
    commands: tuple[_Call, ...] = ()


def stored_change(change: Change) -> StoredChange:
    """The journal adds the run's id."""
    places: dict[str, list[int]] = {}
    for index, file in enumerate(change.files):
        if command := change.calls.get(file.path):
            places.setdefault(command, []).append(index)
    commands = tuple(_Call(command, tuple(indexes)) for command, indexes in places.items())
    owner = change.owner
    stored = StoredChange(
        *change.span, str(change.root), owner.kind, owner.keys, owner.turn, change.certainty
    )
    return stored._replace(files=change.files, file_count=change.file_count, commands=commands)


def read_changes(entries: Iterable[JournalEntry]) -> Iterator[Change]:
    """The Changes among these entries, in order.

    Release 0.3 named the root only in a run's RESTORE_POINT entry, so pass those too.
    """
    roots: dict[str | None, str] = {}
    for entry in entries:
        if first := entry.read(FirstPoint):
            roots[entry.run] = first.root
        stored = entry.read(StoredChange)
        if (
            stored
            and stored.before
            and stored.after
            and (root := path_string(stored.root or roots.get(entry.run)))
        ):
            kind = stored.owner or (OwnerKind.TASK if stored.keys else OwnerKind.OTHER)
            files = stored.files
            calls = {
                files[at].path: it.command
                for it in stored.commands
                for at in it.files
                if 0 <= at < len(files)
            }
            owner, count = (
                Owner(kind, entry.run, stored.keys, stored.turn),
                max(stored.file_count, len(files)),
            )
            yield Change(
                Path(root),
                stored.before,
                stored.after,
                owner,
                stored.certainty,
                files,
                count,
                calls,
                entry.at,
            )


def added_up(files: Iterable[ChangedFile]) -> tuple[ChangedFile, ...]:
    """One for each path, in order of path, with the lines of all."""
    by_path: dict[str, ChangedFile] = {}
    for file in files:
        if (earlier := by_path.get(file.path)) and file.added is not None and file.removed is not None:
            file = ChangedFile(
                file.path, file.added + (earlier.added or 0), file.removed + (earlier.removed or 0)
            )
        by_path[file.path] = file
    return tuple(by_path[path] for path in sorted(by_path))
