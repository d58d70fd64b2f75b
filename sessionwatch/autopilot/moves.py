"""The next move for an idle agent: the first rule that has something to say."""

from collections.abc import Callable, Iterable

from sessionwatch.autopilot import account
from sessionwatch.autopilot.brief import work_move
from sessionwatch.autopilot.checking import Prospect, next_chore
from sessionwatch.autopilot.exchange import Chore, ChoreKind, Move
from sessionwatch.autopilot.parking import next_task, park, unpark
from sessionwatch.autopilot.state import Autopilot, Decision, Ending, ParkedFor, WaitKind
from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import EventKind
from sessionwatch.model.gauges import Band, clock_text
from sessionwatch.model.run import EndReason
from sessionwatch.model.saving import changes_something, is_saved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import units
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Message, msg, shorten
from sessionwatch.monitor import advice

PATIENCE = 4.0
"""A late file or reading may still remove a reason to end."""
PATIENCE_FOR_A_READING = 15.0
FIRST_RETRY, LONGEST_RETRY, RETRIES_FOR = 15.0, 600.0, 7200.0
FINISH_RETRIES = 4
JOBS_END_WITHIN = 600.0
MAX_GIVEN_UP = 3
FINISH_FOR_5H = Move(Action.FINISH, advice.FIVE_HOUR_HIGH.text)
CYCLE = Move(Action.CYCLE, advice.CONTEXT_HIGH.text)
_SLOW_CHORES = {
    ChoreKind.CHECK: msg("the check is running"),
    ChoreKind.COMMIT: msg("a task is being committed"),
}


