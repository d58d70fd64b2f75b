"""Finds a run or a task by what the user typed, and adds what one run's entries cannot tell.

That is a task's rounds in other runs, exact counts from the restore points, and which commits git still
has. All of it blocks, so the screen calls it on a thread.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.archive import entries_in
from sessionwatch.journal.changes import Change, read_changes
from sessionwatch.journal.history import RunHistory, every_history, history_of
from sessionwatch.journal.records import Verdict
from sessionwatch.model.text import Refusal, msg
from sessionwatch.reports.net_change import NetChange, counted, net_change
from sessionwatch.reports.report import Report, RunReader
from sessionwatch.reports.tasks import RunTask

LAST_NIGHT = 24 * 3600
GIT_TIMEOUT = 10.0
_HASH = re.compile("[0-9a-f]{40,64}")


class ProjectRun(NamedTuple):
    name: str
    """The project's, for a report that does not have its path."""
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
    brought_back = [it.key for it in report.tasks if it.was_brought_back]
    return with_rounds(project, report, brought_back) if brought_back else report


def locate_task(project: Path, name: str, run: str | None = None) -> tuple[Report, RunTask]:
    """The task with this id or number, with all its rounds, and its run. Raises Refusal if there is none.

    An id wins, and is looked for in every run unless `run` names one. A number is one in the latest report.
    """
    latest = find_run(project, run)
    found = _with_id([latest] if run else _runs_that_may_have(project, latest, name), name)
    report, task = found or (latest, latest.task_named(name))
    if task is None and run:
        raise Refusal(
            msg("this run has no task {task}; give an id or a number from sessionwatch report", task=name)
        )
    if task is None:
        raise Refusal(
            msg("no run has a task {task}; give an id or a number from sessionwatch report", task=name)
        )
    require_restore_points(report)
    report = with_rounds(project, report, {task.key, *task.shared_with})
    return report, next(it for it in report.tasks if it.key == task.key)


def _with_id(reports: Iterable[Report], name: str) -> tuple[Report, RunTask] | None:
    """From the first report that has work on it. A run that only finds a task still parked lists it too."""
    first = None
    for report in reports:
        if (task := report.task_with_id(name)) and (first is None or task.label == first[1].label):
            if task.every_change or task.unsure or task.is_done:
                return report, task
            first = first or (report, task)
    return first


def _runs_that_may_have(project: Path, latest: Report, name: str) -> Iterator[Report]:
    """Newest first, and folded only as they are needed."""
    yield latest
    reader = RunReader(history := history_of(project))
    for run in reversed(history.runs):
        if run != latest.run and _may_have_id(history, run, name) and (report := reader.read(run)):
            yield report


def _may_have_id(history: RunHistory, run: str, name: str) -> bool:
    """Spares the folding of most runs. Only ASCII is stored as it is written."""
    wanted = name.strip().lower()
    if not re.fullmatch(r"[ -~]+", wanted) or set(wanted) & set('"\\'):
        return True
    named = rb'"(?:id|task)": "' + re.escape(wanted.encode()) + rb"(?!\w)"
    return bool(re.search(named, b"".join(history.lines_of(run)).lower()))


def require_restore_points(report: Report) -> Path:
    """Returns the folder of the first."""
    if report.root is None:
        raise Refusal(msg("this run kept no restore points, so its changes cannot be shown or undone"))
    return report.root


def every_run(project: Path) -> list[Report]:
    """Newest first."""
    reader = RunReader(history := history_of(project))
    return [report for run in reversed(history.runs) if (report := reader.read(run))]


def tasks_to_review(project: Path) -> list[tuple[Report, RunTask]]:
    """The finished tasks of every run that are not undone, sent back or committed by us, oldest first."""
    reports = every_run(project)[::-1]
    return [
        (report, task)
        for report in (_with_rounds_in(it, reports) for it in reports)
        for task in report.tasks_done
        if task.key and task.verdict in (None, Verdict.KEPT) and not (task.is_undone or task.later_run)
    ]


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
        name = Path(history.journal).stem.partition("-")[2]
        reader = RunReader(history_of(history.project) if history.project else history)
        for run in (it for it in reversed(history.runs) if it not in found):
            if (report := reader.read(run)) and (report.ended_at or now) > now - LAST_NIGHT:
                found[run] = ProjectRun(name, completed(report.project, report) if report.project else report)
    return sorted(found.values(), key=lambda it: it.report.started_at)


