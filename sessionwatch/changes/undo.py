"""Proposes and carries out."""

import contextlib
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from sessionwatch.agents.registry import find_every_agent
from sessionwatch.changes.reopening import Reopening, TrialList
from sessionwatch.config.values import Settings
from sessionwatch.journal.changes import NetChange, combined
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import append
from sessionwatch.journal.history import history_of
from sessionwatch.journal.writer import add_untold
from sessionwatch.model.actions import FileChoice
from sessionwatch.model.agent import AgentState
from sessionwatch.model.progress import Progress
from sessionwatch.model.tasks import walk
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.monitor.roster import monitor_of
from sessionwatch.reports.lookup import require_restore_points
from sessionwatch.reports.report import Report, RunReader
from sessionwatch.reports.tasks import RunTask
from sessionwatch.reports.wording import ReportLine, short_names, task_title
from sessionwatch.restore.planning import merge_lines
from sessionwatch.restore.process import folders_of
from sessionwatch.restore.reversal import Plan, Reversal
from sessionwatch.restore.store import RestorePoints
from sessionwatch.state import string
from sessionwatch.system.files import parse
from sessionwatch.system.locks import is_running
from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.tasks.workflows.wording import typed_id

# SEAM Finds the later tasks that stand in the way of an undo.

MOST_TRIED = 12
"""Each try takes a restore point. With more later tasks than this in the files, all of them are named."""


def spans_of(report: Report, keys: Collection[int]) -> tuple[tuple[str, str], ...]:
    """Oldest first."""
    return combined(
        [NetChange((it.span,)) for it in report.stretches if not set(keys).isdisjoint(it.keys)]
    ).spans


def _overlap(paths: set[str], others: Collection[str]) -> bool:
    """A file also stands in the way of a folder of its name, and of all that is in it."""

    def with_folders(names: Collection[str]) -> set[str]:
        return {*names, *(folder for name in names for folder in folders_of(name))}

    return not (paths.isdisjoint(with_folders(others)) and with_folders(paths).isdisjoint(others))


def tasks_in_the_way(points: RestorePoints, report: Report, keys: set[int], paths: set[str]) -> list[RunTask]:
    """Those that must be undone before the tasks with `keys` can be, latest first.

    Empty if that would not help, because the user or a later run has edited the conflicting `paths`.
    """
    first = next((at for at, it in enumerate(report.stretches) if not keys.isdisjoint(it.keys)), 0)
    touching = {
        key
        for it in report.stretches[first:]
        if it.keys and _overlap(paths, it.paths or points.changed_paths(*it.span))
        for key in it.keys
    }
    later = [it for it in reversed(report.tasks) if it.key in touching - keys and not it.is_undone]

    def would_help(tasks: list[RunTask]) -> bool:
        spans = spans_of(report, keys | {it.key for it in tasks})
        return bool(tasks) and paths.isdisjoint(Reversal(points.project).plan(spans).conflicts)

    if not would_help(later):
        return []
    for task in later if len(later) <= MOST_TRIED else ():
        if would_help(fewer := [it for it in later if it is not task]):
            later = fewer
    return later


# SEAM Takes back one task's change, or brings it back.
# SEAM
# SEAM The command and the screen each prepare a `Proposal`, show it, and have it carried out. Everything here
# SEAM blocks, and raises a Refusal that says why not. Only `carry_out` changes the project.


class Subject(NamedTuple):
    """What an undo was about. It is stored with the undo, for redo to read."""

    run: str = ""
    names: Sequence[tuple[int, str]] = ()
    """Each task's key, and what the agent is told to call it."""
    lists: Sequence[str] = ()


class Proposal(NamedTuple):
    project: Path
    root: Path
    plan: Plan
    subject: Subject
    tasks: tuple[RunTask, ...]
    remarks: tuple[Message, ...] = ()
    """What else the user should know before agreeing."""


