"""Hides the moment in which a file is half written or briefly gone."""

from sessionwatch.core.progress import Document, Progress
from sessionwatch.protocols.context import NO_CONTEXT, ReadingContext
from sessionwatch.protocols.reader import ProgressReader

SETTLE = 0.3
LONGEST_HOLD = 2.0


class SteadyProgress:
    """A reading that has lost something must last a moment before it shows. Any other shows at once."""

    def __init__(self, reader: ProgressReader) -> None:
        self._reader = reader
        self._shown: Progress | None = None
        self._doubted: Progress | None = None
        self._doubted_since = self._unchanged_since = 0.0

    @property
    def is_settling(self) -> bool:
        return self._doubted is not None

    def read(self, now: float, context: ReadingContext = NO_CONTEXT) -> Progress:
        progress = self._reader.read(now, context)
        shown, doubted = self._shown, self._doubted
        if shown and (_has_shrunk(shown.plan, progress.plan) or _has_shrunk(shown.todo, progress.todo)):
            if doubted is None:
                self._doubted_since = now
            if doubted is None or doubted.documents != progress.documents:
                self._unchanged_since = now
            if abs(now - self._unchanged_since) < SETTLE and (
                abs(now - self._doubted_since) < LONGEST_HOLD or not _has_tasks(progress)
            ):
                self._doubted = progress
                return shown
        self._shown, self._doubted = progress, None
        return progress


def _has_tasks(progress: Progress) -> bool:
    return bool(progress.documents) and all(document.tasks for document in progress.documents)


def _has_shrunk(before: Document | None, after: Document | None) -> bool:
    if before is None or before is after:
        return False
    return (
        after is None
        or after.path != before.path
        or (after.is_partial and not before.is_partial)
        or after.tally.total < before.tally.total
        or after.text.count("\n") < before.text.count("\n")
    )
