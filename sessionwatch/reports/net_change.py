"""What several Changes add up to: at once from the journal, or exactly from the restore points."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.journal.changes import Change, ChangedFile, added_up

if TYPE_CHECKING:
    from sessionwatch.restore.store import RestorePoints

Span = tuple[str, str]


class NetChange(NamedTuple):
    spans: tuple[Span, ...] = ()
    """The trees before and after each unbroken stretch of work, in order."""
    files: tuple[ChangedFile, ...] = ()
    file_count: int = 0
    is_exact: bool = True
    """False if `files` is cut short, or adds up edits that may cancel out. Then `counted` can tell."""

    @property
    def counts(self) -> tuple[int, int]:
        """Lines added and removed."""
        return sum(it.added or 0 for it in self.files), sum(it.removed or 0 for it in self.files)


def net_change(changes: Sequence[Change]) -> NetChange:
    """As far as the journal tells."""
    files = added_up(file for change in changes for file in change.files)
    is_whole = all(0 < it.file_count == len(it.files) for it in changes)
    is_exact = is_whole and len(files) == sum(len(it.files) for it in changes)
    lasting = tuple(it for it in files if not is_tool_record(it.path))
    count = max([len(files), *(it.file_count for it in changes)]) - len(files) + len(lasting)
    return NetChange(_joined_spans(changes), lasting, count, is_exact)


def counted(changes: Sequence[Change]) -> NetChange:
    """Exactly. It blocks, and raises Refusal if the restore points are gone."""
    files = added_up(
        ChangedFile(it.path, it.added, it.removed)
        for points, before, after, paths in pieces(changes)
        for it in points.changes(before, after)
        if it.path in paths
    )
    return NetChange(_joined_spans(changes), files, len(files))


def pieces(changes: Iterable[Change]) -> Iterator[tuple["RestorePoints", str, str, set[str]]]:
    """Pairs of points, each with the files to take from it. Together they make the net change."""
    from sessionwatch.restore.store import RestorePoints

    for root, in_root in groupby(changes, lambda it: it.root):
        points, spans = RestorePoints(root), _joined_spans(in_root)
        if len(spans) > 1:
            from sessionwatch.restore.merging import net_spans

            found = net_spans(points, spans, [tree for span in spans for tree in span])
        else:
            found = [(*span, set(points.changed_paths(*span))) for span in spans]
        for before, after, paths in found:
            yield points, before, after, {path for path in paths if not is_tool_record(path)}


def is_tool_record(path: str) -> bool:
    """Whether a tool such as Beads writes the file from its database, so that it is in nobody's change."""
    if "/." not in f"/{path}":
        return False  # most are spared loading the workflows
    from sessionwatch.tasks.workflows import table

    return table.is_tool_record(path)


def _joined_spans(changes: Iterable[Change]) -> tuple[Span, ...]:
    """Those that follow on from each other become one."""
    spans: list[Span] = []
    for before, after in (it.span for it in changes):
        spans.append((spans.pop()[0] if spans and spans[-1][1] == before else before, after))
    return tuple(span for span in spans if span[0] != span[1])
