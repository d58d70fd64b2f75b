"""Takes back the change of one task or turn, or brings it back.

The command and the screen each ask for a `Proposal`, show it, and have it carried out. Everything here
blocks, and raises a Refusal that says why not. Only `carry_out` changes the project.
"""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from sessionwatch.changes.selection import Selection, project_in
from sessionwatch.changes.undoing.applying import (
    apply,
    journal,
    journal_edits,
    part_bringing_back,
    tell_agent,
)
from sessionwatch.changes.undoing.proposal import (
    Choice,
    Conflict,
    Draft,
    Part,
    Proposal,
    drafts_of,
    recorded_names,
)
from sessionwatch.changes.undone import Subject, Undone, names_for_agent, undone_in
from sessionwatch.config.values import Settings
from sessionwatch.journal import records
from sessionwatch.journal.history import history_of
from sessionwatch.model.text import Message, Refusal, Words, clean, msg
from sessionwatch.reports.task_lines import short_names, task_title
from sessionwatch.reports.tasks import RunTask
from sessionwatch.system.git import run_git
from sessionwatch.system.locks import is_running

GIT_TIMEOUT = 10.0


def propose_undo(
    selection: Selection,
    settings: Settings,
    only: Sequence[str] = (),
    except_: Sequence[str] = (),
    also: Sequence[str] = (),
    drop: bool = False,
    folder: Path | None = None,
) -> Proposal:
    """See `Choice` for the paths, which may start from `folder`. `drop` also cancels the task in its list."""
    project = selection.project
    undone = _in_existing_folders(project)
    left_before = _left_by_last_undo(selection, undone)
    _require_undoable(selection, undone, left_before, drop)
    is_out = selection.is_shelved or (selection.is_undone and not left_before)
    drafts = drafts_of(selection)
    for draft in drafts:
        require_idle(project, draft.root, settings)
    with _reading_lists():
        subject, for_agent, remarks = _reopen(selection, drafts[-1], drop, is_out)
    choice = Choice(*(recorded_names(names, drafts, folder) for names in (only, except_, also)))
    lists = drafts[-1].lists
    choice = choice._replace(also=[*choice.also, *lists * drop])
    if not (any(map(choice.takes, lists)) if lists else drop or not only):
        for_agent, remarks = [], []  # the user has left the list out
    choice = choice._replace(within=() if is_out else left_before or None)
    parts = tuple(_part_without_conflict(selection, draft, choice) for draft in drafts)
    left = tuple(it.path for part in parts for it in part.files if not it.is_taken)
    if not drop:
        _require_work(selection, parts, left, is_chosen=bool(only or except_))
    subject = subject._replace(left=left, left_before=left_before, lists=lists, is_for_agent=bool(for_agent))
    if len(selection.tasks) > 1:
        remarks.insert(0, msg("These tasks share one change, so they are undone together."))
    if any(task.commits or task.commit for task in selection.tasks):
        remarks.append(msg("Its commits stay, and the undo is left uncommitted."))
    remarks += filter(None, [selection.caveat])
    titles = tuple(map(task_title, selection.tasks)) or (selection.title,)
    return Proposal(project, parts, subject, titles, (*remarks,), (*for_agent,))


def _in_existing_folders(project: Path) -> list[Undone]:
    """Without those in a worktree that has been removed."""
    return [it for it in undone_in(project) if it.root.is_dir()]


def _left_by_last_undo(selection: Selection, undone: Sequence[Undone]) -> tuple[str, ...]:
    last = next((it for it in undone if _is_about(it.subject, selection)), None)
    return (selection.left_by_undo or tuple(last.subject.left if last else ())) if selection.is_undone else ()


def _require_undoable(
    selection: Selection, undone: Sequence[Undone], left: Sequence[str], drop: bool
) -> None:
    title = selection.title
    if any(not it.record.is_finished for it in undone):
        raise Refusal(msg("it stopped half way; `sessionwatch undo --redo` brings everything back"))
    if selection.is_under_way:
        raise Refusal(msg("an agent is working in this project; wait for its turn to end, or stop it"))
    if later := next((it.later_run for it in selection.tasks if it.later_run), None):
        raise Refusal(
            msg("a later run went on with {task}; undo it there, with --run {run}", task=title, run=later)
        )
    if drop and any(it.verdict is records.Verdict.DROPPED for it in selection.tasks) and not left:
        raise Refusal(msg("{task} is already dropped; sessionwatch undo --redo brings it back", task=title))
    if selection.is_shelved and not drop:
        raise Refusal(msg("{task} is on the shelf, so none of its work is in the project", task=title))
    if selection.is_undone and not (left or drop):
        raise Refusal(msg("{task} is already undone; sessionwatch undo --redo brings it back", task=title))


