"""Save, compact, resume, as a pure state machine. Each step waits for proof of the last."""

from enum import Enum, auto
from typing import NamedTuple

from sessionwatch.control.sending.delivery import (
    LOST_AFTER,
    events_since,
    find_prompt,
    holds_text,
    missing_skill,
)
from sessionwatch.core.actions import Action
from sessionwatch.core.advice import limit_text
from sessionwatch.core.agent import AgentState
from sessionwatch.core.checkpoint import written_just_before, written_since
from sessionwatch.core.conversation import Event, EventKind
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Order, Receipt
from sessionwatch.core.snapshot import Snapshot

SAVE_MID_TURN_AFTER = 60.0
FILES_LAG = 2.0
TRANSCRIPT_LAG = 4.0


class CycleStep(Enum):
    SAVE = auto()
    SAVING = auto()
    COMPACT = auto()
    COMPACTING = auto()
    RESUME = auto()
    RESUMING = auto()
    DONE = auto()
    UNSAVED = auto()
    """Stopped because the save wrote nothing. Only the user can take it on from here."""
    STOPPED = auto()

    @property
    def is_over(self) -> bool:
        return self in (CycleStep.DONE, CycleStep.UNSAVED, CycleStep.STOPPED)


class Cycle(NamedTuple):
    step: CycleStep
    started_at: float
    session_id: str | None
    position: int
    """The transcript has been accounted for up to here."""
    active_at: float
    """When we last sent something or saw the agent other than idle."""
    receipt: Receipt | None = None
    checkpoint_before: float | None = None
    reason: Message | None = None

    def stop(self, reason: Message) -> "Cycle":
        return self._replace(step=CycleStep.STOPPED, reason=reason)


def begin(snapshot: Snapshot, step: CycleStep = CycleStep.SAVE) -> Cycle:
    return Cycle(step, snapshot.now, snapshot.session.id, snapshot.conversation.position, snapshot.now)


def can_compact_anyway(cycle: Cycle, snapshot: Snapshot) -> bool:
    """The offer stands until the conversation moves on."""
    is_unmoved = (cycle.session_id, cycle.position) == (snapshot.session.id, snapshot.conversation.position)
    return cycle.step is CycleStep.UNSAVED and is_unmoved


def order_for(cycle: Cycle, snapshot: Snapshot) -> Order | None:
    """What to send now, if anything."""
    action = {
        CycleStep.SAVE: Action.CYCLE,
        CycleStep.COMPACT: Action.COMPACT,
        CycleStep.RESUME: Action.RESUME,
    }.get(cycle.step)
    if action is None or snapshot.state is AgentState.WAITING:
        return None
    may_go_mid_turn = cycle.step is CycleStep.SAVE and snapshot.now - cycle.started_at >= SAVE_MID_TURN_AFTER
    return Order(action, snapshot.phrases[action], needs_idle=not may_go_mid_turn)


def sent(cycle: Cycle, receipt: Receipt, snapshot: Snapshot) -> Cycle:
    step = {
        CycleStep.SAVE: CycleStep.SAVING,
        CycleStep.COMPACT: CycleStep.COMPACTING,
        CycleStep.RESUME: CycleStep.RESUMING,
    }[cycle.step]
    return cycle._replace(
        step=step,
        receipt=receipt,
        position=receipt.position,
        active_at=receipt.at,
        checkpoint_before=snapshot.progress.checkpoint_at,
    )


