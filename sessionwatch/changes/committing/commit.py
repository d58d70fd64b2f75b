"""Proposes one commit for each task or turn, with that one's lines and nothing of the user's.

The command and the screen call `propose_commit`, show `commit_lines`, ask the proposal's questions, and then
call `make_commits`. `plan.py` finds the order, `drafts.py` the contents, and `one_commit.py`
makes one commit. Everything here blocks, and raises a Refusal that says why not.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.committing.drafts import (
    Contents,
    Question,
)
from sessionwatch.changes.committing.git_writer import Checkout, Hooks
from sessionwatch.changes.committing.messages import message_for
from sessionwatch.changes.committing.one_commit import Committer, finish_interrupted
from sessionwatch.changes.committing.plan import (
    Plan,
    already_committed,
    is_still_kept,
    plan_commits,
    saves_of,
    take_outs,
)
from sessionwatch.changes.selection import Selection, of_task
from sessionwatch.changes.undone import undone_in
from sessionwatch.journal.changes import ChangedFile, added_up
from sessionwatch.journal.records import Commit, Verdict
from sessionwatch.model.text import Message, Refusal, clean, msg, shorten
from sessionwatch.reports import lookup
from sessionwatch.reports.report import Report
from sessionwatch.reports.task_lines import ReportLine, short_names
from sessionwatch.reports.tasks import RunTask
from sessionwatch.system.files import working_tree_of

MOST_FILES_SHOWN = 8


class Draft(NamedTuple):
    """One commit that is proposed."""

    subject: str
    body: str
    files: tuple[ChangedFile, ...]
    contents: Contents


class CommitProposal(NamedTuple):
    """The commits that would be made, and what the user should know or decide first."""

    project: Path
    checkout: Checkout
    head: str | None
    branch: str | None
    """The one that is checked out. None if HEAD is detached."""
    new_branch: str | None
    drafts: tuple[Draft, ...]
    questions: tuple[Question, ...]
    """Those still unanswered. For a yes, propose again with the path in `include`."""
    included: frozenset[str]
    hooks: Hooks
    remarks: tuple[Message, ...]

    @property
    def may_ask(self) -> bool:
        """Whether a hook or signing may want the terminal."""
        return bool(self.hooks.names) or self.checkout.is_on("commit.gpgsign")

    @property
    def suggested_branch(self) -> str:
        """A name that is still free."""
        stem = time.strftime("night-%Y-%m-%d")
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if not self.checkout.has_branch(name))


class NotCommitted(NamedTuple):
    """Why a run could not commit a task."""

    reason: Message
    is_final: bool
    """It would be the same for every later task."""


def left_to_commit(project: Path, run: str | None = None) -> list[Selection]:
    """The finished tasks that we have not committed, oldest first. Of several checkouts, this one's."""
    wanted, left = run and lookup.find_run(project, run).run, list[Selection]()
    for report, task in (*lookup.tasks_to_review(project), *_reset_since(project, run)):
        if wanted in (None, report.run) and not any(
            it.run == report.run and task.key in it.keys for it in left
        ):
            left.append(of_task(project, report, task))
    left = [it for it in left if (it.changes or it.unsure) and is_still_kept(it)]
    here = [it for it in left if working_tree_of(it.root) == working_tree_of(project)] or left
    return [it for it in here if it.root == here[-1].root]


def _reset_since(project: Path, run: str | None) -> Iterator[tuple[Report, RunTask]]:
    """The tasks of `run`, or else of the latest, whose commits `git reset` has taken back.

    A commit that was amended or rebased is on no branch either, but does not descend from HEAD.
    """
    report = lookup.find_run(project, run)
    tasks = [it for it in report.tasks if it.verdict is Verdict.COMMITTED and not it.is_undone]
    if not (hashes := [it.commit for it in tasks if it.commit and it.commit.isalnum()]):
        return
    asked = ("rev-list", "--ignore-missing", "--ancestry-path", *hashes, "^HEAD", "--")
    checkout = Checkout(report.root if report.root and report.root.is_dir() else project)
    beyond_head = checkout.text(*asked, may_fail=True).split()
    for task in lookup.with_rounds(project, report).tasks if beyond_head else ():
        if (
            task.commit in hashes
            and task.commit in beyond_head
            and not checkout.text("branch", f"--contains={task.commit}")
        ):
            yield report, task


