"""Finds the later tasks that stand in the way of an undo."""

from collections.abc import Collection

from sessionwatch.journal.changes import Change, combined
from sessionwatch.journal.report import Report
from sessionwatch.journal.run_tasks import RunTask
from sessionwatch.restore.reversal import Reversal
from sessionwatch.restore.store import RestorePoints
from sessionwatch.restore.values import folders_of

MOST_TRIED = 12
"""Each try takes a restore point. With more later tasks than this in the files, all of them are named."""


def spans_of(report: Report, keys: Collection[int]) -> tuple[tuple[str, str], ...]:
    """Oldest first."""
    return combined(
        [Change((it.span,)) for it in report.stretches if not set(keys).isdisjoint(it.keys)]
    ).spans


def _overlap(paths: set[str], others: Collection[str]) -> bool:
    """A file also stands in the way of a folder of its name, and of all that is in it."""

    def with_folders(names: Collection[str]) -> set[str]:
        return {*names, *(folder for name in names for folder in folders_of(name))}

    return not (paths.isdisjoint(with_folders(others)) and with_folders(paths).isdisjoint(others))


def tasks_in_the_way(points: RestorePoints, report: Report, keys: set[int], paths: set[str]) -> list[RunTask]:
    """Those that must be undone before the tasks with `keys` can be, latest first.

    Empty if that would not help, because the user or a later run has edited the conflicting `paths`.
    """
    first = next((at for at, it in enumerate(report.stretches) if not keys.isdisjoint(it.keys)), 0)
    touching = {
        key
        for it in report.stretches[first:]
        if it.keys and _overlap(paths, it.paths or points.changed_paths(*it.span))
        for key in it.keys
    }
    later = [it for it in reversed(report.tasks) if it.key in touching - keys and not it.is_undone]

    def would_help(tasks: list[RunTask]) -> bool:
        spans = spans_of(report, keys | {it.key for it in tasks})
        return bool(tasks) and paths.isdisjoint(Reversal(points.project).plan(spans).conflicts)

    if not would_help(later):
        return []
    for task in later if len(later) <= MOST_TRIED else ():
        if would_help(fewer := [it for it in later if it is not task]):
            later = fewer
    return later
