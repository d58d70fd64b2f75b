"""Routes every key. Those that can act on the agent first pass the wrong-pane typing guard."""

import time

from textual import events

from sessionwatch.control.typing_guard import Press
from sessionwatch.core.actions import ACTIONS, Action, Kind
from sessionwatch.ui.commands import Commands
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.keys import GuardedKeys, key_name, rows_moved

_SIDEWAYS = {"left": True, "right": False}
_HARMLESS = (Action.DETAILS, Action.FILTER, Action.PALETTE)


class Keyboard:
    def __init__(self, dashboard: Dashboard, commands: Commands) -> None:
        self._dashboard, self._commands = dashboard, commands
        self._keys = GuardedKeys(
            dashboard,
            dashboard.look.settings.keys,
            at_once=self._at_once,
            act=self._act,
            complain=dashboard.flash,
        )
        self._has_opened_report = False

    def takes_back(self, event: events.Key) -> bool:
        """The report opens before its key has been judged. If that key began a word, it closes again."""
        if not (self._has_opened_report and self._keys.is_holding(event.time)):
            return False
        action = self._keys.actions.get(key := key_name(event))
        if key == "enter" or rows_moved(key, action, page=1):
            return False  # a quick reader is already moving about in it
        if action is not Action.REPORT:
            self._has_opened_report = False
            self._dashboard.app.pop_screen()
        return True

    def take(self, event: events.Key) -> bool:
        """False leaves the key to Textual, as it does those that edit the field."""
        self._dashboard.touch_sheet()
        if self._dashboard.field:
            return self._dashboard.type_key(event)
        self._keys.take(event)
        return True

    def paste(self, text: str) -> None:
        self._dashboard.paste(text)

    def _at_once(self, key: str) -> bool:
        """Keys that only move or open something need not wait to be judged."""
        dashboard, action, now = self._dashboard, self._keys.actions.get(key), time.monotonic()
        outline = dashboard.panes.focused
        self._has_opened_report = False
        if dashboard.sheet:
            return dashboard.steer_sheet(key, action)
        if rows := rows_moved(key, action, outline.page):
            outline.move_to(outline.cursor + rows, now)
        elif key == "escape":
            dashboard.panes.query = ""
        elif key in _SIDEWAYS:
            outline.fold(now, _SIDEWAYS[key])
        elif action and (action in _HARMLESS or ACTIONS[action].kind is Kind.MOVES):
            self._commands.run(action)
        else:
            if action is Action.REPORT and dashboard.view.report:
                self._commands.run(action)
                self._has_opened_report = True
            return False
        dashboard.redraw()
        return True

    def _act(self, press: Press) -> None:
        dashboard, action = self._dashboard, self._keys.actions.get(press.key)
        if self._has_opened_report:
            self._has_opened_report = False
            return
        if dashboard.answer_sheet(press.key, action) or action is None:
            return
        if action is Action.ADVICE:
            self._commands.take_advice(self._keys.pressed_at)
            return
        # The details and help stay open while keys work through them; a question does not outlive a key.
        if dashboard.sheet and not dashboard.sheet.fills_screen:
            dashboard.close()
        self._commands.run(action, is_confirmed=press.is_confirmed)