def changes_since(project: Path, first: Change) -> list[Change]:
    """This Change and every later one of its folder, whoever made it, by day or by night, in order."""
    changes = read_changes(entries_in(history_of(project).change_lines()))
    later = sorted(
        (it for it in changes if it.root == first.root and it.at >= first.at), key=lambda it: it.at
    )
    return later[later.index(first) :] if first in later else [first, *later]


def with_rounds(project: Path, report: Report, keys: Collection[int] | None = None) -> Report:
    """Its tasks get their Changes from earlier runs, and learn of later ones. `keys` chooses the tasks."""
    reader = RunReader(history := history_of(project))
    runs = {report.run, *history.runs_with([it.key for it in report.tasks] if keys is None else keys)}
    reports = (report if run == report.run else reader.read(run) for run in history.runs if run in runs)
    return _with_rounds_in(report, [*filter(None, reports)])


def _with_rounds_in(report: Report, reports: Sequence[Report]) -> Report:
    """`reports` are oldest first, and this one is among them."""
    runs = [it.run for it in reports]
    if report.run not in runs or len(runs) == 1:
        return report
    at = runs.index(report.run)
    worked = [
        {it.key: it for it in other.tasks if it.every_change or it.starts_afresh or it.is_done}
        for other in reports
    ]

    def add_rounds(task: RunTask) -> RunTask:
        rounds = [it.get(task.key) for it in worked]
        later = next(filter(None, rounds[at + 1 :]), None)
        if later and _is_next_round(task, later):
            task = replace(task, later_run=later.run, is_shelved=False)
        return _after(task, filter(None, reversed(rounds[:at])))

    report = report.with_tasks(add_rounds)
    has_grown = any(it.was_brought_back for it in report.tasks)
    return report._replace(change=net_change(report.own_changes)) if has_grown else report


def _is_next_round(task: RunTask, later: RunTask) -> bool:
    """Whether a later run went on with it, and made no new start. Another list may have used the same id."""
    is_open = not task.is_done or task.verdict is Verdict.SENT_BACK
    is_same = task.label == later.label or later.was_brought_back
    return is_open and is_same and not task.is_undone and task.verdict is not Verdict.DROPPED


def _after(task: RunTask, rounds: Iterable[RunTask]) -> RunTask:
    """`rounds` are newest first."""
    if any(it.owner.run != task.run for it in task.earlier):
        return task  # it has them already
    starts_afresh = task.starts_afresh
    for before in rounds:
        if starts_afresh or not _is_next_round(before, task) or before.commit:
            break
        is_still_shelved = before.is_shelved and not (
            task.every_change or task.is_done or task.was_brought_back
        )
        task = replace(
            task,
            earlier=before.every_change + task.earlier,
            unsure=before.unsure + task.unsure,
            change=net_change(before.every_change + task.every_change),
            is_shelved=task.is_shelved or is_still_shelved,
            finished=(before.every_change if task.finished or before.is_done else before.finished)
            + task.finished,
        )
        starts_afresh = before.starts_afresh
    return task


def completed(project: Path, report: Report) -> Report:
    """With every round of its tasks, whole lists of files and net counts, and only commits that git has.

    Where git or the restore points cannot tell, the journal's word stands.
    """
    report = with_rounds(project, report)
    gone = _abandoned_commits(report.root or project, report)

    def complete(task: RunTask) -> RunTask:
        commits = tuple(it for it in task.commits if it.hash not in gone)
        return replace(task, change=_exact(task.change, task.every_change), commits=commits)

    return report.with_tasks(complete)._replace(
        commits=tuple(it for it in report.commits if it.hash not in gone),
        change=_exact(report.change, report.whole_changes),
    )


def _exact(net: NetChange, changes: Sequence[Change]) -> NetChange:
    if net.is_exact:
        return net
    try:
        return counted(changes)
    except Refusal:  # its restore points have been pruned
        return net


def _abandoned_commits(folder: Path, report: Report) -> set[str]:
    """Those that neither a branch nor the commit that the run left leads to, as after a reset or an amend."""
    hashes = [it.hash for it in report.commits if _HASH.fullmatch(it.hash)]
    head = report.head if report.head and _HASH.fullmatch(report.head) else "HEAD"
    if not hashes:
        return set()
    from sessionwatch.system.git import run_git

    asked = ("rev-list", *hashes, "--not", head, "--branches", "--")
    return set((run_git(folder, *asked, timeout=GIT_TIMEOUT) or b"").decode(errors="replace").split())
