"""Timestamps as agents write them."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from sessionwatch.core.patterns import pattern

_STAMP = pattern(
    r"([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})"
    r"(?:[T ]([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.[0-9]{1,9})?)?)?"
    r" ?(?:(Z|UTC|GMT)|[A-Z]{3,4})?(?:([+-])([0-9]{2}):?([0-9]{2})?)?"
)


class Stamp(NamedTuple):
    seconds: float
    has_zone: bool
    """With no offset, or a name such as `CST` that several zones share, it is read as local time."""


def read_stamp(text: str) -> Stamp | None:
    found = _STAMP.fullmatch(text)
    if not found:
        return None
    year, month, day, hour, minute, second = (int(number or 0) for number in found.groups()[:6])
    offset = timedelta(hours=int(found[9] or 0), minutes=int(found[10] or 0))
    try:
        zone = timezone(-offset if found[8] == "-" else offset) if found[7] or found[8] else None
        return Stamp(
            datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp(), zone is not None
        )
    except (ValueError, OverflowError, OSError):
        return None