def choose(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Decision:
    task, can_prompt = next_task(pilot, snapshot.progress.work), pilot.steps.left > 0
    goes_on = (
        can_prompt and task and not (_reason_to_stop(pilot, task, snapshot) or _question(pilot, snapshot))
    )
    planned = next_chore(pilot, snapshot, tree, Prospect(task if goes_on else None, can_prompt))
    if planned.chore and (waiting := _background_jobs(pilot, snapshot)):
        return waiting  # they may still be changing the task's files
    pilot = planned
    if pilot.chore or pilot.ended:
        return during_chore(pilot)
    if decision := next(filter(None, (rule(pilot, snapshot) for rule in _RULES)), None):
        return decision
    if task and task in pilot.shelf.kept and not _has_repair(pilot, snapshot):
        return pilot._replace(chore=Chore(ChoreKind.BRING_BACK, (task,))), None
    return pilot, work_move(pilot, task, snapshot)


def during_chore(pilot: Autopilot) -> Decision:
    reason = _SLOW_CHORES.get(pilot.chore.kind) if pilot.chore else None
    return (pilot.wait_for(reason, WaitKind.CHORE) if reason else pilot), None


def _has_repair(pilot: Autopilot, snapshot: Snapshot) -> bool:
    """The agent has to mend the list or the check before any task."""
    has_false_tick = not units(snapshot.progress.work).keys().isdisjoint(pilot.shelf.still_ticked)
    return bool(pilot.account.missing or pilot.check.failures or has_false_tick)


def _end_soon(pilot: Autopilot, snapshot: Snapshot, reason: EndReason, text: Message) -> Decision:
    patience = PATIENCE_FOR_A_READING if reason is EndReason.NO_READING else PATIENCE
    return (pilot.end(reason, text) if snapshot.clock - pilot.turn.active_at >= patience else pilot), None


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


def _list_is_settling(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    """Tasks that seem lost may be in a file that is still being written."""
    return (
        (pilot, None) if pilot.account.missing and snapshot.clock - pilot.turn.active_at < PATIENCE else None
    )


def _question(pilot: Autopilot, snapshot: Snapshot) -> Message | None:
    """The question at which the run ends, if the user's config says that one does."""
    if pilot.rules.settings.on_needs_you == "park":
        return None
    has_asked = any(why in (ParkedFor.QUESTION, ParkedFor.CHECK) for why, _ in pilot.queue.parked.values())
    return advice.needs_you(snapshot) or (msg("a task needs you") if has_asked else None)


def _needs_you(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    question = _question(pilot, snapshot)
    return (pilot.end(EndReason.NEEDS_YOU, question), None) if question else None


def _nothing_to_do(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    if _has_repair(pilot, snapshot):
        return None
    task = next_task(pilot, snapshot.progress.work)
    if task is None:
        return _with_no_task(pilot, snapshot)
    ending = _reason_to_stop(pilot, task, snapshot)
    return (pilot.end(ending.reason, ending.text), None) if ending else None


def _reason_to_stop(pilot: Autopilot, task: int, snapshot: Snapshot) -> Ending | None:
    """Why the run does not go on to this task."""
    tasks = pilot.account
    if len(tasks.done) >= (pilot.rules.bounds.tasks or float("inf")):
        return Ending(EndReason.TASKS, msg("it has done as many tasks as you asked for"))
    if pilot.queue.stops_after_current and task != pilot.effort.task:
        return Ending(EndReason.TASKS, msg("you asked it to stop after this task"))
    if pilot.effort.given_up_in_a_row >= MAX_GIVEN_UP:
        return Ending(EndReason.STUCK, msg("three tasks in a row got nowhere"))
    # With none of the user's tasks left in it, this is another list by the same name, as on another branch.
    if tasks.lost and tasks.added.union(tasks.lost).issuperset(account.unfinished(tasks)):
        return Ending(EndReason.TASKS_LOST, _lost_text(pilot, snapshot))
    return None


def _lost_text(pilot: Autopilot, snapshot: Snapshot) -> Message:
    return msg(
        "open tasks have gone from the list: {tasks}", tasks=_labels(account.lost_tasks(pilot, snapshot))
    )


def _labels(tasks: Iterable[Task]) -> str:
    return shorten("; ".join(it.label for it in tasks), 300)


def _with_no_task(pilot: Autopilot, snapshot: Snapshot) -> Decision:
    for key, (why, done_then) in pilot.queue.parked.items():
        if why is ParkedFor.WAITS and len(pilot.account.done) > done_then:
            return unpark(pilot, key, snapshot), None  # what it waits for may be done by now
    if not account.is_complete(pilot, snapshot):
        ending = _why_incomplete(pilot, snapshot)
        return _end_soon(pilot, snapshot, ending.reason, ending.text)
    text, errors = msg("every task is done"), pilot.trouble.errors
    is_recorded = (
        pilot.steps.has_finished_list or snapshot.conversation.is_new or advice.has_wrapped_up(snapshot)
    )
    has_failed = errors is not None and errors.times <= FINISH_RETRIES
    if pilot.steps.left > 0 and (has_failed or not is_recorded):
        return pilot, Move(Action.FINISH, text)
    return pilot.end(EndReason.COMPLETE, text), None


def _why_incomplete(pilot: Autopilot, snapshot: Snapshot) -> Ending:
    work, queue, left = snapshot.progress.work, pilot.queue, account.unfinished(pilot.account)
    if account.lost_tasks(pilot, snapshot):
        return Ending(EndReason.TASKS_LOST, _lost_text(pilot, snapshot))
    if work is None:
        return Ending(EndReason.NO_TASKS, msg("there are no open tasks"))
    reasons = {queue.parked[key][0] for key in left if key in queue.parked}
    has_questions = bool(reasons & {ParkedFor.QUESTION, ParkedFor.CHECK} or queue.blocked)
    if ParkedFor.QUIET in reasons and (pilot.effort.given_up_in_a_row or not has_questions):
        return Ending(EndReason.STUCK, msg("a task got nowhere, and no other is left"))
    if cancelled := [
        it for key, it in units(work).items() if key in left and it.state is TaskState.CANCELLED
    ]:
        return Ending(
            EndReason.NEEDS_YOU, msg("the agent cancelled tasks: {tasks}", tasks=_labels(cancelled))
        )
    if reasons == {ParkedFor.SKIPPED} and not has_questions:
        return Ending(EndReason.NEEDS_YOU, msg("only tasks that you skipped are left"))
    if work.is_partial and not has_questions:
        return Ending(EndReason.NO_TASKS, advice.with_no_task_to_take(snapshot).text)
    return Ending(EndReason.NEEDS_YOU, msg("the tasks that are left need you"))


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
    return pilot.change(pilot.steps._replace(has_rested=True)).wait_for(rest), None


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
        return pilot.change(wait._replace(jobs_since=since)).wait_for(waiting), None
    if wait.jobs_since is None:
        return None
    # They may have changed files, and the client may be about to wake the agent.
    wait = wait._replace(jobs_since=None, outlasting_jobs=(*wait.outlasting_jobs, *names)[-50:])
    return pilot.change(wait, pilot.turn._replace(is_open=True, active_at=snapshot.clock)), None


def _getting_nowhere(pilot: Autopilot, snapshot: Snapshot) -> Decision | None:
    effort, settings, task = pilot.effort, pilot.rules.settings, next_task(pilot, snapshot.progress.work)
    if task is None or task != effort.task:
        return None
    if effort.quiet_turns >= settings.max_quiet_turns:
        why = msg("{count} turns in a row made no progress", count=effort.quiet_turns)
    elif effort.turns >= settings.max_turns_per_task:
        why = msg("{count} turns in a row finished no task", count=effort.turns)
    else:
        return None
    effort = effort._replace(given_up_in_a_row=effort.given_up_in_a_row + 1, turns=0, quiet_turns=0)
    return park(pilot.change(effort), task, ParkedFor.QUIET, why, snapshot), None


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
    _needs_you,
    _overflow,
    after_errors,
    _list_is_settling,
    _nothing_to_do,
    _five_hour,
    _background_jobs,
    _getting_nowhere,
    _step_limit,
    _context,
)