def propose_undo(
    project: Path, report: Report, task: RunTask, shown: Progress, settings: Settings
) -> Proposal:
    """`shown` is what the project's progress files say now."""
    root, tasks = require_restore_points(report), _with_partners(report, task)
    if task.is_undone:
        raise Refusal(
            msg("{task} is already undone; sessionwatch undo --redo brings it back", task=task_title(task))
        )
    reversal, points, keys = Reversal(root), RestorePoints(root), {it.key for it in tasks}
    _require_rest(project, root, settings)
    if (last := reversal.last_undo()) and not last.is_finished:
        raise Refusal(msg("it stopped half way; `sessionwatch undo --redo` brings everything back"))
    spans = spans_of(report, keys)
    ticked = [it for it in tasks if it.done]  # taking back half-done work answers no question
    try:
        with tempfile.TemporaryDirectory(prefix="sessionwatch-") as scratch:
            trial = TrialList(root, shown, keys, Path(scratch).resolve())
            reopening = Reopening(points, root, trial, {it.key for it in ticked}, spans)
            for key in reopening.still_done if report.stretches else ():
                reopening.untick(key, report.stretches[0].span[0])
    except OSError as error:
        raise Refusal(msg("nothing was changed: {reason}", reason=error)) from None
    plan = reversal.plan(spans, contents=reopening.contents)
    if plan.conflicts:
        raise Refusal(_conflict(plan.conflicts, tasks_in_the_way(points, report, keys, set(plan.conflicts))))
    if not plan.changes:
        raise Refusal(msg("{task} has left no change to take back", task=task_title(task)))
    lines = {key: f"line {it.line}" for key, it in trial.tasks.items() if not it.path}
    names = [(it.key, typed_id(it.id) or lines.get(it.key, "")) for it in tasks]
    remarks = _remarks(tasks, reopening.still_done, shown, is_listed=bool(trial.tasks))
    return Proposal(
        project, root, plan, Subject(report.run, names, [*reopening.contents]), tasks, (*remarks,)
    )


def _with_partners(report: Report, task: RunTask) -> tuple[RunTask, ...]:
    """A change that is shared cannot be split, and half of a task is not left standing."""
    keys = {task.key}
    while more := {key for it in report.tasks if it.key in keys for key in it.shared_with} - keys:
        keys |= more
    return tuple(it for it in report.tasks if it.key in keys)


def _remarks(
    tasks: Sequence[RunTask], still_done: set[int], shown: Progress, *, is_listed: bool
) -> Iterator[Message]:
    if len(tasks) > 1:
        yield msg("These tasks share one change, so they are undone together.")
    if opened := short_names(it for it in tasks if it.done and it.key not in still_done):
        yield msg("The list will show {tasks} as open again.", tasks=opened)
    ticked = short_names(it for it in tasks if it.key in still_done)
    if ticked and not is_listed and shown.work and shown.work.is_agents_own:
        yield msg("The agent keeps its own list, so ask it to open these again: {tasks}.", tasks=ticked)
    elif ticked:
        yield msg("The tick on {tasks} cannot be taken back, so remove it by hand.", tasks=ticked)
    if any(it.done and it.done.commits for it in tasks):
        yield msg("Its commits stay, and the undo is left uncommitted.")


def _conflict(paths: Sequence[str], later: Sequence[RunTask] = ()) -> Message:
    files = ", ".join(paths)
    if later:
        return msg(
            "nothing was changed, since later work in {files} would be lost; first undo {tasks}",
            files=files,
            tasks=short_names(later),
        )
    return msg("nothing was changed, since later work would be lost in {files}", files=files)


def propose_redo(project: Path, settings: Settings, task: RunTask | None = None) -> Proposal:
    """Of the project's latest undo that has not been brought back, which must be that of `task` if given."""
    reversal = Reversal(project)
    _require_rest(project, project, settings)
    last = reversal.last_undo()
    stored = parse(last.label.encode()) if last else {}
    names = [(key, name) for key, name in stored.get("names", ())]
    subject = Subject(string(stored.get("run")), names, stored.get("lists", ()))
    plan = reversal.plan_redo(dict.fromkeys(subject.lists, merge_lines))
    if plan.conflicts:
        raise Refusal(_conflict(plan.conflicts))
    report = RunReader(project).read(subject.run) if subject.run else None
    tasks = tuple(it for it in report.tasks if it.key in dict(names)) if report else ()
    if task and task.key not in dict(names):
        raise Refusal(
            msg(
                "undos are taken back in reverse order; first bring back {tasks}",
                tasks=short_names(tasks) or "?",
            )
        )
    return Proposal(project, project, plan, subject, tasks)


