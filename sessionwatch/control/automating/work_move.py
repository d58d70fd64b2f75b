"""The move that has the agent work: which keyword fits the moment, and which brief follows it.

`next_move.py` calls it when no rule stands in the way, so there is a task or a repair to ask for.
"""

from sessionwatch.control.automating import brief
from sessionwatch.control.automating.state import Autopilot, Move
from sessionwatch.control.automating.tasks import next_task
from sessionwatch.core import advice
from sessionwatch.core.actions import Action
from sessionwatch.core.checkpoint import is_overdue
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot


def work_move(pilot: Autopilot, snapshot: Snapshot) -> Move:
    """Lost tasks come first, then a failed check, then the next task."""
    (action, why), check, work = _keyword(pilot, snapshot), pilot.check, snapshot.progress.work
    if pilot.losses.missing:
        return Move(action, msg("Open tasks have gone."), brief.for_lost_tasks(pilot.losses.missing))
    if check.failures:
        words = brief.for_failed_check(pilot.rules.check or "", check.status, was_failing=check.was_failing)
        return Move(action, msg("The check failed."), words)
    found = next_task(pilot, work)
    assert work and found
    key, task = found
    is_last_chance = (
        key == pilot.effort.task and pilot.effort.quiet_turns >= pilot.rules.settings.max_quiet_turns - 1 > 0
    )
    remark = brief.ANSWERED if key in pilot.tasks.answered else brief.NUDGE if is_last_chance else None
    return Move(
        action, msg("No progress.") if is_last_chance else why, brief.for_task(work, task, remark), key
    )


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
