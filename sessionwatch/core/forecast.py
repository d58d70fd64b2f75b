"""What the recent past says about the room that is left. Silent until there is enough of it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sessionwatch.core.gauges import Gauge
from sessionwatch.core.message import Message, msg
from sessionwatch.core.units import clock_text

MAX_SAMPLES = 240
TASKS_NEEDED = 2
TASKS_AVERAGED = 5
PACE_WINDOW = 3600
PACE_NEEDS_SECONDS = 600
PACE_NEEDS_POINTS = 3


class Sample(NamedTuple):
    at: float
    ctx: float
    done: int
    compacted_at: float | None
    """The conversation's latest compaction. Samples that share it lie on one climb."""
    five_hour: float | None
    resets_at: float | None


def context_per_task(history: Sequence[Sample]) -> float | None:
    """Measured from one tick to the next, and never across a compaction."""
    ticks = [after for before, after in pairwise(history) if after.done > before.done]
    steps = [
        (after.ctx - before.ctx, after.done - before.done)
        for before, after in pairwise(ticks)
        if after.compacted_at == before.compacted_at and after.done > before.done and after.ctx >= before.ctx
    ][-TASKS_AVERAGED:]
    used, tasks = sum(step[0] for step in steps), sum(step[1] for step in steps)
    return used / tasks if len(steps) >= TASKS_NEEDED and used > 0 else None


def tasks_left(history: Sequence[Sample], ctx: Gauge) -> int | None:
    """How many more tasks fit before ctx turns red."""
    per_task, percent, zones = context_per_task(history), ctx.reading.percent, ctx.zones
    if per_task is None or percent is None or zones is None or percent > zones[1]:
        return None
    return int((zones[1] - percent) / per_task + 0.5)


def five_hour_full_at(history: Sequence[Sample], gauge: Gauge, now: float) -> float | None:
    """None unless the window fills before it resets. Idle time slows the pace."""
    percent, resets_at = gauge.reading.percent, gauge.reading.resets_at
    if percent is None or resets_at is None or percent >= 100:
        return None
    points = [
        (sample.at, sample.five_hour)
        for sample in history
        if sample.five_hour is not None
        and abs((sample.resets_at or 0) - resets_at) < 60
        and 0 <= now - sample.at <= PACE_WINDOW
    ]
    if len(points) < PACE_NEEDS_POINTS:
        return None
    elapsed, gained = now - points[0][0], percent - points[0][1]
    if elapsed < PACE_NEEDS_SECONDS or gained <= 0:
        return None
    full_at = now + (100 - percent) * elapsed / gained
    return full_at if full_at < resets_at else None


def forecast(history: Sequence[Sample], ctx: Gauge, five_hour: Gauge, now: float) -> list[Message]:
    lines = []
    if (tasks := tasks_left(history, ctx)) is not None:
        few = (msg("under 1 task of context left"), msg("about 1 task of context left"))
        lines.append(few[tasks] if tasks < 2 else msg("about {count} tasks of context left", count=tasks))
    if (full_at := five_hour_full_at(history, five_hour, now)) is not None:
        lines.append(msg("5h full at {time} at this pace", time=clock_text(full_at, now)))
    return lines
