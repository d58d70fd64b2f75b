"""What news means for a run: the transcript's events, a crash, a send that failed, a cycle that stopped."""

from collections.abc import Sequence

from sessionwatch.autopilot.parking import put_first, take_answer
from sessionwatch.autopilot.state import Autopilot, Crash, Errors
from sessionwatch.journal import records
from sessionwatch.journal.changes import OwnerKind
from sessionwatch.model.actions import Action, AlertKind, Steer
from sessionwatch.model.agent import AgentState, Event, EventKind
from sessionwatch.model.orders import CycleStep, Obstacle, Request
from sessionwatch.model.run import EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, first_sentence, msg
from sessionwatch.monitor.attention import Alert
from sessionwatch.sending.cycle import Cycle
from sessionwatch.sending.send import Send, is_ours

MAX_FAILED_SENDS = 3
RESUMED_WITHIN = 600.0
EXIT_IS_TOLD_WITHIN = 2.0
NEWS_FOR = 10.0
PAUSED = msg("you typed to the agent; press A or run `sessionwatch autopilot` to go on")
_CRASHED = msg("the agent crashed; its conversation may be resumed")
_EXPLAIN_A_STOPPED_CYCLE = (
    *(EventKind.ERROR, EventKind.LIMIT, EventKind.COMPACTION),
    *(EventKind.WAKE, EventKind.PROMPT, EventKind.QUEUED),
)


def read_events(pilot: Autopilot, snapshot: Snapshot, sends: Sequence[Send]) -> Autopilot:
    events = snapshot.events_after(pilot.turn.place)
    if pilot.turn.place.session_id != snapshot.session.id:
        # A conversation that was moved to the background brings its history along, which is not news.
        events = [it for it in events if snapshot.now - it.at < NEWS_FOR]
    for event in events:
        pilot = _hear(pilot, event, snapshot, sends)
        pilot = pilot.change(pilot.turn._replace(is_open=True, active_at=snapshot.clock))
    return pilot.change(pilot.turn._replace(place=snapshot.place))


def _hear(pilot: Autopilot, event: Event, snapshot: Snapshot, sends: Sequence[Send]) -> Autopilot:
    match event.kind:
        case EventKind.PROMPT | EventKind.QUEUED if not is_ours(event, sends, snapshot):
            return _hear_user(pilot, event, snapshot)
        case EventKind.PROMPT:
            for send in (it for it in sends if it.proof == event and it.request.action is Action.NOTE):
                pilot = _hear_note(pilot, send.request, snapshot)
        case EventKind.INTERRUPT:
            return pilot.end(EndReason.USER, msg("you interrupted the turn"))
        case EventKind.LIMIT:
            return _cut_short(pilot, snapshot)
        case EventKind.ERROR:
            return _hear_error(_cut_short(pilot, snapshot), event, snapshot)
        case EventKind.COMPACTION:
            return pilot.change(pilot.trouble._replace(is_overflow_mended=True))
        case EventKind.TOOL | EventKind.TURN_END if _shows_api_works(event, snapshot):
            return pilot.change(pilot.trouble._replace(errors=None, overflows=0))
    return pilot


def _shows_api_works(event: Event, snapshot: Snapshot) -> bool:
    """A save that works says nothing of the compaction that keeps failing after it."""
    conversation = snapshot.conversation
    before = conversation.last(EventKind.PROMPT, EventKind.WAKE, EventKind.ERROR, before=event)
    is_failed_turn = event.kind is EventKind.TURN_END and before and before.kind is EventKind.ERROR
    is_save = snapshot.is_action(conversation.last(EventKind.PROMPT, before=event), Action.CYCLE)
    return not (is_failed_turn or is_save)


def _hear_user(pilot: Autopilot, event: Event, snapshot: Snapshot) -> Autopilot:
    """Whatever the words, the user has taken over. Only the protocol's own stop or finish ends the run."""
    if snapshot.is_halt(event):
        return pilot.end(EndReason.USER, msg("you told the agent to stop"))
    if pilot.wait.user_typed_at is None:
        alert = Alert(
            AlertKind.AUTOPILOT, msg("Autopilot is paused: {reason}", reason=PAUSED), is_urgent=True
        )
        pilot = pilot.change(pilot.wait._replace(user_typed_at=snapshot.clock)).alert(alert)
    turn = pilot.turn._replace(purpose=None)
    if event.kind is EventKind.PROMPT:  # while it is only queued, the agent still works on its task
        turn = turn._replace(owner=OwnerKind.OTHER, task=None)
    return pilot.change(turn, pilot.steps._replace(owed=None), pilot.effort._replace(turns=0, quiet_turns=0))


def _hear_note(pilot: Autopilot, request: Request, snapshot: Snapshot) -> Autopilot:
    """A task is taken up again only once the model has the user's answer or comment."""
    if not pilot.turn.is_open and pilot.turn.purpose is None:  # the note begins a turn, which is the user's
        pilot = pilot.change(pilot.turn._replace(owner=OwnerKind.OTHER, task=None))
    if request.is_from_agent or not request.task:
        return pilot
    if request.steer is Steer.ANSWER:
        return take_answer(pilot, request.task, snapshot)
    if request.steer is Steer.REVISE:
        pilot = pilot.change(pilot.queue._replace(sent_back=pilot.queue.sent_back | {request.task}))
        return put_first(pilot, request.task, snapshot)
    if request.steer is Steer.DROP:
        return pilot.change(pilot.account._replace(withdrawn=pilot.account.withdrawn | {request.task}))
    return pilot


