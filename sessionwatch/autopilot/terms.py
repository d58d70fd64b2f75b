"""A run's terms, said before the user leaves: what it will do, and what could end the night early.

The form and `sessionwatch autopilot` both show them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sessionwatch.autopilot.account import open_units
from sessionwatch.autopilot.client import why_cannot_decline
from sessionwatch.config.values import Settings
from sessionwatch.model.agent import AgentState
from sessionwatch.model.gauges import Band, whole
from sessionwatch.model.run import Bounds
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import ready_units
from sessionwatch.model.text import Message, msg, shorten
from sessionwatch.monitor.advice import with_no_task_to_take
from sessionwatch.system import desktop
from sessionwatch.system.git import read_worktree


class Term(NamedTuple):
    """One sentence about the run that is about to start."""

    text: Message
    is_warning: bool = False


def terms_of(snapshot: Snapshot, settings: Settings, bounds: Bounds, *, is_quick: bool = False) -> list[Term]:
    """In the order in which to show them. `is_quick` leaves out `slow_terms`, which can block."""
    terms = [*_about_list(snapshot, settings), *_about_writing(snapshot, settings)]
    declines = (bounds.on_dialog or settings.autopilot.on_dialog) == "decline"
    warnings = (*_about_dialogs(snapshot, declines), *_about_limits(snapshot, bounds))
    terms += (Term(it, is_warning=True) for it in warnings)
    return terms if is_quick else terms + slow_terms(snapshot, bounds)


def slow_terms(snapshot: Snapshot, bounds: Bounds) -> list[Term]:
    """Those for which the journal, git or the desktop has to be asked. A screen calls this from a worker."""
    return [*_about_last_run(snapshot), *_about_commits(snapshot, bounds), *_about_sleep()]


def _about_list(snapshot: Snapshot, settings: Settings) -> Iterator[Term]:
    work = snapshot.progress.work
    if work is None:
        yield Term(msg("There is no list of tasks to work through."), is_warning=True)
        return
    count, first = len(open_units(work)), next(iter(ready_units(work).values()), None)
    yield Term(msg("List: {file}, with {count} open.", file=work.file, count=count))
    yield from (Term(it.located, is_warning=True) for it in (*work.hidden, *work.notices))
    if first is None:
        yield Term(with_no_task_to_take(snapshot).text if count else msg("No task is open."), is_warning=True)
        return
    yield Term(msg("First: {task}", task=shorten(first.label, 80)))
    if settings.is_max_steps_set and count >= settings.max_steps:
        text = msg(
            "{tasks} tasks are left, and max_steps allows {steps} steps.",
            tasks=count,
            steps=settings.max_steps,
        )
        yield Term(text, is_warning=True)


def _about_writing(snapshot: Snapshot, settings: Settings) -> Iterator[Term]:
    if settings.autopilot.shelve and settings.autopilot.restore_points:
        yield Term(msg("The work of a task that is parked or fails the check is taken out, and kept."))
    if file := snapshot.progress.save_file:
        yield Term(msg("Saves will go to {file}.", file=file))


def _about_dialogs(snapshot: Snapshot, declines: bool) -> Iterator[Message]:
    session = snapshot.session
    if declines and (reason := why_cannot_decline(snapshot)):
        yield msg("Dialogs cannot be declined, so the run would wait at one: {reason}", reason=reason)
    if session.mode_warning:
        yield session.mode_warning
    elif (mode := session.asks_permission) and not declines:
        yield msg("The permission mode ({mode}) can ask, and the run would wait for you there.", mode=mode)
    if snapshot.state is AgentState.WAITING:
        yield msg("The agent is waiting for your answer.")


def _about_limits(snapshot: Snapshot, bounds: Bounds) -> Iterator[Message]:
    used, most = snapshot.seven_day.reading.percent, bounds.max_seven_day
    if snapshot.seven_day.band is Band.RED or (used is not None and most is not None and whole(used) >= most):
        yield msg("7d is already too high, so the run would wrap up at once.")
    elif snapshot.five_hour.band is Band.RED:
        yield msg("5h is high, so the run would begin by waiting for its reset.")


def _about_last_run(snapshot: Snapshot) -> Iterator[Term]:
    """A run does not shelve what an earlier one left in the tree, since the user may have built on it."""
    from sessionwatch.reports.report import latest_run

    work, report = snapshot.progress.work, latest_run(snapshot.project)
    passed_over = open_units(work).keys() - list(ready_units(work))[:1]
    if report is None or report.project not in (None, snapshot.project):
        return
    for task in report.tasks_not_done:
        has_work = any(not report.is_list(file.path) for file in task.change.files)
        if has_work and task.key in passed_over and not (task.is_shelved or task.is_undone):
            text = msg(
                "The last run left unfinished work on {task} in the files. Other tasks may be built on it.",
                task=shorten(task.label, 80),
            )
            yield Term(text, is_warning=True)


def _about_commits(snapshot: Snapshot, bounds: Bounds) -> Iterator[Term]:
    if not bounds.commits:
        return
    from sessionwatch.changes.committing.git_writer import commit_hooks, why_cannot_commit

    if reason := why_cannot_commit(snapshot.project, bounds.branch):
        yield Term(msg("It cannot commit: {reason}", reason=reason), is_warning=True)
        return
    if branch := bounds.branch or ((checkout := read_worktree(snapshot.project)) and checkout.branch):
        yield Term(msg("Each task is committed as it passes, on the branch {branch}.", branch=branch))
    else:
        yield Term(msg("Each task is committed as it passes."))
    if names := commit_hooks(snapshot.project).names:
        yield Term(msg("These git hooks will run: {names}.", names=", ".join(names)))


def _about_sleep() -> Iterator[Term]:
    if not desktop.can_stay_awake():
        text = msg(
            "This machine cannot be kept awake. Turn its sleep off, or the run stands still while it sleeps."
        )
        yield Term(text, is_warning=True)
    if desktop.has_lid():
        yield Term(msg("Leave the lid open and the power plugged in: a closed laptop sleeps."))
