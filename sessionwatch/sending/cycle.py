"""Save, compact, resume, as a pure state machine. Each step waits for proof of the one before.

`Automation` calls `advance` with each snapshot, sends what `order_for` gives, and then calls `sent`.
"""

from typing import NamedTuple

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import AgentState, Event, EventKind, Place
from sessionwatch.model.orders import CycleStep, Order, Phrase
from sessionwatch.model.saving import (
    calls_since_save,
    changes_something,
    has_worked_since_save,
    is_saved,
    saving_call,
)
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, first_sentence, msg
from sessionwatch.monitor.advice import limit_text
from sessionwatch.sending.send import Send, events_since, holds_text

SAVE_MID_TURN_AFTER = 60.0
PAUSES_WITHIN = 480.0
"""Twice the longest save in public transcripts."""
CALLS_IN_A_SAVE = 13
"""The longest of those saves made this many requests."""
FILES_LAG = 2.0
TRANSCRIPT_LAG = 4.0
_INTERRUPTED = msg("the turn was interrupted")
_PROMPT_BETWEEN = msg("another prompt came in between")
_BACK_AT_WORK = msg("the agent went back to work after the save")


_AFTER_SENDING = {
    CycleStep.SAVE: CycleStep.SAVING,
    CycleStep.COMPACT: CycleStep.COMPACTING,
    CycleStep.RESUME: CycleStep.RESUMING,
}


class CycleMode(NamedTuple):
    """How a cycle was asked for."""

    is_automatic: bool = False
    """Autopilot's. It saves in mid-turn, asks twice, and leaves the resume to autopilot's next prompt."""
    is_fresh: bool = False
    """Clears the conversation in place of compacting it."""


class SaveAttempt(NamedTuple):
    """How far the save has got."""

    checkpoint_before: float | None = None
    """When a progress file had last changed before the save was sent."""
    is_second: bool = False
    has_seen_turn: bool = False
    """The agent was working while the save waited."""


class Cycle(NamedTuple):
    """The state of one cycle. Its times are the monotonic clock's."""

    step: CycleStep
    place: Place
    """The transcript has been accounted for up to here."""
    started_at: float
    """When it began, or last sent something."""
    active_at: float
    """When it last sent something or saw the agent other than idle."""
    mode: CycleMode = CycleMode()
    save: SaveAttempt = SaveAttempt()
    reason: Message | None = None
    """Why it stopped."""

    def stop(self, reason: Message) -> "Cycle":
        return self._replace(step=CycleStep.STOPPED, reason=reason)

    def go_to(self, step: CycleStep, position: int) -> "Cycle":
        is_left_to_autopilot = step is CycleStep.RESUME and self.mode.is_automatic
        place = self.place._replace(position=position)
        return self._replace(step=CycleStep.DONE if is_left_to_autopilot else step, place=place)


def begin(snapshot: Snapshot, step: CycleStep = CycleStep.SAVE) -> Cycle:
    return Cycle(step, snapshot.place, snapshot.clock, snapshot.clock)


def can_compact_anyway(cycle: Cycle, snapshot: Snapshot) -> bool:
    """The offer stands until the conversation moves on."""
    return cycle.step is CycleStep.UNSAVED and cycle.place == snapshot.place


def order_for(cycle: Cycle, snapshot: Snapshot) -> Order | None:
    """What to send now, if anything."""
    if _may_be_interrupted(cycle, snapshot):
        return None
    if cycle.step is CycleStep.SAVE:
        phrase = snapshot.phrases[Action.CYCLE]
        is_due = cycle.mode.is_automatic or snapshot.clock - cycle.started_at >= SAVE_MID_TURN_AFTER
        sentence = Phrase(phrase.mid_turn, phrase.mid_turn)
        return Order(Action.CYCLE, sentence if cycle.save.is_second else phrase, needs_idle=not is_due)
    shrink = Action.CLEAR if cycle.mode.is_fresh else Action.COMPACT
    action = {CycleStep.COMPACT: shrink, CycleStep.RESUME: Action.RESUME}.get(cycle.step)
    # A subagent in the background keeps the client busy, and must not keep the context full.
    return Order(action, snapshot.phrases[action], not snapshot.session.is_turn_over) if action else None