def advance(cycle: Cycle, snapshot: Snapshot) -> Cycle:
    if cycle.step.is_over:
        return cycle
    if snapshot.agent is None:
        return cycle.stop(msg("the agent has exited"))
    if cycle.session_id not in (None, snapshot.session.id):
        return cycle.stop(msg("the conversation was cleared or replaced"))
    if snapshot.state is AgentState.LIMITED:
        return cycle.stop(limit_text(snapshot))
    if Action.CYCLE not in snapshot.phrases:
        return cycle.stop(msg("the progress files cannot be read"))
    cycle = cycle._replace(session_id=snapshot.session.id)
    if snapshot.state in (AgentState.BUSY, AgentState.WAITING):
        cycle = cycle._replace(active_at=snapshot.now)
    events = snapshot.conversation.after(cycle.position)
    if cycle.receipt and cycle.step is CycleStep.SAVING:
        return _await_save(cycle, cycle.receipt, snapshot)
    if cycle.receipt and cycle.step is CycleStep.RESUMING:
        if find_prompt(cycle.receipt, snapshot):
            return cycle._replace(step=CycleStep.DONE)
        return _await_prompt(cycle, cycle.receipt, snapshot)
    if cycle.step is CycleStep.SAVE:
        is_compacted = _first(events, EventKind.COMPACTION)
        return cycle.stop(msg("the conversation was compacted meanwhile")) if is_compacted else cycle
    return _around_compaction(cycle, events, snapshot)


def _await_prompt(cycle: Cycle, receipt: Receipt, snapshot: Snapshot) -> Cycle:
    if missing := missing_skill(receipt, snapshot):
        return cycle.stop(missing)
    if snapshot.now - cycle.active_at > LOST_AFTER:
        return cycle.stop(msg("{text} did not reach the model", text=receipt.text))
    return cycle


def _await_save(cycle: Cycle, receipt: Receipt, snapshot: Snapshot) -> Cycle:
    prompt = find_prompt(receipt, snapshot)
    if prompt is None:
        if _first(events_since(receipt, snapshot), EventKind.INTERRUPT) and snapshot.state is AgentState.IDLE:
            return cycle.stop(msg("the turn was interrupted"))
        return _await_prompt(cycle, receipt, snapshot)
    events = snapshot.conversation.after(prompt.position)
    if reason := _disturbance(events, receipt):
        return cycle.stop(reason)
    end, idle_for = _first(events, EventKind.TURN_END), snapshot.now - cycle.active_at
    if end is None:
        # Escape before any output leaves no trace in the transcript.
        return cycle.stop(msg("the turn was interrupted")) if idle_for > TRANSCRIPT_LAG else cycle
    is_rewritten = snapshot.progress.checkpoint_at != cycle.checkpoint_before and written_since(
        snapshot, prompt
    )
    is_compacted = _first(events, EventKind.COMPACTION)
    if is_rewritten or written_just_before(snapshot, prompt):
        return cycle._replace(
            step=CycleStep.RESUME if is_compacted else CycleStep.COMPACT, position=end.position
        )
    if idle_for <= FILES_LAG:
        return cycle
    step = CycleStep.STOPPED if is_compacted else CycleStep.UNSAVED
    return cycle._replace(
        step=step, position=snapshot.conversation.position, reason=msg("the save wrote nothing")
    )


def _around_compaction(cycle: Cycle, events: list[Event], snapshot: Snapshot) -> Cycle:
    if reason := _disturbance(events, cycle.receipt):
        return cycle.stop(reason)
    if cycle.step is CycleStep.RESUME:
        return cycle
    if compaction := _first(events, EventKind.COMPACTION):
        return cycle._replace(step=CycleStep.RESUME, position=compaction.position)
    if cycle.step is CycleStep.COMPACT and _first(events, EventKind.WAKE, EventKind.TOOL):
        return cycle.stop(msg("the agent went back to work after the save"))
    if cycle.step is CycleStep.COMPACTING and snapshot.now - cycle.active_at > TRANSCRIPT_LAG:
        return cycle.stop(msg("the compaction was cancelled or refused"))
    return cycle


def _disturbance(events: list[Event], ours: Receipt | None) -> Message | None:
    for event in events:
        is_ours = event.kind is EventKind.QUEUED and ours is not None and holds_text(event, ours.text)
        if event.kind in (EventKind.PROMPT, EventKind.QUEUED) and not is_ours:
            return msg("another prompt came in between")
        if event.kind is EventKind.INTERRUPT:
            return msg("the turn was interrupted")
        if event.kind is EventKind.LIMIT:
            return msg("a usage limit is reached")
        if event.kind is EventKind.ERROR:
            return msg("the agent reported: {error}", error=event.text[:120])
    return None


def _first(events: list[Event], *kinds: EventKind) -> Event | None:
    return next((event for event in events if event.kind in kinds), None)
