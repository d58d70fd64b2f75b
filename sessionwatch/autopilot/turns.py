"""Judges a turn that has ended: did the work move on, and did the agent answer in a way that it was offered?

Only the last lines that a brief asks for are read from a reply. No other prose decides anything.
"""

import re

from sessionwatch.autopilot import account
from sessionwatch.autopilot.exchange import Purpose
from sessionwatch.autopilot.parking import follow_blocked, park
from sessionwatch.autopilot.state import Autopilot, ParkedFor, Turn
from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.journal import records
from sessionwatch.journal.records import TaskName, Usage
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import substance, units
from sessionwatch.model.tasks import Task, TaskState, heading_name, walk
from sessionwatch.model.text import msg
from sessionwatch.monitor.replies import unknown_task_ids
from sessionwatch.tasks.workflows.marking import marking_for

KEPT_OF_MESSAGE = 2000
LONGEST_ANSWER = 500
NEEDS_YOU, WAITS_FOR, FAILS_UNTIL = "needs you", "waits for", "fails until"
_ANSWER = rf"(?im)^[\s>*_`-]*({NEEDS_YOU}|{WAITS_FOR}|{FAILS_UNTIL})[*_`]*[:：][\s*_`]*(.*[^\s*_`])"


def turn_start(snapshot: Snapshot, tree: Tree) -> tuple[int, int, int]:
    """For `Turn.began`."""
    return tree.work_count, substance(snapshot.progress.documents), snapshot.conversation.position


def last_message(snapshot: Snapshot) -> str:
    return (snapshot.conversation.last_message or "")[-KEPT_OF_MESSAGE:]


