"""ctx over the conversation's replies, with its compactions marked."""

from itertools import pairwise

from rich.text import Text

from sessionwatch.core.forecast import Sample
from sessionwatch.core.gauges import Threshold
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.ui.lines import frame
from sessionwatch.ui.look import Look

POINTS_NEEDED = 3
_LEVELS = " ▁▂▃▄▅▆▇█"
_AXIS = 4
_WIDEST_COLUMN = 3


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
    title = look.text(msg("Context"), look.styles.strong)
    legend = look.sign("▼ ", look.styles.accent) + look.text(msg("compaction"), look.styles.muted)
    corner = [legend] if None in points(snapshot.history) else []
    return frame(
        look, title, plot_rows(look, snapshot, width - 4, height - 2), (width, height), corner=corner
    )


def plot_rows(look: Look, snapshot: Snapshot, width: int, height: int) -> list[Text]:
    room = max(width - _AXIS, 1)
    shown = points(snapshot.history)[-room:]
    column = max(min(room // max(len(shown), 1), _WIDEST_COLUMN), 1)
    yellow, red = snapshot.ctx.zones or (101, 101)
    bands = Threshold(round(yellow), round(red))
    rows = []
    for level in reversed(range(height)):
        label = "100" if level == height - 1 else "0" if level == 0 else ""
        row = look.sign(f"{label:>3}{'┤' if label else '│'}", look.styles.muted)
        for percent in shown:
            if percent is None:
                row += look.sign("▼" if level == height - 1 else "┊", look.styles.accent)
            else:
                eighths = max(round(percent * height * 8 / 100), 1) - level * 8
                row += look.sign(
                    _LEVELS[min(max(eighths, 0), 8)] * column, look.styles.bands[bands.band(percent)]
                )
        rows.append(row)
    return rows
