"""Routes every key. Those that can act on the agent first pass the wrong-pane typing guard."""

import time
import unicodedata
from typing import TYPE_CHECKING

from textual import events

from sessionwatch.control.typing_guard import Press
from sessionwatch.core.actions import ACTIONS, Action, Kind
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Status
from sessionwatch.ui.commands import Commands
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.keys import GuardedKeys, is_chord, rows_moved
from sessionwatch.ui.sheets import Page, Picker, Question

if TYPE_CHECKING:
    from sessionwatch.ui.entry import EntryField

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

    def take(self, event: events.Key) -> bool:
        """False leaves the key to Textual, as it does those that edit the field."""
        self._dashboard.touch_sheet()
        if field := self._dashboard.field:
            return self._while_typing(field, event)
        self._keys.take(event)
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
        dashboard, key, sheet = self._dashboard, event.key, self._dashboard.sheet
        if event.character and unicodedata.category(event.character[0]) != "Cc":
            if not is_chord(event):
                self._enter(field, event.character)
        elif key == "backspace":
            field.action_delete_left()
        elif key in ("enter", "escape"):
            dashboard.close(is_accepted=key == "enter")
        elif sheet and key not in ("home", "end") and (rows := rows_moved(key, None, sheet.page)):
            sheet.move(rows)
            dashboard.redraw()
        else:
            return False
        return True

    def _at_once(self, key: str) -> bool:
        """Keys that only move or open something need not wait to be judged."""
        dashboard, action, now = self._dashboard, self._keys.actions.get(key), time.monotonic()
        sheet, outline = dashboard.sheet, dashboard.panes.focused
        rows = rows_moved(key, action, sheet.page if sheet else outline.page)
        if rows and sheet:
            sheet.move(rows)
        elif rows:
            outline.move_to(outline.cursor + rows, now)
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

    def _act(self, press: Press) -> None:
        dashboard, action = self._dashboard, self._keys.actions.get(press.key)
        sheet = dashboard.sheet
        if isinstance(sheet, Question) and press.key in sheet.answers:
            dashboard.close()
            sheet.answers[press.key].give()
        elif sheet and (press.key == "q" or action is Action.QUIT):
            dashboard.close()
        elif action:
            # Details stay open while keys work through them; a question does not outlive another key.
            if type(sheet) is not Page:
                dashboard.close()
            self._commands.run(action, is_confirmed=press.is_confirmed)
