"""Keeps an agent working through its list, as a pure state machine.

`Run` calls `advance` with each snapshot, and then reports back what came of the move, the check or the cycle.
This module has the bounds, the limits and the turn that is under way. `moves.py` has the idle agent.
"""

from sessionwatch.autopilot import account, events
from sessionwatch.autopilot.checking import Prospect, next_chore
from sessionwatch.autopilot.exchange import Chore, ChoreKind, Inputs, Move, Past, Purpose, joined, without
from sessionwatch.autopilot.moves import (
    CYCLE,
    FINISH_FOR_5H,
    FINISH_RETRIES,
    PATIENCE,
    after_errors,
    can_cycle,
    choose,
    during_chore,
)
from sessionwatch.autopilot.parking import follow_blocked, next_task
from sessionwatch.autopilot.state import (
    Autopilot,
    Check,
    Commits,
    Decision,
    Effort,
    Ending,
    Queue,
    Rules,
    Shelf,
    Steps,
    Turn,
    WaitKind,
)
from sessionwatch.autopilot.turns import review_turn, turn_start
from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.journal import records
from sessionwatch.journal.changes import OwnerKind
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import AgentState, EventKind
from sessionwatch.model.gauges import Band, Gap, whole
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.advice import has_wrapped_up, is_due_a_resume, limit_text, needs_you

SETTLE = 1.0
"""The status line and the progress files lag a little behind the end of a turn."""
OWN_CONTINUE_WITHIN = 180.0
"""A client that continues by itself does so about a minute after a limit resets."""
RESET_MARGIN = 5.0
LONGEST_REST = 6 * 3600.0
LONGEST_PAUSE = 3600.0
WRAPS_UP_WITHIN = 1800.0
SAVES_WITHIN = 15.0
IN_THE_DARK_FOR_AT_MOST = 900.0
_IN_THE_DARK = {WaitKind.UNKNOWN_STATE: EndReason.NO_READING, WaitKind.NO_CHANNEL: EndReason.UNDELIVERED}
_USUAL_SETTINGS = AutopilotSettings()


def begin(snapshot: Snapshot, settings: Settings, bounds: Bounds, past: Past) -> Autopilot:
    check = settings.autopilot.check_for(snapshot.project) if bounds.check is None else bounds.check or None
    is_fixed = settings.is_max_steps_set or settings.max_steps != Settings().max_steps
    pilot = Autopilot(
        Rules(bounds, settings.autopilot, check, settings.max_steps, is_fixed, snapshot.clock, snapshot.now),
        Steps(settings.max_steps),
        Turn(snapshot.place, snapshot.clock - SETTLE, began=turn_start(snapshot, Tree())),
        account.opening_account(snapshot.progress.work, past.dropped),
        Queue(sent_back=past.sent_back),
        check=Check(is_first=bool(check)),
        shelf=Shelf(kept=past.shelved),
        commits=Commits(bounds.commits),
        chore=Chore(ChoreKind.CHECK) if check else None,
    )
    return follow_blocked(pilot, snapshot)


def why_not(snapshot: Snapshot, rules: AutopilotSettings = _USUAL_SETTINGS) -> Message | None:
    """What rules autopilot out from the start."""
    goal = snapshot.session.goal
    if snapshot.agent is None:
        return msg("the agent has exited")
    if goal and goal.is_active:
        return msg("the agent has an active /goal, which starts its own turns; pause or clear that first")
    if rules.on_needs_you != "park" and (question := needs_you(snapshot)):
        return question
    if snapshot.ctx.band is Band.UNKNOWN and snapshot.ctx.reading.gap is Gap.NOT_CONNECTED:
        return msg("ctx is unknown until the status line is connected")
    return None


def advance(pilot: Autopilot, snapshot: Snapshot, inputs: Inputs) -> Decision:
    """The new state, and the move to make now."""
    if pilot.ended:
        return pilot, None
    before, clock = pilot.wait, snapshot.clock
    pilot, move = _decide(pilot.change(before._replace(reason=None)), snapshot, inputs)
    reason, ending = pilot.wait.reason, _IN_THE_DARK.get(pilot.wait.kind)
    if reason and reason == before.reason and ending and clock - before.since >= IN_THE_DARK_FOR_AT_MOST:
        pilot = pilot.end(ending, reason)
    if reason == before.reason and not pilot.ended:
        return pilot, move
    if before.reason and before.kind is not WaitKind.CHORE:
        waited = msg("waited: {reason}", reason=before.reason)
        pilot = pilot.note(waited, records.Waited(round(clock - before.since)))
    if reason and not pilot.ended:
        # No entry marks the end of a commit, so the report would take the rest of the run for that wait.
        is_pause = not pilot.is_writing
        pilot = pilot.note(msg("Waiting: {reason}", reason=reason), records.Step(is_pause=is_pause))
    # After a wait it looks at the tree again before it moves. A chore has seen to that itself.
    is_over = reason is None and before.kind is not WaitKind.CHORE
    return pilot.change(
        pilot.wait._replace(since=clock, ended_at=clock if is_over else pilot.wait.ended_at)
    ), None


