"""What the user can do with a task's change, from the report or from the task tree: see it, and undo it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.orders import Status
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.reports.report import Report
from sessionwatch.reports.tasks import RunTask
from sessionwatch.reports.wording import task_title
from sessionwatch.ui.look import Look
from sessionwatch.ui.menu import Choice
from sessionwatch.ui.report_rows import draw_line
from sessionwatch.ui.screens import GuardedApp, RunAction, in_background
from sessionwatch.ui.sheet_host import SheetHost
from sessionwatch.ui.sheets import Page, Question, paragraphs

if TYPE_CHECKING:
    from sessionwatch.changes.patches import PatchLine
    from sessionwatch.changes.undo import Proposal


MOST_FILES = 100


def change_choices(screen: SheetHost, key: int | None, run: RunAction) -> list[Choice]:
    """For the task tree. Empty unless the latest run changed something for that task."""
    report = screen.view.report
    task = next((it for it in report.tasks if it.key == key), None) if report else None
    return ChangeActions(screen, report, run).choices(task) if report and task else []


class ChangeActions:
    """Nothing here is written without a `y`. The diff and undo are imported when they are first wanted."""

    def __init__(
        self, screen: SheetHost, report: Report, run: RunAction, on_done: Callable[[], None] | None = None
    ) -> None:
        self._screen, self._report, self._run, self._on_done = screen, report, run, on_done

    def choices(self, task: RunTask) -> list[Choice]:
        if not (self._report.root and (task.change.spans or task.done)):
            return []
        choices = [Choice(msg("Show its changes"), partial(self.show, task))] * bool(task.change.spans)
        label = msg("Bring it back") if task.is_undone else msg("Undo it")
        return choices + [Choice(label, partial(self.undo, task))] * (
            not self._screen.look.settings.read_only
        )

    def show(self, task: RunTask | None) -> None:
        """With no task, the whole run's."""
        from sessionwatch.ui.diff import DiffScreen

        app, title = self._screen.app, task_title(task) if task else msg("The whole run")
        assert isinstance(app, GuardedApp)
        app.open(DiffScreen(self._screen.look, title, partial(self.read, task), self._run))

    def read(self, task: RunTask | None) -> "list[PatchLine]":
        """Blocks."""
        from sessionwatch.changes.patches import lines_for_review

        lists = [document.file for document in self._screen.view.snapshot.progress.documents]
        return lines_for_review(self._report, task.change if task else self._report.change, lists)

    def undo(self, task: RunTask) -> None:
        """Asks whether to undo it, or to bring it back if it is undone."""
        screen, settings, snapshot = self._screen, self._screen.look.settings, self._screen.view.snapshot

        def propose() -> "Proposal | Message":
            from sessionwatch.changes.undo import propose_redo, propose_undo

            try:
                if task.is_undone:
                    return propose_redo(snapshot.project, settings, task)
                return propose_undo(snapshot.project, self._report, task, snapshot.progress, settings)
            except Refusal as refusal:
                return refusal.reason

        if settings.read_only:
            screen.flash(msg("Undo is off, since this monitor is read-only."), Status.FAILED)
        else:
            screen.flash(msg("Working out what would change…"), Status.WAITING)
            in_background(screen, propose, self._ask)

    def _ask(self, proposal: "Proposal | Message") -> None:
        from sessionwatch.changes.undo import preview_lines

        screen = self._screen
        if screen.sheet or not screen.is_active:
            return  # the user has gone on, and a `y` that is meant for something else must not land here
        if isinstance(proposal, Message):
            page = Page(msg("Not possible"), paragraphs(proposal))  # it may be too long for the outcome line
            page.fills_screen, page.hints = False, (("q", msg("close")),)
            screen.open(page)
            return
        lines = list(preview_lines(proposal, MOST_FILES))

        def body(look: Look, _: View, width: int) -> list[Text]:
            return [row for line in lines for row in draw_line(look, line, width)]

        title = msg("Bring this back?") if proposal.plan.redoes else msg("Undo this?")
        screen.open(Question(title, body, partial(self._carry_out, proposal)))

    def _carry_out(self, proposal: "Proposal") -> None:
        from sessionwatch.changes.undo import carry_out

        def done(_: None) -> None:
            self._screen.flash(
                msg("Brought back.") if proposal.plan.redoes else msg("Undone."), Status.DELIVERED
            )
            if self._on_done:
                self._on_done()

        in_background(self._screen, partial(carry_out, proposal, self._screen.look.settings), done)
