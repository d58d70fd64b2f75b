"""What every screen does with a key before it acts: names it, and lets the typing guard judge it."""

import time
from collections.abc import Callable, Mapping

from textual import events
from textual.message_pump import MessagePump
from textual.timer import Timer

from sessionwatch.control.typing_guard import ALONE_FOR, Burst, Press, TypingGuard
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.message import Message, msg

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

    def _settle(self, now: float) -> None:
        verdict = self._guard.settle(now, self._asks_first)
        if isinstance(verdict, Burst):
            self._complain(msg("Typing ignored. Wrong pane?"))
        elif verdict:
            self._act(verdict)