@contextlib.contextmanager
def _reading_lists() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(msg("nothing was changed: {reason}", reason=error)) from None


def _reopen(
    selection: Selection, draft: Draft, drop: bool, is_open: bool
) -> tuple[Subject, list[int], list[Message]]:
    """Has the draft open or cancel the tasks. Also returns those left to the agent, and what to remark."""
    subject = Subject(
        selection.run or "",
        project=str(project_in(selection, draft.root) if selection.tasks else selection.project),
        id=os.urandom(8).hex(),
        titles=[task.label for task in selection.tasks] or [selection.prompt],
        turn=selection.turn,
        is_dropped=drop,
        was_undone=selection.is_undone,
        was_shelved=selection.is_shelved,
    )
    if not selection.tasks:
        return subject, [], []
    if not (drop or is_open) and selection.tasks[0].is_done and (line := draft.untick_plainly()):
        names = names_for_agent(selection.tasks, {selection.keys[0]: line})
        return subject._replace(names=names), [], [*_list_remarks(selection.tasks, (), drop, is_lost=False)]
    from sessionwatch.model.tasks import TaskState

    reopening = draft.reopening()
    ticked = [it for it in selection.tasks if it.is_done and not is_open and reopening.is_ticked(it.key)]
    if not is_open:
        reopening.take_back(draft.sure_steps, only_ticks=not any(it.is_done for it in selection.tasks))
    tasks = selection.tasks if drop else ticked
    stuck = reopening.mark([it.key for it in tasks], TaskState.CANCELLED if drop else TaskState.OPEN)
    subject = subject._replace(names=names_for_agent(selection.tasks, reopening.lines))
    is_lost = reopening.is_lost
    remarks = _list_remarks(
        [it for it in tasks if it.key not in stuck], [it for it in tasks if it.key in stuck], drop, is_lost
    )
    return subject, [] if is_lost else sorted(stuck), [*remarks]


def _list_remarks(
    marked: Sequence[RunTask], stuck: Sequence[RunTask], drop: bool, is_lost: bool
) -> Iterator[Message]:
    if (tasks := short_names(marked)) and drop:
        yield msg("The list will show {tasks} as cancelled, so no run does it again.", tasks=tasks)
    elif tasks:
        yield msg("The list will show {tasks} as open again.", tasks=tasks)
    if (tasks := short_names(stuck)) and is_lost:
        yield msg("No list here has {tasks} any more, so only the files change.", tasks=tasks)
    elif tasks and drop:
        yield msg("The next monitor or run asks the agent to cancel {tasks} in its list.", tasks=tasks)
    elif tasks:
        yield msg("The next monitor or run asks the agent to open {tasks} again in its list.", tasks=tasks)


def _part_without_conflict(selection: Selection, draft: Draft, choice: Choice) -> Part:
    part = draft.part(choice)
    if part.plan.conflicts:
        from sessionwatch.changes.undoing.conflicts import conflict_of

        raise conflict_of(selection.project, draft, part.plan, {it.owner for it in selection.changes})
    return part


def _require_work(selection: Selection, parts: Sequence[Part], left: Sequence[str], is_chosen: bool) -> None:
    """An undo that took only the tick, while the work lives on elsewhere, would not be true."""
    has_work = any(
        it.path not in part.lists for part in parts for it in (*part.plan.steps, *part.plan.staged)
    )
    is_gone = any(part.plan.gone for part in parts) and not (is_chosen or selection.is_undone)
    if is_gone and (branch := _other_branch(selection)):
        raise Refusal(
            msg(
                "the work on {task} is on the branch {branch}; switch to it first",
                task=selection.title,
                branch=branch,
            )
        )
    if is_gone and not has_work:
        raise Refusal(
            msg(
                "none of the work on {task} is in {folder} now; it may be on another branch, or in a stash",
                task=selection.title,
                folder=selection.root,
            )
        )
    if not any(part.plan.steps or part.plan.staged for part in parts) and left:
        text = msg(
            "{files} may hold work that is not the agent's; name what to undo with --also PATH",
            files=", ".join(left),
        )
        raise Conflict(text, left)
    if not any(part.plan.steps or part.plan.staged for part in parts):
        raise Refusal(msg("{task} has left no change to take back", task=selection.name))


