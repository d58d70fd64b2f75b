"""What the user has picked to see, undo or commit: a task, a turn or a whole run, with its Changes."""

from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.changes import Change, read_changes
from sessionwatch.journal.entries import parse_entry
from sessionwatch.journal.history import history_of
from sessionwatch.journal.turns import Turn, turns_of
from sessionwatch.model.text import Refusal, Words, clean, msg
from sessionwatch.reports import lookup
from sessionwatch.reports.report import Report
from sessionwatch.reports.tasks import RunTask
from sessionwatch.reports.wording import short_names, task_title
from sessionwatch.system.files import parse


class Selection(NamedTuple):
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
    report = lookup.find_run(project, run)
    lookup.require_restore_points(report)
    return (
        of_run(project, report) if task is None else of_task(project, report, lookup.find_task(report, task))
    )


def of_task(project: Path, report: Report, task: RunTask) -> Selection:
    """A Change that is shared cannot be split, so the tasks that share one come together."""
    keys = {task.key}
    while more := {key for it in report.tasks if it.key in keys for key in it.shared_with} - keys:
        keys |= more
    tasks = tuple(it for it in report.tasks if it.key in keys) or (task,)
    own = [it for it in _of_runs(project, [report.run]) if not keys.isdisjoint(it.owner.keys)]
    sure, unsure = (tuple(it for it in own if it.is_sure is wanted) for wanted in (True, False))
    return Selection(
        project, task_title(task), sure, unsure, report.run, tasks, None, task.is_undone, task.left_by_undo
    )


def of_run(project: Path, report: Report) -> Selection:
    """All that changed from its first restore point to its last, whoever changed it."""
    changes = tuple(Change(report.root, *span) for span in report.change.spans) if report.root else ()
    return Selection(project, msg("The whole run"), changes, run=report.run)


def of_turn(project: Path, turn: Turn) -> Selection:
    title = msg("Turn {number}: {prompt}", number=turn.number, prompt=clean(turn.prompt))
    sure, unsure = (tuple(it for it in turn.changes if it.is_sure is wanted) for wanted in (True, False))
    return Selection(project, title, sure, unsure, turn=turn.number, is_undone=turn.is_undone)


def find_turn(project: Path, name: str) -> Turn:
    """By its number, or "last". Raises Refusal."""
    if not (turns := turns_of(project)):
        raise Refusal(msg("no turn has been recorded in {project}; see sessionwatch turns", project=project))
    if found := turns[-1] if name == "last" else next((it for it in turns if str(it.number) == name), None):
        return found
    raise Refusal(msg("there is no turn {turn}; give `last`, or a number from sessionwatch turns", turn=name))


def history(selection: Selection) -> list[Change]:
    """Everyone's Changes from the first of the selection on, oldest first, with its own among them."""
    own = (*selection.changes, *selection.unsure)
    since, project = min((it.at for it in own), default=float("inf")), selection.project
    every = [
        *_of_runs(project, history_of(project).runs),
        *(it for turn in turns_of(project) for it in turn.changes),
    ]
    return sorted((it for it in every if it.at >= since), key=lambda it: it.at)


def is_tool_record(path: str) -> bool:
    """Beads writes these from its database, so they are no part of a task's change, and we edit none."""
    return "/.beads/" in f"/{path}"


def _of_runs(project: Path, runs: list[str]) -> list[Change]:
    lines = (line for run in runs for line in history_of(project).lines_of(run))
    return list(read_changes(filter(None, (parse_entry(parse(line)) for line in lines))))
