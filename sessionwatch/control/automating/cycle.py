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
from sessionwatch.core.checkpoint import (
    calls_since_save,
    has_worked_since_save,
    is_saved,
    written_just_before,
    written_since,
)
from sessionwatch.core.conversation import Event, EventKind
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Order, Receipt
from sessionwatch.core.snapshot import Phrase, Snapshot
from sessionwatch.core.text import first_sentence
from sessionwatch.core.work import is_bookkeeping

SAVE_MID_TURN_AFTER = 60.0
PAUSES_WITHIN = 120.0
FILES_LAG = 2.0
TRANSCRIPT_LAG = 4.0
CALLS_AFTER_A_SAVE = 3
"""So many that do not touch the progress files show that the save is over."""


class CycleStep(Enum):
    SAVE = auto()
    SAVING = auto()
    COMPACT = auto()
    COMPACTING = auto()
    RESUME = auto()
    RESUMING = auto()
    DONE = auto()
    UNSAVED = auto()
    """Stopped because the work is not saved. Only the user can take it on from here."""
    STOPPED = auto()

    @property
    def is_over(self) -> bool:
        return self in (CycleStep.DONE, CycleStep.UNSAVED, CycleStep.STOPPED)


_AFTER_SENDING = {
    CycleStep.SAVE: CycleStep.SAVING,
    CycleStep.COMPACT: CycleStep.COMPACTING,
    CycleStep.RESUME: CycleStep.RESUMING,
}


class Cycle(NamedTuple):
    """Its times are the monotonic clock's."""

    step: CycleStep
    started_at: float
    """When it began, or last sent something."""
    session_id: str | None
    position: int
    """The transcript has been accounted for up to here."""
    active_at: float
    """When we last sent something or saw the agent other than idle."""
    receipt: Receipt | None = None
    checkpoint_before: float | None = None
    reason: Message | None = None
    is_automatic: bool = False
    """Autopilot's: the save does not wait for the turn's end, and is asked for again if it writes nothing."""
    is_fresh: bool = False
    """Clears and starts, in place of compacting and resuming."""
    has_asked_again: bool = False
    has_seen_turn: bool = False
    """The agent was working while the save waited."""

    def stop(self, reason: Message) -> "Cycle":
        return self._replace(step=CycleStep.STOPPED, reason=reason)


def begin(snapshot: Snapshot, step: CycleStep = CycleStep.SAVE) -> Cycle:
    return Cycle(step, snapshot.clock, snapshot.session.id, snapshot.conversation.position, snapshot.clock)


def can_compact_anyway(cycle: Cycle, snapshot: Snapshot) -> bool:
    """The offer stands until the conversation moves on."""
    is_unmoved = (cycle.session_id, cycle.position) == (snapshot.session.id, snapshot.conversation.position)
    return cycle.step is CycleStep.UNSAVED and is_unmoved


def order_for(cycle: Cycle, snapshot: Snapshot) -> Order | None:
    """What to send now, if anything."""
    if snapshot.state is AgentState.WAITING or _may_be_interrupted(cycle, snapshot):
        return None
    if cycle.step is CycleStep.SAVE:
        phrase = snapshot.phrases[Action.CYCLE]
        is_due = cycle.is_automatic or snapshot.clock - cycle.started_at >= SAVE_MID_TURN_AFTER
        sentence = Phrase(phrase.mid_turn, phrase.mid_turn)
        return Order(Action.CYCLE, sentence if cycle.has_asked_again else phrase, needs_idle=not is_due)
    shrink, go_on = (Action.CLEAR, Action.START) if cycle.is_fresh else (Action.COMPACT, Action.RESUME)
    action = {CycleStep.COMPACT: shrink, CycleStep.RESUME: go_on}.get(cycle.step)
    # A subagent in the background keeps the client busy, and must not keep the context full.
    return Order(action, snapshot.phrases[action], not snapshot.session.is_turn_over) if action else None


def is_sending(cycle: Cycle) -> bool:
    return cycle.step in _AFTER_SENDING


