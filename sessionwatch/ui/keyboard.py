"""Routes every key. Those that can act on the agent first pass the wrong-pane typing guard."""

import time
from typing import TYPE_CHECKING

from textual import events
from textual.timer import Timer

from sessionwatch.control.typing_guard import ALONE_FOR, Burst, Press, TypingGuard
from sessionwatch.core.actions import ACTIONS, Action, Kind
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Status
from sessionwatch.ui.commands import Commands
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.sheets import Page, Picker, Question

if TYPE_CHECKING:
    from sessionwatch.ui.entry import EntryField

_FAR = 1_000_000
_ROWS = {"down": 1, "up": -1, "pagedown": 10, "pageup": -10, "end": _FAR, "home": -_FAR}
_SIDEWAYS = {"left": True, "right": False}
_HARMLESS = (Action.DETAILS, Action.FILTER, Action.PALETTE)


class Keyboard:
    def __init__(self, dashboard: Dashboard, commands: Commands) -> None:
        self._dashboard, self._commands = dashboard, commands
        keys = dashboard.look.settings.keys
        self._actions = {key: action for action, key in keys.items()}
        self._rows = _ROWS | {keys[Action.DOWN]: 1, keys[Action.UP]: -1}
        self._asks_first = frozenset(key for action, key in keys.items() if ACTIONS[action].asks_first)
        self._guard = TypingGuard()
        self._timer: Timer | None = None

    def take(self, event: events.Key) -> bool:
        """False leaves the key to Textual: Ctrl+C, and those that edit the field."""
        if event.key == "ctrl+c":
            return False
        self._dashboard.touch_sheet()
        if field := self._dashboard.field:
            return self._while_typing(field, event)
        is_letter = event.is_printable and event.key != "space"
        key = event.character if is_letter and event.character else event.key
        self._settle(event.time)
        if not (self._guard.is_quiet(event.time) and self._at_once(key)):
            self._hold(key, event.time)
        return True

    def paste(self, text: str) -> None:
        if field := self._dashboard.field:
            self._enter(field, text)
        else:
            self._dashboard.flash(msg("A paste does nothing here. Wrong pane?"))

    def _enter(self, field: "EntryField", text: str) -> None:
        if not field.take(text):
            self._dashboard.flash(
                msg("Too long: {limit} characters fit.", limit=field.max_length), Status.FAILED
            )

    def _while_typing(self, field: "EntryField", event: events.Key) -> bool:
        dashboard, key = self._dashboard, event.key
        if event.is_printable and event.character:
            self._enter(field, event.character)
        elif key == "backspace":
            field.action_delete_left()
        elif key in ("enter", "escape"):
            dashboard.close(is_accepted=key == "enter")
        elif key in _ROWS and key not in ("home", "end") and dashboard.sheet:
            dashboard.sheet.move(_ROWS[key])
            dashboard.redraw()
        else:
            return False
        return True

    def _at_once(self, key: str) -> bool:
        """Keys that only move or open something need not wait to be judged."""
        dashboard, action, now = self._dashboard, self._actions.get(key), time.monotonic()
        sheet, outline = dashboard.sheet, dashboard.panes.focused
        if key in self._rows and sheet:
            sheet.move(self._rows[key])
        elif key in self._rows:
            outline.move_to(outline.cursor + self._rows[key], now)
        elif key == "escape":
            dashboard.panes.query = dashboard.panes.query if sheet else ""
            dashboard.close()
        elif key == "enter" and sheet:
            if not isinstance(sheet, Question):
                dashboard.close(is_accepted=isinstance(sheet, Picker))
        elif key in _SIDEWAYS and not sheet:
            outline.fold(now, _SIDEWAYS[key])
        elif action and not sheet and (action in _HARMLESS or ACTIONS[action].kind is Kind.MOVES):
            self._commands.run(action)
        else:
            return False
        dashboard.redraw()
        return True

    def _hold(self, key: str, now: float) -> None:
        self._guard.hold(key, now)
        if self._timer:
            self._timer.stop()
        self._timer = self._dashboard.set_timer(ALONE_FOR + 0.02, lambda: self._settle(time.monotonic()))

    def _settle(self, now: float) -> None:
        verdict = self._guard.settle(now, self._asks_first)
        if isinstance(verdict, Burst):
            self._dashboard.flash(msg("Typing ignored. Wrong pane?"))
        elif verdict:
            self._act(verdict)

    def _act(self, press: Press) -> None:
        dashboard, action = self._dashboard, self._actions.get(press.key)
        sheet = dashboard.sheet
        if isinstance(sheet, Question) and press.key in ("y", "n"):
            dashboard.close()
            if answer := sheet.yes if press.key == "y" else sheet.no:
                answer()
        elif sheet and (press.key == "q" or action is Action.QUIT):
            dashboard.close()
        elif action:
            # Details stay open while keys work through them; a question does not outlive another key.
            if type(sheet) is not Page:
                dashboard.close()
            self._commands.run(action, is_confirmed=press.is_confirmed)
