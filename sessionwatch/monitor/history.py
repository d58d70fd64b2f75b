"""A conversation's recent readings, kept across restarts for the plot and the forecast."""

import contextlib

from sessionwatch.model.agent import EventKind
from sessionwatch.model.snapshot import MAX_SAMPLES, Sample, Snapshot
from sessionwatch.state import load, number, save, state_file

SAVE_EVERY = 10


class History:
    def __init__(self, session_id: str) -> None:
        self.session_id = session_id
        self._path = state_file("history", session_id)
        rows = load(self._path).get("samples")
        self.samples = (
            tuple(Sample(*row) for row in rows if _is_sample(row)) if isinstance(rows, list) else ()
        )
        self._saved = self.samples
        self._saved_at = float("-inf")

    def record(self, snapshot: Snapshot) -> None:
        percent, five_hour, work = (
            snapshot.ctx.reading.percent,
            snapshot.five_hour.reading,
            snapshot.progress.work,
        )
        if percent is None:
            return
        compaction = snapshot.conversation.last(EventKind.COMPACTION)
        last = self.samples[-1] if self.samples else None
        sample = Sample(
            at=max(snapshot.ctx.reading.as_of or 0, five_hour.as_of or 0),
            ctx=percent,
            done=work.tally.done if work else 0,
            compacted_at=compaction.at if compaction else last and last.compacted_at,
            five_hour=five_hour.percent,
            resets_at=five_hour.resets_at,
        )
        if last is None or sample[1:] != last[1:]:
            self.samples = (*self.samples, sample)[-MAX_SAMPLES:]

    def save_if_due(self, now: float) -> None:
        if now - self._saved_at >= SAVE_EVERY and self.samples is not self._saved:
            self._saved_at = now
            self.save()

    def save(self) -> None:
        if self.samples is not self._saved:
            self._saved = self.samples
            with contextlib.suppress(OSError):  # the plot still works from memory
                save(self._path, {"samples": self.samples})


def _is_sample(row: object) -> bool:
    return (
        isinstance(row, list)
        and len(row) == len(Sample._fields)
        and all(number(value) is not None for value in row[:3])
        and all(value is None or number(value) is not None for value in row[3:])
    )