def _decide(pilot: Autopilot, snapshot: Snapshot, inputs: Inputs) -> Decision:
    pilot = _with_bounds(pilot, snapshot, inputs)
    if not pilot.is_writing:
        pilot = account.follow_ticks(pilot, snapshot)
    if snapshot.agent is None:
        return _end_if_wrapping_up(events.while_gone(pilot, snapshot)), None
    if (crash := pilot.trouble.crash) and (pilot := events.on_return(pilot, crash, snapshot)).trouble.crash:
        return pilot, None
    pilot = events.read_events(pilot, snapshot, inputs.sends)
    if snapshot.ctx.band in (Band.GREEN, Band.YELLOW):
        pilot = pilot.change(pilot.steps._replace(cycled_on=None))
    is_idle = snapshot.is_at_rest and not inputs.is_occupied
    if not is_idle:
        pilot = pilot.change(pilot.turn._replace(active_at=snapshot.clock))
    tree = inputs.tree if is_idle and snapshot.clock - pilot.turn.active_at >= SETTLE else None
    if tree and snapshot.is_left_unanswered and pilot.turn.is_open and pilot.steps.owed is None:
        is_escape = snapshot.clock - pilot.turn.active_at >= PATIENCE
        return (pilot.end(EndReason.USER, msg("you interrupted the turn")) if is_escape else pilot), None
    if tree and not pilot.chore:
        if pilot.turn.is_open:
            pilot = review_turn(pilot, snapshot, tree)
        else:
            pilot = account.settle(pilot, snapshot, tree.id, is_agents_doing=False)
    if decision := _decide_even_mid_turn(pilot, snapshot, inputs):
        return decision
    if not is_idle or inputs.is_send_waiting:
        return _while_working(pilot, snapshot, inputs)
    return _while_idle(pilot, snapshot, tree) if tree and not pilot.chore else during_chore(pilot)


def _with_bounds(pilot: Autopilot, snapshot: Snapshot, inputs: Inputs) -> Autopilot:
    most, used = pilot.rules.bounds.max_seven_day, snapshot.seven_day.reading.percent
    if inputs.state_failure and not (pilot.wrapping_up and pilot.wrapping_up.reason is EndReason.NO_STATE):
        reason, text = (
            EndReason.NO_STATE,
            msg("it cannot keep a record of the run: {reason}", reason=inputs.state_failure),
        )
    elif pilot.wrapping_up:
        return pilot
    elif _seconds_left(pilot, snapshot, inputs) <= 0:
        reason, text = EndReason.DEADLINE, msg("the time is up")
    elif most is not None and used is not None and whole(used) >= most:
        reason, text = EndReason.QUOTA, msg("7d has reached {percent}%", percent=whole(used))
    elif snapshot.seven_day.band is Band.RED:
        reason, text = EndReason.QUOTA, msg("the weekly allowance (7d) is nearly used up")
    else:
        return pilot
    return pilot._replace(wrapping_up=Ending(reason, text, snapshot.clock))


def _seconds_left(pilot: Autopilot, snapshot: Snapshot, inputs: Inputs) -> float:
    rules, bounds = pilot.rules, pilot.rules.bounds
    # Either clock can fall behind: the wall clock if it is set back, and under WSL the other during sleep.
    used = max(snapshot.clock - rules.began_at + inputs.slept, snapshot.now - rules.began_on)
    left = [] if bounds.until is None else [bounds.until - snapshot.now]
    return min(left if bounds.seconds is None else [*left, bounds.seconds - used], default=float("inf"))


def _end_if_wrapping_up(pilot: Autopilot) -> Autopilot:
    """For when no finish could be sent."""
    return pilot.end(pilot.wrapping_up.reason, pilot.wrapping_up.text) if pilot.wrapping_up else pilot


