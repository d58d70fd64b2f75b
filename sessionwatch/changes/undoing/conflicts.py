"""Says why some files cannot be put back, and which later tasks or turns stand in the way."""

import shlex
from collections.abc import Collection, Sequence
from functools import reduce
from pathlib import Path

from sessionwatch.changes.undoing.proposal import Conflict, Draft, is_under
from sessionwatch.journal.changes import Change, Owner, OwnerKind
from sessionwatch.journal.turns import turns_of
from sessionwatch.model.text import Message, Refusal, Words, msg
from sessionwatch.reports.report import RunReader
from sessionwatch.reports.task_lines import short_names
from sessionwatch.restore.reversal import Plan

MOST_TRIED = 12
"""Each try plans the undo again. With more later owners than this in the files, all of them are named."""
MOST_NAMED = 8


def conflict_of(project: Path, draft: Draft, plan: Plan, own: Collection[Owner]) -> Conflict:
    paths = plan.conflicts
    later = [] if plan.databases else _in_the_way(project, draft, plan, own)
    flags = (
        " ".join(f"--except {shlex.quote(path)}" for path in paths) if len(paths) <= 3 else "--except PATH"
    )
    reason = why_not(plan)
    if later:
        reason = msg("{reason}; first undo {tasks}", reason=reason, tasks=joined(later))
    text = msg(
        "nothing was changed, since {reason}. To undo the rest, add {flags}", reason=reason, flags=flags
    )
    return Conflict(text, paths, later)


def why_not(plan: Plan) -> Message:
    if plan.databases:
        return msg(
            "the database {files} has writes in a side file and would be corrupted; open and close it first",
            files=listed(plan.databases),
        )
    if len(plan.moved) == len(plan.conflicts):
        return msg(
            "the work in {files} has since moved to {places}",
            files=listed([*plan.moved]),
            places=listed(sorted({*plan.moved.values()})),
        )
    return msg("later work would be lost in {files}", files=listed(plan.conflicts))


def joined(names: Sequence[Words]) -> Words:
    return reduce(lambda first, second: msg("{first}, {second}", first=first, second=second), names)


def listed(paths: Sequence[str]) -> str:
    return ", ".join([*paths[:MOST_NAMED], *[f"(+{len(paths) - MOST_NAMED})"] * (len(paths) > MOST_NAMED)])


def _in_the_way(project: Path, draft: Draft, plan: Plan, own: Collection[Owner]) -> list[Words]:
    """What must be undone first, latest first. Empty if that would not help, as after an edit by the user."""
    paths = {*plan.conflicts, *plan.moved.values()}
    changes: dict[Owner, list[Change]] = {}
    for change in reversed(draft.history):
        if (
            change.is_sure
            and change.owner.kind in (OwnerKind.TASK, OwnerKind.TURN)
            and change.owner not in own
        ):
            changes.setdefault(change.owner, []).append(change)

    def would_help(owners: Collection[Owner]) -> bool:
        later = [change for owner in owners for change in changes[owner]]
        return bool(later) and draft.is_freed_by(later, plan.conflicts)

    try:
        touching = (
            owner for owner, its in changes.items() if any(_overlap(paths, draft.paths_of(it)) for it in its)
        )
        names = {owner: name for owner in touching if (name := _name_if_in_force(project, owner))}
        if not would_help(names):
            return []
        for owner in [*names] if len(names) <= MOST_TRIED else ():
            if would_help(names.keys() - {owner}):
                del names[owner]
    except Refusal:  # some of their restore points are gone
        return []
    return list(dict.fromkeys(names.values()))


def _overlap(paths: Collection[str], others: Collection[str]) -> bool:
    """A file also stands in the way of a folder of its name, and of all that is in it."""
    return any(is_under(it, others) for it in paths) or any(is_under(it, paths) for it in others)


def _name_if_in_force(project: Path, owner: Owner) -> Words | None:
    if owner.kind is OwnerKind.TURN:
        is_undone = any(it.number == owner.turn and it.is_undone for it in turns_of(project))
        return None if is_undone else msg("turn {number}", number=owner.turn)
    report = RunReader(project).read(owner.run or "")
    tasks = [it for it in report.tasks if it.key in owner.keys] if report else []
    return short_names(it for it in tasks if not (it.is_undone or it.is_shelved))
