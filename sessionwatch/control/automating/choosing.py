"""The next step for an idle agent: the first rule that has something to say."""

from collections.abc import Callable

from sessionwatch.control.automating import words
from sessionwatch.control.automating.pilot import Autopilot, Ending
from sessionwatch.control.automating.review import with_question
from sessionwatch.core.actions import Action
from sessionwatch.core.advice import (
    CONTEXT_HIGH,
    FIVE_HOUR_HIGH,
    IDLE,
    JUST_COMPACTED,
    NEW_CONVERSATION,
    WRAPPED_UP,
    Advice,
    has_wrapped_up,
    is_due_a_resume,
    needs_you,
    overdue_save,
    question_for_user,
    with_no_task_to_take,
)
from sessionwatch.core.checkpoint import is_overdue
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Message, msg
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.units import clock_text
from sessionwatch.core.work import changes_something

PATIENCE = 4.0
"""A late file or reading may still answer an objection."""
PATIENCE_FOR_A_READING = 15.0
FIRST_RETRY, LONGEST_RETRY, RETRIES_FOR = 15.0, 600.0, 7200.0
JOBS_END_WITHIN = 600.0
MAX_CHECK_FAILURES = 3

Decision = tuple[Autopilot, Advice | None]
"""With no advice, the pilot has paused or switched off, or waits a moment for late news."""


def choose(pilot: Autopilot, snapshot: Snapshot) -> Decision:
    if pilot.rules.on_needs_you == "park" and (question := question_for_user(snapshot)):
        pilot = with_question(pilot, question, snapshot)
    decision = next(filter(None, (rule(pilot, snapshot) for rule in _RULES)), None)
    return decision or (pilot, _work(pilot, snapshot))


def _object(pilot: Autopilot, snapshot: Snapshot, reason: EndReason, text: Message) -> Decision:
    patience = PATIENCE_FOR_A_READING if reason is EndReason.NO_READING else PATIENCE
    return (pilot.end(reason, text) if snapshot.clock - pilot.active_at >= patience else pilot), None


