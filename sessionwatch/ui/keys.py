"""What every screen does with a key before it acts: names it, and lets the typing guard judge it.

The guard tells a deliberate key from typing that was meant for the agent's pane.
"""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from textual import events
from textual.message_pump import MessagePump
from textual.timer import Timer

from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.text import Message, msg

ALONE_FOR = 0.35
HELD_KEY_DELAY = 1.0
REVIEW_KEY = "v"
"""In the report."""
FAR = 1_000_000
_ROWS = {"down": 1, "up": -1, "end": FAR, "home": -FAR}
_PAGES = {"pagedown": 1, "pageup": -1}
_ACTION_ROWS = {Action.DOWN: 1, Action.UP: -1}


def is_chord(event: events.Key) -> bool:
    """Alt+D arrives with the character `d`, and is not that letter."""
    return "+" in event.key.removeprefix("shift+")


def key_name(event: events.Key) -> str:
    is_letter = event.is_printable and event.key != "space" and not is_chord(event)
    return event.character if is_letter and event.character else event.key


def rows_moved(key: str, action: Action | None, page: int) -> int:
    """How far a key moves in a list that shows `page` rows; 0 if it is no such key."""
    return (
        _ROWS.get(key) or _PAGES.get(key, 0) * max(page, 1) or (_ACTION_ROWS.get(action, 0) if action else 0)
    )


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


class GuardedKeys:
    """Holds each key until it has stood alone, and then has `act` take it."""

    def __init__(
        self,
        screen: MessagePump,
        keys: Mapping[Action, str],
        *,
        at_once: Callable[[str], bool],
        act: Callable[[Press], None],
        complain: Callable[[Message], None],
    ) -> None:
        """`at_once` takes a key that sends nothing, and so need not wait. It returns False for any other."""
        self._screen, self._at_once, self._act, self._complain = screen, at_once, act, complain
        self.actions = {key: action for action, key in keys.items()}
        self._asks_first = frozenset(key for action, key in keys.items() if ACTIONS[action].asks_first)
        self._guard = TypingGuard()
        self._timer: Timer | None = None
        self.pressed_at = 0.0
        """When the key that is being judged, or acted on, went down."""

    def is_holding(self, now: float) -> bool:
        """Whether a key that came now would be judged together with an earlier one."""
        return not self._guard.is_quiet(now)

    def take(self, event: events.Key) -> None:
        key = key_name(event)
        self._settle(event.time)
        if self._guard.is_quiet(event.time):
            if self._at_once(key):
                return
            self.pressed_at = event.time
        self._guard.hold(key, event.time)
        if self._timer:
            self._timer.stop()
        self._timer = self._screen.set_timer(ALONE_FOR + 0.02, lambda: self._settle(time.monotonic()))

    def ignore(self, event: events.Key) -> None:
        """Takes this key, and any that follow closely, for typing."""
        self._guard.hold("", event.time)
        self.take(event)

    def _settle(self, now: float) -> None:
        verdict = self._guard.settle(now, self._asks_first)
        if isinstance(verdict, Burst):
            self._complain(msg("Typing ignored. Wrong pane?"))
        elif verdict:
            self._act(verdict)
