"""The part of every screen that holds a sheet: it opens and closes one, places it, and gives it its keys."""

import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.timer import Timer

from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Outcome, Status
from sessionwatch.model.text import Message, msg
from sessionwatch.ui.keys import is_chord, rows_moved
from sessionwatch.ui.layout import WIDE_WIDTH, Panel, place
from sessionwatch.ui.look import Look, css_colour
from sessionwatch.ui.sheets import UNTOUCHED_FOR, Question, Sheet

if TYPE_CHECKING:
    from sessionwatch.ui.entry import EntryField

WHEEL_ROWS = 2
FLASH_FOR = 5.0
Drawn = tuple[Region, list[Text]]


class SheetHost(Screen[None], inherit_bindings=False):
    """A screen with at most one sheet over it. A subclass draws `overlays`, and passes keys on."""

    view: View
    """What sheets are drawn from. Set it before opening one."""

    def __init__(self, look: Look) -> None:
        super().__init__()
        self.look = look
        self.sheet: Sheet | None = None
        self.field: EntryField | None = None
        self.panels: dict[str, Panel] = {}
        self.flashed: Outcome | None = None
        self._expiries: dict[str, Timer] = {}

    def redraw(self) -> None:
        raise NotImplementedError

    def flash(self, text: Message, status: Status = Status.NOTICE, *, stays: bool = False) -> None:
        """Says something on the outcome line, for a few seconds unless it `stays`."""
        self.flashed = Outcome(status, text, 0)
        self.later("flash", FLASH_FOR, (lambda: None) if stays else self.end_flash)
        self.redraw()

    def end_flash(self) -> None:
        self.flashed = None
        self.redraw()

    def later(self, name: str, seconds: float, then: Callable[[], None] = lambda: None) -> None:
        """Calls `then` and redraws, unless another call with this name has taken its place by then."""

        def expire() -> None:
            if self._expiries.get(name) is timer:
                del self._expiries[name]
                then()
                self.redraw()

        if name in self._expiries:
            self._expiries[name].stop()
        self._expiries[name] = timer = self.set_timer(seconds, expire)

    def open(self, sheet: Sheet) -> None:
        while self.sheet:  # one that is dismissed may open another
            self.close()
        self.sheet, self.flashed = sheet, None
        if sheet.entry:
            from sessionwatch.ui.entry import EntryField

            self.field = field = EntryField(sheet.entry.value, sheet.entry.limit, self._typed)
            if sheet.entry.is_draft:
                field.cursor_position = len(field.value)
            self.mount(field)
            self.set_focus(field)
        self.touch_sheet()
        self.redraw()

    def close(self, *, is_accepted: bool = False) -> None:
        if self.field:
            self._typed(self.field.value)  # Enter or Escape can overtake the news of the last keystrokes
        sheet, field, self.sheet, self.field = self.sheet, self.field, None, None
        if field:
            self.set_focus(None)
            field.remove()
        if sheet:
            (sheet.accept if is_accepted else sheet.dismiss)()
            self.redraw()

    def touch_sheet(self) -> None:
        if self.sheet:
            self.later("sheet", UNTOUCHED_FOR, self._expire_sheet)

    def _expire_sheet(self) -> None:
        if self.sheet and self.sheet.may_expire():
            self.close()

    def _typed(self, text: str) -> None:
        if self.sheet and self.field:
            self.sheet.typed(text)
            self.touch_sheet()
            self.redraw()

    def sheet_width(self, width: int) -> int:
        """On a wide screen a sheet covers the left pane exactly, and leaves the right one whole."""
        return width if width < WIDE_WIDTH else width // 2

    def overlays(self, size: Size, top: int, outcome: Region) -> dict[str, Drawn]:
        """The "sheet", which stands on the outcome line, and that line's label while the user types there."""
        sheet, look = self.sheet, self.look
        if sheet is None:
            return {}
        width = size.width if sheet.fills_screen else self.sheet_width(size.width)
        lines = sheet.draw(look, self.view, width, max(outcome.y - top, 3))
        overlays = {"sheet": (Region(0, max(outcome.y - len(lines), 0), width, len(lines)), lines)}
        if sheet.entry and self.field:
            label = Text(" ") + look.heading(sheet.entry.label) + " "
            overlays["outcome"] = outcome, [label]
            room = max(outcome.width - label.cell_len - 1, 1)
            place(self.field, Region(label.cell_len, outcome.y, room, 1))
            self.field.styles.color = css_colour(look.theme.text)
            self.field.styles.background = css_colour(look.theme.background)
        return overlays

    def paste(self, text: str) -> None:
        if self.field is None:
            self.flash(msg("A paste does nothing here. Wrong pane?"))
        elif not self.field.take(text):
            self.flash(msg("Too long: {limit} characters fit.", limit=self.field.max_length), Status.FAILED)

    def type_key(self, event: events.Key) -> bool:
        """A key while the field is open. False leaves it to Textual."""
        key, sheet, field = event.key, self.sheet, self.field
        assert sheet and field
        if event.character and unicodedata.category(event.character[0]) != "Cc":
            if not is_chord(event):
                self.paste(event.character)
        elif key in ("enter", "escape"):
            self.close(is_accepted=key == "enter")
        elif key not in ("home", "end") and (rows := rows_moved(key, None, sheet.page)):
            sheet.move(rows)
            self.redraw()
        else:
            return field.edit(key)
        return True

    def steer_sheet(self, key: str, action: Action | None) -> bool:
        """Takes a key that moves in the open sheet or closes it. False for one that the guard must judge."""
        sheet = self.sheet
        assert sheet
        if rows := rows_moved(key, action, sheet.page):
            sheet.move(rows)
        elif sheet.unfold(key, action):
            pass
        elif key == "escape":
            self.close()
        elif key != "enter":
            return False
        elif not isinstance(sheet, Question):
            self.close(is_accepted=True)
        self.redraw()
        return True

    def answer_sheet(self, key: str, action: Action | None, pressed_at: float) -> bool:
        """Takes a key that has stood alone, if it answers or closes the open sheet."""
        if self.sheet and (answer := self.sheet.answers.get(key)):
            if pressed_at >= self.sheet.asked_at:
                self.sheet.is_answered = True
                self.close()
                answer.give()
        elif self.sheet and (key == "q" or action is Action.QUIT):
            self.close()
        else:
            return False
        return True

    def click_sheet(self, area: Region, y: int) -> None:
        """`y` is a row of the screen, and `area` is where the sheet lies."""
        if self.sheet and y < area.bottom - 1 and self.sheet.point_at(y - area.y):
            self.close(is_accepted=True)
        self.redraw()