def _other_branch(selection: Selection) -> str | None:
    """One that has a commit of the task which the current branch lacks."""
    hashes = [commit.hash for task in selection.tasks for commit in task.commits]
    for commit in filter(str.isalnum, (*hashes, *(it.commit for it in selection.tasks if it.commit))):
        asked = ("branch", "--format=%(HEAD)%(refname:short)", f"--contains={commit}")
        names = os.fsdecode(run_git(selection.root, *asked, timeout=GIT_TIMEOUT) or b"").splitlines()
        if names and not any(name.startswith("*") for name in names):
            return names[0].strip()
    return None


def propose_redo(project: Path, settings: Settings, selection: Selection | None = None) -> Proposal:
    """Of the selection's undo or shelf, else of the latest undo. One that was killed comes first."""
    undone = _in_existing_folders(project)
    wanted = (
        it for it in undone if (_is_about(it.subject, selection) if selection else not it.subject.is_shelf)
    )
    if not (last := next((it for it in undone if not it.record.is_finished), None) or next(wanted, None)):
        raise Refusal(msg("there is no undo to take back"))
    subject = last.subject
    same = [it for it in undone if it is last or (subject.id and it.subject.id == subject.id)]
    for it in same:
        require_idle(project, it.root, settings)
    parts = tuple(map(part_bringing_back, same))
    if plan := next((part.plan for part in parts if part.plan.conflicts), None):
        from sessionwatch.changes.undoing.conflicts import why_not

        reason = why_not(plan)
        for other in undone[: undone.index(last)]:
            if any(step.path in plan.conflicts for step in other.record.steps):
                reason = msg(
                    "it builds on {what}, which was undone later; bring that back first",
                    what=_titles(other.subject)[0] if other.subject.titles else plan.conflicts[0],
                )
        raise Refusal(msg("nothing was changed, since {reason}", reason=reason))
    remarks = [msg("If the agent has changed its list meanwhile, ask it to mark the task as done again.")]
    return Proposal(project, parts, subject, _titles(subject), tuple(remarks * subject.is_for_agent))


def _is_about(subject: Subject, selection: Selection) -> bool:
    if selection.turn is not None:
        return subject.turn == selection.turn
    runs = {selection.run, *(it.owner.run for it in selection.changes)}
    return subject.run in runs and not set(subject.keys).isdisjoint(selection.keys)


def _titles(subject: Subject) -> tuple[Words, ...]:
    if subject.turn is not None:
        return (msg("Turn {number}: {prompt}", number=subject.turn, prompt="".join(subject.titles)),)
    return tuple(map(clean, subject.titles or [name for _, name in subject.names]))


def carry_out(proposal: Proposal, settings: Settings) -> Message:
    """All or nothing. The user may have taken their time, so everything is checked again."""
    for part in proposal.parts:
        require_idle(proposal.project, part.root, settings)
    apply(proposal.parts, proposal.subject)
    journal_edits(proposal)
    subject = proposal.subject
    if subject.names or subject.turn is not None:
        tell_agent(proposal)  # first, since the journal's entry wakes the monitor that passes it on
        journal(proposal)
    if proposal.is_redo:
        return msg("Brought back.")
    if subject.left:
        return msg("Partly undone. Left as they are: {files}.", files=", ".join(subject.left))
    if staged := ", ".join(path for part in proposal.parts for path in part.plan.still_staged):
        return msg("Undone in the files, but still staged in git: {files}.", files=staged)
    return msg("Dropped.") if subject.is_dropped else msg("Undone.")


def require_idle(project: Path, root: Path, settings: Settings) -> None:
    """Raises Refusal while a run or an agent may be writing in `root`."""
    from sessionwatch.agents.registry import find_every_agent

    history = history_of(project)
    if any(is_running(run) and _is_in(history.project_of(run) or root, root) for run in history.runs):
        raise Refusal(
            msg("autopilot is running here; stop it first, with A or sessionwatch autopilot --stop")
        )
    agents = [it for it in find_every_agent([]) if _is_in(it.folder, root)]
    if not agents:
        return
    from sessionwatch.model.agent import AgentState
    from sessionwatch.monitor.roster import monitor_of

    snapshots = ((it, monitor_of(it, settings).settled_snapshot(time.time())) for it in agents)
    here = [
        it for agent, it in snapshots if agent.folder.is_relative_to(root) or it.project.is_relative_to(root)
    ]
    if any(it.state in (AgentState.BUSY, AgentState.WAITING) for it in here):
        raise Refusal(msg("an agent is working in this project; wait for its turn to end, or stop it"))


def _is_in(folder: Path, root: Path) -> bool:
    """Also where `root` is a worktree inside the folder, which a run that began there may have moved to."""
    return folder.is_relative_to(root) or root.is_relative_to(folder)
