"""What the user has picked to see, undo or commit: a task, a turn or a whole run, with its Changes."""

import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.journal.changes import Change
from sessionwatch.journal.turns import Turn, turns_of
from sessionwatch.model.text import Message, Refusal, Words, clean, msg
from sessionwatch.reports import lookup
from sessionwatch.reports.report import Report, RunReader
from sessionwatch.reports.task_lines import short_names, task_title
from sessionwatch.reports.tasks import RunTask
from sessionwatch.restore.disk import checkout_around

if TYPE_CHECKING:
    from sessionwatch.changes.undone import Undone

RECORDED_WITHIN = 2.0


class Selection(NamedTuple):
    """The work of one task, turn or run, and what has become of it since."""

    project: Path
    title: Words
    changes: tuple[Change, ...] = ()
    """Those that are surely its own, over all its rounds, oldest first."""
    unsure: tuple[Change, ...] = ()
    """The mixed and the doubtful ones."""
    run: str | None = None
    tasks: tuple[RunTask, ...] = ()
    """The task, with any others that share a Change with it."""
    turn: int | None = None
    is_undone: bool = False
    left_by_undo: tuple[str, ...] = ()
    """The files that kept some of the change, if it was only partly undone."""
    is_shelved: bool = False
    began: float = 0.0
    """No work on it is older than this."""
    list_file: str | None = None
    """The list that its run kept to."""
    prompt: str = ""
    """The first words of the turn's."""
    is_under_way: bool = False
    is_partial: bool = False
    """No monitor was recording for a part of the turn."""

    @property
    def caveat(self) -> Message | None:
        """Why a turn may have changed more than its Changes show."""
        if self.is_under_way:
            return msg("This turn has not ended yet.")
        return (
            msg("A part of this turn was not recorded, so it may have changed more.")
            if self.is_partial
            else None
        )

    @property
    def keys(self) -> tuple[int, ...]:
        return tuple(task.key for task in self.tasks)

    @property
    def root(self) -> Path:
        """Of its latest Change. Earlier ones have another if the agent moved to a worktree."""
        return next((it.root for it in reversed((*self.unsure, *self.changes))), self.project)

    @property
    def name(self) -> Words:
        """Short, for use in a sentence."""
        return short_names(self.tasks) if self.turn is None else msg("turn {number}", number=self.turn)


def select(
    project: Path, task: str | None = None, run: str | None = None, turn: str | None = None
) -> Selection:
    """From a command's TASK, `--run` and `--turn`. With none, the latest run. Raises Refusal."""
    if turn is not None:
        return of_turn(project, find_turn(project, turn))
    if task is None:
        lookup.require_restore_points(report := lookup.find_run(project, run))
        return of_run(project, report)
    try:
        return of_task(project, *lookup.locate_task(project, task, run))
    except Refusal:
        if run is None and (shelf := _shelf_named(project, task)):  # a shelf outlasts its report
            return of_shelf(project, shelf)
        raise


def of_task(project: Path, report: Report, task: RunTask, *others: RunTask) -> Selection:
    """A Change that is shared cannot be split, so the tasks that share one come together."""
    given = {it.key: it for it in (task, *others)}
    keys = set(given)
    while more := {key for it in report.tasks if it.key in keys for key in it.shared_with} - keys:
        keys |= more
    tasks = tuple(given.get(it.key, it) for it in report.tasks if it.key in keys) or (task,)
    changes = _in_order(change for it in tasks for change in it.every_change)
    first = (
        RunReader(project).read(run)
        if changes and (run := changes[0].owner.run) and run != report.run
        else None
    )
    return Selection(
        project,
        task_title(task),
        changes,
        _in_order(change for it in tasks for change in it.unsure),
        report.run,
        tasks,
        is_undone=task.is_undone,
        left_by_undo=task.left_by_undo,
        is_shelved=task.is_shelved,
        began=(first or report).started_at,
        list_file=report.list_file,
    )


def of_run(project: Path, report: Report) -> Selection:
    return Selection(project, msg("The whole run"), report.whole_changes, run=report.run)


def of_turn(project: Path, turn: Turn) -> Selection:
    title = msg("Turn {number}: {prompt}", number=turn.number, prompt=clean(turn.prompt))
    sure, unsure = (tuple(it for it in turn.changes if it.is_sure is wanted) for wanted in (True, False))
    return Selection(
        project,
        title,
        sure,
        unsure,
        turn=turn.number,
        is_undone=turn.is_undone,
        began=turn.at,
        prompt=turn.prompt,
        is_under_way=turn.is_under_way,
        is_partial=turn.is_partial,
    )


def of_shelf(project: Path, shelf: "Undone") -> Selection:
    """From what the shelf itself has kept."""
    root, _, subject = shelf
    names = zip(subject.names, subject.titles, strict=True)
    tasks = tuple(RunTask(key, id=name, label=title, is_shelved=True) for (key, name), title in names)
    changes = tuple(Change(root, before, after) for before, after in subject.spans)
    return Selection(project, task_title(tasks[0]), changes, (), subject.run, tasks, is_shelved=True)


def _shelf_named(project: Path, name: str) -> "Undone | None":
    """Raises Refusal if only a folder that has gone has such a shelf, since that may be this project."""
    from sessionwatch.changes.undone import undone_anywhere, undone_in

    start = re.compile(rf"{re.escape(name.strip())}(?!\w)", re.IGNORECASE)
    shelves = [
        it for it in undone_anywhere() if it.subject.is_shelf and any(map(start.match, it.subject.titles))
    ]
    if own := next((it for it in undone_in(project) if it in shelves), None):
        return own
    if moved := next((it for it in shelves if not it.root.is_dir()), None):
        raise Refusal(
            msg(
                "the work on {task} is shelved for {folder}, which is gone; if it moved, move it back",
                task=clean(moved.subject.titles[0]),
                folder=moved.root,
            )
        )
    return None


def find_turn(project: Path, name: str) -> Turn:
    """By its number, or "last". Raises Refusal. One that has just ended gets a moment to be recorded."""
    deadline = time.monotonic() + RECORDED_WITHIN
    while (turn := _turn_named(project, name)).is_under_way and time.monotonic() < deadline:
        time.sleep(0.1)
    return turn


def _turn_named(project: Path, name: str) -> Turn:
    if not (turns := turns_of(project)):
        raise Refusal(msg("no turn has been recorded in {project}; see sessionwatch turns", project=project))
    if found := turns[-1] if name == "last" else next((it for it in turns if str(it.number) == name), None):
        return found
    raise Refusal(msg("there is no turn {turn}; give `last`, or a number from sessionwatch turns", turn=name))


def history(selection: Selection) -> list[Change]:
    """Everyone's Changes from the first of the selection on, oldest first, with its own among them."""
    own = _in_order((*selection.changes, *selection.unsure))
    firsts = {change.root: change for change in reversed(own)}
    return [
        it for first in reversed(firsts.values()) for it in lookup.changes_since(selection.project, first)
    ]


def project_in(selection: Selection, root: Path) -> Path:
    """The folder in `root` that has the project's list. If `root` is another worktree, it is in that one."""
    project = selection.project
    top = checkout_around(project) or root
    if project.is_relative_to(root) and root.is_relative_to(top):
        return project
    counterpart = root / project.relative_to(top) if project.is_relative_to(top) else root
    return counterpart if counterpart.is_dir() else root


def _in_order(changes: Iterable[Change]) -> tuple[Change, ...]:
    """Each once, oldest first."""
    each = {(it.root, it.span, it.at): it for it in changes}
    return tuple(sorted(each.values(), key=lambda it: it.at))