def carry_out(proposal: Proposal, settings: Settings) -> None:
    """All or nothing. The user may have taken their time, so everything is checked again."""
    project, root, plan, subject, tasks, _ = proposal
    _require_rest(project, root, settings)
    Reversal(root).apply(plan, json.dumps(subject._asdict()))
    if not subject.names:
        return
    if not plan.redoes or plan.redoes.is_finished:
        add_untold(project, subject.names, is_undone=not plan.redoes)
    if plan.redoes:
        kind, text = EntryKind.REDO, msg("you brought back {tasks}", tasks=short_names(tasks))
    else:
        kind, text = EntryKind.UNDO, msg("you undid {tasks}", tasks=short_names(tasks))
    values = {"run": subject.run, "keys": [key for key, _ in subject.names]}
    with contextlib.suppress(OSError):  # the files are right, and redo does not need the journal
        append(project, JournalEntry(time.time(), kind, text, values=values))


def _require_rest(project: Path, root: Path, settings: Settings) -> None:
    if any(map(is_running, history_of(project).runs)):
        raise Refusal(
            msg("autopilot is running here; stop it first, with A or sessionwatch autopilot --stop")
        )
    for agent in find_every_agent([]):
        is_inside = agent.folder.is_relative_to(root)
        if is_inside or root.is_relative_to(agent.folder):
            snapshot = monitor_of(agent, settings).settled_snapshot(time.time())
            if snapshot.state in (AgentState.BUSY, AgentState.WAITING) and (
                is_inside or snapshot.project == root
            ):
                raise Refusal(
                    msg("an agent is working in this project; wait for its turn to end, or stop it")
                )


# SEAM What an undo or a redo will do, in the lines of a report, for the command and the screen to draw.

_DOES = {
    "added": msg("bring back"),
    "deleted": msg("delete"),
    "modified": msg("change"),
}
_WHY_NOT_KEPT = {
    "large": msg("too large"),
    "unreadable": msg("not readable"),
    "special": msg("not a regular file"),
    "ignored": msg("ignored by git"),
}


def _named(paths: Sequence[str]) -> str:
    """A name that stands in many folders, such as `__pycache__`, is given once."""
    by_name = defaultdict[str, list[str]](list)
    for path in paths:
        by_name[PurePath(path).name].append(path)
    return ", ".join(
        f"{name} (x{len(alike)})" if len(alike) > 2 else ", ".join(alike) for name, alike in by_name.items()
    )


def preview_lines(proposal: Proposal, most_files: int | None = None) -> Iterator[ReportLine]:
    yield from (ReportLine(task_title(task), task=task) for task in proposal.tasks)
    for path, kind, added, removed in proposal.plan.changes[:most_files]:
        text = Message("{does} {file}", (("does", _DOES[kind]), ("file", path)))
        counts = None if added is None or removed is None else (added, removed)
        yield ReportLine(text, counts=counts, is_under=bool(proposal.tasks))
    if rest := len(proposal.plan.changes[most_files:]) if most_files else 0:
        yield ReportLine(msg("and {count} more", count=rest), tone="muted", is_under=True)
    yield from [ReportLine("")] * bool(proposal.plan.not_kept or proposal.remarks)
    for why, words in _WHY_NOT_KEPT.items():
        if paths := [path for path, cause in proposal.plan.not_kept if cause == why]:
            text = msg(
                "Left as it is, since no copy was kept ({why}): {files}", why=words, files=_named(paths)
            )
            yield ReportLine(text, tone="yellow")
    yield from map(ReportLine, proposal.remarks)


# SEAM Offers a list from its restore point, after a run that ended because open tasks had gone from it.


def propose_lost_list(project: Path, report: Report) -> Proposal | None:
    """None unless the run lost tasks, and some of them are still missing."""
    if not (report.lost_list and report.root and RestorePoints(report.root).has(report.lost_list[1])):
        return None
    file, tree = report.lost_list
    documents = ProgressReader(report.root, FileChoice(todo=Path(file))).read(time.time()).documents
    if {task.label for it in documents for task in walk(it.tasks)}.issuperset(report.lost_tasks):
        return None
    points, reversal = RestorePoints(report.root), Reversal(report.root)
    if points.read(tree, file) is None:  # the list is a folder, with a file for each task
        whole = reversal.plan([(tree, points.record().tree)])
        gone = {it.path for it in whole.changes if it.kind == "added" and it.path.startswith(f"{file}/")}
        changes, steps = (
            (it for it in whole.changes if it.path in gone),
            (it for it in whole.steps if it.path in gone),
        )
        plan, remarks = Plan(tuple(changes), (), steps=tuple(steps)), []
    else:
        plan = reversal.plan_file(tree, file)
        remarks = [msg("Any tick or edit that the list has had since is taken back too.")]
    return Proposal(project, report.root, plan, Subject(), (), (*remarks,)) if plan.changes else None