def sent(cycle: Cycle, receipt: Receipt, snapshot: Snapshot) -> Cycle:
    return cycle._replace(
        step=_AFTER_SENDING[cycle.step],
        started_at=snapshot.clock,
        receipt=receipt,
        position=receipt.position,
        active_at=snapshot.clock,
        checkpoint_before=snapshot.progress.checkpoint_at,
    )


def has_gone_back_to_work(cycle: Cycle, snapshot: Snapshot) -> bool:
    """The save is written, and the turn goes on with something else."""
    prompt = cycle.step is CycleStep.SAVING and cycle.receipt and find_prompt(cycle.receipt, snapshot)
    if not prompt or snapshot.state is not AgentState.BUSY or not _is_rewritten(cycle, prompt, snapshot):
        return False
    files = snapshot.progress.checkpoint_files
    others = [call for call in calls_since_save(snapshot) if not (call.path and is_bookkeeping(call, files))]
    return len(others) >= CALLS_AFTER_A_SAVE or has_worked_since_save(snapshot)


def advance(cycle: Cycle, snapshot: Snapshot) -> Cycle:
    if cycle.step.is_over:
        return cycle
    if snapshot.agent is None:
        return cycle.stop(msg("the agent has exited"))
    if cycle.session_id not in (None, snapshot.session.id):
        if not (cycle.is_fresh and cycle.step is CycleStep.COMPACTING):
            return cycle.stop(msg("the conversation was cleared or replaced"))
        cycle = cycle._replace(step=CycleStep.RESUME, position=-1)
    if snapshot.state is AgentState.LIMITED:
        return cycle.stop(limit_text(snapshot))
    if Action.CYCLE not in snapshot.phrases:
        return cycle.stop(msg("the progress files cannot be read"))
    cycle = cycle._replace(session_id=snapshot.session.id)
    is_over = snapshot.session.is_turn_over and cycle.step is not CycleStep.COMPACTING
    if snapshot.state in (AgentState.BUSY, AgentState.WAITING) and not is_over:
        cycle = cycle._replace(active_at=snapshot.clock, has_seen_turn=True)
    events = snapshot.conversation.after(cycle.position)
    if cycle.receipt and cycle.step is CycleStep.SAVING:
        return _await_save(cycle, cycle.receipt, snapshot)
    if cycle.receipt and cycle.step is CycleStep.RESUMING:
        if find_prompt(cycle.receipt, snapshot):
            return cycle._replace(step=CycleStep.DONE)
        return _await_prompt(cycle, cycle.receipt, snapshot)
    if cycle.step is CycleStep.SAVE:
        return _before_save(cycle, events, snapshot)
    return _around_compaction(cycle, events, snapshot)


def _before_save(cycle: Cycle, events: list[Event], snapshot: Snapshot) -> Cycle:
    if _first(events, EventKind.COMPACTION):
        return cycle.stop(msg("the conversation was compacted meanwhile"))
    if (
        cycle.is_automatic
        and _first(events, EventKind.PROMPT, EventKind.QUEUED)
        and not _user_stop(events, snapshot)
    ):
        return cycle.stop(msg("another prompt came in between"))
    is_silent_escape = (
        _may_be_interrupted(cycle, snapshot) and snapshot.clock - cycle.active_at > TRANSCRIPT_LAG
    )
    reason = msg("the turn was interrupted") if is_silent_escape else _user_stop(events, snapshot)
    return cycle.stop(reason) if reason else cycle


def _may_be_interrupted(cycle: Cycle, snapshot: Snapshot) -> bool:
    is_waiting = cycle.step is CycleStep.SAVE and cycle.has_seen_turn
    return is_waiting and snapshot.is_left_unanswered


def _await_prompt(cycle: Cycle, receipt: Receipt, snapshot: Snapshot) -> Cycle:
    if missing := missing_skill(receipt, snapshot):
        return cycle.stop(missing)
    if snapshot.clock - cycle.active_at > LOST_AFTER:
        return cycle.stop(msg("{text} did not reach the model", text=receipt.text))
    return cycle


