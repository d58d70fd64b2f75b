"""The three gauges and their bands, and how their numbers and times are written in few cells."""

import math
import time
from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

OLD_AFTER = 300
"""From this age on, a reading is shown with its age."""
ROOM_FOR_A_SAVE = 13.5
"""Red begins at least this many points of ctx before the client compacts by itself.

A save takes up to 28k tokens in public transcripts, which is about this much of a 200k window.
"""
SECONDS_STEP = 5


class GaugeName(StrEnum):
    CTX = "ctx"
    FIVE_HOUR = "5h"
    SEVEN_DAY = "7d"


class Band(StrEnum):
    UNKNOWN = "unknown"
    GREEN = "green"
    YELLOW = "yellow"
    RED = "red"


BAND_MARKS = {Band.UNKNOWN: "", Band.GREEN: "", Band.YELLOW: "!", Band.RED: "▲"}


class Gap(StrEnum):
    """Why a gauge has no percentage."""

    NO_READING = "no-reading"
    NOT_CONNECTED = "not-connected"
    AWAITING_REPLY = "awaiting-reply"
    RESET = "reset"
    NOT_REPORTED = "not-reported"
    IMPOSSIBLE = "impossible"


def whole(percent: float) -> int:
    """Rounded half up. The band follows this number, because it is the one shown."""
    return math.floor(percent + 0.5)


class Threshold(NamedTuple):
    """Yellow from `yellow` up to and including `red`; red above it."""

    yellow: int
    red: int
    in_tokens: bool = False

    def band(self, percent: float | None, tokens: int | None = None) -> Band:
        value = tokens if self.in_tokens else percent
        if value is None:
            return Band.UNKNOWN
        if whole(value) > self.red:
            return Band.RED
        return Band.YELLOW if whole(value) >= self.yellow else Band.GREEN


DEFAULT_THRESHOLDS: Mapping[GaugeName, Threshold] = {
    GaugeName.CTX: Threshold(50, 70),
    GaugeName.FIVE_HOUR: Threshold(70, 85),
    GaugeName.SEVEN_DAY: Threshold(70, 85),
}


class Reading(NamedTuple):
    """What an agent reported for one gauge."""

    percent: float | None = None
    tokens: int | None = None
    resets_at: float | None = None
    as_of: float | None = None
    gap: Gap | None = None
    compacts_at: float | None = None
    """For ctx: the percentage at which the client compacts by itself, where that is known."""

    def at(self, now: float) -> "Reading":
        """A window that has ended says nothing about the one after it."""
        if self.resets_at is not None and self.resets_at <= now:
            return Reading(resets_at=self.resets_at, as_of=self.as_of, gap=Gap.RESET)
        return self

    def compacting_by(self, percent: float | None) -> "Reading":
        """Of two points at which the client would compact, it reaches the lower."""
        return self._replace(compacts_at=min(filter(None, (self.compacts_at, percent)), default=None))


def checked_reading(
    percent: object, as_of: float, *, tokens: int | None = None, resets_at: float | None = None
) -> Reading:
    """An impossible percentage is unknown: clamping it would show a number that nobody reported."""
    if isinstance(percent, int | float) and not isinstance(percent, bool) and 0 <= percent <= 100:
        return Reading(percent, tokens, resets_at, as_of)
    return Reading(None, tokens, resets_at, as_of, Gap.IMPOSSIBLE)


class Gauge(NamedTuple):
    name: GaugeName
    reading: Reading
    threshold: Threshold

    @property
    def band(self) -> Band:
        return self.threshold.band(self.reading.percent, self.reading.tokens)

    @property
    def zones(self) -> tuple[float, float] | None:
        """Where yellow and red begin, in percent, if that can be known."""
        threshold, reading = self.threshold, self.reading
        if not threshold.in_tokens:
            return threshold.yellow, threshold.red
        if not reading.percent or not reading.tokens:
            return None
        per_token = reading.percent / reading.tokens
        return threshold.yellow * per_token, threshold.red * per_token


def gauge_of(name: GaugeName, reading: Reading, threshold: Threshold) -> Gauge:
    """Where the client would compact before there was time to save, yellow and red come earlier."""
    if reading.compacts_at is None:
        return Gauge(name, reading, threshold)
    latest = reading.compacts_at - min(ROOM_FOR_A_SAVE, reading.compacts_at / 4)
    if threshold.in_tokens:
        latest = latest * reading.tokens / reading.percent if reading.tokens and reading.percent else math.inf
    if latest < threshold.red:
        red = math.floor(latest)
        threshold = threshold._replace(yellow=threshold.yellow * red // threshold.red, red=red)
    return Gauge(name, reading, threshold)


def percent_text(percent: float | None) -> str:
    return "--" if percent is None else f"{whole(percent)}%"


def tokens_text(tokens: int) -> str:
    if tokens >= 999_500:
        return f"{tokens / 1e6:.1f}M"
    return f"{whole(tokens / 1000)}k" if tokens >= 1000 else str(tokens)


def hours_text(hours: float) -> str:
    return f"{whole(hours * 60)}m" if 0 < hours < 1 else f"{round(hours, 1):g}h"


def span_text(seconds: float) -> str:
    minutes = int(max(seconds, 0) // 60)
    hours, days = minutes // 60, minutes // 1440
    if days:
        return f"{days}d{hours % 24}h" if hours % 24 and days < 10 else f"{days}d"
    if hours:
        return f"{hours}h{minutes % 60:02}m" if minutes % 60 and hours < 10 else f"{hours}h"
    return f"{minutes}m" if minutes else "<1m"


def brief_span_text(seconds: float) -> str:
    """For what is often over within a minute."""
    if seconds >= 60:
        return span_text(seconds)
    return (
        f"{int(seconds // SECONDS_STEP) * SECONDS_STEP}s" if seconds >= SECONDS_STEP else f"<{SECONDS_STEP}s"
    )


def clock_text(moment: float, now: float) -> str:
    """Local time, with the date when the time alone could mean another day."""
    return time.strftime("%H:%M" if abs(moment - now) < 18 * 3600 else "%m-%d %H:%M", time.localtime(moment))


def iso_time(moment: float | None) -> str | None:
    """Local, with its offset. None also for a time that no calendar has, which a file can carry."""
    try:
        local = None if moment is None else datetime.fromtimestamp(moment).astimezone()
    except (OverflowError, ValueError, OSError):
        return None
    return local.isoformat(timespec="seconds") if local else None


def plausible_time(value: object) -> float | None:
    """Epoch seconds between 2001 and 2100. Milliseconds and nonsense are unknown."""
    return float(value) if isinstance(value, int | float) and 1e9 < value < 4.1e9 else None
