"""The next move for an idle agent: the first rule that has something to say."""

from collections.abc import Callable

from sessionwatch.autopilot.brief import work_move
from sessionwatch.autopilot.state import Autopilot, Decision, Move, ParkedFor
from sessionwatch.autopilot.tasks import next_task, park, unpark
from sessionwatch.changes.recording import Tree
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import EventKind
from sessionwatch.model.gauges import Band, clock_text
from sessionwatch.model.run import EndReason
from sessionwatch.model.saving import changes_something, is_saved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import KnownTask, keyed_tasks
from sessionwatch.model.text import Message, msg, shorten
from sessionwatch.monitor import advice

PATIENCE = 4.0
"""A late file or reading may still remove a reason to end."""
PATIENCE_FOR_A_READING = 15.0
FIRST_RETRY, LONGEST_RETRY, RETRIES_FOR = 15.0, 600.0, 7200.0
FINISH_RETRIES = 4
JOBS_END_WITHIN = 600.0
MAX_CHECK_FAILURES = 3
MAX_GIVEN_UP = 3
CHECK_IS_RUNNING = msg("the check is running")
FINISH_FOR_5H = Move(Action.FINISH, advice.FIVE_HOUR_HIGH.text)
CYCLE = Move(Action.CYCLE, advice.CONTEXT_HIGH.text)