def propose_commit(
    project: Path,
    selections: Sequence[Selection],
    branch: str | None = None,
    include: Collection[str] = (),
    with_saves: bool = False,
    run: str | None = None,
) -> CommitProposal:
    """`include` has the files that the user said yes to.

    The saves are those of the selections' runs, and of `run` or else the latest. With them come
    the turns in which the agent took a task out.
    """
    for selection in selections:
        _require_in_tree(selection)
    removals = list(take_outs(project, selections)) if with_saves else []
    chosen = [*selections, *removals]
    chosen += saves_of(project, chosen, run) if with_saves else ()
    roots = {it.root for it in chosen if it.changes or it.unsure}
    if len(roots) > 1:
        raise Refusal(msg("these were done in different folders, so commit them one at a time"))
    checkout = Checkout(next(iter(roots), project))
    remarks = finish_interrupted(checkout)
    checkout.require_ready(branch)
    plan = plan_commits(project, chosen, include) if roots else Plan(checkout.head(), "", (), (), ())
    remarks += (
        msg("Left out: what {what} did earlier in {folder}", what=one.name, folder=folder)
        for one in selections
        for folder in {it.root for it in one.changes} - roots
    )
    remarks += filter(None, (it.caveat for it in selections))
    remarks += (
        msg("Later work builds on {task}, so it is committed and then taken out.", task=it.name)
        for it in removals
        if it.tasks
    )
    current = checkout.branch()
    return CommitProposal(
        project=project,
        checkout=checkout,
        head=plan.head,
        branch=current,
        new_branch=None if branch == current else branch,
        drafts=tuple(_with_message(it, plan.prefix) for it in plan.contents),
        questions=plan.questions,
        included=frozenset(include),
        hooks=checkout.hooks(),
        remarks=(*remarks, *plan.remarks),
    )


def commit_lines(proposal: CommitProposal) -> Iterator[ReportLine]:
    """What will be committed, where, and what will run."""
    folder, branch = proposal.checkout.top, proposal.new_branch or proposal.branch
    if proposal.new_branch:
        yield ReportLine(msg("In {folder}, on the new branch {branch}:", folder=folder, branch=branch))
    else:
        yield ReportLine(
            msg("In {folder}, on {branch}:", folder=folder, branch=branch or msg("a detached HEAD"))
        )
    for subject, body, files, contents in proposal.drafts:
        tasks = contents.part.selection.tasks
        counts = sum(it.added or 0 for it in files), sum(it.removed or 0 for it in files)
        yield ReportLine(subject, counts=counts, task=next(iter(tasks), None), number=short_names(tasks))
        yield from [ReportLine(f"“{shorten(clean(body), 100)}”", tone="muted", is_under=True)] * bool(body)
        names = ", ".join(clean(it.path) for it in files[:MOST_FILES_SHOWN])
        rest = len(files) - MOST_FILES_SHOWN
        yield ReportLine(
            msg("{files} and {count} more", files=names, count=rest) if rest > 0 else names, is_under=True
        )
    yield from (ReportLine(it.left_out, tone="yellow") for it in proposal.questions)
    yield from (ReportLine(it, tone="yellow") for it in proposal.remarks)
    if proposal.hooks.names:
        yield ReportLine(msg("Your git hooks will run: {hooks}", hooks=", ".join(proposal.hooks.names)))


def require_complete(proposal: CommitProposal) -> None:
    """Raises Refusal if a task cannot go in without a file that the user has not agreed to."""
    if required := next((it for it in proposal.questions if it.is_required), None):
        raise Refusal(required.left_out)


def make_commits(
    proposal: CommitProposal,
    subjects: Sequence[str] | None = None,
    has_terminal: bool = False,
    tell: Callable[[Message], None] = lambda _: None,
    hooks: Hooks | None = None,
) -> list[Commit]:
    """Makes them in order, and stops at the first that fails. Those made before it stay.

    `subjects` has one for each draft. `tell` hears of each commit, and of what hooks did. With no terminal,
    nothing can ask for input. Given `hooks`, it stops if the repository's are no longer those.
    """
    require_complete(proposal)
    drafts, made = list(proposal.drafts), list[Commit]()
    for place, subject in enumerate(map(clean, subjects or ())):
        drafts[place] = drafts[place]._replace(subject=subject or drafts[place].subject)
    committer = Committer(proposal.checkout, proposal.head, has_terminal=has_terminal, tell=tell)
    with committer.holding():
        if proposal.new_branch and drafts:
            proposal.checkout.run("switch", "--quiet", "--no-track", "--create", proposal.new_branch)
        committer.store_ahead(it.contents for it in drafts)
        while drafts:
            subject, body, _, contents = drafts.pop(0)
            try:
                if hooks and Checkout(proposal.checkout.top).hooks() != hooks:
                    raise Refusal(msg("the git hooks have changed since the run began"))
                commit, rewritten = committer.commit(contents, subject, body)
                made += [commit] if commit else []
                if any(not rewritten.isdisjoint(it.contents.files) for it in drafts):
                    drafts = _redrafted(proposal, drafts)
            except Refusal as refusal:
                stopped = msg("stopped at “{subject}”: {reason}", subject=subject, reason=refusal.reason)
                raise Refusal(stopped) from None
    return made


