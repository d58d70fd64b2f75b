"""Proposes one commit for each task or turn, with that one's lines and nothing of the user's.

The command and the screen call `propose_commit`, show `commit_lines`, ask the proposal's questions, and then
call `make_commits`. `commit_drafts.py` works out the contents, and `committing.py` makes one commit.
Everything here blocks, and raises a Refusal that says why not.
"""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.commit_drafts import (
    Contents,
    Drafter,
    Needs,
    Part,
    Question,
    orders_to_try,
)
from sessionwatch.changes.commit_files import CommitFiles
from sessionwatch.changes.commit_messages import as_subject, message_for
from sessionwatch.changes.committing import Committer, finish_interrupted
from sessionwatch.changes.git_writer import Checkout, Hooks
from sessionwatch.changes.selection import Selection, of_task
from sessionwatch.journal.archive import entries_in
from sessionwatch.journal.changes import Change, ChangedFile, Owner, OwnerKind, added_up, read_changes
from sessionwatch.journal.history import history_of
from sessionwatch.journal.records import Commit, Verdict
from sessionwatch.model.text import Message, Refusal, Words, clean, msg, shorten
from sessionwatch.reports import lookup
from sessionwatch.reports.report import Report, RunReader
from sessionwatch.reports.task_lines import ReportLine, short_names
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system.git import working_tree_of

EARLIER_CHANGES = 300
"""How far before the first chosen Change the history is read, to follow lines and to name what is needed."""
MOST_FILES_SHOWN = 8


class Draft(NamedTuple):
    """One commit that is proposed."""

    subject: str
    body: str
    files: tuple[ChangedFile, ...]
    contents: Contents


class CommitProposal(NamedTuple):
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
    reason: Message
    is_final: bool
    """It would be the same for every later task."""


def left_to_commit(project: Path, run: str | None = None) -> list[Selection]:
    """The finished tasks that we have not committed, oldest first. Of several checkouts, this one's."""
    wanted, left = run and lookup.find_run(project, run).run, list[Selection]()
    for report, task in lookup.tasks_to_review(project):
        if wanted in (None, report.run) and not any(
            it.run == report.run and task.key in it.keys for it in left
        ):
            left.append(of_task(project, report, task))
    left = [it for it in left if (it.changes or it.unsure) and _is_kept(it)]
    here = [it for it in left if working_tree_of(it.root) == working_tree_of(project)] or left
    return [it for it in here if it.root == here[-1].root]


