"""Takes the advice's action whenever the agent is idle, as a pure state machine."""

from typing import NamedTuple

from sessionwatch.control.sending.delivery import holds_text
from sessionwatch.core.actions import Action
from sessionwatch.core.advice import Advice, advise, needs_you
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.gauges import Band, Gap
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Receipt
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.units import clock_text

SETTLE = 1.0
"""The status line and the progress files lag a little behind the end of a turn."""
PATIENCE = 4.0
OWN_CONTINUE_WITHIN = 180.0
"""Claude Code continues by itself about a minute after a limit resets."""


class Move(NamedTuple):
    action: Action
    text: str
    task_states: tuple[int, ...]
    was_blind: bool
    """Made on unknown ctx."""


class Autopilot(NamedTuple):
    steps_left: int
    session_id: str | None
    position: int
    active_at: float
    last: Move | None = None
    cycled_on: float | None = None
    """The time of the ctx reading behind the last cycle."""
    pause: Message | None = None
    off: Message | None = None
    """Why it has switched off."""


def begin(snapshot: Snapshot, max_steps: int) -> Autopilot:
    return Autopilot(max_steps, snapshot.session.id, snapshot.conversation.position, snapshot.now - SETTLE)


def why_not(snapshot: Snapshot) -> Message | None:
    """What rules autopilot out, whatever it did last."""
    if snapshot.agent is None:
        return msg("the agent has exited")
    if question := needs_you(snapshot):
        return question
    if snapshot.ctx.band is Band.UNKNOWN and snapshot.ctx.reading.gap is Gap.NOT_CONNECTED:
        return msg("ctx is unknown until the status line is connected")
    return None


def advance(
    pilot: Autopilot, snapshot: Snapshot, *, is_occupied: bool = False
) -> tuple[Autopilot, Advice | None]:
    """The new state, and the advice to act on now."""
    if pilot.off:
        return pilot, None
    pilot = _read_events(pilot._replace(pause=None), snapshot)
    if reason := pilot.off or why_not(snapshot):
        return pilot._replace(off=reason), None
    if is_occupied or snapshot.state is not AgentState.IDLE:
        return _while_occupied(pilot._replace(active_at=snapshot.now), snapshot), None
    limit, idle_for = snapshot.conversation.limit, snapshot.now - pilot.active_at
    if limit and limit.resets_at and snapshot.now < limit.resets_at + OWN_CONTINUE_WITHIN:
        return pilot._replace(pause=msg("the agent should continue by itself")), None
    if idle_for < SETTLE:
        return pilot, None
    advice = advise(snapshot, on_autopilot=True)
    if advice.reason == "5h-red" and advice.action is None and snapshot.five_hour.reading.resets_at:
        return _rest(pilot, snapshot, snapshot.five_hour.reading.resets_at), None
    if objection := _objection(pilot, advice, snapshot):
        # A late file or reading may still answer it.
        return (pilot._replace(off=objection) if idle_for >= PATIENCE else pilot), None
    return pilot, advice


def moved(pilot: Autopilot, action: Action, receipt: Receipt | None, snapshot: Snapshot) -> Autopilot:
    """Call when an action has been sent, or, with no receipt, when the cycle has begun."""
    move = Move(
        action, receipt.text if receipt else "", _task_states(snapshot), snapshot.ctx.band is Band.UNKNOWN
    )
    return pilot._replace(
        steps_left=pilot.steps_left - 1,
        active_at=snapshot.now,
        last=move,
        cycled_on=snapshot.ctx.reading.as_of if action is Action.CYCLE else pilot.cycled_on,
    )


def _read_events(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    conversation = snapshot.conversation
    if pilot.session_id != snapshot.session.id:
        # A backgrounded conversation brings its history along, which is not news.
        last = pilot.last if pilot.session_id is None else None
        return pilot._replace(session_id=snapshot.session.id, position=conversation.position, last=last)
    for event in conversation.after(pilot.position):
        pilot = pilot._replace(position=event.position, active_at=snapshot.now)
        is_ours = pilot.last is not None and pilot.last.text and holds_text(event, pilot.last.text)
        is_typed = event.kind in (EventKind.PROMPT, EventKind.QUEUED) and not is_ours
        if event.kind is EventKind.INTERRUPT:
            return pilot._replace(off=msg("you interrupted the turn"))
        if is_typed and snapshot.is_action(event, Action.STOP, Action.FINISH):
            return pilot._replace(off=msg("you told the agent to stop"))
        if event.kind is EventKind.LIMIT:
            pilot = pilot._replace(last=None)  # a turn that was cut short proves nothing
    return pilot


def _while_occupied(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    limit = snapshot.conversation.limit
    if snapshot.state is AgentState.LIMITED and limit:
        if limit.is_weekly:
            return pilot._replace(off=msg("the weekly limit is reached"))
        return pilot._replace(pause=msg("a usage limit is reached"))
    return pilot._replace(pause=msg("a dialog is open")) if snapshot.state is AgentState.WAITING else pilot


def _rest(pilot: Autopilot, snapshot: Snapshot, resets_at: float) -> Autopilot:
    work = snapshot.progress.work
    if work and work.tally.done == work.tally.total:
        return pilot._replace(off=msg("every task is done"))
    return pilot._replace(pause=msg("5h resets at {time}", time=clock_text(resets_at, snapshot.now)))


def _objection(pilot: Autopilot, advice: Advice, snapshot: Snapshot) -> Message | None:
    last, action, conversation = pilot.last, advice.action, snapshot.conversation
    ending = conversation.events[-1].kind if conversation.events else None
    if last and ending is EventKind.PROMPT:
        return msg("you interrupted the turn")  # Escape before any output writes nothing
    if last and last.action is Action.CONTINUE and last.task_states == _task_states(snapshot):
        return msg("no task changed in the last turn")
    if action is None:
        return {
            "complete": msg("every task is done"),
            "7d-red": msg("7d is high"),
            "5h-red": msg("5h is high, and its reset time is unknown"),
        }.get(advice.reason, msg("there are no open tasks"))
    if pilot.steps_left <= 0:
        return msg("the step limit is reached")
    is_repeat = last is not None and last.action is action
    if action is Action.CYCLE and (is_repeat or pilot.cycled_on == snapshot.ctx.reading.as_of):
        return msg("ctx is still high after a cycle")
    if is_repeat and action not in (Action.CONTINUE, Action.RESUME):
        return msg("{action} had no effect", action=action)
    if snapshot.ctx.band is Band.UNKNOWN:
        is_first_turn = conversation.is_just_compacted or conversation.is_new
        if not is_first_turn or (last is not None and last.was_blind):
            return msg("ctx is unknown")
    return None


def _task_states(snapshot: Snapshot) -> tuple[int, ...]:
    return tuple(document.task_states for document in snapshot.progress.documents)
