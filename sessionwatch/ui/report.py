"""An autopilot run's report, as a list that the user works through."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.timer import Timer

from sessionwatch.control.engine import View
from sessionwatch.journal.history import history_of
from sessionwatch.model.gauges import Band
from sessionwatch.model.orders import Request, Status
from sessionwatch.model.text import Words, msg
from sessionwatch.reports.lookup import completed, find_run
from sessionwatch.reports.report import Report, mark_seen
from sessionwatch.reports.tasks import RunTask
from sessionwatch.ui.changes import ChangeActions
from sessionwatch.ui.keys import ALONE_FOR, Press, rows_moved
from sessionwatch.ui.look import Look
from sessionwatch.ui.report_rows import WIDEST, TaskList
from sessionwatch.ui.screens import ReadingScreen, RunAction, in_background
from sessionwatch.ui.task_menu import open_task_menu

if TYPE_CHECKING:
    from sessionwatch.ui.diff import DiffView

SIDE_BY_SIDE_FROM, LIST_WIDTH = 104, 52
SETTLED_AFTER = 0.1
"""A held key passes many tasks, whose changes are not wanted."""
SEEN_AFTER = ALONE_FOR + 0.1
"""Until then, the key that opened it may turn out to have begun a word in the wrong pane."""
UNDO_KEY, DIFF_KEY = "u", "D"
_RUN_STEPS = {"left": -1, "right": 1}


class ReportScreen(ReadingScreen):
    """It opens on the newest unread run, else on the latest, and stays with that run."""

    def __init__(self, look: Look, view: View, run: RunAction, request: Callable[[Request], None]) -> None:
        """`view` has a report. `request` sends what the user asks for about a task."""
        super().__init__(look, run)
        assert view.report
        self.view, self.body, self._request = view, TaskList(look, self.end_flash), request
        self._project, self._run_id = view.snapshot.project, (view.report.unread or view.report).run
        self.report = view.report if view.report.run == self._run_id else None
        self._runs: list[str] = []
        self._readings = 0
        self._drawn: object = None
        self._panes = Horizontal(self.body)
        self._beside: DiffView | None = None
        self._spans_beside: object = None
        self._settling: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (self.head, self._panes, self.foot)

    def on_mount(self) -> None:
        if self.report is None:
            self.call_after_refresh(self._read)
        self.set_timer(SEEN_AFTER, partial(self._read, is_opening=True))

    def _read(self, *, is_opening: bool = False) -> None:
        project, run = self._project, self._run_id
        known = self.view.report if is_opening and self.view.report and self.view.report.run == run else None
        self._readings = reading = self._readings + 1

        def read() -> tuple[Report, list[str]]:
            report = known or find_run(project, run)
            if is_opening and report.reason and not report.is_seen:
                mark_seen(project, run)
                report = report._replace(is_seen=True)
            return completed(project, report), history_of(project).runs

        def show(found: tuple[Report, list[str]]) -> None:
            if reading == self._readings:
                self.report, self._runs = found
                self.redraw()

        in_background(self, read, show)

    def follow(self, view: View) -> None:
        before, self.view = self.view, view
        if view.log and view.log[-1:] != before.log[-1:]:
            self.flash(view.log[-1].text, view.log[-1].status, stays=view.log[-1].status is Status.FAILED)
        if view.report != before.report:
            self._read()
        self.redraw()

    def redraw(self) -> None:
        super().redraw()
        look, width, report, now = self.look, self.app.size.width, self.report, self.view.snapshot.now
        self.show_title(look.text(msg("Autopilot's report"), look.styles.strong), self._place())
        is_split = self._is_split(width)
        self.body.styles.width = width = LIST_WIDTH if is_split else width
        if is_split or self._beside:
            self._show_beside(is_split)
        if report and self._drawn != (drawn := (width, report._replace(is_seen=True), now // 60)):
            self._drawn = drawn
            self.body.lay_out(report, width, now)

    def sheet_width(self, width: int) -> int:
        return LIST_WIDTH if self._is_split(width) else min(width, WIDEST + 3)

    def _is_split(self, width: int) -> bool:
        return bool(self.report and self.report.stretches) and width >= SIDE_BY_SIDE_FROM

    def _show_beside(self, is_split: bool) -> None:
        """In a wide pane, the selected task's change stands beside the list."""

        def load() -> None:
            from sessionwatch.ui.diff import DiffView

            task, report = self.body.selected if is_split else None, self.report
            if self._beside is None:
                self._panes.mount(beside := DiffView(self.look))
                beside.styles.width, beside.styles.margin, self._beside = "1fr", (0, 0, 0, 1), beside
            self._beside.display = is_split
            if report and (spans := task and task.change.spans) != self._spans_beside:
                self._spans_beside = spans
                self._beside.load(task and partial(ChangeActions(self, report, self.pass_on).read, task))

        if self._settling:
            self._settling.stop()
        self._settling = self.set_timer(SETTLED_AFTER, load)

    def _place(self) -> Text:
        """Which of the project's runs this is."""
        look, runs = self.look, self._runs
        if self._run_id not in runs or len(runs) == 1:
            return Text()
        unread = len(self.report.other_unread) if self.report else 0
        flag = look.text(
            msg("{count} unread", count=unread) if unread else "", look.styles.bands[Band.YELLOW]
        )
        earlier, later = "<>" if look.settings.ascii else "←→"
        place = look.text(f"{earlier} {runs.index(self._run_id) + 1}/{len(runs)} {later}", look.styles.muted)
        return Text(" ").join(filter(None, (flag, place)))

    def leave(self) -> None:
        self._note_seen()
        super().leave()

    def _note_seen(self) -> None:
        """It may have ended while this was open."""
        if self.report and self.report.reason and not self.report.is_seen:
            self.app.run_worker(partial(mark_seen, self._project, self.report.run), thread=True)

    def hints(self) -> Sequence[tuple[str, Words]]:
        report, task, close = self.report, self.body.selected, ("q", msg("close"))
        if not (report and (report.tasks or report.change.spans)):
            return ("j/k", msg("scroll")), close
        own: list[tuple[str, Words]] = [("Enter", msg("open"))] * bool(report.tasks)
        if report.root and report.tasks and not self.look.settings.read_only:
            own.append((UNDO_KEY, msg("redo") if task and task.is_undone else msg("undo")))
        own += [(DIFF_KEY, msg("whole diff"))] * bool(report.change.spans)
        # A letter that the user has given to an action keeps that meaning.
        return [*(hint for hint in own if hint[0] not in self.keys.actions), ("j/k", msg("move")), close]

    def take_at_once(self, key: str) -> bool:
        if rows := rows_moved(key, self.keys.actions.get(key), self.body.page):
            self.body.move(rows)
        elif key in _RUN_STEPS:
            self._turn_to(_RUN_STEPS[key])
        elif key == "enter" and self.report and self.report.tasks:
            self._with_task(self._open_menu)
        elif key in ("escape", "enter"):
            self.leave()
        else:
            return False
        return True

    def act(self, press: Press) -> None:
        report = self.report
        if press.key in self.keys.actions or not report or press.key not in (UNDO_KEY, DIFF_KEY):
            super().act(press)
        elif press.key == UNDO_KEY:
            self._with_task(ChangeActions.undo)
        else:
            ChangeActions(self, report, self.pass_on).show(None)

    def _with_task(self, do: Callable[[ChangeActions, RunTask], None]) -> None:
        if self.report and (task := self.body.selected):
            do(ChangeActions(self, self.report, self.pass_on, self._read), task)
        else:
            self.flash(msg("No task is selected. Move to one with j and k."))

    def _open_menu(self, changes: ChangeActions, task: RunTask) -> None:
        question = task.question if task.why == "question" and not task.answer else None
        open_task_menu(
            self, self._request, task.key, task.label, question=question or "", own=changes.choices(task)
        )

    def _turn_to(self, step: int) -> None:
        at = self._runs.index(self._run_id) + step if self._run_id in self._runs else -1
        if 0 <= at < len(self._runs):
            self._note_seen()
            self._run_id, self.report, self._drawn = self._runs[at], None, None
            self.body.start_over()
            self._read(is_opening=True)
