"""Finds a run or one of its tasks, and completes its report with what only git can tell. All of it blocks."""

import contextlib
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.journal.changes import ChangedFile, NetChange, added_up
from sessionwatch.journal.history import every_history, history_of
from sessionwatch.journal.records import Commit
from sessionwatch.model.text import Refusal, msg
from sessionwatch.reports.report import Report, RunReader
from sessionwatch.reports.tasks import RunTask
from sessionwatch.system.git import run_git

if TYPE_CHECKING:
    from sessionwatch.restore.store import RestorePoints

LAST_NIGHT = 24 * 3600
GIT_TIMEOUT = 10.0
_HASH = re.compile("[0-9a-f]{40,64}")


class ProjectRun(NamedTuple):
    project: Path | None
    """None for a run of an earlier release, which did not record it."""
    name: str
    report: Report


def find_run(project: Path, run: str | None = None) -> Report:
    """The latest, or the one whose id is `run` or begins with it. Raises Refusal if there is none."""
    history = history_of(project)
    matching = [it for it in history.runs if run and it.startswith(run)]
    if run is not None and run not in matching and len(matching) != 1:
        raise Refusal(
            msg("{run} does not name one run of this project; see sessionwatch report --list", run=run)
        )
    reader = RunReader(history)
    report = reader.latest() if run is None else reader.read(run if run in matching else matching[0])
    if report is None:
        raise Refusal(
            msg("autopilot has not run in {project}; start it with sessionwatch autopilot", project=project)
        )
    return report


def find_task(report: Report, name: str) -> RunTask:
    require_restore_points(report)
    if task := report.task_named(name):
        return task
    raise Refusal(
        msg("this run has no task {task}; give an id or a number from sessionwatch report", task=name)
    )


def require_restore_points(report: Report) -> Path:
    """Returns the folder that they are of."""
    if report.root is None:
        raise Refusal(msg("this run kept no restore points, so its changes cannot be shown or undone"))
    return report.root


def every_run(project: Path) -> list[Report]:
    """Newest first."""
    reader = RunReader(history := history_of(project))
    return [report for run in reversed(history.runs) if (report := reader.read(run))]


def run_that_lost_tasks(project: Path) -> Report | None:
    """The latest run if it did, passing over later ones that finished no task."""
    reader = RunReader(history := history_of(project))
    reports = filter(None, map(reader.read, reversed(history.runs)))
    found = next((it for it in reports if it.lost_list or it.tasks_done), None)
    return found if found and found.lost_list else None


def last_night(now: float) -> list[ProjectRun]:
    """The runs of every project that are under way or have ended within 24 hours, oldest first."""
    found: dict[str, ProjectRun] = {}
    for history in every_history():
        reader, project, name = (
            RunReader(history),
            history.project,
            Path(history.journal).stem.partition("-")[2],
        )
        for report in filter(None, map(reader.read, reversed(history.runs))):
            # A run that moved to a worktree is in the journals of both.
            if report.run not in found and (report.ended_at or now) > now - LAST_NIGHT:
                found[report.run] = ProjectRun(
                    project, name, completed(project, report) if project else report
                )
    return sorted(found.values(), key=lambda it: it.report.started_at)


def completed(project: Path, report: Report) -> Report:
    """With whole lists of files and net counts, and without commits that were reset or amended away.

    Where git or the restore points cannot tell, the journal's word stands.
    """
    changes = {it for it in (report.change, *(task.change for task in report.tasks)) if not it.is_exact}
    exact: dict[NetChange, NetChange] = {}
    if changes and report.root:
        from sessionwatch.restore.store import RestorePoints

        exact = {change: exact_change(RestorePoints(report.root), change) for change in changes}
    gone = _abandoned_commits(report.root or project, report)
    tasks = {
        id(it): replace(it, change=exact.get(it.change, it.change), commits=_without(it.commits, gone))
        for it in (*report.account, *report.tasks_done)
    }
    return report._replace(
        tasks=tuple(tasks[id(it)] for it in report.tasks),
        tasks_done=tuple(tasks[id(it)] for it in report.tasks_done),
        account=tuple(tasks[id(it)] for it in report.account),
        commits=_without(report.commits, gone),
        change=exact.get(report.change, report.change),
    )


def exact_change(points: "RestorePoints", change: NetChange) -> NetChange:
    with contextlib.suppress(Refusal):  # its restore points have been pruned
        steps = [step for span in change.spans for step in points.changes(*span)]
        first, last = {it.path: it.kind for it in reversed(steps)}, {it.path: it.kind for it in steps}
        lasting = (it for it in steps if (first[it.path], last[it.path]) != ("added", "deleted"))
        files = added_up(ChangedFile(it.path, it.added, it.removed) for it in lasting)
        return NetChange(change.spans, files, len(files))
    return change


def _without(commits: tuple[Commit, ...], hashes: set[str]) -> tuple[Commit, ...]:
    return tuple(commit for commit in commits if commit.hash not in hashes)


def _abandoned_commits(folder: Path, report: Report) -> set[str]:
    """Those that neither a branch nor the commit that the run left leads to."""
    hashes = [it.hash for it in report.commits if _HASH.fullmatch(it.hash)]
    head = report.head if report.head and _HASH.fullmatch(report.head) else "HEAD"
    if not hashes:
        return set()
    asked = ("rev-list", *hashes, "--not", head, "--branches", "--")
    return set((run_git(folder, *asked, timeout=GIT_TIMEOUT) or b"").decode(errors="replace").split())
