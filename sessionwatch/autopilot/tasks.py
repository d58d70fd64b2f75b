"""Ticks, parking, judging a turn."""

import re
from collections.abc import Iterator

from sessionwatch.autopilot.state import Autopilot, Losses, ParkedFor, Turn
from sessionwatch.changes.recording import Tree
from sessionwatch.journal.entries import EntryKind, task_values, usage_values
from sessionwatch.model.actions import AlertKind
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.progress import Document
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import compare, keyed_tasks, known_list, lost_tasks, substance
from sessionwatch.model.tasks import Task, TaskState, walk, workable
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.advice import unknown_task_ids
from sessionwatch.monitor.attention import Alert
from sessionwatch.tasks.workflows.marking import marking_for, task_reference

# SEAM Autopilot's view of the list: what was ticked, what is parked, and which task comes next.


def stamp_of(work: Document | None) -> int:
    return hash((work.file, work.modified, work.text, work.task_states)) if work else 0


def follow_list(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Journals each tick as soon as it shows."""
    work, tasks, turn = snapshot.progress.work, pilot.tasks, pilot.turn
    if stamp_of(work) == tasks.stamp:
        return pilot
    ledger, changes = compare(tasks.ledger, work)
    ticked = {
        key: task for key, task in keyed_tasks(work).items() if any(task is it for it in changes.ticked)
    }
    for key, task in ticked.items():
        values = task_values(task, key) | usage_values(snapshot)
        pilot = pilot.note(snapshot, EntryKind.TICK, msg("done: {task}", task=values["task"]), **values)
    if ticked:
        pilot = _with_fresh_steps(pilot).change(effort={"given_up_in_a_row": 0}, check={"is_due": True})
    return pilot.change(
        tasks={"ledger": ledger, "stamp": stamp_of(work), "done": tasks.done + len(ticked)},
        turn={
            "ticked": (*turn.ticked, *ticked),
            "has_closed_task": turn.has_closed_task or changes.is_one_closed,
        },
    )


def _with_fresh_steps(pilot: Autopilot) -> Autopilot:
    return pilot if pilot.rules.is_step_limit_fixed else pilot.change(steps={"left": pilot.rules.max_steps})


def journal_blocked(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Journals, once each, the tasks that the list itself has begun or ceased to mark as blocked."""
    tasks, tried = keyed_tasks(snapshot.progress.work), {pilot.effort.task, *pilot.tasks.blocked}
    # A dependency that was planned is no news. One that the agent found when it tried the task is.
    blocked = {
        key
        for key, it in tasks.items()
        if it.state is TaskState.BLOCKED or (it.waits_for and key in tried and not it.state.finished)
    } - pilot.tasks.answered
    for key in (it for it in tasks if it in blocked - pilot.tasks.blocked):
        task = tasks[key]
        why = ParkedFor.WAITS if task.waits_for and not task.question else ParkedFor.QUESTION
        pilot = _note_parked(_with_fresh_steps(pilot), key, why, task.question, snapshot)
        pilot = pilot.change(effort={"given_up_in_a_row": 0})
    for key in pilot.tasks.blocked - blocked:
        pilot = unpark(pilot, key, snapshot)
    return pilot.change(tasks={"blocked": frozenset(blocked)})


def park(
    pilot: Autopilot, key: int, why: ParkedFor, question: Message | str | None, snapshot: Snapshot
) -> Autopilot:
    """Sets aside a task that the list does not mark as blocked."""
    tasks, task = pilot.tasks, keyed_tasks(snapshot.progress.work)[key]
    parked, wanted = {**tasks.parked, key: (why, tasks.done)}, tuple(it for it in tasks.wanted if it != key)
    pilot = _note_parked(
        pilot.change(tasks={"parked": parked, "wanted": wanted}), key, why, question, snapshot
    )
    if why is ParkedFor.QUESTION:
        text = msg("{task} needs you: {question}", task=task.label, question=question)
        pilot = pilot.alert(Alert(AlertKind.QUESTION, text, task=task.id or task.label))
    return _with_fresh_steps(pilot)


def skip(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """Parks a task, with all that is open under it."""
    tasks = keyed_tasks(snapshot.progress.work)
    below = {id(it) for it in walk([tasks[key]]) if not it.state.finished}
    for each in (other for other, task in tasks.items() if id(task) in below):
        pilot = park(pilot, each, ParkedFor.SKIPPED, None, snapshot)
    return pilot


def _note_parked(
    pilot: Autopilot, key: int, why: ParkedFor, question: Message | str | None, snapshot: Snapshot
) -> Autopilot:
    values = task_values(keyed_tasks(snapshot.progress.work)[key], key)
    asked = mask_secrets(str(question))[0] if question else None
    reasons = {
        ParkedFor.QUESTION: asked or msg("it is marked as blocked"),
        ParkedFor.WAITS: msg("it waits for another task"),
        ParkedFor.QUIET: question,
        ParkedFor.SKIPPED: msg("you skipped it"),
    }
    text = msg("parked {task}: {reason}", task=values["task"], reason=reasons[why])
    asked = asked if why is ParkedFor.QUESTION else None
    return pilot.note(snapshot, EntryKind.PARKED, text, why=why, question=asked, **values)


def unpark(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    tasks, task = pilot.tasks, keyed_tasks(snapshot.progress.work).get(key)
    if task and (key in tasks.parked or key in tasks.blocked):
        text = msg("{task} is no longer parked", task=task.label)
        pilot = pilot.note(snapshot, EntryKind.UNPARKED, text, key=key)
    parked = {other: it for other, it in tasks.parked.items() if other != key}
    return pilot.change(tasks={"parked": parked, "blocked": tasks.blocked - {key}})


def next_task(pilot: Autopilot, work: Document | None) -> tuple[int, Task] | None:
    """The user's choice, else the task in hand, else the list's own order."""
    tasks, state = keyed_tasks(work), pilot.tasks
    keys = {id(task): key for key, task in tasks.items()}

    def candidates() -> Iterator[Task]:
        for task in filter(None, map(tasks.get, (*state.wanted, *state.answered))):
            yield from workable(task.children) if _has_open_children(task) else [task]
        ready = list(workable(work.tasks if work else ()))
        yield from (it for it in ready if keys[id(it)] == pilot.effort.task)
        yield from filter(None, [work and work.current])
        yield from ready
        # A parent whose tasks are all done may still need a last look, and its own tick.
        parents = (
            it for it in tasks.values() if it.children and not it.is_spare and not _has_open_children(it)
        )
        yield from (it for it in parents if it.state is not TaskState.BLOCKED and not it.waits_for)

    found = ((keys[id(it)], it) for it in candidates() if not it.state.finished)
    return next((it for it in found if it[0] not in state.parked), None)


def _has_open_children(task: Task) -> bool:
    return any(not (it.state.finished or it.is_spare or it.is_group) for it in walk(task.children))


# SEAM After a turn: did the work move, was a task set aside, and is the list still whole?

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
