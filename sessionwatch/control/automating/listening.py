"""What the transcript's new events, and the agent's coming and going, mean for a run."""

from sessionwatch.control.automating.pilot import Autopilot, Crash, Errors
from sessionwatch.control.automating.review import hear_question
from sessionwatch.control.sending.delivery import holds_text
from sessionwatch.core.actions import Action
from sessionwatch.core.conversation import Event, EventKind
from sessionwatch.core.message import msg
from sessionwatch.core.replies import is_end_signal
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.text import first_sentence
from sessionwatch.journal.entries import EntryKind

RESUMED_WITHIN = 600.0
EXIT_IS_TOLD_WITHIN = 2.0
MAX_RESTARTS = 3


def read_events(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    conversation = snapshot.conversation
    if pilot.session_id != snapshot.session.id:
        # A backgrounded conversation brings its history along, which is not news. A new one is all news.
        has_history = any(event.at < snapshot.now - 60 for event in conversation.events[:1])
        is_ours = any(holds_text(event, text) for event in conversation.events[:2] for text in pilot.unheard)
        position = -1 if is_ours and not has_history else conversation.position
        pilot = pilot._replace(session_id=snapshot.session.id, position=position)
        pilot = pilot._replace(headway=pilot.headway._replace(position=position))
    for event in conversation.after(pilot.position):
        headway = pilot.headway._replace(is_turn_open=True)
        pilot = pilot._replace(position=event.position, active_at=snapshot.clock, headway=headway)
        pilot = _hear(pilot, event, snapshot)
    return pilot


def _hear(pilot: Autopilot, event: Event, snapshot: Snapshot) -> Autopilot:
    match event.kind:
        case EventKind.PROMPT | EventKind.QUEUED:
            return _hear_prompt(pilot, event, snapshot)
        case EventKind.INTERRUPT:
            return pilot.end(EndReason.USER, msg("you interrupted the turn"))
        case EventKind.LIMIT:
            return _cut_short(pilot, snapshot)
        case EventKind.ERROR:
            return _hear_error(_cut_short(pilot, snapshot), event, snapshot)
        case EventKind.TOOL:
            return _without_errors(pilot, event, snapshot)
        case EventKind.TURN_END if _is_good_turn(event, snapshot):
            if pilot.has_disclaimed:
                pilot = pilot._replace(is_unapproved=False, has_disclaimed=False)
            # A prompt that was queued may already have begun the next turn, so the event has the message.
            return hear_question(_without_errors(pilot, event, snapshot), event.text, snapshot)
    return pilot


def _without_errors(pilot: Autopilot, event: Event, snapshot: Snapshot) -> Autopilot:
    """A save that works says nothing of the compaction that keeps failing after it."""
    prompt = snapshot.conversation.last(EventKind.PROMPT, before=event)
    return pilot if snapshot.is_action(prompt, Action.CYCLE) else pilot._replace(errors=None)


def _is_good_turn(end: Event, snapshot: Snapshot) -> bool:
    before = snapshot.conversation.last(EventKind.PROMPT, EventKind.WAKE, EventKind.ERROR, before=end)
    return before is None or before.kind is not EventKind.ERROR


def _hear_prompt(pilot: Autopilot, event: Event, snapshot: Snapshot) -> Autopilot:
    if ours := [text for text in pilot.unheard if holds_text(event, text)]:
        unheard = tuple(text for text in pilot.unheard if text not in ours)
        return pilot._replace(unheard=unheard) if event.kind is EventKind.PROMPT else pilot
    if event.text.split()[:1] in (["/compact"], ["/clear"]):
        return pilot
    if snapshot.is_halt(event):
        return pilot.end(EndReason.USER, msg("you told the agent to stop"))
    if is_end_signal(event.text):
        return pilot.end(EndReason.USER, msg("you ended the day"))
    # The user has taken a hand, so the turns before say nothing about being stuck.
    headway = pilot.headway._replace(counts=False, quiet_turns=0, turns_without_task=0)
    return pilot._replace(
        typed_at=snapshot.clock, holds_from=snapshot.clock, headway=headway, owed=None, is_unapproved=False
    )


def _cut_short(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Such a turn proves nothing, and a prompt that got no reply has to be said again."""
    conversation, owed = snapshot.conversation, pilot.owed
    prompt = conversation.last(EventKind.PROMPT)
    if prompt and (conversation.replied_at or 0) < prompt.at:
        owed = next((it for it in (Action.START, Action.RESUME) if snapshot.is_action(prompt, it)), owed)
    return pilot._replace(last=None, owed=owed, headway=pilot.headway._replace(counts=False))


def _hear_error(pilot: Autopilot, event: Event, snapshot: Snapshot) -> Autopilot:
    failure, clock, before = snapshot.conversation.failure, snapshot.clock, pilot.errors
    text = failure.gist if failure else first_sentence(event.text)
    if failure and failure.is_permanent:
        return pilot.end(EndReason.ERRORS, msg("an error that no retry mends: {error}", error=text))
    errors = Errors(text, before.first_at, clock, before.times + 1) if before else Errors(text, clock, clock)
    return pilot._replace(errors=errors)


def while_gone(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    crash = pilot.crash
    if crash is None and not snapshot.session.has_crashed:
        is_certain = snapshot.clock - pilot.active_at >= EXIT_IS_TOLD_WITHIN
        return pilot.end(EndReason.AGENT_EXITED, msg("the agent has exited")) if is_certain else pilot
    if crash is None:
        pilot = pilot.note(snapshot, EntryKind.ERROR, msg("the agent crashed"), error="crash", is_crash=True)
        pilot = with_restart_due(pilot._replace(crash=Crash(snapshot.clock, pilot.session_id)))
    elif snapshot.clock - crash.at >= RESUMED_WITHIN:
        return pilot.end(EndReason.AGENT_EXITED, msg("the agent crashed, and was not resumed in ten minutes"))
    return pilot.wait(msg("the agent crashed; its conversation may be resumed"))


def with_restart_due(pilot: Autopilot) -> Autopilot:
    may_restart = bool(pilot.rules.restart and pilot.crash and pilot.crash.session_id)
    is_due = may_restart and pilot.restarts < MAX_RESTARTS
    return pilot._replace(crash=pilot.crash and pilot.crash._replace(is_restart_due=is_due))


def on_return(pilot: Autopilot, crash: Crash, snapshot: Snapshot) -> Autopilot:
    """Some agent is there after a crash. What it had in mind is lost, so it goes on from the files."""
    if snapshot.session.id != crash.session_id:
        # A client that is about to resume shows an empty conversation first.
        if snapshot.conversation.is_new and snapshot.clock - crash.at < RESUMED_WITHIN:
            return pilot.wait(msg("the agent crashed; its conversation may be resumed"))
        return pilot.end(
            EndReason.AGENT_EXITED, msg("the agent crashed, and another conversation took its place")
        )
    pilot = pilot._replace(
        crash=None,
        owed=Action.RESUME,
        last=None,
        unheard=(),
        position=snapshot.conversation.position,
        active_at=snapshot.clock,
        headway=pilot.headway._replace(is_turn_open=True, counts=False),
        ending=pilot.ending and pilot.ending._replace(is_finish_sent=False),
    )
    return pilot.note(snapshot, EntryKind.NOTICE, msg("the conversation was resumed"))
