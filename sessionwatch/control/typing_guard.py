"""Tells a deliberate key from typing that was meant for the agent's pane. Pure: time is passed in."""

from typing import NamedTuple

ALONE_FOR = 0.35
HELD_KEY_DELAY = 1.0


class Press(NamedTuple):
    """A key that was meant for the monitor."""

    key: str
    is_confirmed: bool = False
    """Followed at once by `y`."""


class Burst(NamedTuple):
    """Several keys together, none of which counts."""


class TypingGuard:
    """Holds each key back for a moment. The screen acts on it only if no other key came close to it."""

    def __init__(self) -> None:
        self._keys: list[str] = []
        self._first_at = self._last_at = 0.0
        self._acted: tuple[str, float] | None = None

    def is_quiet(self, now: float) -> bool:
        return not self._keys or now - self._last_at >= ALONE_FOR

    def hold(self, key: str, now: float) -> None:
        """Takes a key. Call `settle` first, so that an earlier key gets its own verdict."""
        if not self._keys:
            self._first_at = now
        # Two strokes prove a repeat, and six a burst.
        if self._keys[-2:] != [key, key] and len(self._keys) < 6:
            self._keys.append(key)
        self._last_at = now

    def settle(self, now: float, asks_first: frozenset[str]) -> Press | Burst | None:
        """The verdict on the held keys, once they have stood alone for long enough."""
        if not self._keys or not self.is_quiet(now):
            return None
        keys, self._keys = self._keys, []
        acted, self._acted = self._acted, (keys[-1], self._last_at)
        first, rest = keys[0], [key for key in keys if key != keys[0]]
        if not rest:
            # A held key pauses after its first stroke, and then repeats.
            is_held = (
                len(keys) > 1 and acted and acted[0] == first and self._first_at - acted[1] < HELD_KEY_DELAY
            )
            return None if is_held else Press(first)
        if first in asks_first and rest == ["y"] and keys[-1] == "y":
            return Press(first, is_confirmed=True)
        return Burst()
