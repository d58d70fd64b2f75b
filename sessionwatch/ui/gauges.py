"""The three gauges, and the plot of ctx over time with its compactions marked."""

import time
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import cast

from rich.text import Text

from sessionwatch.model.agent import Session
from sessionwatch.model.gauges import (
    BAND_MARKS,
    Band,
    Gap,
    Gauge,
    GaugeName,
    Reading,
    Threshold,
    percent_text,
    span_text,
    tokens_text,
)
from sessionwatch.model.snapshot import Sample, Snapshot
from sessionwatch.model.text import Words, clean, msg
from sessionwatch.monitor.summary import GAP_NAMES, age
from sessionwatch.ui.look import Look, cut, fill, frame, widest_that_fits

POINTS_NEEDED = 3
LONGEST_PERIOD = 8 * 3600
_LEVELS = " ▁▂▃▄▅▆▇█"
_AXIS = 4
_LABEL, _NUMBER = 4, 7
_SHORTEST_BAR = 4
_ROOMY = 50
_Asides = tuple[tuple[str, ...], tuple[str, ...]]
"""Each gauge's detail, and each gauge's age."""


def draw_usage(
    look: Look, snapshot: Snapshot, width: int, height: int, *, is_stalled: bool = False
) -> list[Text]:
    if is_stalled:
        return _unknown(look, snapshot, width, height)
    if height < 3 or width < _LABEL + _NUMBER + 2 + _SHORTEST_BAR:
        return _numbers_only(look, snapshot, width, height)
    gauges, now = _placed(snapshot)[0], snapshot.now
    details = tuple(
        _detail(gauge, now, is_spelled_out=width - (2 if height < 5 else 4) >= _ROOMY) for gauge in gauges
    )
    ages = tuple(age(gauge, now) or "" for gauge in gauges)
    return _framed(look, gauges, (tuple(map(look.say, details)), tuple(map(look.say, ages))), width, height)


def _placed(snapshot: Snapshot) -> tuple[tuple[Gauge, ...], list[Gauge]]:
    """The three rows, and the windows left over. A 30d takes the row of an absent 5h or 7d."""
    rows, spare = list(snapshot.gauges.values()), []
    for length, reading in snapshot.session.other_windows:
        gauge = snapshot.seven_day._replace(name=cast("GaugeName", clean(length)), reading=reading)
        free = [index for index in (1, 2) if rows[index].reading.gap is Gap.NOT_REPORTED]
        if free and len(length) < _LABEL:
            rows[free[-1]] = gauge
        else:
            spare.append(gauge)
    return tuple(rows), spare


def spare_windows(snapshot: Snapshot) -> list[Gauge]:
    return _placed(snapshot)[1] if snapshot.session.other_windows else []


def window_line(look: Look, gauge: Gauge, now: float) -> Text:
    """A usage window that has no row of its own."""
    asides = (_detail(gauge, now, is_spelled_out=True), age(gauge, now))
    number = look.text(f"{gauge.name} ", look.styles.strong) + gauge_number(look, gauge)
    return look.joined([number, *(look.text(it, look.styles.muted) for it in asides if it)])


def _unknown(look: Look, snapshot: Snapshot, width: int, height: int) -> list[Text]:
    """While nothing is being read, the last numbers must not pass for the present ones."""
    if height < 5:
        blank = {name: gauge._replace(reading=Reading()) for name, gauge in snapshot.gauges.items()}
        return _numbers_only(look, snapshot._replace(gauges=blank, session=Session()), width, height)
    rows = []
    for name, gauge in snapshot.gauges.items():
        percent = gauge.reading.percent
        was = "" if percent is None else look.say(msg("was {percent}", percent=percent_text(percent)))
        rows.append(
            look.text(name.ljust(_LABEL), look.styles.strong) + look.text(f"--  {was}", look.styles.muted)
        )
    return frame(look, look.text(msg("Usage"), look.styles.strong), rows, (width, height))


