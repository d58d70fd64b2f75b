"""After a turn: did the work move, was a task set aside, and is the list still whole?"""

import re

from sessionwatch.control.automating.state import Autopilot, Losses, ParkedFor, Tree, Turn
from sessionwatch.control.automating.tasks import journal_blocked, park, stamp_of
from sessionwatch.core.ledger import keyed_tasks, substance
from sessionwatch.core.lost_tasks import known_list, lost_tasks
from sessionwatch.core.message import msg
from sessionwatch.core.replies import unknown_task_ids
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.tasks import TaskState, walk
from sessionwatch.journal.entries import EntryKind, task_values, usage_values
from sessionwatch.protocols.marking import marking_for, task_reference

KEPT_OF_MESSAGE = 2000
_ASKED_FOR_LINE = r"(?im)^[\s>*_`-]*(Needs you|Waits for)[*_`]*[:：][\s*_`]*(.*[^\s*_`])"
"""The line that the brief asks for, where the list has no mark to say it with."""


def turn_start(snapshot: Snapshot, tree: Tree) -> tuple[int, int, int]:
    return tree.work_count, substance(snapshot.progress.documents), snapshot.conversation.position


def review_turn(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Autopilot:
    turn, effort = pilot.turn, pilot.effort
    now = turn_start(snapshot, tree)
    has_changed_files = now[0] != turn.began[0]
    if tree.id is None:  # with no restore points, only a turn with no tool call at all is known to be quiet
        has_changed_files = any(call.position > turn.began[2] for call in snapshot.conversation.tools)
    has_moved = has_changed_files or turn.has_closed_task or now[1] != turn.began[1]
    counts = turn.is_briefed and not pilot.check.failures and not pilot.losses.missing
    pilot = pilot.change(
        effort={
            "turns": effort.turns + counts,
            "quiet_turns": 0 if has_moved else effort.quiet_turns + counts,
            "has_changed_files": effort.has_changed_files or has_changed_files,
        },
        trouble={"failed_sends": 0 if has_moved else pilot.trouble.failed_sends},
        check={"is_due": pilot.check.is_due or bool(pilot.check.failures and turn.is_briefed)},
    )
    pilot = journal_blocked(pilot, snapshot)
    if counts and effort.task:
        pilot = _park_if_left(pilot, effort.task, snapshot)
    if now[2] != turn.began[2]:
        pilot = _journal_turn(_warn(pilot, snapshot, tree), snapshot)
    pilot = find_losses(pilot, snapshot, tree, is_after_turn=True)
    return pilot._replace(turn=Turn(turn.place, turn.active_at, task=turn.task, began=now))


def _park_if_left(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """For a task that the agent set aside, or had to, with no mark in the list."""
    work = snapshot.progress.work
    task = keyed_tasks(work).get(key)
    if not (work and task) or task.state.finished or task.state is TaskState.BLOCKED:
        return pilot
    marking = marking_for(work, task)
    for label, text in re.findall(_ASKED_FOR_LINE, snapshot.conversation.last_message or "")[-1:]:
        is_question = label.lower() == "needs you"
        if (marking.blocked if is_question else marking.waiting) is None:
            return park(
                pilot, key, ParkedFor.QUESTION if is_question else ParkedFor.WAITS, text[:500], snapshot
            )
    if pilot.turn.declined:  # to brief it again would only open the same dialog
        pilot = pilot.change(effort={"given_up_in_a_row": pilot.effort.given_up_in_a_row + 1})
        return park(pilot, key, ParkedFor.QUESTION, pilot.turn.declined, snapshot)
    return pilot


def _warn(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Autopilot:
    """Lines for the report. They decide nothing."""
    tasks, documents = keyed_tasks(snapshot.progress.work), snapshot.progress.documents
    for key in pilot.turn.ticked if tree.id and not pilot.effort.has_changed_files else ():
        if (task := tasks.get(key)) and not task.children:
            text = msg("{task} was ticked with no other change", task=task.label)
            pilot = pilot.note(
                snapshot, EntryKind.WARNING, text, about="empty-tick", **task_values(task, key)
            )
    key = pilot.turn.task or 0
    if pilot.turn.has_closed_task and (task := tasks.get(key)) and task.state is TaskState.CANCELLED:
        text = msg("{task} was cancelled, not done", task=task.label)
        pilot = pilot.note(snapshot, EntryKind.WARNING, text, about="cancelled", **task_values(task, key))
    known = [task.id for document in documents for task in walk(document.tasks) if task.id]
    for name in unknown_task_ids(snapshot.conversation.last_message or "", known)[:3]:
        if not pilot.tasks.ledger.has_known(name) and not any(name in it.text for it in documents):
            text = msg("the agent reported on {task}, which no list has", task=name)
            pilot = pilot.note(snapshot, EntryKind.WARNING, text, about="unknown-task", task=name)
    return pilot


def _journal_turn(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    key, message = pilot.turn.task or 0, (snapshot.conversation.last_message or "")[-KEPT_OF_MESSAGE:]
    task = keyed_tasks(snapshot.progress.work).get(key)
    values = (task_values(task, key) if task else {}) | usage_values(snapshot)
    return pilot.note(snapshot, EntryKind.TURN, msg("a turn ended"), last_message=message, **values)


def find_losses(
    pilot: Autopilot, snapshot: Snapshot, tree: Tree, *, is_after_turn: bool = False
) -> Autopilot:
    """Compares the list with how it stood when it was last whole."""
    losses, work = pilot.losses, snapshot.progress.work
    if stamp_of(work) == losses.stamp and (losses.tree or not tree.id):
        return pilot
    lost = lost_tasks(losses.known, snapshot.progress, pilot.tasks.ledger.finished)
    if pilot.wait.user_typed_at is not None:
        lost = ()  # while the run is paused, the list is the user's to change
    if lost and (is_after_turn or losses.missing):
        return pilot.change(losses={"missing": lost, "stamp": stamp_of(work)})
    tasks = keyed_tasks(work)
    removed = tuple(it for it in (*losses.removed, *lost) if it.key not in tasks)
    known = known_list(work, task_reference)
    tree_id = losses.tree if removed else tree.id
    return pilot._replace(losses=Losses(known, stamp_of(work), tree_id, removed=removed))
