"""Keeps an agent working through its list, as a pure state machine."""

from collections.abc import Callable

from sessionwatch.config.settings import AutopilotSettings
from sessionwatch.control.automating import listening
from sessionwatch.control.automating.choosing import (
    Decision,
    after_errors,
    can_cycle,
    choose,
)
from sessionwatch.control.automating.pilot import Autopilot, Check, Ending, Move
from sessionwatch.control.automating.review import baseline, hear_question, review
from sessionwatch.core.actions import Action
from sessionwatch.core.advice import (
    CONTEXT_HIGH,
    FIVE_HOUR_HIGH,
    Advice,
    has_wrapped_up,
    is_due_a_resume,
    needs_you,
)
from sessionwatch.core.agent import AgentState
from sessionwatch.core.gauges import Band, Gap, whole
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Receipt
from sessionwatch.core.run import Bounds, EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.units import clock_text
from sessionwatch.core.worktree import TreeState
from sessionwatch.journal.entries import EntryKind

SETTLE = 1.0
"""The status line and the progress files lag a little behind the end of a turn."""
PATIENCE = 4.0
OWN_CONTINUE_WITHIN = 180.0
"""A client that continues by itself does so about a minute after a limit resets."""
RESET_MARGIN = 5.0
HOLDS_BACK_FOR = 120.0
WRAPS_UP_WITHIN = 1800.0
RETRIES_FINISH_FOR = 300.0
MAX_MISHAPS = 3
IN_THE_DARK_FOR_AT_MOST = 900.0
_STATE_UNKNOWN = msg("the agent's state is unknown")
_UNREACHABLE = msg("no channel reaches the agent")
_IN_THE_DARK = {_STATE_UNKNOWN: EndReason.NO_READING, _UNREACHABLE: EndReason.UNDELIVERED}
_NO_BOUNDS, _USUAL_RULES = Bounds(), AutopilotSettings()


def begin(
    snapshot: Snapshot,
    max_steps: int,
    bounds: Bounds = _NO_BOUNDS,
    rules: AutopilotSettings = _USUAL_RULES,
    tree: TreeState | None = None,
) -> Autopilot:
    pilot = Autopilot(max_steps, snapshot.session.id, snapshot.conversation.position, snapshot.clock - SETTLE)
    pilot = pilot._replace(
        bounds=bounds, rules=rules, began_at=snapshot.clock, headway=baseline(snapshot, tree)
    )
    is_in_turn = snapshot.state is AgentState.BUSY and not snapshot.session.is_turn_over
    return pilot if is_in_turn else hear_question(pilot, snapshot.conversation.last_message, snapshot)


def why_not(snapshot: Snapshot, rules: AutopilotSettings = _USUAL_RULES) -> Message | None:
    """What rules autopilot out from the start."""
    if snapshot.agent is None:
        return msg("the agent has exited")
    if rules.on_needs_you != "park" and (question := needs_you(snapshot)):
        return question
    if snapshot.ctx.band is Band.UNKNOWN and snapshot.ctx.reading.gap is Gap.NOT_CONNECTED:
        return msg("ctx is unknown until the status line is connected")
    return None


def advance(
    pilot: Autopilot,
    snapshot: Snapshot,
    *,
    is_occupied: bool = False,
    read_tree: Callable[[], TreeState | None] = lambda: None,
) -> tuple[Autopilot, Advice | None]:
    """The new state, and the advice to act on now. `read_tree` is called only when a turn has ended."""
    if pilot.off:
        return pilot, None
    after, advice = _decide(pilot._replace(pause=None), snapshot, is_occupied, read_tree)
    is_overdue = after.pause == pilot.pause and snapshot.clock - pilot.paused_at >= IN_THE_DARK_FOR_AT_MOST
    if is_overdue and after.pause in _IN_THE_DARK:
        after = after.end(_IN_THE_DARK[after.pause], after.pause)
    if after.pause != pilot.pause or after.off:
        after = after._replace(paused_at=snapshot.clock)
        if pilot.pause and not pilot.check.is_due:
            seconds = round(snapshot.clock - pilot.paused_at)
            after = after.note(
                snapshot, EntryKind.WAITED, msg("waited: {reason}", reason=pilot.pause), seconds=seconds
            )
        if after.pause and not after.off:
            after = after.note(
                snapshot, EntryKind.NOTICE, msg("Waiting: {reason}", reason=after.pause), is_pause=True
            )
    return after, None if after.off else advice