def _cut_short(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Such a turn proves nothing, and a prompt that got no reply has to be said again."""
    conversation, owed = snapshot.conversation, pilot.steps.owed
    prompt = conversation.last(EventKind.PROMPT)
    if prompt and (conversation.replied_at or 0) < prompt.at:
        owed = next((it for it in (Action.START, Action.RESUME) if snapshot.is_action(prompt, it)), owed)
    return pilot.change(pilot.steps._replace(last=None, owed=owed), pilot.turn._replace(purpose=None))


def _hear_error(pilot: Autopilot, event: Event, snapshot: Snapshot) -> Autopilot:
    failure, clock, trouble = snapshot.conversation.failure, snapshot.clock, pilot.trouble
    text, before = failure.gist if failure else first_sentence(event.text), trouble.errors
    if failure and failure.is_context_full:
        return pilot.change(trouble._replace(overflows=trouble.overflows + 1, is_overflow_mended=False))
    if failure and failure.is_permanent:
        return pilot.end(EndReason.ERRORS, msg("an error that retrying will not fix: {error}", error=text))
    errors = Errors(text, before.first_at, clock, before.times + 1) if before else Errors(text, clock, clock)
    return pilot.change(trouble._replace(errors=errors))


def while_gone(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """For a step with no agent."""
    crash = pilot.trouble.crash
    if crash is None and not snapshot.session.has_crashed:
        is_certain = snapshot.clock - pilot.turn.active_at >= EXIT_IS_TOLD_WITHIN
        return pilot.end(EndReason.AGENT_EXITED, msg("the agent has exited")) if is_certain else pilot
    if crash is None:
        text = msg("the agent crashed")
        pilot = pilot.note(text, records.AgentError("crash", is_crash=True))
        pilot = pilot.alert(Alert(AlertKind.AUTOPILOT, text, is_urgent=True))
        pilot = pilot.change(pilot.trouble._replace(crash=Crash(snapshot.clock, pilot.turn.place.session_id)))
    elif snapshot.clock - crash.at >= RESUMED_WITHIN:
        return pilot.end(EndReason.AGENT_EXITED, msg("the agent crashed, and was not resumed in ten minutes"))
    return pilot.wait_for(_CRASHED)


def on_return(pilot: Autopilot, crash: Crash, snapshot: Snapshot) -> Autopilot:
    """Some agent is there after a crash. What it had in mind is lost, so it goes on from the files."""
    if snapshot.session.id != crash.session_id:
        # A client that is about to resume shows an empty conversation first.
        if snapshot.conversation.is_new and snapshot.clock - crash.at < RESUMED_WITHIN:
            return pilot.wait_for(_CRASHED)
        return pilot.end(
            EndReason.AGENT_EXITED, msg("the agent crashed, and another conversation took its place")
        )
    pilot = _without_last_prompt(pilot)
    return pilot.note(msg("the conversation was resumed"), records.Step()).change(
        pilot.trouble._replace(crash=None, failed_sends=0),
        pilot.steps._replace(owed=Action.RESUME),
        pilot.turn._replace(place=snapshot.place, active_at=snapshot.clock, is_open=True),
    )


def _without_last_prompt(pilot: Autopilot) -> Autopilot:
    """The last prompt has come to nothing, so whatever it asked for has to be asked again."""
    ending = pilot.wrapping_up and pilot.wrapping_up._replace(is_finish_sent=False)
    steps, turn = pilot.steps._replace(last=None, has_finished_list=False), pilot.turn._replace(purpose=None)
    return pilot.change(steps, turn)._replace(wrapping_up=ending)


def send_failed(pilot: Autopilot, send: Send, snapshot: Snapshot) -> Autopilot:
    assert send.failure
    if pilot.wrapping_up and pilot.wrapping_up.reason is EndReason.NO_STATE:
        return pilot  # it tries again, and then ends with the reason that it has
    if send.obstacle is Obstacle.STOPPED_BY_YOU:
        return pilot.end(EndReason.USER, send.failure)
    if send.obstacle in (None, Obstacle.NOT_COLLECTED, Obstacle.GONE):
        # Nothing arrived, and a crash shows only in the next snapshot.
        return _came_to_nothing(pilot.change(pilot.turn._replace(active_at=snapshot.clock + 2)), send.failure)
    return pilot if send.obstacle is Obstacle.LIMITED else pilot.end(EndReason.UNDELIVERED, send.failure)


def _came_to_nothing(pilot: Autopilot, why: Message) -> Autopilot:
    """The turn that it should have begun does not count."""
    trouble = pilot.trouble._replace(failed_sends=pilot.trouble.failed_sends + 1)
    pilot = _without_last_prompt(pilot.change(trouble, pilot.steps._replace(cycled_on=None)))
    return pilot.end(EndReason.UNDELIVERED, why) if pilot.trouble.failed_sends >= MAX_FAILED_SENDS else pilot


def cycle_stopped(pilot: Autopilot, cycle: Cycle, why: Message, snapshot: Snapshot) -> Autopilot:
    """What `advance` deals with by itself, such as an error, is no reason to give up."""
    if cycle.step is CycleStep.UNSAVED:
        return pilot.end(EndReason.UNSAVED, why)
    if not pilot.trouble.is_overflow_mended and pilot.steps.last:
        return pilot  # `moves.choose` ends the run, with the true reason
    if snapshot.is_left_unanswered:
        return pilot.end(EndReason.USER, msg("you interrupted the turn"))
    is_explained = any(it.kind in _EXPLAIN_A_STOPPED_CYCLE for it in snapshot.events_after(cycle.place))
    if is_explained or snapshot.agent is None or snapshot.state in (AgentState.LIMITED, AgentState.BUSY):
        return pilot.change(pilot.steps._replace(cycled_on=None))
    return _came_to_nothing(pilot, why)
