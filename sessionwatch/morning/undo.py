"""Takes back one task's change, or brings it back.

The command and the screen each prepare a `Proposal`, show it, and have it carried out. Everything here
blocks, and raises a Refusal that says why not. Only `carry_out` changes the project.
"""

import contextlib
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.registry import find_every_agent
from sessionwatch.bridge.store import string
from sessionwatch.config.settings import Settings
from sessionwatch.control.roster import monitor_of
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.progress import Progress
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import append
from sessionwatch.journal.history import history_of
from sessionwatch.journal.report import Report, RunReader
from sessionwatch.journal.report_lines import short_names, task_title
from sessionwatch.journal.run_tasks import RunTask
from sessionwatch.journal.runs import is_running
from sessionwatch.journal.untold import add_untold
from sessionwatch.morning.conflicts import spans_of, tasks_in_the_way
from sessionwatch.morning.reopening import Reopening
from sessionwatch.morning.review import require_restore_points
from sessionwatch.morning.trial_list import TrialList
from sessionwatch.protocols.formats.typed_names import typed_id
from sessionwatch.restore.merging import merge_lines
from sessionwatch.restore.reversal import Plan, Reversal
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system.lines import parse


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