def _decide_even_mid_turn(pilot: Autopilot, snapshot: Snapshot, inputs: Inputs) -> Decision | None:
    """What holds for a busy agent and an idle one alike."""
    ending, typed_at = pilot.wrapping_up, pilot.wait.user_typed_at
    if typed_at is not None:
        if snapshot.clock - typed_at >= LONGEST_PAUSE:
            return pilot.end(
                EndReason.USER, msg("you typed to the agent, and did not go on within an hour")
            ), None
        return _end_if_wrapping_up(pilot).wait_for(events.PAUSED), None
    if snapshot.channel is None:
        return _end_if_wrapping_up(pilot).wait_for(
            msg("nothing can be sent to the agent"), WaitKind.NO_CHANNEL
        ), None
    if decision := _at_limit(pilot, snapshot, inputs):
        return decision
    if ending and ending.reason is EndReason.NO_STATE:
        # Gauges and `--stop` need the state folder, so it does not wait for the save to be written.
        is_over = (
            ending.is_finish_sent
            or snapshot.conversation.is_new
            or snapshot.clock - ending.at >= SAVES_WITHIN
        )
        return (_end_if_wrapping_up(pilot), None) if is_over else (pilot, Move(Action.SAVE, ending.text))
    return None


def _at_limit(pilot: Autopilot, snapshot: Snapshot, inputs: Inputs) -> Decision | None:
    limit, goes_on_by_itself = snapshot.conversation.limit, snapshot.session.continues_after_limit
    resets_in = limit.resets_at - snapshot.now if limit and limit.resets_at else None
    margin = OWN_CONTINUE_WITHIN if goes_on_by_itself else RESET_MARGIN
    if snapshot.state is not AgentState.LIMITED and (resets_in is None or resets_in + margin <= 0):
        return None
    if resets_in is None:
        hit = snapshot.conversation.last(EventKind.LIMIT)
        is_too_far = bool(limit and limit.is_weekly) or bool(hit and snapshot.now - hit.at > LONGEST_REST)
    else:
        is_too_far = resets_in > 0 and resets_in > min(LONGEST_REST, _seconds_left(pilot, snapshot, inputs))
    if is_too_far:
        return pilot.end(EndReason.QUOTA, limit_text(snapshot)), None
    is_past_reset = goes_on_by_itself and snapshot.state is not AgentState.LIMITED
    pause = msg("the agent should continue by itself") if is_past_reset else limit_text(snapshot)
    return _end_if_wrapping_up(pilot.change(pilot.steps._replace(has_rested=True))).wait_for(pause), None


def _while_working(pilot: Autopilot, snapshot: Snapshot, inputs: Inputs) -> Decision:
    ending = pilot.wrapping_up
    if ending and snapshot.clock - ending.at >= WRAPS_UP_WITHIN:
        return _end_if_wrapping_up(pilot), None
    if snapshot.state is AgentState.WAITING:
        will_pass = pilot.rules.declines or (ending and ending.is_finish_sent)
        return (pilot if will_pass else _end_if_wrapping_up(pilot)).wait_for(msg("a dialog is open")), None
    if snapshot.state is AgentState.UNKNOWN:
        return _end_if_wrapping_up(pilot).wait_for(
            msg("the agent's state is unknown"), WaitKind.UNKNOWN_STATE
        ), None
    may_be_refused = pilot.check.is_first and snapshot.clock - pilot.rules.began_at < 2 * SETTLE
    must_wait = inputs.is_occupied or inputs.is_send_waiting or may_be_refused
    return pilot, None if must_wait else _in_mid_turn(pilot, snapshot)


def _in_mid_turn(pilot: Autopilot, snapshot: Snapshot) -> Move | None:
    """What cannot wait for the end of a long turn."""
    ending = pilot.wrapping_up
    if has_wrapped_up(snapshot) or (ending and ending.is_finish_sent):
        return None
    if ending:
        return Move(Action.FINISH, ending.text)
    if snapshot.five_hour.band is Band.RED:
        return FINISH_FOR_5H
    if snapshot.ctx.band is not Band.RED or is_due_a_resume(snapshot):
        return None
    if pilot.steps.left <= 0:
        # No step is left for a cycle, but the client must not compact the last step's work unsaved.
        return CYCLE._replace(action=Action.FINISH)
    # While a retry is under way, the save would only fail with it.
    return CYCLE if not pilot.trouble.errors and can_cycle(pilot, snapshot) else None