def _await_save(cycle: Cycle, receipt: Receipt, snapshot: Snapshot) -> Cycle:
    since = events_since(receipt, snapshot)
    if reason := _user_stop(since, snapshot):
        return cycle.stop(reason)
    prompt = find_prompt(receipt, snapshot)
    if prompt is None:
        return _await_prompt(cycle, receipt, snapshot)
    events = snapshot.conversation.after(prompt.position)
    if reason := _disturbance(events, receipt):
        return cycle.stop(reason)
    end, idle_for = _first(events, EventKind.TURN_END), snapshot.clock - cycle.active_at
    if end is None and cycle.is_automatic and _does_not_pause(cycle, events, snapshot):
        return cycle.stop(msg("the agent did not pause"))
    if end is None:
        return cycle.stop(msg("the turn was interrupted")) if idle_for > TRANSCRIPT_LAG else cycle
    is_compacted = _first(events, EventKind.COMPACTION) is not None
    is_rewritten = _is_rewritten(cycle, prompt, snapshot)
    is_behind = is_rewritten and not is_compacted and has_worked_since_save(snapshot)
    if not is_behind and (is_rewritten or written_just_before(snapshot, prompt) or is_saved(snapshot)):
        step = CycleStep.RESUME if is_compacted else CycleStep.COMPACT
        return cycle._replace(step=step, position=end.position, is_fresh=cycle.is_fresh and not is_compacted)
    if idle_for <= FILES_LAG and not is_behind:
        return cycle
    cycle = cycle._replace(position=snapshot.conversation.position)
    if (cycle.is_automatic or is_behind) and not (cycle.has_asked_again or is_compacted):
        return cycle._replace(step=CycleStep.SAVE, has_asked_again=True, has_seen_turn=False)
    reason = msg("the agent went back to work after the save") if is_behind else msg("the save wrote nothing")
    return cycle._replace(step=CycleStep.STOPPED if is_compacted else CycleStep.UNSAVED, reason=reason)


def _does_not_pause(cycle: Cycle, events: list[Event], snapshot: Snapshot) -> bool:
    """Waiting on would leave the run blind to its bounds, and the save ever further behind."""
    is_late = snapshot.clock - cycle.started_at > PAUSES_WITHIN and snapshot.state is AgentState.BUSY
    return _first(events, EventKind.COMPACTION) is not None or (is_late and has_worked_since_save(snapshot))


def _user_stop(events: list[Event], snapshot: Snapshot) -> Message | None:
    if _first(events, EventKind.INTERRUPT):
        return msg("the turn was interrupted")
    return msg("you stopped the agent") if any(map(snapshot.is_halt, events)) else None


def _is_rewritten(cycle: Cycle, prompt: Event, snapshot: Snapshot) -> bool:
    return snapshot.progress.checkpoint_at != cycle.checkpoint_before and written_since(snapshot, prompt)


def _around_compaction(cycle: Cycle, events: list[Event], snapshot: Snapshot) -> Cycle:
    if reason := _disturbance(events, cycle.receipt):
        return cycle.stop(reason)
    if cycle.step is CycleStep.RESUME:
        return cycle
    if compaction := _first(events, EventKind.COMPACTION):
        return cycle._replace(step=CycleStep.RESUME, position=compaction.position, is_fresh=False)
    if cycle.step is CycleStep.COMPACT and _first(events, EventKind.WAKE, EventKind.TOOL):
        return cycle.stop(msg("the agent went back to work after the save"))
    patience = LOST_AFTER if cycle.is_fresh else TRANSCRIPT_LAG
    if cycle.step is CycleStep.COMPACTING and snapshot.clock - cycle.active_at > patience:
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
            return msg("the agent reported: {error}", error=first_sentence(event.text))
    return None


def _first(events: list[Event], *kinds: EventKind) -> Event | None:
    return next((event for event in events if event.kind in kinds), None)
