"""ctx over time, with its compactions marked."""

import time
from itertools import accumulate, groupby, pairwise

from rich.text import Text

from sessionwatch.core.forecast import Sample
from sessionwatch.core.gauges import Threshold
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.ui.lines import cut, frame
from sessionwatch.ui.look import Look

POINTS_NEEDED = 3
LONGEST_PERIOD = 8 * 3600
_LEVELS = " ▁▂▃▄▅▆▇█"
_AXIS = 4


def points(history: tuple[Sample, ...]) -> list[float | None]:
    """ctx each time that it changed, and None for a compaction."""
    found: list[float | None] = [sample.ctx for sample in history[:1]]
    for before, after in pairwise(history):
        if after.compacted_at != before.compacted_at:
            found += [None, after.ctx]
        elif after.ctx != before.ctx:
            found.append(after.ctx)
    return found


def has_plot(snapshot: Snapshot) -> bool:
    return len(points(snapshot.history)) >= POINTS_NEEDED


def draw_plot(look: Look, snapshot: Snapshot, width: int, height: int) -> list[Text]:
    styles, inner = look.styles, width - 4
    legend = look.sign("▼ ", styles.accent) + look.text(msg("compaction"), styles.muted)
    corner = [legend] if None in _columns(snapshot.history, max(inner - _AXIS, 1)) else []
    rows = plot_rows(look, snapshot, inner, height - 2)
    lines = frame(look, look.text(msg("Context"), styles.strong), rows, (width, height), corner=corner)
    # The times lie in the frame's lower edge, which spares a row.
    lines[-1] = lines[-1][: 2 + _AXIS] + time_axis(look, snapshot, inner)[_AXIS:] + lines[-1][-2:]
    return lines


def _period(history: tuple[Sample, ...]) -> tuple[float, float]:
    last = max((sample.at for sample in history), default=0)
    first = min((sample.at for sample in history if last - sample.at <= LONGEST_PERIOD), default=0)
    return first, max(last, first + 1)


def _columns(history: tuple[Sample, ...], count: int) -> list[float | None]:
    """ctx at the end of each equal slice of time, and None for a slice with a compaction."""
    first, last = _period(history)
    slices: dict[int, float] = {}
    compacted = set()
    for before, sample in zip((*history[:1], *history), history, strict=False):
        index = max(round((sample.at - first) / (last - first) * (count - 1)), 0)
        slices[index] = sample.ctx
        if sample.compacted_at != before.compacted_at and sample.at > first:
            compacted.add(max(index - 1, 0))
    levels = accumulate(range(count), lambda level, index: slices.get(index, level), initial=0.0)
    return [None if index in compacted else level for index, level in enumerate(list(levels)[1:])]


def plot_rows(look: Look, snapshot: Snapshot, width: int, height: int) -> list[Text]:
    columns = _columns(snapshot.history, max(width - _AXIS, 1))
    yellow, red = snapshot.ctx.zones or (101, 101)
    bands = Threshold(round(yellow), round(red))
    rows = []
    for level in reversed(range(height)):
        label = "100" if level == height - 1 else "0" if level == 0 else ""
        row = look.sign(f"{label:>3}{'┤' if label else '│'}", look.styles.muted)
        for percent, run in groupby(columns):
            if percent is None:
                glyph, style = "▼" if level == height - 1 else "┊", look.styles.accent
            else:
                eighths = max(round(percent * height * 8 / 100), 1) - level * 8
                glyph, style = _LEVELS[min(max(eighths, 0), 8)], look.styles.fills[bands.band(percent)]
            row.append_text(look.sign(glyph * len(list(run)), style))
        rows.append(row)
    return rows


def time_axis(look: Look, snapshot: Snapshot, width: int) -> Text:
    """The times at the plot's start, middle and end."""
    (first, last), room = _period(snapshot.history), width - _AXIS
    pattern = "%H:%M:%S" if last - first < 300 else "%H:%M"
    moments = (first, (first + last) / 2, last) if room >= 32 else (first, last)
    labels = [look.text(time.strftime(pattern, time.localtime(it)), look.styles.muted) for it in moments]
    spare, gaps = room - sum(map(len, labels)), len(labels) - 1
    axis = Text(" " * _AXIS) + labels[0]
    for index, label in enumerate(labels[1:]):
        axis += look.sign(f" {'─' * ((spare + index) // gaps - 2)} ", look.styles.border) + label
    return cut(look, axis, width)