def sent(cycle: Cycle, snapshot: Snapshot) -> Cycle:
    save = cycle.save._replace(checkpoint_before=snapshot.progress.checkpoint_at)
    return Cycle(_AFTER_SENDING[cycle.step], snapshot.place, snapshot.clock, snapshot.clock, cycle.mode, save)


def has_gone_back_to_work(cycle: Cycle, send: Send | None, snapshot: Snapshot) -> bool:
    """The save is written, and the turn goes on with something else."""
    prompt = send.proof if send and cycle.step is CycleStep.SAVING else None
    if not prompt or snapshot.state is not AgentState.BUSY or not _is_rewritten(cycle, prompt, snapshot):
        return False
    calls, files = calls_since_save(snapshot), snapshot.progress.checkpoint_files
    return len(calls) > CALLS_IN_A_SAVE or any(changes_something(call, files) for call in calls)


def advance(cycle: Cycle, send: Send | None, snapshot: Snapshot) -> Cycle:
    """`send` is the cycle's latest, which has the outcome of the step that it waits on."""
    if cycle.step.is_over:
        return cycle
    if snapshot.agent is None:
        return cycle.stop(msg("the agent has exited"))
    if cycle.place.session_id not in (None, snapshot.session.id):
        is_our_clear = cycle.mode.is_fresh and cycle.step is CycleStep.COMPACTING
        replaced = msg("the conversation was cleared or replaced")
        return cycle._replace(step=CycleStep.DONE) if is_our_clear else cycle.stop(replaced)
    if snapshot.state is AgentState.LIMITED:
        return cycle.stop(limit_text(snapshot))
    if Action.CYCLE not in snapshot.phrases:
        return cycle.stop(msg("the progress files cannot be read"))
    cycle = cycle._replace(place=cycle.place._replace(session_id=snapshot.session.id))
    if snapshot.state in (AgentState.BUSY, AgentState.WAITING) and not snapshot.session.is_turn_over:
        cycle = cycle._replace(active_at=snapshot.clock, save=cycle.save._replace(has_seen_turn=True))
    if send and cycle.step is CycleStep.SAVING:
        return _await_save(cycle, send, snapshot)
    if send and cycle.step is CycleStep.RESUMING:
        return cycle._replace(step=CycleStep.DONE) if send.proof else _stop_if_failed(cycle, send)
    if cycle.step is CycleStep.SAVE:
        return _before_save(cycle, snapshot)
    return _around_compaction(cycle, send, snapshot)


def _stop_if_failed(cycle: Cycle, send: Send) -> Cycle:
    return cycle.stop(send.failure) if send.failure else cycle


def _before_save(cycle: Cycle, snapshot: Snapshot) -> Cycle:
    events = snapshot.events_after(cycle.place)
    if _first(events, EventKind.COMPACTION):
        return cycle.stop(msg("the conversation was compacted meanwhile"))
    if reason := _user_stop(events, snapshot):
        return cycle.stop(reason)
    is_escape = _may_be_interrupted(cycle, snapshot) and snapshot.clock - cycle.active_at > TRANSCRIPT_LAG
    return cycle.stop(_INTERRUPTED) if is_escape else cycle


def _may_be_interrupted(cycle: Cycle, snapshot: Snapshot) -> bool:
    """Escape before any output leaves no trace but an unanswered prompt."""
    return cycle.step is CycleStep.SAVE and cycle.save.has_seen_turn and snapshot.is_left_unanswered


