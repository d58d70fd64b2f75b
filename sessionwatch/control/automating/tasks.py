"""Autopilot's view of the list: what was ticked, what is parked, and which task comes next."""

from collections.abc import Iterator

from sessionwatch.control.automating.state import Autopilot, ParkedFor
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.alerts import Alert
from sessionwatch.core.ledger import compare, keyed_tasks
from sessionwatch.core.masking import mask_secrets
from sessionwatch.core.message import Message, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.tasks import Task, TaskState, walk, workable
from sessionwatch.journal.entries import EntryKind, task_values, usage_values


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