def _decide(
    pilot: Autopilot, snapshot: Snapshot, is_occupied: bool, read_tree: Callable[[], TreeState | None]
) -> Decision:
    pilot = _with_bounds(pilot, snapshot)
    if snapshot.agent is None:
        return _end_if_bounded(listening.while_gone(pilot, snapshot)), None
    if pilot.crash and (pilot := listening.on_return(pilot, pilot.crash, snapshot)).crash:
        return pilot, None
    pilot = listening.read_events(pilot, snapshot)
    if pilot.off:
        return pilot, None
    if snapshot.channel is None:
        return _end_if_bounded(pilot).wait(_UNREACHABLE), None
    if snapshot.ctx.band in (Band.GREEN, Band.YELLOW):
        pilot = pilot._replace(cycled_on=None)
    is_idle = snapshot.state is AgentState.IDLE or (
        snapshot.state is AgentState.BUSY and snapshot.session.is_turn_over
    )
    if is_occupied or not is_idle:
        return _while_occupied(pilot._replace(active_at=snapshot.clock), snapshot, is_occupied)
    idle_for = snapshot.clock - pilot.active_at
    if idle_for < SETTLE:
        return pilot, None
    if snapshot.is_left_unanswered and pilot.headway.is_turn_open and pilot.owed is None:
        return (
            pilot.end(EndReason.USER, msg("you interrupted the turn")) if idle_for >= PATIENCE else pilot
        ), None
    if pilot.unheard:
        pilot = after_mishap(pilot, msg("{text} did not reach the model", text=pilot.unheard[0][:40]))
    if pilot.headway.is_turn_open:
        pilot = review(pilot, snapshot, read_tree())
    return (pilot, None) if pilot.off else _while_idle(pilot, snapshot)