def _await_save(cycle: Cycle, send: Send, snapshot: Snapshot) -> Cycle:
    if send.receipt and (reason := _user_stop(events_since(send.receipt, snapshot), snapshot)):
        return cycle.stop(reason)
    if (prompt := send.proof) is None:
        return _stop_if_failed(cycle, send)
    events = snapshot.conversation.after(prompt.position)
    if reason := _disturbance(events, send):
        return cycle.stop(reason)
    end, idle_for = _first(events, EventKind.TURN_END), snapshot.clock - cycle.active_at
    is_compacted = _first(events, EventKind.COMPACTION) is not None
    if end is None:
        # To wait on would leave a run blind to its bounds, and the save ever further behind.
        is_late = snapshot.clock - cycle.started_at > PAUSES_WITHIN and has_worked_since_save(snapshot)
        if cycle.mode.is_automatic and (is_compacted or is_late):
            return cycle.stop(msg("the agent did not pause"))
        return cycle.stop(_INTERRUPTED) if idle_for > TRANSCRIPT_LAG else cycle
    is_rewritten = _is_rewritten(cycle, prompt, snapshot)
    is_behind = is_rewritten and not is_compacted and has_worked_since_save(snapshot)
    if not is_behind and (is_rewritten or is_saved(snapshot)):
        return cycle.go_to(CycleStep.RESUME if is_compacted else CycleStep.COMPACT, end.position)
    if idle_for <= FILES_LAG and not is_behind:
        return cycle
    cycle = cycle._replace(place=snapshot.place)
    if (cycle.mode.is_automatic or is_behind) and not (cycle.save.is_second or is_compacted):
        return cycle._replace(step=CycleStep.SAVE, save=SaveAttempt(is_second=True))
    reason = _BACK_AT_WORK if is_behind else msg("the save wrote nothing")
    return cycle._replace(step=CycleStep.STOPPED if is_compacted else CycleStep.UNSAVED, reason=reason)


def _user_stop(events: list[Event], snapshot: Snapshot) -> Message | None:
    if _first(events, EventKind.INTERRUPT):
        return _INTERRUPTED
    return msg("you stopped the agent") if any(map(snapshot.is_halt, events)) else None


def _is_rewritten(cycle: Cycle, prompt: Event, snapshot: Snapshot) -> bool:
    """This agent has written a progress file since it was asked to."""
    call, has_changed = saving_call(snapshot), snapshot.progress.checkpoint_at != cycle.save.checkpoint_before
    return has_changed and call is not None and call.position > prompt.position


def _around_compaction(cycle: Cycle, send: Send | None, snapshot: Snapshot) -> Cycle:
    events = snapshot.events_after(cycle.place)
    if reason := _disturbance(events, send):
        return cycle.stop(reason)
    if cycle.step is CycleStep.RESUME:
        return cycle
    if compaction := _first(events, EventKind.COMPACTION):  # ours, or the client's own just ahead of it
        return cycle.go_to(CycleStep.RESUME, compaction.position)
    if cycle.step is CycleStep.COMPACT and _first(events, EventKind.WAKE, EventKind.TOOL):
        return cycle.stop(_BACK_AT_WORK)
    return _stop_if_failed(cycle, send) if send else cycle


def _disturbance(events: list[Event], ours: Send | None) -> Message | None:
    for event in events:
        is_ours = (
            event.kind is EventKind.QUEUED and ours and ours.receipt and holds_text(event, ours.receipt.text)
        )
        if event.kind in (EventKind.PROMPT, EventKind.QUEUED) and not is_ours:
            return _PROMPT_BETWEEN
        if event.kind is EventKind.INTERRUPT:
            return _INTERRUPTED
        if event.kind is EventKind.LIMIT:
            return msg("a usage limit is reached")
        if event.kind is EventKind.ERROR:
            return msg("the agent reported: {error}", error=first_sentence(event.text))
    return None


def _first(events: list[Event], *kinds: EventKind) -> Event | None:
    return next((event for event in events if event.kind in kinds), None)
