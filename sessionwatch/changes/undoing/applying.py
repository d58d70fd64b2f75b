"""Writes an undo, a shelf or their reverse, and then tells the agent and the journal."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from sessionwatch.changes import untold
from sessionwatch.changes.undoing.proposal import Part, Proposal
from sessionwatch.changes.undone import Subject, Undone
from sessionwatch.journal import records
from sessionwatch.journal.changes import Change, stored_change
from sessionwatch.journal.file import note
from sessionwatch.journal.history import history_of
from sessionwatch.model.text import Refusal, msg
from sessionwatch.restore.reversal import Reversal


def part_bringing_back(undone: Undone, *, reticks: bool = False) -> Part:
    """A shelf comes back even if its list has changed, and leaves the task open unless it `reticks`."""
    root, record, subject = undone
    is_whole_shelf = subject.is_shelf and record.is_finished
    optional = subject.lists if is_whole_shelf else ()
    skipped = optional if subject.was_ticked and not reticks else ()
    return Part(root, Reversal(root).plan_redo(record, optional, skipped, _trees_since(undone)))


def _trees_since(undone: Undone) -> Iterator[str]:
    """The history of its folder, from the start of its run or turn."""
    root, _, subject = undone
    has_begun = False
    for change in history_of(Path(subject.project or root)).changes():
        has_begun |= change.owner.turn == subject.turn if subject.turn else change.owner.run == subject.run
        if has_begun and change.root == root:
            yield from change.span


def apply(parts: Sequence[Part], subject: Subject) -> None:
    """If one folder refuses an undo, those before it get their files back."""
    keeps = [tree for span in subject.spans for tree in span] if subject.is_shelf else None
    done: list[Reversal] = []
    try:
        for part in parts:
            (reversal := Reversal(part.root)).apply(part.plan, subject.label, keeps)
            done += [reversal] * (not part.plan.redoes)
    except Refusal:
        for reversal in done:
            reversal.apply(reversal.plan_redo())
        raise


def journal_edits(proposal: Proposal) -> None:
    """Records what it did inside files as someone else's Change, since no monitor may be watching.

    The next undo, redo or commit can then follow the lines, and need not guess which of two alike has gone.
    """
    for root, plan, *_ in proposal.parts:
        steps = [it for it in plan.steps if it.old and it.new and it.path not in proposal.subject.lists]
        changes = history_of(proposal.project).changes() if steps else []
        if last := next((it for it in reversed(changes) if it.root == root), None):
            with contextlib.suppress(Refusal):
                span = Reversal(root).as_span(steps, last.after)
                text = msg("files changed: {count}", count=len(steps))
                note(
                    proposal.project,
                    text,
                    stored_change(Change(root, *span, file_count=len(steps))),
                    after=last.at,
                )


def journal(proposal: Proposal) -> None:
    """A failure is let pass: the files are right, and redo does not need the journal."""
    subject = proposal.subject
    project, run, keys, turn = proposal.project, subject.run or None, subject.keys, subject.turn
    names = ", ".join(subject.titles or [name for _, name in subject.names])
    undid, brought = msg("you undid {tasks}", tasks=names), msg("you brought back {tasks}", tasks=names)
    if not proposal.is_redo:
        note(project, undid, records.Undone(keys, turn, tuple(subject.left)), run)
        if subject.is_dropped:
            note(
                project,
                msg("you dropped {tasks}", tasks=names),
                records.Judged(records.Verdict.DROPPED, keys),
                run,
            )
        return
    note(project, brought, records.BroughtBack(keys) if subject.is_shelf else records.Redone(keys, turn), run)
    if subject.was_undone:
        note(project, undid, records.Undone(keys, turn, tuple(subject.left_before)), run)
    elif subject.was_shelved:
        note(project, msg("shelved the work on {tasks}", tasks=names), records.Shelved(keys), run)


def tell_agent(proposal: Proposal) -> None:
    """It hears before it next works."""
    subject, is_undone = proposal.subject, not proposal.is_redo
    project = Path(subject.project or proposal.project)
    if proposal.for_agent or (subject.is_for_agent and proposal.is_redo):
        with contextlib.suppress(Refusal):  # the files are right, and the list still shows what is left
            _ask_agent(project, proposal)
    if subject.was_shelved or any(it.plan.redoes and not it.plan.redoes.is_finished for it in proposal.parts):
        return  # it has seen no other files than these
    if subject.turn is None:
        untold.add_untold(project, subject.names, is_undone=is_undone)
    else:
        untold.add_untold_turn(project, subject.turn, "".join(subject.titles), is_undone=is_undone)


def _ask_agent(project: Path, proposal: Proposal) -> None:
    """Keeps a request for each task that only the agent can mark. A redo withdraws any that has not gone."""
    from sessionwatch.changes.kept import KeptRequests
    from sessionwatch.model.actions import Action, Steer
    from sessionwatch.model.orders import Request

    requests, steer = KeptRequests(project), Steer.DROP if proposal.subject.is_dropped else Steer.REOPEN
    requests.withdraw(proposal.subject.keys)
    for key in proposal.for_agent:
        requests.keep(Request(Action.NOTE, steer=steer, task=key))