def review_turn(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Autopilot:
    turn, effort, now = pilot.turn, pilot.effort, turn_start(snapshot, tree)
    has_changed_files = now[0] != turn.began[0]
    if tree.id is None:  # with no restore points, only a turn with no tool call at all is known to be quiet
        has_changed_files = any(call.position > turn.began[2] for call in snapshot.conversation.tools)
    has_moved = has_changed_files or turn.has_closed_box or now[1] != turn.began[1]
    counts = turn.purpose is Purpose.TASK
    pilot = _with_brief_heard(pilot).change(
        effort._replace(
            turns=effort.turns + counts,
            quiet_turns=0 if has_moved else effort.quiet_turns + counts,
            has_changed_files=effort.has_changed_files or (has_changed_files and turn.task is not None),
        ),
        pilot.trouble._replace(failed_sends=0 if has_moved else pilot.trouble.failed_sends),
    )
    label, text = _answer_in_reply(snapshot)
    pilot = account.settle(pilot, snapshot, tree.id, is_agents_doing=True)
    pilot = follow_blocked(pilot, snapshot, text if label == NEEDS_YOU else None)
    if now[2] != turn.began[2]:
        pilot = _warn_of_unknown_tasks(_warn_of_empty_ticks(pilot, snapshot, tree), snapshot)
        name, is_mending = account.name_of(pilot, turn.task, snapshot), turn.purpose is Purpose.MEND_CHECK
        ended = records.TurnEnded(last_message(snapshot), name, Usage.of(snapshot), is_mending)
        pilot = pilot.note(msg("a turn ended"), ended)
    if turn.purpose is Purpose.TASK and pilot.effort.task:
        pilot = _park_if_left(pilot, pilot.effort.task, snapshot)
    elif turn.purpose is Purpose.MEND_CHECK:
        pilot = _after_mending(pilot, snapshot)
    return pilot.change(Turn(turn.place, turn.active_at, owner=turn.owner, task=turn.task, began=now))


def _with_brief_heard(pilot: Autopilot) -> Autopilot:
    """What a brief has said once is not said again, unless its turn was cut short."""
    purpose, shelf = pilot.turn.purpose, pilot.shelf
    if purpose is Purpose.MEND_LIST:
        return pilot.change(pilot.account._replace(missing=()), shelf._replace(still_ticked=()))
    if purpose is Purpose.TASK:
        return pilot.change(shelf._replace(is_back_untold=False, patch=None))
    return pilot


def _answer_in_reply(snapshot: Snapshot) -> tuple[str, str]:
    """The label and the rest of the last line that has one of the forms which a brief offers."""
    label, text = [("", ""), *re.findall(_ANSWER, snapshot.conversation.last_message or "")][-1]
    return label.lower(), text[:LONGEST_ANSWER]


def _park_if_left(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """For a task that the agent set aside, or had to, with no mark in the list."""
    work = snapshot.progress.work
    task = units(work).get(key)
    if not (work and task) or task.state.finished or task.state is TaskState.BLOCKED:
        return pilot
    marking, (label, text) = marking_for(work, task), _answer_in_reply(snapshot)
    if label == NEEDS_YOU and marking.blocked is None:
        return park(pilot, key, ParkedFor.QUESTION, text, snapshot)
    if label == WAITS_FOR and marking.waiting is None:
        return park(pilot, key, ParkedFor.WAITS, text, snapshot)
    if pilot.turn.declined:  # to brief it again would only open the same dialog
        pilot = pilot.change(pilot.effort._replace(given_up_in_a_row=pilot.effort.given_up_in_a_row + 1))
        return park(pilot, key, ParkedFor.QUESTION, pilot.turn.declined, snapshot)
    return pilot


def _after_mending(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """The agent has asked the user, or says that the failure is intended, or has tried to mend it."""
    check, (label, text) = pilot.check, _answer_in_reply(snapshot)
    if label == NEEDS_YOU or pilot.turn.declined:
        return pilot.change(check._replace(question=text if label == NEEDS_YOU else str(pilot.turn.declined)))
    key = _task_named(text, pilot, snapshot) if label == FAILS_UNTIL and check.unproven else None
    if key is None:
        return pilot.change(check._replace(is_due=True, has_named_no_task=label == FAILS_UNTIL))
    name = account.name_of(pilot, key, snapshot)
    pilot = pilot.note(msg("the check waits for {task}", task=name.label), records.CheckDeferred(name))
    suspects = check.suspects or check.unproven
    return pilot.change(check._replace(until=key, suspects=suspects, failures=0, has_named_no_task=False))


def _task_named(text: str, pilot: Autopilot, snapshot: Snapshot) -> int | None:
    """The open task of this run that the text begins by naming. Of several, such as "T3, T5", the last."""
    owed = set(account.unfinished(pilot.account)) - set(pilot.check.unproven)
    tasks = {key: it for key, it in account.open_units(snapshot.progress.work).items() if key in owed}
    found = None
    for part in (text, *re.split(r"\s*(?:[,，、]|\band\b)\s*", text)[1:]):
        lengths = {key: _length_of_name(task, part) for key, task in tasks.items()}
        if not any(lengths.values()):
            break
        found = max(lengths, key=lengths.__getitem__)
    return found


def _length_of_name(task: Task, text: str) -> int:
    """Of the longest of a task's names with which the text begins, or 0."""
    heading = heading_name(task.title) or ""
    number = re.sub(r"^[^0-9]+", "", heading)
    names = filter(None, (task.id, heading, number, task.title, f"line {task.line}"))
    start, end = r"(?i)[<#\"'“]*(?:task +#?)?", r"(?![0-9A-Za-z]|\.[0-9])"
    return max((len(it) for it in names if re.match(start + re.escape(it) + end, text)), default=0)


def _warn_of_empty_ticks(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Autopilot:
    is_empty = tree.id and not pilot.effort.has_changed_files and pilot.turn.task is not None
    for key in pilot.turn.ticked if is_empty else ():
        name = account.name_of(pilot, key, snapshot)
        text = msg("{task} was ticked with no other change", task=name.label)
        pilot = pilot.note(text, records.Warned("empty-tick", task=name))
    return pilot


def _warn_of_unknown_tasks(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    documents = snapshot.progress.documents
    tasks = (*pilot.account.known.values(), *(task for it in documents for task in walk(it.tasks)))
    for name in unknown_task_ids(snapshot.conversation.last_message or "", [it.id for it in tasks if it.id])[
        :3
    ]:
        if not any(name in it.text for it in documents):
            text = msg("the agent reported on {task}, which no list has", task=name)
            pilot = pilot.note(text, records.Warned("unknown-task", task=TaskName(name)))
    return pilot