def choose(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Decision:
    pilot = _with_check_running(pilot, snapshot, tree)
    decision = next(filter(None, (rule(pilot, snapshot) for rule in _RULES)), None)
    return decision or (pilot, work_move(pilot, snapshot))


def _end_soon(pilot: Autopilot, snapshot: Snapshot, reason: EndReason, text: Message) -> Decision:
    patience = PATIENCE_FOR_A_READING if reason is EndReason.NO_READING else PATIENCE
    return (pilot.end(reason, text) if snapshot.clock - pilot.turn.active_at >= patience else pilot), None


def is_complete(pilot: Autopilot, snapshot: Snapshot) -> bool:
    """A finish may well put the finished list away."""
    work = snapshot.progress.work
    return work.is_complete if work else pilot.steps.has_finished_list


def name_of(tree: Tree, snapshot: Snapshot) -> str:
    """With no restore points, any turn may have changed the tree."""
    return tree.id or str(snapshot.place)


def _with_check_running(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Autopilot:
    check, name = pilot.check, name_of(tree, snapshot)
    if not pilot.rules.check or check.is_running or pilot.losses.missing:
        return pilot
    if check.passed_at == snapshot.place:
        check = check._replace(passed_on=(*check.passed_on, name), work_count=tree.work_count)
    is_unproven = is_complete(pilot, snapshot) and name not in check.passed_on and not check.failures
    is_running = check.is_due or is_unproven
    return pilot._replace(check=check._replace(is_running=is_running, is_due=False, passed_at=None))


def _check(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    if pilot.check.failures >= MAX_CHECK_FAILURES:
        return pilot.end(EndReason.CHECK_FAILED, msg("the check failed three times in a row")), None
    return (pilot.wait_for(CHECK_IS_RUNNING), None) if pilot.check.is_running else None


def _overflow(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    """No save could be answered now, so it compacts what there is, once."""
    trouble = pilot.trouble
    if trouble.is_overflow_mended:
        return None
    if trouble.overflows > 1 or pilot.steps.last is Action.CYCLE:
        text = msg("the conversation is too long for the model, and compacting did not help")
        return pilot.end(EndReason.CONTEXT_FULL, text), None
    return pilot, Move(Action.CYCLE, msg("The conversation is too long for the model."), is_saved=True)


def after_errors(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    errors = pilot.trouble.errors
    if errors is None:
        return None
    if errors.last_at - errors.first_at >= RETRIES_FOR:
        return pilot.end(EndReason.ERRORS, msg("two hours of API errors: {error}", error=errors.text)), None
    delay = min(FIRST_RETRY * 2 ** min(errors.times - 1, 10), LONGEST_RETRY)
    if snapshot.clock - errors.last_at >= delay:
        return None
    pause = msg("{seconds} s before a retry ({error})", seconds=int(delay), error=errors.text)
    return pilot.wait_for(pause), None


def _lost_tasks(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    losses = pilot.losses
    if losses.missing and losses.is_told:
        return _end_soon(pilot, snapshot, EndReason.TASKS_LOST, _lost_text(losses.missing))
    is_settling = losses.missing and snapshot.clock - pilot.turn.active_at < PATIENCE
    return (pilot, None) if is_settling else None


def _lost_text(lost: tuple[KnownTask, ...]) -> Message:
    return msg(
        "open tasks have gone from the list: {tasks}", tasks=shorten("; ".join(it.label for it in lost), 300)
    )


def _needs_you(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    if pilot.rules.settings.on_needs_you == "park":
        return None
    has_asked = any(why is ParkedFor.QUESTION for why, _ in pilot.tasks.parked.values())
    question = advice.needs_you(snapshot) or (has_asked and msg("a task needs you"))
    return (pilot.end(EndReason.NEEDS_YOU, question), None) if question else None


def _nothing_to_do(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    if pilot.check.failures or pilot.losses.missing:
        return None
    tasks, task = pilot.tasks, next_task(pilot, snapshot.progress.work)
    if task is None:
        return _with_no_task(pilot, snapshot)
    if tasks.done >= (pilot.rules.bounds.tasks or float("inf")):
        return pilot.end(EndReason.TASKS, msg("it has done as many tasks as you asked for")), None
    if tasks.stops_after_current and task[0] != pilot.effort.task:
        return pilot.end(EndReason.TASKS, msg("you asked it to stop after this task")), None
    if pilot.effort.given_up_in_a_row >= MAX_GIVEN_UP:
        return pilot.end(EndReason.STUCK, msg("three tasks in a row got nowhere")), None
    return None


def _with_no_task(pilot: Autopilot, snapshot: Snapshot) -> Decision:
    work, tasks, errors = snapshot.progress.work, pilot.tasks, pilot.trouble.errors
    for key, (why, done_then) in tasks.parked.items():
        if why is ParkedFor.WAITS and tasks.done > done_then:
            return unpark(pilot, key, snapshot), None  # what it waits for may be done by now
    if pilot.losses.removed:
        return _end_soon(pilot, snapshot, EndReason.TASKS_LOST, _lost_text(pilot.losses.removed))
    if is_complete(pilot, snapshot):
        text = msg("every task is done")
        is_recorded = (
            pilot.steps.has_finished_list or snapshot.conversation.is_new or advice.has_wrapped_up(snapshot)
        )
        has_failed = errors is not None and errors.times <= FINISH_RETRIES
        if pilot.steps.left > 0 and (has_failed or not is_recorded):
            return pilot, Move(Action.FINISH, text)
        return pilot.end(EndReason.COMPLETE, text), None
    if work is None:
        return _end_soon(pilot, snapshot, EndReason.NO_TASKS, msg("there are no open tasks"))
    left = {key: task for key, task in keyed_tasks(work).items() if not task.state.finished}
    reasons = {tasks.parked[key][0] for key in left.keys() & tasks.parked.keys()}
    has_questions = ParkedFor.QUESTION in reasons or bool(tasks.blocked)
    if ParkedFor.QUIET in reasons and (pilot.effort.given_up_in_a_row or not has_questions):
        return pilot.end(EndReason.STUCK, msg("a task got nowhere, and no other is left")), None
    why_none = advice.with_no_task_to_take(snapshot)
    if reasons == {ParkedFor.SKIPPED} and not has_questions:
        return pilot.end(EndReason.NEEDS_YOU, msg("only tasks that you skipped are left")), None
    if why_none.reason == "uncounted":
        return _end_soon(pilot, snapshot, EndReason.NO_TASKS, why_none.text)
    return _end_soon(pilot, snapshot, EndReason.NEEDS_YOU, msg("the tasks that are left need you"))


def _five_hour(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    resets_at = snapshot.five_hour.reading.resets_at
    if snapshot.five_hour.band is not Band.RED or pilot.steps.left <= 0:
        return None
    is_recorded = snapshot.conversation.is_new or (
        advice.has_wrapped_up(snapshot) and not pilot.trouble.errors
    )
    if not is_recorded:
        return pilot, FINISH_FOR_5H
    if resets_at is None:
        return _end_soon(pilot, snapshot, EndReason.QUOTA, msg("5h is high, and its reset time is unknown"))
    rest = msg("5h resets at {time}", time=clock_text(resets_at, snapshot.now))
    return pilot.change(steps={"has_rested": True}).wait_for(rest), None


def _background_jobs(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    wait, session = pilot.wait, snapshot.session
    # After a productive turn only a subagent is waited for, which unlike a dev server comes to an end.
    jobs = (
        it for it in session.jobs if pilot.effort.quiet_turns or (it.is_subagent and session.is_turn_over)
    )
    names = tuple(job.name for job in jobs if job.name not in wait.outlasting_jobs)
    since = snapshot.clock if wait.jobs_since is None else wait.jobs_since
    if names and snapshot.clock - since < JOBS_END_WITHIN:
        waiting = msg("background work: {names}", names=", ".join(names)[:120])
        return pilot.change(wait={"jobs_since": since}).wait_for(waiting), None
    if wait.jobs_since is None:
        return None
    # They may have changed files, and the client may be about to wake the agent.
    waited = {"jobs_since": None, "outlasting_jobs": (*wait.outlasting_jobs, *names)[-50:]}
    return pilot.change(wait=waited, turn={"is_open": True, "active_at": snapshot.clock}), None


def _getting_nowhere(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    effort, settings, task = pilot.effort, pilot.rules.settings, next_task(pilot, snapshot.progress.work)
    if task is None or task[0] != effort.task:
        return None
    if effort.quiet_turns >= settings.max_quiet_turns:
        why = msg("{count} turns in a row made no progress", count=effort.quiet_turns)
    elif effort.turns >= settings.max_turns_per_task:
        why = msg("{count} turns in a row finished no task", count=effort.turns)
    else:
        return None
    pilot = pilot.change(
        effort={"given_up_in_a_row": effort.given_up_in_a_row + 1, "turns": 0, "quiet_turns": 0}
    )
    return park(pilot, task[0], ParkedFor.QUIET, why, snapshot), None


def _step_limit(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    # The prompt after a cycle is part of its step.
    if pilot.steps.left > 0 or pilot.steps.last is Action.CYCLE:
        return None
    return _end_soon(pilot, snapshot, EndReason.STEPS, msg("it has sent as many prompts as max_steps allows"))


def _context(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    conversation, steps = snapshot.conversation, pilot.steps
    if advice.is_due_a_resume(snapshot):
        return None
    if snapshot.ctx.band is Band.RED:
        if can_cycle(pilot, snapshot):
            return pilot, CYCLE
        return _end_soon(
            pilot, snapshot, EndReason.STUCK, msg("the context is still nearly full after compacting")
        )
    if steps.has_rested and pilot.rules.bounds.is_fresh and not conversation.is_new and can_clear(snapshot):
        return pilot, Move(Action.CYCLE, msg("The 5h window has reset."), is_saved=is_saved(snapshot))
    is_excused = conversation.is_new or steps.owed or pilot.trouble.errors or conversation.limit
    if snapshot.ctx.band is Band.UNKNOWN and (
        not is_excused or (steps.was_blind and steps.last not in (None, Action.CYCLE))
    ):
        return _end_soon(pilot, snapshot, EndReason.NO_READING, msg("ctx is unknown"))
    return None


def can_cycle(pilot: Autopilot, snapshot: Snapshot) -> bool:
    """Compacting again helps only if the last one made room, which work has filled since."""
    if pilot.steps.cycled_on is None:
        return True
    conversation, files = snapshot.conversation, snapshot.progress.checkpoint_files
    compaction = conversation.last(EventKind.COMPACTION)
    calls = (call for call in conversation.tools if compaction is None or call.position > compaction.position)
    is_new_reading = pilot.steps.cycled_on != snapshot.ctx.reading.as_of
    return is_new_reading and any(changes_something(call, files) for call in calls)


def can_clear(snapshot: Snapshot) -> bool:
    """The agent's own list would be cleared with the conversation."""
    work = snapshot.progress.work
    return work is not None and not work.is_agents_own


_RULES: tuple[Callable[[Autopilot, Snapshot], Decision | None], ...] = (
    _check,
    _needs_you,
    _overflow,
    after_errors,
    _lost_tasks,
    _nothing_to_do,
    _five_hour,
    _background_jobs,
    _getting_nowhere,
    _step_limit,
    _context,
)
