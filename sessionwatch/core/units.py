"""Numbers and times, in as few cells as they can take."""

import time
from datetime import datetime

from sessionwatch.core.gauges import whole

SECONDS_STEP = 5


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
