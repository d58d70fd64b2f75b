"""Finds the chosen work in the project's history, and an order in which it can be committed."""

import contextlib
import shlex
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.committing.drafts import (
    Contents,
    Drafter,
    MissingWork,
    Part,
    Question,
    orders_to_try,
)
from sessionwatch.changes.committing.files import CommitFiles
from sessionwatch.changes.selection import Selection, of_task, of_turn
from sessionwatch.changes.undoing.conflicts import joined, listed
from sessionwatch.changes.undone import undone_in
from sessionwatch.changes.verdicts import task_taken_out
from sessionwatch.journal.changes import Change, Owner, OwnerKind
from sessionwatch.journal.history import history_of
from sessionwatch.journal.records import Fate, Verdict
from sessionwatch.journal.turns import turns_of
from sessionwatch.model.text import Message, Refusal, Words, msg
from sessionwatch.reports import lookup
from sessionwatch.reports.report import Report, RunReader
from sessionwatch.reports.task_lines import short_names
from sessionwatch.restore.left_out import changed_between
from sessionwatch.restore.store import RestorePoints

EARLIER_CHANGES = 300
"""How far before the first chosen Change the history is read, to follow lines and to name what is needed."""


class Plan(NamedTuple):
    """The contents of the commits, in order."""

    head: str | None
    """The commit that it builds on."""
    prefix: str
    """The way from the checkout's top to the folder that the Changes show."""
    contents: tuple[Contents, ...]
    questions: tuple[Question, ...]
    remarks: tuple[Message, ...]


def plan_commits(project: Path, chosen: Sequence[Selection], include: Collection[str]) -> Plan:
    """`chosen` share a root. Raises Refusal if one of them needs work that is neither chosen nor in git."""
    with _opened(project, chosen, runs_filters=True) as (files, parts):
        drafter, contents = _draft(project, files, parts, include)
        beyond_reach = list(_beyond_reach(files, parts))
    questions = tuple(it for path, it in drafter.questions.items() if path not in include)
    return Plan(
        files.commit,
        files.prefix,
        tuple(it for it in contents if it.files),
        questions,
        (*drafter.remarks, *beyond_reach),
    )


def _beyond_reach(files: CommitFiles, parts: Sequence[Part]) -> Iterator[Message]:
    """Names what the work changed, and what no commit of ours can hold."""
    if files.foreign:
        yield msg("Left out, since they belong to another repository: {files}", files=listed(files.foreign))
    spans = (files.history[number].span for part in parts for number in part.numbers)
    large = {it.path for span in spans for it in changed_between(files.store, *span) if it.why == "large"}
    if large:
        yield msg(
            "Left out, since they are too large to record; use git add: {files}", files=listed(sorted(large))
        )


def already_committed(project: Path, selections: Sequence[Selection]) -> Iterator[Selection]:
    """Those whose work is in git. An agent often ticks a task after committing it, so lists do not count."""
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


def saves_of(project: Path, selections: Sequence[Selection], run: str | None) -> list[Selection]:
    """The saves of these selections' runs, and of `run` or else the latest, as one selection or none.

    The Changes of parked and dropped tasks are among them, for the marks that those left in the list.
    """
    reader = RunReader(history := history_of(project))
    latest = [lookup.find_run(project, run).run] if run else history.runs[-1:]
    runs = {*latest, *(change.owner.run for it in selections for change in it.changes)}
    changes: list[Change] = []
    for report in filter(None, (reader.read(it) for it in history.runs if it in runs)):
        parked = {it.key for it in report.tasks if it.fate is Fate.PARKED}
        dropped = {
            it.key for it in report.tasks if it.verdict is Verdict.DROPPED and it.is_undone and not it.commit
        }
        changes += (
            it
            for it in report.changes
            if it.is_sure and (it.owner.kind is OwnerKind.SAVE or {*it.owner.keys} & (parked | dropped))
        )
        changes += _drops(project, report, dropped) if dropped else ()
    root = selections[0].root if selections else changes[-1].root if changes else None
    if not (own := tuple(it for it in changes if it.root == root)):
        return []
    saves = Selection(project, msg("Save the progress notes"), own, run=own[-1].owner.run)
    return [saves] if is_still_kept(saves) else []


def _drops(project: Path, report: Report, keys: Collection[int]) -> Iterator[Change]:
    """What dropping these tasks wrote in their lists, as Changes. The journal has none for an undo."""
    for root, record, subject in reversed(undone_in(project)):
        points = RestorePoints(root)
        last = next((it for it in reversed(report.changes) if it.root == root and points.has(it.after)), None)
        if not last or subject.run != report.run or {*subject.keys}.isdisjoint(keys):
            continue
        edits = [(path, old, new) for path, old, new in record.steps if path in subject.lists and old and new]
        before = points.compose(last.after, {path: points.content(old) for path, old, _ in edits})
        after = points.compose(last.after, {path: points.content(new) for path, _, new in edits})
        owner = Owner(OwnerKind.TASK, report.run, subject.keys)
        if before != after:
            yield Change(root, before, after, owner, at=max(record.at, last.at))