@lru_cache(maxsize=1)
def _framed(look: Look, gauges: tuple[Gauge, ...], asides: _Asides, width: int, height: int) -> list[Text]:
    """Most redraws are for a task, and leave the gauges as they were."""
    if height < 5:
        return [Text(" ") + row for row in _rows(look, gauges, asides, width - 2)]
    rows = _rows(look, gauges, asides, width - 4)
    if height >= 7:
        margin = [Text()] * ((height - 7) // 2)
        rows = [*margin, rows[0], Text(), rows[1], Text(), rows[2]]
    return frame(look, look.text(msg("Usage"), look.styles.strong), rows, (width, height))


def _rows(look: Look, gauges: tuple[Gauge, ...], asides: _Asides, width: int) -> list[Text]:
    muted = look.styles.muted
    details = [look.text(words, muted) for words in asides[0]]
    ages = [look.text(words, look.styles.bands[Band.YELLOW]) for words in asides[1]]
    columns = [column for column in (details, ages) if any(cell.plain for cell in column)]
    while columns and width - _LABEL - _NUMBER - sum(map(_width, columns)) < _SHORTEST_BAR:
        del columns[0]  # an age matters more than a detail
    bar_width = width - _LABEL - _NUMBER - sum(map(_width, columns))
    rows = []
    for index, gauge in enumerate(gauges):
        row = look.text(gauge.name.ljust(_LABEL), look.styles.strong)
        if gauge.reading.percent is None and not any(column[index].plain for column in columns):
            why = look.text(GAP_NAMES[gauge.reading.gap or Gap.NO_READING], muted)
            rows.append(row + look.text("--  ", muted) + fill(look, why, width - _LABEL - 4))
            continue
        number = gauge_number(look, gauge)
        row += _bar(look, gauge, bar_width) + " " * (_NUMBER - number.cell_len) + number
        for column in columns:
            row += Text(" " * (_width(column) - column[index].cell_len)) + column[index]
        rows.append(row)
    return rows


def _width(column: list[Text]) -> int:
    """Never narrower than a countdown, so that the bars keep their length as it ticks."""
    return max(5, *(cell.cell_len for cell in column)) + 2


def _detail(gauge: Gauge, now: float, *, is_spelled_out: bool) -> Words:
    reading = gauge.reading
    if reading.tokens:
        tokens = tokens_text(reading.tokens)
        return msg("{count} tokens", count=tokens) if is_spelled_out else tokens
    if reading.resets_at is None or reading.percent is None:
        return ""
    span = span_text(reading.resets_at - now)
    return msg("resets in {span}", span=span) if is_spelled_out else span


def gauge_number(look: Look, gauge: Gauge) -> Text:
    style = look.styles.bands[gauge.band] + look.styles.strong
    return look.sign(f"{BAND_MARKS[gauge.band]} {percent_text(gauge.reading.percent)}".strip(), style)


def _bar(look: Look, gauge: Gauge, width: int) -> Text:
    percent, styles = gauge.reading.percent, look.styles
    if percent is None:
        return fill(look, look.text(GAP_NAMES[gauge.reading.gap or Gap.NO_READING], styles.muted), width)
    # Short of a full cell in height, so that three bars do not merge into one block.
    bar = look.sign("▆" * max(round(percent * width / 100), int(percent >= 0.5)), styles.fills[gauge.band])
    yellow, red = (round(edge * width / 100) for edge in gauge.zones or (100, 100))
    for band, end in ((Band.GREEN, yellow), (Band.YELLOW, red), (Band.RED, width)):
        bar += look.sign(
            "▂" * (min(end, width) - len(bar)), styles.tracks[band if gauge.zones else Band.UNKNOWN]
        )
    if (compacts_at := gauge.reading.compacts_at) is not None:
        cell = min(max(round(compacts_at * width / 100), 0), width - 1)
        bar = bar[:cell] + look.sign("▼", styles.accent) + bar[cell + 1 :]
    return bar


def _numbers_only(look: Look, snapshot: Snapshot, width: int, height: int) -> list[Text]:
    gauges = _placed(snapshot)[0]
    numbers = [gauge_number(look, gauge) for gauge in gauges]
    named = [Text(f"{gauge.name} ") + number for gauge, number in zip(gauges, numbers, strict=True)]
    bare = [look.text(percent_text(it.reading.percent), look.styles.bands[it.band]) for it in gauges]
    if height >= 3:
        return [widest_that_fits(forms, width) for forms in zip(named, numbers, bare, strict=True)]
    options = [Text(gap).join(parts) for parts, gap in ((named, "  "), (numbers, "  "), (bare, " "))]
    return [next((option for option in options if option.cell_len <= width), options[-1])]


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
