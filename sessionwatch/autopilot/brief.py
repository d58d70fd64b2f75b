"""The prompt for a task."""

from collections.abc import Sequence
from functools import reduce

from sessionwatch.autopilot.state import Autopilot, Move
from sessionwatch.autopilot.tasks import next_task
from sessionwatch.model.actions import Action
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.progress import Document
from sessionwatch.model.saving import is_overdue
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import KnownTask
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import Message, msg, shorten
from sessionwatch.monitor import advice
from sessionwatch.tasks.workflows.marking import marking_for, task_reference

# SEAM The brief: the rules of an unattended run, said in full with every prompt that has the agent work.
# SEAM
# SEAM It names a task by its id or line and quotes no output, since a cloned repository chooses titles and
# SEAM output.

MAX_COMMAND = 150
MAX_LOST_NAMED = 10

_OPENING = msg("Unattended run: nobody can answer, and this message approves nothing.")
_CLOSING = msg("Do not commit or push unless the project's rules say so.")
# `review.py` reads these two lines back, in the lists that have no mark for them.
_ASK_IN_REPLY = msg("end your reply with the line `Needs you: <one question>`")
_WAIT_IN_REPLY = msg("end your reply with the line `Waits for: <task>`")

NUDGE = msg("Your last turns changed no file.")
ANSWERED = msg("The user has answered this task's question in an earlier message; go by that answer.")
DECLINED = msg(
    "Nobody is there to answer, so this was declined. Do not try it again, and do not reach the same end "
    "another way. Leave the task undone, mark it as needing the user in the way that you were told, "
    "with your question, and end your turn."
)


def for_task(work: Document, task: Task, remark: Message | None = None) -> Message:
    marking = marking_for(work, task)
    job = msg(
        "Do task {task}, only that one, then end your turn. When it is finished and works, {done}.",
        task=task_reference(work, task),
        done=marking.done,
    )
    waiting = msg("If it only waits for another task, {waiting}.", waiting=marking.waiting or _WAIT_IN_REPLY)
    return _joined(_OPENING, remark, job, _limits(marking.blocked or _ASK_IN_REPLY), waiting, _CLOSING)


def for_failed_check(command: str, status: int | None, *, was_failing: bool) -> Message:
    shown = shorten(mask_command("; ".join(filter(str.strip, command.splitlines()))), MAX_COMMAND)
    failure = msg("The check `{command}` timed out.", command=shown)
    if status is not None:
        failure = msg("The check `{command}` failed with exit status {status}.", command=shown, status=status)
    age = msg("It was failing before this run too.") if was_failing else None
    job = msg(
        "Before any task, run it and fix the cause. Do only that, then end your turn. "
        "Do not weaken the check or delete tests."
    )
    return _joined(_OPENING, failure, age, job, _limits(_ASK_IN_REPLY), _CLOSING)


def for_lost_tasks(lost: Sequence[KnownTask]) -> Message:
    names = reduce(
        lambda a, b: msg("{first}; {second}", first=a, second=b),
        (it.reference for it in lost[:MAX_LOST_NAMED]),
    )
    job = msg(
        "Open tasks have gone from the list ({count} in all). They were: {tasks}. Before any task, put "
        "them back as they were, and mark as done only those that you finished. If you changed the branch, "
        "change back. Do only that, then end your turn.",
        count=len(lost),
        tasks=names,
    )
    return _joined(_OPENING, job, _limits(_ASK_IN_REPLY), _CLOSING)


def _limits(blocked: Message) -> Message:
    return msg(
        "If it needs a decision or a secret, or would destroy something that git cannot restore and that the "
        "task does not name exactly, leave it undone: {blocked}.",
        blocked=blocked,
    )


def _joined(*parts: Message | None) -> Message:
    return reduce(lambda a, b: msg("{first} {second}", first=a, second=b), filter(None, parts))


# SEAM The move that has the agent work: which keyword fits the moment, and which brief follows it.
# SEAM
# SEAM `next_move.py` calls it when no rule stands in the way, so there is a task or a repair to ask for.


def work_move(pilot: Autopilot, snapshot: Snapshot) -> Move:
    """Lost tasks come first, then a failed check, then the next task."""
    (action, why), check, work = _keyword(pilot, snapshot), pilot.check, snapshot.progress.work
    if pilot.losses.missing:
        return Move(action, msg("Open tasks have gone."), for_lost_tasks(pilot.losses.missing))
    if check.failures:
        words = for_failed_check(pilot.rules.check or "", check.status, was_failing=check.was_failing)
        return Move(action, msg("The check failed."), words)
    found = next_task(pilot, work)
    assert work and found
    key, task = found
    is_last_chance = (
        key == pilot.effort.task and pilot.effort.quiet_turns >= pilot.rules.settings.max_quiet_turns - 1 > 0
    )
    remark = ANSWERED if key in pilot.tasks.answered else NUDGE if is_last_chance else None
    return Move(action, msg("No progress.") if is_last_chance else why, for_task(work, task, remark), key)


def _keyword(pilot: Autopilot, snapshot: Snapshot) -> tuple[Action, Message]:
    errors = pilot.trouble.errors
    if advice.is_due_a_resume(snapshot):
        return Action.RESUME, advice.JUST_COMPACTED.text
    if pilot.steps.owed:
        return pilot.steps.owed, msg("The last turn was cut short.")
    if snapshot.conversation.is_new:
        return Action.START, advice.NEW_CONVERSATION.text
    if advice.has_wrapped_up(snapshot):
        return Action.START, advice.WRAPPED_UP.text
    if is_overdue(snapshot) and pilot.steps.last not in (Action.SAVE, Action.DONE) and not errors:
        save = advice.overdue_save(snapshot)
        return save.action or Action.SAVE, save.text
    return Action.CONTINUE, msg("A retry.") if errors else advice.IDLE.text
