"""What changed in the project between two restore points, as the journal records it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sessionwatch.journal.entries import JournalEntry
from sessionwatch.state import number, string


class ChangedFile(NamedTuple):
    path: str
    added: int | None = None
    """Lines. None for a binary file, and in a run that had no restore points."""
    removed: int | None = None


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
    keys = entry.values.get("keys")
    return tuple(key for key in map(whole, keys if isinstance(keys, list) else ()) if key is not None)


def change_of(entry: JournalEntry, before: str, after: str) -> NetChange:
    """From the `files` and `file_count` of a CHANGE or RUN_ENDED entry."""
    listed = entry.values.get("files")
    rows = [it for it in listed if isinstance(it, list) and len(it) == 3] if isinstance(listed, list) else []
    files = tuple(ChangedFile(string(path), whole(added), whole(removed)) for path, added, removed in rows)
    count = max(whole(entry.values.get("file_count")) or 0, len(files))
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
