"""The ways into the review and into undo, from the report, the task tree and the turns.

This module is light. It imports theirs when a key first asks for them.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.model.text import msg
from sessionwatch.ui.menu import Choice
from sessionwatch.ui.screens import GuardedScreen, RunAction, in_background
from sessionwatch.ui.task_menu import Send

if TYPE_CHECKING:
    from sessionwatch.changes.selection import Selection
    from sessionwatch.journal.turns import Turn
    from sessionwatch.reports.report import Report
    from sessionwatch.reports.tasks import RunTask
    from sessionwatch.ui.review.items import Item


def as_it_stands(project: Path, report: "Report") -> "Report":
    """Blocks. With its tasks' rounds in other runs, and with what the agent committed marked so."""
    from sessionwatch.reports.lookup import completed

    report = completed(project, report)
    if not report.commits:
        return report
    from sessionwatch.changes.committing.commit import with_commits

    return with_commits(report)


def load_ahead(project: Path, report: "Report", lists: Sequence[str]) -> None:
    """Blocks. Loads the review's code, and the diffs that the report and the review will show first."""
    from sessionwatch.changes.selection import of_task
    from sessionwatch.reports.wording import report_sections
    from sessionwatch.ui.review.items import read_ahead

    import_module("sessionwatch.ui.review.screen")
    listed = [line.task for section in report_sections(report, 0) for line in section.lines if line.task]
    left = [task for task in report.tasks if task.is_done and not task.verdict]
    for task in (*listed[:1], *left[:1]):
        read_ahead(of_task(project, report, task), lists)


class Reviewing:
    def __init__(
        self, screen: GuardedScreen, run: RunAction, request: Send, then: Callable[[], None] = lambda: None
    ) -> None:
        """`run` takes the keys that stop the agent. `then` is called after an undo."""
        self._screen, self._run, self._request, self._then = screen, run, request, then
        self._project = screen.view.snapshot.project

    def choices(self, report: "Report", task: "RunTask") -> list[Choice]:
        if not (report.root and (task.every_change or task.is_done)):
            return []
        label = msg("Bring it back") if task.is_undone or task.is_shelved else msg("Undo it")
        undo = (
            []
            if self._screen.look.settings.read_only
            else [Choice(label, partial(self.undo_task, report, task))]
        )
        return [Choice(msg("Review its changes"), partial(self.review_tasks, report, task)), *undo]

    def review_tasks(self, report: "Report", task: "RunTask | None" = None) -> None:
        """With no task, it begins with the first that waits for a verdict."""
        from sessionwatch.reports.lookup import find_run
        from sessionwatch.ui.review.items import task_items

        project = self._project
        items = task_items(project, report)
        wanted = (
            at for at, it in enumerate(items) if (task.key in it.selection.keys if task else it.is_left)
        )
        self._open(
            items,
            next(wanted, 0),
            lambda: task_items(project, as_it_stands(project, find_run(project, report.run))),
        )

    def show_run(self, report: "Report") -> None:
        from sessionwatch.ui.review.items import run_item

        items = run_item(self._project, report)
        self._open(items, 0, lambda: items)

    def review_turn(self, turn: "Turn") -> None:
        from sessionwatch.journal.turns import turns_of
        from sessionwatch.ui.review.items import turn_items

        project, first = self._project, self._screen.view.turns[0].number

        def items_of(turns: "Iterable[Turn]") -> "list[Item]":
            return turn_items(
                project,
                (it for it in turns if it.number == turn.number or (it.changes and it.number >= first)),
            )

        items = items_of(self._screen.view.turns)
        at = next(at for at, it in enumerate(items) if it.selection.turn == turn.number)
        self._open(items, at, lambda: items_of(turns_of(project)))

    def _open(self, items: "list[Item]", at: int, read_items: "Callable[[], list[Item]]") -> None:
        from sessionwatch.ui.review.screen import ReviewScreen

        screen = self._screen
        if items:
            screen.cover_with(
                ReviewScreen(
                    screen.look,
                    screen.view,
                    items,
                    at,
                    read_items=read_items,
                    run=self._run,
                    request=self._request,
                )
            )
        else:
            screen.flash(msg("No task of this run changed anything."))

    def undo_task(self, report: "Report", task: "RunTask") -> None:
        from sessionwatch.changes.selection import of_task
        from sessionwatch.reports.lookup import with_rounds
        from sessionwatch.ui.review.undoing import Undoing

        def select() -> "Selection":
            whole = with_rounds(self._project, report, [task.key])
            return of_task(self._project, whole, next(it for it in whole.tasks if it.key == task.key))

        in_background(
            self._screen, select, lambda it: Undoing(self._screen, it, self._request, then=self._then).ask()
        )

    def undo_turn(self, turn: "Turn") -> None:
        from sessionwatch.changes.selection import of_turn
        from sessionwatch.ui.review.undoing import Undoing

        Undoing(self._screen, of_turn(self._project, turn), self._request).ask()