def take_outs(project: Path, selections: Sequence[Selection]) -> Iterator[Selection]:
    """Each uncommitted turn in which the agent took a task out, and that task, beside these selections.

    Later work builds on such a task, so the history must have both it and its removal.
    """
    for turn in turns_of(project):
        if turn.is_undone or turn.verdict is Verdict.COMMITTED or not turn.changes:
            continue
        run, keys = task_taken_out(project, turn.prompt) or ("", [])
        if not (report := RunReader(project).read(run) if run else None):
            continue
        report, removal = lookup.with_rounds(project, report, keys), of_turn(project, turn)
        if not (task := next((it for it in report.tasks if it.key in keys), None)) or not is_still_kept(
            removal
        ):
            continue
        if not (task.is_undone or task.commit or any(task.key in it.keys for it in selections)):
            yield of_task(project, report, task)
        yield removal._replace(title=msg("Take out: {task}", task=task.label), prompt="")


def is_still_kept(selection: Selection) -> bool:
    """Whether its restore points still exist, and its folder."""
    points, changes = RestorePoints(selection.root), (*selection.changes, *selection.unsure)
    trees = (tree for it in changes if it.root == selection.root for tree in it.span)
    return selection.root.is_dir() and all(map(points.has, trees))


def _draft(
    project: Path, files: CommitFiles, parts: list[Part], include: Collection[str]
) -> tuple[Drafter, list[Contents]]:
    """One commit for each part, if some order ends with the same files as the order of the work does.

    A task that was sent back can both give to a later one and take from it. Then each round is a commit.
    """
    in_git = files.in_git(files.head, {number for part in parts for number in part.numbers})
    is_list = _list_test(project, files)

    def drafted(order: list[Part]) -> tuple[Drafter, list[Contents]]:
        drafter = Drafter(files, in_git, include, is_list)
        return drafter, [drafter.contents(part) for part in order]

    *tidier, as_done = orders_to_try(parts)
    try:
        true = drafted(as_done)
    except MissingWork as needs:
        raise Refusal(_what_it_needs(project, needs)) from None
    for order in tidier:
        with contextlib.suppress(MissingWork):
            if (found := drafted(order))[0].now == true[0].now:
                return found
    return true


def _what_it_needs(project: Path, needs: MissingWork) -> Message:
    names = list(dict.fromkeys(_name_of(project, owner) for owner in needs.owners))
    if not names:
        return msg(
            "{what} rests on other changes in {file} that are not committed",
            what=needs.part.selection.name,
            file=needs.path,
        )
    return msg(
        "{what} needs {others}, whose lines in {file} it changes; commit them together: {command}",
        command=_command_for(project, [*needs.owners, *(it.owner for it in needs.part.selection.changes)]),
        what=needs.part.selection.name,
        others=joined(names),
        file=needs.path,
    )


@contextlib.contextmanager
def _opened(
    project: Path, chosen: Sequence[Selection], *, runs_filters: bool
) -> Iterator[tuple[CommitFiles, list[Part]]]:
    """The files of these selections, which share a root, and each one's part of the history."""
    root = next(it.root for it in chosen if it.changes or it.unsure)
    with RestorePoints(root).reading() as store, store.locked():
        known = (*history_of(project).changes(), *(it for one in chosen for it in one.changes))
        each = {(it.at, it.span): it for it in known if it.root == root and all(map(store.has, it.span))}
        every = sorted(each.values(), key=lambda it: it.at)
        owned = [{(it.at, it.span) for it in (*one.changes, *one.unsure)} for one in chosen]
        first = next((at for at, it in enumerate(every) if any((it.at, it.span) in own for own in owned)), 0)
        if not (history := every[max(first - EARLIER_CHANGES, 0) :]):
            raise Refusal(msg("that restore point is no longer kept"))
        numbers = (tuple(at for at, it in enumerate(history) if (it.at, it.span) in own) for own in owned)
        parts = {own: Part(selection, own) for selection, own in zip(chosen, numbers, strict=True) if own}
        files = CommitFiles(project, store, history, runs_filters=runs_filters)
        files.load({number for own in parts for number in own})
        yield files, list(parts.values())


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


def _command_for(project: Path, owners: Sequence[Owner]) -> str:
    """A task with no id goes by its number, which holds only in its own run."""
    names, flags = list[str](), list[str]()
    for owner in owners:
        flags += [f"--turn {owner.turn}"] * (owner.turn is not None)
        report = RunReader(project).read(owner.run or "")
        for task in (it for it in (report.tasks if report else ()) if it.key in owner.keys):
            names.append(shlex.quote(task.id or str(task.number)))
            flags += [f"--run {owner.run}"] * (not task.id)
    return " ".join(dict.fromkeys(["sessionwatch commit", *names, *flags]))