def propose_commit(
    project: Path,
    selections: Sequence[Selection],
    branch: str | None = None,
    include: Collection[str] = (),
    with_saves: bool = False,
    run: str | None = None,
) -> CommitProposal:
    """`include` has the files that the user said yes to.

    The saves are those of the selections' runs, and of `run` or else the latest.
    """
    for selection in selections:
        _require_in_tree(selection)
    chosen = [*selections, *(_saves(project, selections, run) if with_saves else ())]
    roots = {it.root for it in chosen if it.changes or it.unsure}
    if len(roots) > 1:
        raise Refusal(msg("these were done in different folders, so commit them one at a time"))
    checkout = Checkout(next(iter(roots), project))
    remarks = finish_interrupted(checkout)
    checkout.require_ready(branch)
    drafts, questions, head = list[Draft](), list[Question](), checkout.head()
    if roots:
        with _opened(project, chosen, runs_filters=True) as (files, parts):
            drafter, contents = _draft(project, files, parts, include)
        drafts = [_with_message(it, files.prefix) for it in contents if it.files]
        questions = [it for path, it in drafter.questions.items() if path not in include]
        remarks, head = [*remarks, *drafter.remarks], files.commit
    remarks += (
        msg("Left out: what {what} did earlier in {folder}", what=one.name, folder=folder)
        for one in selections
        for folder in {it.root for it in one.changes} - roots
    )
    current = checkout.branch()
    new_branch = None if branch == current else branch
    return CommitProposal(
        project,
        checkout,
        head,
        current,
        new_branch,
        tuple(drafts),
        tuple(questions),
        frozenset(include),
        checkout.hooks(),
        tuple(remarks),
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
    for place, subject in enumerate(map(as_subject, subjects or ())):
        drafts[place] = drafts[place]._replace(subject=subject or drafts[place].subject)
    with Committer(proposal.checkout, proposal.head, has_terminal=has_terminal, tell=tell) as committer:
        if proposal.new_branch and drafts:
            proposal.checkout.run("switch", "--quiet", "--no-track", "--create", proposal.new_branch)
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


def committed_among(project: Path, selections: Sequence[Selection]) -> list[bool]:
    """For each, whether git has its work, whoever committed it. It runs no filter, and never raises."""
    known = [it for it in selections if it.changes and it.root == selections[-1].root and _is_kept(it)]
    try:
        committed = list(_committed(project, known)) if known else []
    except Refusal:
        committed = []
    return [any(it.changes == other.changes for other in committed) for it in selections]


def _committed(project: Path, selections: Sequence[Selection]) -> Iterator[Selection]:
    """An agent often ticks a task after it has committed the work, so the list does not count."""
    with _opened(project, [it._replace(unsure=()) for it in selections], runs_filters=False) as (
        files,
        parts,
    ):
        taken = files.in_git(files.head, [number for part in parts for number in part.numbers])
    is_list = _list_test(project, files)
    for selection, numbers in parts:
        edits = {(path, it.number) for path in files.head for it in files.edits[path] if it.number in numbers}
        if not edits.isdisjoint(taken) and all(is_list(path) for path, _ in edits - taken):
            yield selection


def is_committed(selection: Selection) -> bool:
    return committed_among(selection.project, [selection])[0]


def with_commits(report: Report) -> Report:
    """With the verdict COMMITTED on each task whose work the agent has committed."""
    tasks = [
        it for it in report.tasks if it.is_done and not it.is_undone and it.verdict in (None, Verdict.KEPT)
    ]
    project = report.project or report.root
    if not (report.commits and project and tasks):
        return report
    selections = [of_task(project, report, task) for task in tasks]
    keys = {it.key for it, is_in in zip(tasks, committed_among(project, selections), strict=True) if is_in}
    return report.with_tasks(lambda it: replace(it, verdict=Verdict.COMMITTED) if it.key in keys else it)


def _is_kept(selection: Selection) -> bool:
    """Whether its restore points still exist, and its folder."""
    points, changes = RestorePoints(selection.root), (*selection.changes, *selection.unsure)
    trees = (tree for it in changes if it.root == selection.root for tree in it.span)
    return selection.root.is_dir() and all(map(points.has, trees))


def _require_in_tree(selection: Selection) -> None:
    if selection.is_undone or selection.left_by_undo:
        raise Refusal(msg("{what} is undone, so there is nothing to commit", what=selection.name))
    if selection.is_shelved:
        raise Refusal(
            msg("{what} is on the shelf; sessionwatch undo --redo brings it back", what=selection.name)
        )
    if not _is_kept(selection):
        raise Refusal(msg("the restore points of {what} are no longer kept", what=selection.name))


def _saves(project: Path, selections: Sequence[Selection], run: str | None) -> list[Selection]:
    history = history_of(project)
    latest = [lookup.find_run(project, run).run] if run else history.runs[-1:]
    runs = {*latest, *(change.owner.run for it in selections for change in it.changes)}
    changes = [
        it
        for it in _every_change(project)
        if it.owner.kind is OwnerKind.SAVE and it.owner.run in runs and it.is_sure
    ]
    root = selections[0].root if selections else changes[-1].root if changes else None
    changes = [it for it in changes if it.root == root]
    saves = Selection(
        project,
        msg("Save the progress notes"),
        tuple(changes),
        run=changes[-1].owner.run if changes else None,
    )
    return [saves] if changes and _is_kept(saves) else []


def _every_change(project: Path) -> list[Change]:
    return sorted(read_changes(entries_in(history_of(project).change_lines())), key=lambda it: it.at)


@contextlib.contextmanager
def _opened(
    project: Path, chosen: Sequence[Selection], *, runs_filters: bool
) -> Iterator[tuple[CommitFiles, list[Part]]]:
    """The files of these selections, which share a root, and each one's part of the history."""
    root = next(it.root for it in chosen if it.changes or it.unsure)
    with RestorePoints(root).reading() as store, store.locked():
        every = [it for it in _every_change(project) if it.root == root and all(map(store.has, it.span))]
        owned = [{(it.at, it.span) for it in (*one.changes, *one.unsure)} for one in chosen]
        first = next((at for at, it in enumerate(every) if any((it.at, it.span) in own for own in owned)), 0)
        if not (history := every[max(first - EARLIER_CHANGES, 0) :]):
            raise Refusal(msg("that restore point is no longer kept"))
        numbers = (tuple(at for at, it in enumerate(history) if (it.at, it.span) in own) for own in owned)
        parts = {own: Part(selection, own) for selection, own in zip(chosen, numbers, strict=True) if own}
        files = CommitFiles(project, store, history, runs_filters=runs_filters)
        files.load({number for own in parts for number in own})
        yield files, list(parts.values())


def _draft(
    project: Path, files: CommitFiles, parts: list[Part], include: Collection[str]
) -> tuple[Drafter, list[Contents]]:
    numbers = {number for part in parts for number in part.numbers}
    in_git, is_list = files.in_git(files.head, numbers), _list_test(project, files)
    chosen = {files.history[number].owner for number in numbers}
    for order in orders_to_try(parts):
        drafter = Drafter(files, in_git, include, is_list)
        try:
            return drafter, [drafter.contents(part) for part in order]
        except Needs as error:
            needs = error
        if not (needs.owners and chosen.issuperset(needs.owners)):
            break
    names = [_name_of(project, owner) for owner in needs.owners if owner not in chosen]
    if not names:
        raise Refusal(
            msg(
                "{what} rests on other changes in {file} that are not committed",
                what=needs.part.selection.name,
                file=needs.path,
            )
        )
    listed = names.pop()
    for name in reversed(names):
        listed = msg("{first}, {second}", first=name, second=listed)
    raise Refusal(
        msg(
            "{what} needs {others}, whose lines in {file} it changes; commit them together",
            what=needs.part.selection.name,
            others=listed,
            file=needs.path,
        )
    )


def _list_test(project: Path, files: CommitFiles) -> Callable[[str], bool]:
    """Tells a task list or a progress file by its path. The lists are read only if that is asked."""

    @cache
    def places() -> set[Path]:
        from sessionwatch.tasks.reader import ProgressReader

        reader, runs = RunReader(history_of(project)), {it.owner.run for it in files.history if it.owner.run}
        reports = filter(None, map(reader.read, runs))
        progress = ProgressReader(project).read(time.time())
        return {
            *((it.project or project) / it.list_file for it in reports if it.list_file),
            *(path for it in progress.documents if not it.is_agents_own for path in (it.path, *it.parts)),
            *progress.checkpoint_files,
        }

    return lambda path: any((files.checkout.top / path).is_relative_to(it) for it in places())


def _name_of(project: Path, owner: Owner) -> Words:
    if owner.turn is not None:
        return msg("turn {number}", number=owner.turn)
    report = RunReader(project).read(owner.run or "")
    return short_names(it for it in (report.tasks if report else ()) if it.key in owner.keys) or msg("a save")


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