def after_errors(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    errors = pilot.errors
    if errors is None:
        return None
    if errors.last_at - errors.first_at >= RETRIES_FOR:
        return pilot.end(EndReason.ERRORS, msg("two hours of API errors: {error}", error=errors.text)), None
    delay = min(FIRST_RETRY * 2 ** min(errors.times - 1, 10), LONGEST_RETRY)
    if snapshot.clock - errors.last_at >= delay:
        return None
    pause = msg("{seconds} s before a retry ({error})", seconds=int(delay), error=errors.text)
    return pilot.wait(pause), None


def _check(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    check, work = pilot.check, snapshot.progress.work
    if check.failures >= MAX_CHECK_FAILURES:
        return pilot.end(EndReason.CHECK_FAILED, msg("the check failed three times in a row")), None
    is_unproven = work and work.is_complete and not check.has_passed and not check.failures
    if check.is_due or (pilot.check_command and is_unproven):
        return pilot._replace(check=check._replace(is_due=True)).wait(msg("the check is running")), None
    return None


def _needs_you(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    question, work = needs_you(snapshot), snapshot.progress.work
    can_go_on = pilot.rules.on_needs_you == "park" and work and (work.current or pilot.check.failures)
    return (pilot.end(EndReason.NEEDS_YOU, question), None) if question and not can_go_on else None


def _nothing_to_take(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    work = snapshot.progress.work
    if work is None:
        return _object(pilot, snapshot, EndReason.NO_TASKS, msg("there are no open tasks"))
    if work.current or pilot.check.failures:
        return None
    if work.is_complete:
        return pilot._replace(
            ending=Ending(EndReason.COMPLETE, msg("every task is done"), snapshot.clock)
        ), None
    advice = with_no_task_to_take(snapshot)
    has_asked = pilot.last is not None and pilot.last.action is advice.action
    if advice.action and not has_asked and pilot.steps_left > 0:
        return pilot, advice
    reason = EndReason.NO_TASKS if advice.reason == "uncounted" else EndReason.NEEDS_YOU
    return _object(pilot, snapshot, reason, advice.text)


def _five_hour(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    resets_at = snapshot.five_hour.reading.resets_at
    if snapshot.five_hour.band is not Band.RED or pilot.steps_left <= 0:
        return None
    is_recorded = snapshot.conversation.is_new or (has_wrapped_up(snapshot) and not pilot.errors)
    if not is_recorded:
        return pilot, FIVE_HOUR_HIGH
    if resets_at is None:
        return _object(pilot, snapshot, EndReason.QUOTA, msg("5h is high, and its reset time is unknown"))
    rest = msg("5h resets at {time}", time=clock_text(resets_at, snapshot.now))
    return pilot._replace(has_rested=True).wait(rest), None


def _background_jobs(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    headway = pilot.headway
    # After a productive turn only a subagent is waited for, which unlike a dev server comes to an end.
    jobs = [
        it
        for it in snapshot.session.jobs
        if headway.was_quiet or (it.is_subagent and snapshot.session.is_turn_over)
    ]
    names = tuple(job.name for job in jobs if job.name not in headway.outlasting_jobs)
    since = snapshot.clock if headway.jobs_since is None else headway.jobs_since
    if names and snapshot.clock - since < JOBS_END_WITHIN:
        waiting = msg("background work: {names}", names=", ".join(names)[:120])
        return pilot._replace(headway=headway._replace(jobs_since=since)).wait(waiting), None
    if headway.jobs_since is None:
        return None
    # They may have changed files, and the client may be about to wake the agent.
    outlasting = (*headway.outlasting_jobs, *names)[-50:]
    headway = headway._replace(jobs_since=None, outlasting_jobs=outlasting, is_turn_open=True)
    return pilot._replace(headway=headway, active_at=snapshot.clock), None


def _stuck(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    headway, rules = pilot.headway, pilot.rules
    if headway.quiet_turns >= rules.max_quiet_turns and not pilot.check.failures:
        text = msg("{count} turns in a row made no progress", count=headway.quiet_turns)
    elif headway.turns_without_task >= rules.max_turns_per_task:
        text = msg("{count} turns in a row finished no task", count=headway.turns_without_task)
    elif pilot.steps_left <= 0:
        return _object(pilot, snapshot, EndReason.STEPS, msg("the step limit is reached"))
    else:
        return None
    return pilot.end(EndReason.STUCK, text), None


def _context(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    conversation, last = snapshot.conversation, pilot.last
    if is_due_a_resume(snapshot):
        return pilot, JUST_COMPACTED
    if snapshot.ctx.band is Band.RED:
        if can_cycle(pilot, snapshot):
            return pilot, CONTEXT_HIGH
        return _object(pilot, snapshot, EndReason.STUCK, msg("ctx is still high after a cycle"))
    if pilot.has_rested and pilot.bounds.is_fresh and not conversation.is_new and can_clear(snapshot):
        return pilot, Advice("fresh", msg("The 5h window has reset."), Action.CYCLE)
    is_excused = conversation.is_new or pilot.owed or pilot.errors or conversation.limit
    if snapshot.ctx.band is Band.UNKNOWN and (not is_excused or (last is not None and last.was_blind)):
        return _object(pilot, snapshot, EndReason.NO_READING, msg("ctx is unknown"))
    return None


def can_cycle(pilot: Autopilot, snapshot: Snapshot) -> bool:
    """Compacting again helps only if the last one made room, which work has filled since."""
    if pilot.cycled_on is None:
        return True
    conversation, files = snapshot.conversation, snapshot.progress.checkpoint_files
    compaction = conversation.last(EventKind.COMPACTION)
    calls = (call for call in conversation.tools if compaction is None or call.position > compaction.position)
    is_new_reading = pilot.cycled_on != snapshot.ctx.reading.as_of
    return is_new_reading and any(changes_something(call, files) for call in calls)


def can_clear(snapshot: Snapshot) -> bool:
    """The agent's own list would be cleared with the conversation."""
    work = snapshot.progress.work
    return work is not None and not work.is_agents_own


def _work(pilot: Autopilot, snapshot: Snapshot) -> Advice:
    last = pilot.last.action if pilot.last else None
    if pilot.owed:
        return Advice("owed", msg("The last turn was cut short."), pilot.owed)
    if snapshot.conversation.is_new:
        return NEW_CONVERSATION
    if has_wrapped_up(snapshot):
        return WRAPPED_UP
    if pilot.check.failures:
        return Advice("check", msg("The check failed."), Action.CONTINUE, words=words.failed_check(pilot))
    if pilot.unknown_ids:
        why = msg("No file has {ids}.", ids=", ".join(pilot.unknown_ids))
        return Advice("distortion", why, Action.CONTINUE, words=words.reread())
    if is_overdue(snapshot) and last not in (Action.SAVE, Action.DONE) and not pilot.errors:
        return overdue_save(snapshot)
    if pilot.headway.quiet_turns >= pilot.rules.max_quiet_turns - 1 > 0:
        return Advice("nudge", msg("No progress."), Action.CONTINUE, words=words.NUDGE)
    return IDLE._replace(text=msg("A retry.")) if pilot.errors else IDLE


_RULES: tuple[Callable[[Autopilot, Snapshot], Decision | None], ...] = (
    _check,
    _needs_you,
    after_errors,
    _nothing_to_take,
    _five_hour,
    _background_jobs,
    _stuck,
    _context,
)
