"""The account's usage windows as a rollout reports them, and the limit that a full one means."""

import math
from typing import Any

from sessionwatch.agents.codex.errors import is_usage_limit, stated_reset
from sessionwatch.agents.digest import shown
from sessionwatch.bridge.store import number, string, table
from sessionwatch.core.conversation import Limit
from sessionwatch.core.gauges import GaugeName, Reading, checked_reading
from sessionwatch.core.message import Message, msg
from sessionwatch.core.units import plausible_time

_LONGEST_SHORT_WAIT = 5 * 3600 + 120
_MOST_MINUTES = 1000 * 1440


class UsageWindows:
    """Any window can arrive as `primary`, so each is known by its length: "5h", "7d", "30d"."""

    def __init__(self) -> None:
        self.readings: dict[str, Reading] = {}
        self._refused: dict[str, Reading] = {}
        self._full_for_model: list[tuple[Reading, Message]] = []

    def take(self, limits: dict[str, Any], at: float, *, is_reply: bool, is_in_turn: bool) -> None:
        """Reads the `rate_limits` of a token count."""
        reported = _readings(limits, at)
        if is_reply:
            self._refused, self._full_for_model = {}, []
        if limits.get("limit_id") not in (None, "codex"):  # a single model's own quota moves no gauge
            model = shown(string(limits.get("limit_name")) or string(limits["limit_id"]))
            self._full_for_model = [
                (reading, msg("the {length} limit for {model}", length=length, model=model))
                for length, reading in reported.items()
                if _is_full(reading, at)
            ]
            return
        if is_reply and reported:  # a change of plan can take a window away
            self.readings = {}
        for length, reading in reported.items():
            old = self.readings.get(length)
            if is_in_turn and not is_reply and (reading.percent or 0) >= 100:
                # A refusal. Shown before its turn ends, it would pass for work that goes on in the red.
                self._refused[length] = reading
            elif old is None or (old.percent, old.resets_at) != (reading.percent, reading.resets_at):
                self.readings[length] = reading

    def end_turn(self, error: dict[str, Any], at: float) -> Limit | None:
        """The limit that ended the turn, if one did. Of several, the one that resets last."""
        self.readings, self._refused = self.readings | self._refused, {}
        full = [(it, _name(length)) for length, it in self.readings.items() if _is_full(it, at)]
        full, self._full_for_model = full + self._full_for_model, []
        if not is_usage_limit(error, has_full_window=bool(full)):
            return None
        reading, name = max(full, key=lambda pair: pair[0].resets_at or 0, default=(Reading(), None))
        resets_at = reading.resets_at or stated_reset(error, at)
        is_long = name == _name(GaugeName.SEVEN_DAY) or (resets_at or 0) - at > _LONGEST_SHORT_WAIT
        return Limit(resets_at, is_long, name)


def _readings(limits: dict[str, Any], at: float) -> dict[str, Reading]:
    return {
        _length(round(minutes)): checked_reading(
            window.get("used_percent"), at, resets_at=plausible_time(window.get("resets_at"))
        )
        for window in map(table, (limits.get("primary"), limits.get("secondary")))
        if 1 <= (minutes := number(window.get("window_minutes")) or 0) <= _MOST_MINUTES
    }


def _length(minutes: int) -> str:
    hours = round(minutes / 60)
    if not hours or abs(minutes - 60 * hours) > 1:  # a length can be reported one minute short
        return f"{minutes}m"
    return f"{hours}h" if hours % 24 else f"{hours // 24}d"


def _is_full(reading: Reading, at: float) -> bool:
    return (reading.percent or 0) >= 100 and (reading.resets_at or math.inf) > at


def _name(length: str) -> Message:
    is_weekly = length == GaugeName.SEVEN_DAY
    return msg("the weekly limit") if is_weekly else msg("the {length} limit", length=length)
