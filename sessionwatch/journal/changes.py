"""Who changed what: the `Change` record, and how the journal stores it.

A Change is two restore points, the folder that they show, and one owner. The Changes of a folder follow on
from each other. Where two parties wrote between two real points, the trees between them are composed.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.entries import EntryKind, JournalEntry, stored_as, stored_values
from sessionwatch.journal.records import FirstPoint
from sessionwatch.state import number, path_string, string

MAX_FILES = 300
"""An entry lists no more files than this. The restore points have them all."""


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


def change_values(change: Change) -> dict[str, object]:
    return stored_values(stored_change(change))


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


def files_of(entry: JournalEntry) -> tuple[tuple[ChangedFile, ...], int]:
    """The files that a CHANGE or RUN_ENDED entry lists, and how many there are in all."""
    listed = entry.values.get("files")
    rows = [it for it in listed if isinstance(it, list) and len(it) == 3] if isinstance(listed, list) else []
    files = tuple(ChangedFile(string(path), whole(added), whole(removed)) for path, added, removed in rows)
    return files, max(whole(entry.values.get("file_count")) or 0, len(files))


def _wholes(value: object) -> tuple[int, ...]:
    return tuple(it for it in map(whole, value if isinstance(value, list) else ()) if it is not None)


class NetChange(NamedTuple):
    spans: tuple[tuple[str, str], ...] = ()
    """The trees before and after each stretch of work, in order."""
    files: tuple[ChangedFile, ...] = ()
    file_count: int = 0
    is_exact: bool = True
    """False if `files` is cut short, or adds up turns that may cancel out. The restore points can tell."""

    @property
    def counts(self) -> tuple[int, int]:
        """Lines added and removed."""
        return sum(it.added or 0 for it in self.files), sum(it.removed or 0 for it in self.files)


class Stretch(NamedTuple):
    """The work between two restore points, and the tasks that it was for."""

    keys: tuple[int, ...]
    span: tuple[str, str]
    paths: tuple[str, ...]
    """Empty if the journal does not have them all."""


def stretch_of(entry: JournalEntry) -> Stretch:
    before, after = string(entry.values.get("before")), string(entry.values.get("after"))
    change = change_of(entry, before, after)
    paths = tuple(file.path for file in change.files if change.is_exact)
    return Stretch(keys_of(entry), (before, after), paths)


def keys_of(entry: JournalEntry) -> tuple[int, ...]:
    return _wholes(entry.values.get("keys"))


def change_of(entry: JournalEntry, before: str, after: str) -> NetChange:
    """From the `files` and `file_count` of a CHANGE or RUN_ENDED entry."""
    files, count = files_of(entry)
    spans = ((before, after),) if before and after and before != after else ()
    return NetChange(spans, files, count, count == len(files) and bool(files or not spans))


def combined(changes: Sequence[NetChange]) -> NetChange:
    """One after another. Spans that follow on from each other become one."""
    if len(changes) == 1:
        return changes[0]
    spans: list[tuple[str, str]] = []
    for before, after in (span for change in changes for span in change.spans):
        spans.append((spans.pop()[0] if spans and spans[-1][1] == before else before, after))
    files = added_up(file for change in changes for file in change.files)
    is_exact = all(it.is_exact for it in changes) and len(files) == sum(len(it.files) for it in changes)
    count = max([len(files), *(change.file_count for change in changes)])
    return NetChange(tuple(span for span in spans if span[0] != span[1]), files, count, is_exact)


def added_up(files: Iterable[ChangedFile]) -> tuple[ChangedFile, ...]:
    by_path: dict[str, ChangedFile] = {}
    for file in files:
        if (earlier := by_path.get(file.path)) and file.added is not None and file.removed is not None:
            file = ChangedFile(
                file.path, file.added + (earlier.added or 0), file.removed + (earlier.removed or 0)
            )
        by_path[file.path] = file
    return tuple(by_path[path] for path in sorted(by_path))


def whole(value: object) -> int | None:
    found = number(value)
    return None if found is None else int(found)
