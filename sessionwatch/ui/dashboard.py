"""The main screen: lays its panels out, has each drawn from the current View, and routes its keys."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.geometry import Region, Size

from sessionwatch.control.engine import View
from sessionwatch.model.actions import ACTIONS, Action, Kind
from sessionwatch.ui.footer import (
    OUTCOME_LINES,
    AdviceInSight,
    Offer,
    draw_footer,
    draw_outcome,
    main_hints,
)
from sessionwatch.ui.gauges import draw_plot, draw_usage, has_plot
from sessionwatch.ui.header import age_changes_in, draw_header
from sessionwatch.ui.keys import REVIEW_KEY, Press, key_name, rows_moved
from sessionwatch.ui.layout import Needs, Panel, arrange, notices_width
from sessionwatch.ui.look import Look
from sessionwatch.ui.notices import STALLED_AFTER, Notice, draw_notices, notices_of, stall_notice
from sessionwatch.ui.screens import GuardedScreen
from sessionwatch.ui.sheet_host import WHEEL_ROWS
from sessionwatch.ui.tasks import Panes, extra_lines
from sessionwatch.ui.turns import TurnsPane, has_pane

if TYPE_CHECKING:
    from sessionwatch.journal.turns import Turn
    from sessionwatch.ui.commands import Commands

_PANELS = ("header", "usage", "plot", "notices", "plan", "todo", "turns", "sheet", "outcome", "footer")
_SIDEWAYS = {"left": True, "right": False}
_HARMLESS = (Action.DETAILS, Action.FILTER, Action.PALETTE)


class Dashboard(GuardedScreen):
    def __init__(self, view: View, look: Look, commands: "Callable[[], Commands]") -> None:
        """`commands` is called with the first key, so that the first frame does not wait for their code."""
        super().__init__(look)
        self.view, self._commands = view, cache(commands)
        self.panes, self.turns = Panes(), TurnsPane()
        self.panels = {name: Panel(name) for name in _PANELS}
        self.awaited: tuple[Callable[[View], bool], Callable[[], None]] | None = None
        """What to do as soon as a view meets a condition."""
        self.advice = AdviceInSight()
        self._advised: Offer | None = None
        self._stalled_for = 0.0
        self._notices: list[Notice] = []
        self._has_opened_report = False

    def compose(self) -> ComposeResult:
        yield from self.panels.values()

    def on_mount(self) -> None:
        self.redraw()

    def follow(self, view: View) -> None:
        if view.log[-1:] != self.view.log[-1:] or view.waiting != self.view.waiting:
            self.flashed = None
        self.view = view
        if (awaited := self.awaited) and awaited[0](view):
            self.awaited = None
            awaited[1]()
        self.redraw()

    def show_stall(self, seconds: float) -> None:
        """`seconds`: how long the engine has been at its present step."""
        before, self._stalled_for = self._stalled_for, seconds if seconds >= STALLED_AFTER else 0
        if before or self._stalled_for:
            self.redraw()

    @property
    def _shows_turns(self) -> bool:
        return has_pane(self.look, self.view)

    @property
    def selected_turn(self) -> "Turn | None":
        """The one under the cursor, else the last."""
        return self.turns.selected if self._shows_turns else next(reversed(self.view.turns), None)

    def redraw(self, size: Size | None = None) -> None:
        size, look, view = size or self.app.size, self.look, self.view
        self.panes.update(view.snapshot.progress, time.monotonic())
        self.turns.update(view)
        if self.panes.has_marks and "marks" not in self._expiries:
            self.later("marks", 1)
        self._notices = self._notices_now(notices_width(size))
        advising = next((notice for notice in self._notices if notice.advised), None)
        self._advised = advising.advised if advising else None
        regions = arrange(size, self._needs(size))
        self.panes.in_sight = [name for name in self.panes.outlines if name in regions]
        outcome = regions["outcome"] or Region(0, size.height - 1, size.width, 1)
        top = min(regions.get("header", Region()).height, 1) if outcome.y > 4 else 0
        overlays = self.overlays(size, top, outcome)  # first, as drawing a sheet settles its hints
        drawn = {name: (area, self._draw(name, area)) for name, area in regions.items() if area} | overlays
        if self.sheet and not self.field and "footer" not in regions:  # too small a screen to have one
            drawn["outcome"] = outcome, self._draw("footer", outcome)
        for name, panel in self.panels.items():
            area, lines = drawn.get(name, (Region(), []))
            panel.show(area, lines, look.styles.base)
        is_in_sight = advising and not self.sheet and self._shows(advising.offer, advising.fuller_offer)
        self.advice.show(self._advised if is_in_sight else None, time.monotonic())

    def _shows(self, *texts: Text | None) -> bool:
        """Whether any of them was drawn whole. A small screen leaves some out."""
        panels = self.panels["notices"], self.panels["footer"]
        lines = (line.plain[: panel.area.width] for panel in panels for line in panel.lines)
        return any(text.plain in line for line in lines for text in texts if text)

    def _notices_now(self, width: int) -> list[Notice]:
        if self._stalled_for:
            return [stall_notice(self.look, self._stalled_for)]
        snapshot = self.view.snapshot
        elapsed = 0 if snapshot.monotonic is None else time.monotonic() - snapshot.monotonic
        if (wait := age_changes_in(snapshot, snapshot.now + elapsed)) and "age" not in self._expiries:
            self.later("age", wait)
        return list(notices_of(self.look, self.view, width, elapsed=elapsed))

    def _needs(self, size: Size) -> Needs:
        @cache
        def notice_lines(width: int) -> int:
            return len(draw_notices(self.look, self._notices, width))

        @cache
        def outcome_lines(width: int) -> int:
            return (
                1
                if self.field
                else len(draw_outcome(self.look, self.view, self.flashed, width, OUTCOME_LINES))
            )

        panes = self.panes
        wanted = {
            name: rows + extra_lines(self.look, panes.outlines[name], size.width)
            for name, rows in panes.rows_wanted().items()
        }
        return Needs(
            {"turns": self.turns.rows_wanted()} if self._shows_turns else wanted,
            "turns" if self._shows_turns else panes.focus,
            notice_lines,
            sum(notice.is_essential for notice in self._notices),
            outcome_lines,
            has_plot(self.view.snapshot),
        )

    def _draw(self, name: str, area: Region) -> list[Text]:
        look, view, (width, height) = self.look, self.view, area.size
        if name in self.panes.outlines:
            return self.panes.draw(look, view.snapshot, name, area.size)
        if name == "turns":
            return self.turns.draw(look, view, area.size)
        if name == "footer" and self.field and self.flashed:  # the field covers the outcome line
            return draw_outcome(look, view, self.flashed, width, height)
        if name == "footer":
            hints = self.sheet.hints if self.sheet else main_hints(look, view, self._advised)
            return draw_footer(look, hints, width, is_right=area.x > 0, height=height)
        draw = {
            "header": partial(draw_header, look, view, is_stalled=bool(self._stalled_for)),
            "usage": partial(draw_usage, look, view.snapshot, is_stalled=bool(self._stalled_for)),
            "plot": partial(draw_plot, look, view.snapshot),
            "notices": partial(draw_notices, look, self._notices),
            "outcome": partial(draw_outcome, look, view, self.flashed),
        }
        return draw[name](width, height)

    def take_at_once(self, key: str) -> bool:
        """Keys that only move or open something need not wait to be judged."""
        action, outline, now = self.keys.actions.get(key), self.panes.focused, time.monotonic()
        self._has_opened_report = False
        if self._shows_turns and (rows := rows_moved(key, action, self.turns.cursor.page)):
            self.turns.move(rows)
        elif rows := rows_moved(key, action, outline.page):
            outline.move_to(outline.cursor.row + rows, now)
        elif key == "escape":
            self.panes.query = ""
        elif key in _SIDEWAYS:
            outline.fold(now, _SIDEWAYS[key])
        elif action and (action in _HARMLESS or ACTIONS[action].kind is Kind.MOVES):
            self._commands().run(action)
        else:
            if action is Action.REPORT and self.view.report:
                self._commands().run(action)
                self._has_opened_report = True
            return False
        self.redraw()
        return True

    def takes_back(self, event: events.Key) -> bool:
        """The report opens before its key has been judged. If that key began a word, it closes again."""
        if not (self._has_opened_report and self.keys.is_holding(event.time)):
            return False
        action = self.keys.actions.get(key := key_name(event))
        if key in ("enter", REVIEW_KEY) or rows_moved(key, action, page=1):
            return False  # a quick reader is already moving about in it
        if action is not Action.REPORT:
            self._has_opened_report = False
            self.app.pop_screen()
        return True

    def act(self, press: Press) -> None:
        action = self.keys.actions.get(press.key)
        if self._has_opened_report:
            self._has_opened_report = False
        elif action is Action.ADVICE:
            self._commands().take_advice(self.keys.pressed_at)
        elif action:
            # The details and help stay open while keys work through them; a question does not outlive a key.
            if self.sheet and not self.sheet.fills_screen:
                self.close()
            self._commands().run(action, is_confirmed=press.is_confirmed)

    def on_click(self, event: events.Click) -> None:
        name = event.widget.id if event.widget else None
        if name not in self.panels:
            return
        area = self.panels[name].area
        y = event.screen_y - area.y
        if self.sheet and name == "sheet":
            self.click_sheet(area, event.screen_y)
        elif name == "turns" and not self.sheet:
            self.turns.click(y - 1)
        elif name in self.panes.outlines and not self.sheet:
            self.panes.click(name, y - 1 if y < area.height - 1 else -1, time.monotonic())
        self.redraw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -WHEEL_ROWS)

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        if self.sheet:
            self.sheet.move(rows)
        elif self._shows_turns:
            self.turns.move(rows // WHEEL_ROWS)
        for name, outline in self.panes.outlines.items():
            if not self.sheet and self.panels[name].area.contains(event.screen_x, event.screen_y):
                outline.scroll(rows, time.monotonic())
        self.redraw()
