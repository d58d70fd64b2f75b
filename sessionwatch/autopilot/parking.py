"""Which tasks are set aside, and which one comes next.

A task is parked either by a mark in the list, or, where the list has none for the reason, by the run alone.
"""

from sessionwatch.autopilot.account import name_of
from sessionwatch.autopilot.exchange import joined, without
from sessionwatch.autopilot.state import Autopilot, ParkedFor
from sessionwatch.journal import records
from sessionwatch.model.actions import AlertKind
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.progress import Document
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks, ready_units, units, units_for
from sessionwatch.model.tasks import TaskState, walk
from sessionwatch.model.text import Words, msg
from sessionwatch.monitor.attention import Alert


def next_task(pilot: Autopilot, work: Document | None) -> int | None:
    """A task that is half done, else the user's choice, else the task in hand, else the list's own order."""
    queue, effort, tasks, ready = pilot.queue, pilot.effort, units(work), ready_units(work)
    in_hand = [key for key in ready if key == effort.task]
    order = joined(in_hand * effort.has_changed_files, queue.wanted, queue.answered, in_hand, ready)
    allowed = without(order, {*queue.parked, *pilot.account.withdrawn})
    return next((key for key in allowed if key in tasks and not tasks[key].state.finished), None)


def follow_blocked(pilot: Autopilot, snapshot: Snapshot, asked: str | None = None) -> Autopilot:
    """Journals, once each, the tasks that the list itself has begun or ceased to mark as blocked.

    `asked` is the question in the agent's reply. The task in hand gets it if the list has none for it.
    """
    tasks, before = keyed_tasks(snapshot.progress.work), pilot.queue.blocked
    steps = {id(step) for task in tasks.values() if task.has_steps for step in walk(task.children)}
    # A dependency that was planned is no news. One that the agent found when it tried the task is.
    tried = {pilot.effort.task, *before}
    blocked = [
        key
        for key, it in tasks.items()
        if it.state is TaskState.BLOCKED or (it.waits_for and key in tried and not it.state.finished)
        if id(it) not in steps and key not in pilot.queue.answered
    ]
    for key in without(tuple(blocked), before):
        why = ParkedFor.WAITS if tasks[key].waits_for and not tasks[key].question else ParkedFor.QUESTION
        question = tasks[key].question or (asked if key == pilot.effort.task else None)
        pilot = _note_parked(pilot, key, why, question, snapshot)
        pilot = pilot.change(pilot.effort._replace(given_up_in_a_row=0))
    for key in before.difference(blocked):
        pilot = unpark(pilot, key, snapshot)
    return pilot.change(pilot.queue._replace(blocked=frozenset(blocked)))


def park(pilot: Autopilot, key: int, why: ParkedFor, words: Words | None, snapshot: Snapshot) -> Autopilot:
    """Sets aside a task that the list does not mark as blocked. `words` are its question or its fault."""
    queue, name = pilot.queue, name_of(pilot, key, snapshot)
    parked = {**queue.parked, key: (why, len(pilot.account.done))}
    pilot = pilot.change(queue._replace(parked=parked, wanted=without(queue.wanted, [key])))
    if words and why in (ParkedFor.QUESTION, ParkedFor.CHECK):
        text = msg("{task} needs you: {question}", task=name.label, question=mask_secrets(str(words))[0])
        pilot = pilot.alert(Alert(AlertKind.QUESTION, text, task=name.id or name.label))
    return _note_parked(pilot, key, why, words, snapshot)


def _note_parked(
    pilot: Autopilot, key: int, why: ParkedFor, words: Words | None, snapshot: Snapshot
) -> Autopilot:
    name = name_of(pilot, key, snapshot)
    question = mask_secrets(str(words))[0] if words and why in (ParkedFor.QUESTION, ParkedFor.CHECK) else None
    reasons = {
        ParkedFor.QUESTION: msg("it is marked as blocked"),
        ParkedFor.WAITS: msg("it waits for another task"),
        ParkedFor.QUIET: words,
        ParkedFor.SKIPPED: msg("you skipped it"),
        ParkedFor.CHECK: msg("the check fails with its work"),
    }
    text = msg("parked {task}: {reason}", task=name.label, reason=question or reasons[why])
    return pilot.note(text, records.Parked(why, question, name)).with_fresh_steps()


def unpark(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    queue, task = pilot.queue, keyed_tasks(snapshot.progress.work).get(key)
    if task and (key in queue.parked or key in queue.blocked):
        pilot = pilot.note(msg("{task} is no longer parked", task=task.label), records.Unparked(key))
    parked = {other: it for other, it in queue.parked.items() if other != key}
    return pilot.change(queue._replace(parked=parked, blocked=queue.blocked - {key}))


def skip(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """Parks a task, or all that is open under a parent."""
    for each, task in units_for(snapshot.progress.work, key).items():
        if not task.state.finished:
            pilot = park(pilot, each, ParkedFor.SKIPPED, None, snapshot)
    return pilot


def put_first(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """Has a task taken next, parked or not. For a parent, that is those under it which can be worked on."""
    work = snapshot.progress.work
    keys = tuple(units_for(work, key))
    if len(keys) > 1:
        keys = tuple(it for it in keys if it in ready_units(work))
    for each in joined([key], keys):
        pilot = unpark(pilot, each, snapshot)
    return pilot.change(pilot.queue._replace(wanted=joined(keys, pilot.queue.wanted)))


def take_answer(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """The model has the user's answer to a task's question, so that task can be taken up again."""
    keys = joined([key], units_for(snapshot.progress.work, key))
    for each in keys:
        pilot = unpark(pilot, each, snapshot)
    return pilot.change(pilot.queue._replace(answered=pilot.queue.answered.union(keys)))
