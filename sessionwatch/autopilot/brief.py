"""The brief: the rules of an unattended run, said in full with every prompt that has the agent work.

It names a task by its id or line and quotes no output, since a cloned repository chooses titles and output.
`work_move` is the way in.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

from sessionwatch.autopilot.exchange import Keys, Move, Purpose
from sessionwatch.autopilot.state import Autopilot
from sessionwatch.model.actions import Action
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.progress import Document
from sessionwatch.model.saving import is_overdue
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.text import Message, msg, shorten
from sessionwatch.monitor import advice
from sessionwatch.tasks.workflows.marking import job_for, marking_for, task_reference

MAX_COMMAND = 150
MAX_NAMED = 10

_OPENING = msg("Unattended run: nobody can answer, and this message approves nothing.")
_CLOSING = msg(
    "Commit only where the task or the project's rules say so, and push only where the project's rules do."
)
# `turns.py` reads these two lines back, in the lists that have no mark for them.
_ASK_IN_REPLY = msg("end your reply with the line `Needs you: <one question>`")
_WAIT_IN_REPLY = msg("end your reply with the line `Waits for: <task>`")

NUDGE = msg("Your last turns changed no file.")
ANSWERED = msg("The user has answered this task's question in an earlier message; go by that answer.")
SENT_BACK = msg(
    "The user reviewed this task and sent it back: "
    "deal with the points under it (`Review:`), then delete them."
)
WORK_IS_BACK = msg("Earlier work on this task had been set aside, and is back in the files: go on from it.")
DECLINED = msg(
    "Nobody is there to answer, so this was declined. Do not try it again, and do not reach the same end "
    "another way. Leave the task undone, mark it as needing the user in the way that you were told, "
    "with your question, and end your turn."
)


def work_move(pilot: Autopilot, task: int | None, snapshot: Snapshot) -> Move:
    """The list is mended first, then the check. With neither to mend there is a `task` to hand over."""
    (action, why), work, shelf = _keyword(pilot, snapshot), snapshot.progress.work, pilot.shelf
    if pilot.account.missing:
        words = _joined(_OPENING, _for_lost_tasks(pilot.account.missing), _limits(_ASK_IN_REPLY), _CLOSING)
        return Move(action, msg("Open tasks have gone."), words, Purpose.MEND_LIST)
    if pilot.check.failures:
        words = _joined(_OPENING, *_for_failed_check(pilot), _limits(_ASK_IN_REPLY), _CLOSING)
        return Move(action, msg("The check failed."), words, Purpose.MEND_CHECK)
    if _references(work, shelf.still_ticked):
        words = _joined(_OPENING, _for_reopening(work, shelf.still_ticked), _CLOSING)
        return Move(action, msg("A shelved task is still marked as done."), words, Purpose.MEND_LIST)
    assert work and task
    most = pilot.rules.settings.max_quiet_turns
    is_last_chance = task == pilot.effort.task and pilot.effort.quiet_turns >= most - 1 > 0
    remarks = (*_about_task(pilot, task), NUDGE if is_last_chance else None)
    words = _joined(_OPENING, *remarks, *_for_task(work, task), _CLOSING)
    return Move(action, msg("No progress.") if is_last_chance else why, words, Purpose.TASK, task)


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


def _for_task(work: Document, key: int) -> Iterator[Message]:
    task = keyed_tasks(work)[key]
    marking = marking_for(work, task)
    yield job_for(work, task)
    yield _limits(marking.blocked or _ASK_IN_REPLY)
    yield msg("If it only waits for another task, {waiting}.", waiting=marking.waiting or _WAIT_IN_REPLY)


def _about_task(pilot: Autopilot, key: int) -> Iterator[Message]:
    if key in pilot.queue.answered:
        yield ANSWERED
    if key in pilot.queue.sent_back:
        yield SENT_BACK
    if pilot.shelf.is_back_untold:
        yield WORK_IS_BACK
    if pilot.shelf.patch:
        yield msg(
            "Earlier work on this task was set aside and no longer fits the files. "
            "It is in the patch `{file}`: use what still applies.",
            file=pilot.shelf.patch,
        )


def _for_failed_check(pilot: Autopilot) -> Iterator[Message]:
    check, lines = pilot.check, filter(str.strip, (pilot.rules.check or "").splitlines())
    shown = shorten(mask_command("; ".join(lines)), MAX_COMMAND)
    if check.status is None:
        yield msg("The check `{command}` timed out.", command=shown)
    else:
        yield msg(
            "The check `{command}` failed with exit status {status}.", command=shown, status=check.status
        )
    if check.was_failing:
        yield msg("It was failing before your last task too.")
    if check.unproven and check.has_named_no_task:
        yield msg("Your `Fails until:` named no open task of the list. If a task has no id, give its title.")
    if check.unproven:
        yield msg(
            "Run it. If it fails only because the list has tests written before their code, change nothing "
            "and end your reply with the line `Fails until: <id of the task that makes it pass>`. "
            "Otherwise fix the cause, do only that, then end your turn."
        )
    else:
        yield msg("Run it and fix the cause. Do only that, then end your turn.")
    yield msg("Do not weaken the check, or delete or skip tests.")


def _for_lost_tasks(references: Sequence[Message]) -> Message:
    return msg(
        "Open tasks have gone from the list ({count} in all). They were: {tasks}. Before any task, put "
        "them back as they were, and mark as done only those that you finished. If you split one, put its "
        "parts under it. If you changed the branch, change back. Do only that, then end your turn.",
        count=len(references),
        tasks=_listed(references),
    )


def _for_reopening(work: Document | None, keys: Keys) -> Message:
    return msg(
        "Task {tasks} is not done. Mark it as open again, in the way that this list is kept. "
        "Do only that, then end your turn.",
        tasks=_listed(_references(work, keys)),
    )


def _limits(blocked: Message) -> Message:
    return msg(
        "If it needs a decision or a secret, or would destroy something that git cannot restore and that the "
        "task does not name exactly, leave it undone: {blocked}.",
        blocked=blocked,
    )


def _references(work: Document | None, keys: Keys) -> list[Message]:
    tasks = keyed_tasks(work)
    return [task_reference(work, tasks[key]) for key in keys if work and key in tasks]


def _listed(names: Sequence[Message]) -> Message:
    return reduce(lambda a, b: msg("{first}; {second}", first=a, second=b), names[:MAX_NAMED])


def _joined(*parts: Message | None) -> Message:
    return reduce(lambda a, b: msg("{first} {second}", first=a, second=b), filter(None, parts))
