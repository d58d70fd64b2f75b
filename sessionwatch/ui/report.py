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
from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.gauges import Band
from sessionwatch.model.orders import Request
from sessionwatch.model.text import Words, msg
from sessionwatch.reports.lookup import find_run
from sessionwatch.reports.report import Report, mark_seen
from sessionwatch.reports.tasks import RunTask
from sessionwatch.ui.keys import ALONE_FOR, REVIEW_KEY, Press, rows_moved
from sessionwatch.ui.look import Look, rule, spread
from sessionwatch.ui.report_rows import WIDEST, TaskList
from sessionwatch.ui.review.opening import Reviewing, as_it_stands, load_ahead
from sessionwatch.ui.screens import ReadingScreen, RunAction, in_background
from sessionwatch.ui.task_menu import open_task_menu

if TYPE_CHECKING:
    from sessionwatch.ui.review.diff import DiffView

SIDE_BY_SIDE_FROM, LIST_WIDTH = 104, 52
SETTLED_AFTER = 0.1
"""A held key passes many tasks, whose changes are not wanted."""
SEEN_AFTER = ALONE_FOR + 0.1
"""Until then, the key that opened it may turn out to have begun a word in the wrong pane."""
_RUN_STEPS = {"left": -1, "right": 1}


class ReportScreen(ReadingScreen):
    """It opens on the newest unread run, else on the latest, and stays with that run."""

    def __init__(self, look: Look, view: View, run: RunAction, request: Callable[[Request], None]) -> None:
        """`view` has a report. `request` sends what the user asks for about a task."""
        super().__init__(look, view, run)
        assert view.report
        self.body, self._request = TaskList(look, self.end_flash), request
        self._project, self._run_id = view.snapshot.project, (view.report.unread or view.report).run
        self.report = view.report if view.report.run == self._run_id else None
        self._runs: list[str] = []
        self._readings = 0
        self._drawn: object = None
        self._beside: DiffView | None = None
        self._changes_beside: object = None
        self._settling: Timer | None = None

    def compose(self) -> ComposeResult:
        beside = [self._make_beside()] if self._is_split(self.app.size.width) else []
        yield from (self.head, Horizontal(self.body, *beside), self.foot)

    def on_mount(self) -> None:
        self.redraw()  # now, so that the first frame is not an empty one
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
            return as_it_stands(project, report), history_of(project).runs

        def show(found: tuple[Report, list[str]]) -> None:
            if reading == self._readings:
                self.report, self._runs = found
                self.redraw()
                if is_opening and found[0].changes:
                    in_background(self, partial(load_ahead, project, found[0], self._lists))

        in_background(self, read, show)

    def follow(self, view: View) -> None:
        before = self.view
        super().follow(view)
        if view.report != before.report:
            self._read()
        self.redraw()

    def redraw(self) -> None:
        super().redraw()
        look, width, report, now = self.look, self.app.size.width, self.report, self.view.snapshot.now
        title = spread(
            look, look.text(msg("Autopilot's report"), look.styles.strong), self._place(), width - 2
        )
        self.head.show([Text(" ") + title, rule(look, Text(), Text(), width)])
        is_split = self._is_split(width)
        self.body.styles.width = width = LIST_WIDTH if is_split else width
        if report and self._drawn != (drawn := (width, report._replace(is_seen=True), now // 60)):
            self._drawn = drawn
            self.body.lay_out(report, width, now)
        if is_split or self._beside:
            self._show_beside(is_split)

    def sheet_width(self, width: int) -> int:
        return LIST_WIDTH if self._is_split(width) else min(width, WIDEST + 3)

    def _is_split(self, width: int) -> bool:
        return bool(self.report and self.report.changes) and width >= SIDE_BY_SIDE_FROM

    @property
    def _lists(self) -> list[str]:
        return [document.file for document in self.view.snapshot.progress.documents]

    def _make_beside(self) -> "DiffView":
        from sessionwatch.ui.review.diff import DiffView

        self._beside = beside = DiffView(self.look)
        beside.styles.width, beside.styles.margin = "1fr", (0, 0, 0, 1)
        return beside

    def _show_beside(self, is_split: bool) -> None:
        """In a wide pane, the selected task's change stands beside the list."""
        from sessionwatch.changes.selection import of_task
        from sessionwatch.ui.review.diff_lines import Diff
        from sessionwatch.ui.review.items import is_read, read_diff

        if (beside := self._beside) is None:
            self.query_one(Horizontal).mount(beside := self._make_beside())
        task, report = self.body.selected if is_split else None, self.report
        beside.display, beside.left = is_split, LIST_WIDTH + 1
        if not report or (changes := task and task.every_change) == self._changes_beside:
            return
        selection, is_first = task and of_task(self._project, report, task), self._changes_beside is None
        self._changes_beside = changes
        if self._settling:
            self._settling.stop()
        read = partial(read_diff, selection, self._lists) if selection else Diff
        if (is_ready := not selection or is_read(selection)) or is_first:
            beside.load(read, is_read=is_ready)
        else:
            self._settling = self.set_timer(SETTLED_AFTER, partial(beside.load, read))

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
        look, own = self.look, list[tuple[str, Words]]()
        if report.root and report.tasks and self._is_review_key(REVIEW_KEY):
            left = sum(it.is_done and not (it.verdict or it.is_undone or it.later_run) for it in report.tasks)
            own.append((REVIEW_KEY, msg("review ({count} left)", count=left) if left else msg("review")))
        own += [("Enter", msg("open"))] * bool(report.tasks)
        if report.root and report.tasks and not look.settings.read_only:
            is_out = task and (task.is_undone or task.is_shelved)
            own.append((look.key(Action.UNDO), msg("redo") if is_out else msg("undo")))
        own += [(look.key(Action.DIFF), msg("whole diff"))] * bool(report.change.spans)
        return [*own, ("j/k", msg("move")), close]

    def _is_review_key(self, key: str) -> bool:
        """Unless the user has made it a key that stops the agent."""
        action = self.keys.actions.get(key)
        return key == REVIEW_KEY and not (action and ACTIONS[action].halts)

    def take_at_once(self, key: str) -> bool:
        if rows := rows_moved(key, self.keys.actions.get(key), self.body.page):
            self.body.move(rows)
        elif key in _RUN_STEPS:
            self._turn_to(_RUN_STEPS[key])
        elif key == "enter" and self.report and self.report.tasks:
            self._with_task(self._open_menu)
        elif self._is_review_key(key) and self.report:
            self._reviewing.review_tasks(self.report)
        elif key in ("escape", "enter"):
            self.leave()
        else:
            return False
        return True

    def act(self, press: Press) -> None:
        """A key that it has no use for closes it, and goes to the screen beneath."""
        action = self.keys.actions.get(press.key)
        if press.key == "q" or action in (Action.QUIT, Action.REPORT):
            self.leave()
        elif action is Action.UNDO:
            self._with_task(self._reviewing.undo_task)
        elif action is Action.DIFF and self.report:
            self._reviewing.show_run(self.report)
        elif action:
            self.pass_on(action, is_confirmed=press.is_confirmed)

    @property
    def _reviewing(self) -> Reviewing:
        return Reviewing(self, self.pass_on, self._request, self._read)

    def on_screen_resume(self) -> None:
        if self._runs:  # the review has been over it
            self._read()

    def _with_task(self, do: Callable[[Report, RunTask], None]) -> None:
        if self.report and (task := self.body.selected):
            do(self.report, task)
        else:
            self.flash(msg("No task is selected. Move to one with j and k."))

    def _open_menu(self, report: Report, task: RunTask) -> None:
        open_task_menu(self, self._request, task, self._reviewing.choices(report, task))

    def _turn_to(self, step: int) -> None:
        at = self._runs.index(self._run_id) + step if self._run_id in self._runs else -1
        if 0 <= at < len(self._runs):
            self._note_seen()
            self._run_id, self.report, self._drawn = self._runs[at], None, None
            self.body.start_over()
            self._read(is_opening=True)