def _while_idle(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Decision:
    ending, errors = pilot.wrapping_up, pilot.trouble.errors
    if ending is None:
        return choose(pilot, snapshot, tree)
    finish = pilot, Move(Action.FINISH, ending.text)
    if errors and errors.times <= FINISH_RETRIES and pilot.steps.left > 0:
        return after_errors(pilot, snapshot) or finish
    has_nothing_to_record = snapshot.conversation.is_new or has_wrapped_up(snapshot)
    if not (ending.is_finish_sent or has_nothing_to_record or pilot.steps.left <= 0):
        return finish
    # The last task is checked like any other, though there is no time to mend it.
    if not pilot.check.was_failing:
        pilot = next_chore(pilot, snapshot, tree, Prospect())
    return during_chore(pilot) if pilot.chore else (_end_if_wrapping_up(pilot), None)


def moved(pilot: Autopilot, move: Move, snapshot: Snapshot, tree: Tree | None) -> Autopilot:
    """Call when a move has been sent, or its cycle has begun."""
    steps, ending = pilot.steps, pilot.wrapping_up
    is_cycle, is_finish = move.action is Action.CYCLE, move.action is Action.FINISH
    steps = Steps(
        left=max(steps.left - (steps.last is not Action.CYCLE or is_cycle), 0),
        last=move.action,
        was_blind=snapshot.ctx.band is Band.UNKNOWN,
        cycled_on=snapshot.ctx.reading.as_of if is_cycle else steps.cycled_on,
        has_finished_list=not move.task
        and (steps.has_finished_list or (is_finish and account.is_complete(pilot, snapshot))),
    )
    pilot = pilot._replace(wrapping_up=ending and ending._replace(is_finish_sent=True))
    pilot = _take_in_hand(pilot, move.task) if move.task else pilot
    turn = _with_owner(pilot, move, snapshot)._replace(active_at=snapshot.clock)
    if move.purpose:
        turn = turn._replace(purpose=move.purpose, began=turn_start(snapshot, tree or Tree()))
    commits = pilot.commits._replace(has_saves=pilot.commits.has_saves or turn.owner is OwnerKind.SAVE)
    return pilot.change(steps, turn, commits, pilot.wait._replace(jobs_since=None))


def _take_in_hand(pilot: Autopilot, key: int) -> Autopilot:
    effort, queue, shelf = pilot.effort, pilot.queue, pilot.shelf
    return pilot.change(
        effort if key == effort.task else Effort(key, given_up_in_a_row=effort.given_up_in_a_row),
        queue._replace(
            wanted=without(queue.wanted, [key]),
            answered=queue.answered - {key},
            sent_back=queue.sent_back - {key},
        ),
        shelf._replace(in_tree=joined(shelf.in_tree, [key])),
    )


def _with_owner(pilot: Autopilot, move: Move, snapshot: Snapshot) -> Turn:
    """Says whose changes the agent makes after this move."""
    turn, check, task = pilot.turn, pilot.check, move.task
    is_in_mid_task = turn.task is not None and turn.task == next_task(pilot, snapshot.progress.work)
    if move.purpose is None and (is_in_mid_task or not snapshot.is_at_rest):
        return turn  # an agent that is told to save may well go on with its task too
    if move.purpose is Purpose.MEND_CHECK and check.unproven:
        task = (check.suspects or check.unproven)[-1]
    elif move.purpose in (Purpose.MEND_CHECK, Purpose.MEND_LIST):
        is_in_tree = pilot.effort.task in pilot.account.done or pilot.effort.task in pilot.shelf.in_tree
        task = pilot.effort.task if is_in_tree else None
    return turn._replace(owner=OwnerKind.TASK if task else OwnerKind.SAVE, task=task)


def resumed(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Call when the user lets a paused run go on. It takes the list as they have left it."""
    pilot = account.settle(pilot, snapshot, None, is_agents_doing=False)
    return pilot.change(
        pilot.account._replace(missing=()),
        pilot.wait._replace(user_typed_at=None),
        pilot.turn._replace(place=snapshot.place, is_open=True),
    )


def last_look(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Takes in the list as a run leaves it, also in the middle of a turn."""
    pilot = account.follow_ticks(pilot, snapshot)
    return follow_blocked(account.settle(pilot, snapshot, None, is_agents_doing=pilot.turn.is_open), snapshot)
