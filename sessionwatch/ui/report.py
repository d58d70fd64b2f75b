"""The latest autopilot run, on a screen of its own."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll

from sessionwatch.control.typing_guard import Press
from sessionwatch.control.view import View
from sessionwatch.core.actions import Action
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Words, msg
from sessionwatch.journal.report import Report, mark_seen
from sessionwatch.journal.report_sections import ReportLine, report_sections
from sessionwatch.ui.details import heading
from sessionwatch.ui.keys import rows_moved
from sessionwatch.ui.lines import spread, wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.screens import GuardedScreen, Lines

WIDEST = 100


def draw_report(look: Look, report: Report, width: int, now: float) -> list[Text]:
    lines: list[Text] = []
    for section in report_sections(report, now):
        lines += [Text()] * bool(lines) + [heading(look, section.title)]
        lines += [it for line in section.lines for it in _lines(look, line, width, section.is_list)]
    return lines


def _lines(look: Look, line: ReportLine, width: int, is_listed: bool) -> Iterator[Text]:
    text = look.text(line.text, look.styles.bands[Band(line.tone)] if line.tone else None)
    detail = look.text(line.detail, look.styles.muted)
    if not detail or text.cell_len + detail.cell_len + 2 > width:
        bullet = 2 * text.plain.startswith("· ")
        yield from wrap(text[bullet:], width, text[:bullet])
        yield from wrap(detail, width, Text("  ")) if detail else ()
    else:
        yield spread(look, text, detail, width) if is_listed else text + "  " + detail


class ReportScreen(GuardedScreen):
    def __init__(self, look: Look, view: View, run: Callable[..., None]) -> None:
        """`run` takes an action of the main screen, so that stop still stops."""
        super().__init__(look)
        self.head, self.body = Lines("head"), Lines("body")
        self._scroller = VerticalScroll(self.body, can_focus=False)
        self._view, self._run = view, run
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield from (self.head, self._scroller, self.foot)

    def on_mount(self) -> None:
        self._note_seen()

    def _note_seen(self) -> None:
        report = self._view.report
        if report and report.reason and not report.is_seen:
            self.app.run_worker(partial(mark_seen, self._view.snapshot.project, report.run), thread=True)

    def follow(self, view: View) -> None:
        if view.report:
            self._view = view
            self.redraw()

    def redraw(self) -> None:
        super().redraw()
        look, width, report, now = self.look, self.app.size.width, self._view.report, self._view.snapshot.now
        if report is None or self._drawn == (width, report, now // 60):
            return
        self._drawn = width, report, now // 60
        title = Text(" ") + look.text(msg("Autopilot's report"), look.styles.strong)
        self.head.show([title, look.sign("─" * width, look.styles.border)])
        self.body.show([Text(" ") + line for line in draw_report(look, report, min(width - 3, WIDEST), now)])

    def leave(self) -> None:
        self._note_seen()  # it may have ended while this was open
        super().leave()

    def hints(self) -> Sequence[tuple[str, Words]]:
        return ("j/k", msg("scroll")), ("q", msg("close"))

    def take_at_once(self, key: str) -> bool:
        scroller = self._scroller
        if rows := rows_moved(key, self.keys.actions.get(key), scroller.size.height):
            scroller.scroll_to(y=scroller.scroll_y + rows, animate=False, immediate=True)
        elif key in ("escape", "enter"):
            self.leave()
        else:
            return False
        return True

    def act(self, press: Press) -> None:
        action = self.keys.actions.get(press.key)
        if press.key == "q" or action in (Action.QUIT, Action.REPORT):
            self.leave()
        elif action:
            self.leave()
            self._run(action, is_confirmed=press.is_confirmed)