def _with_bounds(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    left, most, used = (
        pilot.seconds_left(snapshot),
        pilot.bounds.max_seven_day,
        snapshot.seven_day.reading.percent,
    )
    if pilot.ending:
        return pilot
    if left is not None and left <= 0:
        ending = Ending(EndReason.DEADLINE, msg("the time is up"), snapshot.clock)
    elif most is not None and used is not None and whole(used) >= most:
        ending = Ending(
            EndReason.QUOTA, msg("7d has reached {percent}%", percent=whole(used)), snapshot.clock
        )
    elif snapshot.seven_day.band is Band.RED:
        ending = Ending(EndReason.QUOTA, msg("7d is high"), snapshot.clock)
    else:
        return pilot
    return pilot._replace(ending=ending)


def _end_if_bounded(pilot: Autopilot) -> Autopilot:
    """For when no finish could be sent."""
    return pilot.end(pilot.ending.reason, pilot.ending.text) if pilot.ending else pilot


def _while_occupied(pilot: Autopilot, snapshot: Snapshot, is_sending: bool) -> Decision:
    state, limit, ending = snapshot.state, snapshot.conversation.limit, pilot.ending
    if state is AgentState.LIMITED:
        if limit and limit.is_weekly:
            return pilot.end(EndReason.QUOTA, msg("the weekly limit is reached")), None
        return _end_if_bounded(pilot._replace(has_rested=True)).wait(_limit_pause(snapshot)), None
    if ending and snapshot.clock - ending.at >= WRAPS_UP_WITHIN:
        return _end_if_bounded(pilot), None
    if state is AgentState.WAITING:
        pilot = pilot if ending and ending.is_finish_sent else _end_if_bounded(pilot)
        return pilot.wait(msg("a dialog is open")), None
    if state is AgentState.UNKNOWN:
        return _end_if_bounded(pilot).wait(_STATE_UNKNOWN), None
    if pilot.holds_from is not None:
        pilot = pilot._replace(holds_from=snapshot.clock)
    is_users_turn = pilot.typed_at is not None and snapshot.clock - pilot.typed_at < HOLDS_BACK_FOR
    return pilot, None if is_sending or is_users_turn else _in_mid_turn(pilot, snapshot)


def _limit_pause(snapshot: Snapshot) -> Message:
    limit = snapshot.conversation.limit
    if limit and limit.resets_at:
        return msg("a usage limit resets at {time}", time=clock_text(limit.resets_at, snapshot.now))
    return msg("a usage limit is reached")


def _in_mid_turn(pilot: Autopilot, snapshot: Snapshot) -> Advice | None:
    """What cannot wait for the end of a long turn."""
    if has_wrapped_up(snapshot) or (pilot.ending and pilot.ending.is_finish_sent):
        return None
    if pilot.ending:
        return Advice("bound", pilot.ending.text, Action.FINISH)
    if snapshot.five_hour.band is Band.RED:
        return FIVE_HOUR_HIGH
    is_red = snapshot.ctx.band is Band.RED and not is_due_a_resume(snapshot)
    if is_red and pilot.steps_left <= 0:
        # No step is left for a cycle, but the client must not compact the last step's work unsaved.
        return CONTEXT_HIGH._replace(action=Action.FINISH)
    # While a retry is under way, the save would only fail with it.
    return CONTEXT_HIGH if is_red and not pilot.errors and can_cycle(pilot, snapshot) else None


def _while_idle(pilot: Autopilot, snapshot: Snapshot) -> Decision:
    if pilot.ending and (decision := _wrap_up(pilot, pilot.ending, snapshot)):
        return decision
    pilot = pilot._replace(ending=None)
    limit = snapshot.conversation.limit
    margin = OWN_CONTINUE_WITHIN if snapshot.session.continues_after_limit else RESET_MARGIN
    if limit and limit.resets_at and snapshot.now < limit.resets_at + margin:
        own = snapshot.session.continues_after_limit
        return pilot.wait(msg("the agent should continue by itself") if own else _limit_pause(snapshot)), None
    if pilot.holds_from is not None and snapshot.clock - pilot.holds_from < HOLDS_BACK_FOR:
        return pilot.wait(msg("two minutes after your own prompt")), None
    return choose(pilot._replace(holds_from=None), snapshot)


def _wrap_up(pilot: Autopilot, ending: Ending, snapshot: Snapshot) -> Decision | None:
    """None if the list turns out not to be complete after all."""
    work, check = snapshot.progress.work, pilot.check
    # A finish may well put the finished list away.
    is_open = bool(work and work.current) if ending.is_finish_sent else not (work and work.is_complete)
    if ending.reason is EndReason.COMPLETE and (check.is_due or is_open):
        return None
    if pilot.errors and pilot.steps_left > 0 and snapshot.clock - ending.at < RETRIES_FINISH_FOR:
        return after_errors(pilot, snapshot) or (pilot, Advice(ending.reason, ending.text, Action.FINISH))
    has_nothing_to_record = snapshot.conversation.is_new or has_wrapped_up(snapshot)
    if ending.is_finish_sent or has_nothing_to_record or pilot.steps_left <= 0:
        return _end_if_bounded(pilot), None
    return pilot, Advice(ending.reason, ending.text, Action.FINISH)


def moved(pilot: Autopilot, action: Action, receipt: Receipt | None, snapshot: Snapshot) -> Autopilot:
    """Call when an action has been sent, or, with no receipt, when the cycle has begun."""
    states = tuple(document.task_states for document in snapshot.progress.documents)
    move = Move(action, receipt.text if receipt else "", states, snapshot.ctx.band is Band.UNKNOWN)
    is_work = action is Action.CONTINUE
    is_reread = is_work and not pilot.check.failures and bool(pilot.unknown_ids)
    pilot = pilot._replace(
        steps_left=max(pilot.steps_left - 1, 0),
        active_at=snapshot.clock,
        last=move,
        cycled_on=snapshot.ctx.reading.as_of if action is Action.CYCLE else pilot.cycled_on,
        owed=None,
        has_rested=False,
        has_reread=pilot.has_reread or is_reread,
        unknown_ids=() if is_reread else pilot.unknown_ids,
        headway=pilot.headway._replace(counts=pilot.headway.counts or is_work, jobs_since=None),
        ending=pilot.ending and pilot.ending._replace(is_finish_sent=action is Action.FINISH),
    )
    return expecting(pilot, receipt) if receipt else pilot


def expecting(pilot: Autopilot, receipt: Receipt) -> Autopilot:
    """So that its prompt is not taken for the user's."""
    is_prompt = receipt.action not in (Action.COMPACT, Action.CLEAR)
    return pilot._replace(unheard=(*pilot.unheard, receipt.text)) if is_prompt else pilot


def after_mishap(pilot: Autopilot, text: Message) -> Autopilot:
    """A send or a cycle came to nothing. The turn that it should have begun does not count."""
    headway = pilot.headway._replace(counts=False)
    pilot = pilot._replace(mishaps=pilot.mishaps + 1, unheard=(), last=None, cycled_on=None, headway=headway)
    return pilot.end(EndReason.UNDELIVERED, text) if pilot.mishaps >= MAX_MISHAPS else pilot


def checked(pilot: Autopilot, status: int | None, snapshot: Snapshot) -> Autopilot:
    """Call when the check has ended; with no status, it timed out."""
    text = msg("the check passed")
    if status != 0:
        text = (
            msg("the check timed out")
            if status is None
            else msg("the check failed with {status}", status=status)
        )
    check = Check(has_passed=True) if status == 0 else Check(failures=pilot.check.failures + 1, status=status)
    return pilot._replace(check=check).note(
        snapshot, EntryKind.CHECK, text, command=pilot.check_command, status=status
    )