def commit_unattended(
    project: Path, run: str, keys: Collection[int], branch: str | None, hooks: Hooks
) -> NotCommitted | None:
    """For autopilot: these tasks of the run, or with no keys its saves. It asks nothing, and never raises."""
    is_final = True
    try:
        checkout = Checkout(project)
        checkout.require_ready(branch)
        if checkout.hooks() != hooks:  # before any filter runs
            raise Refusal(msg("the git hooks have changed since the run began"))
        is_final = False
        report = lookup.with_rounds(project, lookup.find_run(project, run), keys)
        chosen = [of_task(project, report, task) for task in report.tasks if task.key in keys]
        proposal = propose_commit(project, chosen, branch, with_saves=not keys, run=run)
        if proposal.questions:  # the morning can ask, and half a task must not pass for a whole one
            raise Refusal(
                msg("{file} needs your decision; see sessionwatch commit", file=proposal.questions[0].path)
            )
        is_final = True
        make_commits(proposal, hooks=hooks)
    except Refusal as refusal:
        return NotCommitted(refusal.reason, is_final)
    return None


def with_commits(report: Report) -> Report:
    """With the verdict COMMITTED on each task whose work the agent has committed. It runs no filter."""
    tasks = [
        it for it in report.tasks if it.is_done and not it.is_undone and it.verdict in (None, Verdict.KEPT)
    ]
    project = report.project or report.root
    if not (report.commits and project and tasks):
        return report
    selections = [of_task(project, report, task) for task in tasks]
    known = [it for it in selections if it.changes and it.root == selections[-1].root and is_still_kept(it)]
    try:
        keys = {key for it in (already_committed(project, known) if known else ()) for key in it.keys}
    except Refusal:
        return report
    return report.with_tasks(lambda it: replace(it, verdict=Verdict.COMMITTED) if it.key in keys else it)


def _require_in_tree(selection: Selection) -> None:
    if selection.is_undone and not _is_only_trimmed(selection):
        raise Refusal(msg("{what} is undone, so there is nothing to commit", what=selection.name))
    if selection.is_shelved:
        raise Refusal(
            msg("{what} is on the shelf; sessionwatch undo --redo brings it back", what=selection.name)
        )
    if not is_still_kept(selection):
        raise Refusal(msg("the restore points of {what} are no longer kept", what=selection.name))


def _is_only_trimmed(selection: Selection) -> bool:
    """Whether `undo --only` took some files out of a task, and left it finished with the rest."""
    undos = (it for it in undone_in(selection.project) if it.subject.run == selection.run)
    own = [it for it in undos if {*it.subject.keys} & {*selection.keys}]
    is_reopened = any(
        subject.is_for_agent or any(step.path in subject.lists for step in record.steps)
        for _, record, subject in own
    )
    return bool(selection.left_by_undo and own) and not is_reopened


def _with_message(contents: Contents, prefix: str) -> Draft:
    selection = contents.part.selection
    changes = (it for it in (*selection.changes, *selection.unsure) if it.span in contents.spans)
    counted = {prefix + it.path: it for it in added_up(file for change in changes for file in change.files)}
    files = (counted.get(path, ChangedFile(path))._replace(path=path) for path in contents.files)
    return Draft(*message_for(selection), tuple(files), contents)


def _redrafted(proposal: CommitProposal, drafts: Sequence[Draft]) -> list[Draft]:
    """The remaining drafts on top of what a hook has made of a file, with the subjects that they had."""
    selections = [it.contents.part.selection for it in drafts]
    again = propose_commit(proposal.project, selections, include=proposal.included)
    require_complete(again)
    return [
        it._replace(subject=drafts[selections.index(it.contents.part.selection)].subject)
        for it in again.drafts
    ]
