"""What news means for a run."""

from collections.abc import Sequence

from sessionwatch.autopilot.moves import is_complete, name_of
from sessionwatch.autopilot.state import Autopilot, Check, Crash, Errors
from sessionwatch.autopilot.tasks import unpark
from sessionwatch.changes.recording import Tree
from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import Action, AlertKind, Steer
from sessionwatch.model.agent import AgentState, Event, EventKind
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.orders import CycleStep, Obstacle
from sessionwatch.model.run import EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, first_sentence, msg
from sessionwatch.monitor.attention import Alert
from sessionwatch.sending.cycle import Cycle
from sessionwatch.sending.send import Send, is_ours

# SEAM What the transcript's new events, and the agent's crash and return, mean for a run.

RESUMED_WITHIN = 600.0
EXIT_IS_TOLD_WITHIN = 2.0
NEWS_FOR = 10.0
PAUSED = msg("you typed to the agent; press A or run `sessionwatch autopilot` to go on")
_CRASHED = msg("the agent crashed; its conversation may be resumed")


def read_events(pilot: Autopilot, snapshot: Snapshot, sends: Sequence[Send]) -> Autopilot:
    events = snapshot.events_after(pilot.turn.place)
    if pilot.turn.place.session_id != snapshot.session.id:
        # A conversation that was moved to the background brings its history along, which is not news.
        events = [it for it in events if snapshot.now - it.at < NEWS_FOR]
    for event in events:
        pilot = _hear(
            pilot.change(turn={"is_open": True, "active_at": snapshot.clock}), event, snapshot, sends
        )
    return pilot.change(turn={"place": snapshot.place})


def _hear(pilot: Autopilot, event: Event, snapshot: Snapshot, sends: Sequence[Send]) -> Autopilot:
    match event.kind:
        case EventKind.PROMPT | EventKind.QUEUED if not is_ours(event, sends, snapshot):
            return _hear_user(pilot, event, snapshot)
        case EventKind.PROMPT:
            return _hear_answers(pilot, event, snapshot, sends)
        case EventKind.INTERRUPT:
            return pilot.end(EndReason.USER, msg("you interrupted the turn"))
        case EventKind.LIMIT:
            return _cut_short(pilot, snapshot)
        case EventKind.ERROR:
            return _hear_error(_cut_short(pilot, snapshot), event, snapshot)
        case EventKind.COMPACTION:
            return pilot.change(trouble={"is_overflow_mended": True})
        case EventKind.TOOL | EventKind.TURN_END if _shows_api_works(event, snapshot):
            return pilot.change(trouble={"errors": None, "overflows": 0})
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
        pilot = pilot.change(wait={"user_typed_at": snapshot.clock}).alert(alert)
    return pilot.change(
        turn={"is_briefed": False}, steps={"owed": None}, effort={"turns": 0, "quiet_turns": 0}
    )


def _hear_answers(pilot: Autopilot, event: Event, snapshot: Snapshot, sends: Sequence[Send]) -> Autopilot:
    """A task is taken up again only once the model has the user's answer."""
    for request in (it.request for it in sends if it.proof == event):
        if request.steer is Steer.ANSWER and request.task and not request.is_from_agent:
            answered = pilot.tasks.answered | {request.task}
            pilot = unpark(pilot, request.task, snapshot).change(tasks={"answered": answered})
    return pilot


def _cut_short(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Such a turn proves nothing, and a prompt that got no reply has to be said again."""
    conversation, owed = snapshot.conversation, pilot.steps.owed
    prompt = conversation.last(EventKind.PROMPT)
    if prompt and (conversation.replied_at or 0) < prompt.at:
        owed = next((it for it in (Action.START, Action.RESUME) if snapshot.is_action(prompt, it)), owed)
    return pilot.change(
        steps={"last": None, "owed": owed}, turn={"is_briefed": False}, losses={"is_told": False}
    )


def _hear_error(pilot: Autopilot, event: Event, snapshot: Snapshot) -> Autopilot:
    failure, clock, trouble = snapshot.conversation.failure, snapshot.clock, pilot.trouble
    text, before = failure.gist if failure else first_sentence(event.text), trouble.errors
    if failure and failure.is_context_full:
        return pilot.change(trouble={"overflows": trouble.overflows + 1, "is_overflow_mended": False})
    if failure and failure.is_permanent:
        return pilot.end(EndReason.ERRORS, msg("an error that retrying will not fix: {error}", error=text))
    errors = Errors(text, before.first_at, clock, before.times + 1) if before else Errors(text, clock, clock)
    return pilot.change(trouble={"errors": errors})


def while_gone(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """For a step with no agent."""
    crash = pilot.trouble.crash
    if crash is None and not snapshot.session.has_crashed:
        is_certain = snapshot.clock - pilot.turn.active_at >= EXIT_IS_TOLD_WITHIN
        return pilot.end(EndReason.AGENT_EXITED, msg("the agent has exited")) if is_certain else pilot
    if crash is None:
        text = msg("the agent crashed")
        pilot = pilot.note(snapshot, EntryKind.ERROR, text, error="crash", is_crash=True)
        pilot = pilot.alert(Alert(AlertKind.AUTOPILOT, text, is_urgent=True))
        pilot = pilot.change(trouble={"crash": Crash(snapshot.clock, pilot.turn.place.session_id)})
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
    pilot = pilot.change(
        trouble={"crash": None, "failed_sends": 0},
        steps={"owed": Action.RESUME, "last": None, "has_finished_list": False},
        turn={"place": snapshot.place, "active_at": snapshot.clock, "is_open": True, "is_briefed": False},
    )
    pilot = pilot._replace(wrapping_up=pilot.wrapping_up and pilot.wrapping_up._replace(is_finish_sent=False))
    return pilot.note(snapshot, EntryKind.NOTICE, msg("the conversation was resumed"))


# SEAM What autopilot makes of a send that failed, a cycle that stopped, and a check that has ended. All pure.

MAX_FAILED_SENDS = 3
CANNOT_RUN = (126, 127)
"""What a shell returns for a command that is not executable, or not there."""
_EXPLAIN_A_STOPPED_CYCLE = (
    *(EventKind.ERROR, EventKind.LIMIT, EventKind.COMPACTION),
    *(EventKind.WAKE, EventKind.PROMPT, EventKind.QUEUED),
)


def send_failed(pilot: Autopilot, send: Send, snapshot: Snapshot) -> Autopilot:
    assert send.failure
    if pilot.wrapping_up and pilot.wrapping_up.reason is EndReason.NO_STATE:
        return pilot  # it tries again, and then ends with the reason that it has
    if send.obstacle is Obstacle.STOPPED_BY_YOU:
        return pilot.end(EndReason.USER, send.failure)
    if send.obstacle in (None, Obstacle.NOT_COLLECTED, Obstacle.GONE):
        # Nothing arrived, and a crash shows only in the next snapshot.
        return _came_to_nothing(pilot, send.failure).change(turn={"active_at": snapshot.clock + 2})
    return pilot if send.obstacle is Obstacle.LIMITED else pilot.end(EndReason.UNDELIVERED, send.failure)


def _came_to_nothing(pilot: Autopilot, why: Message) -> Autopilot:
    """The turn that it should have begun does not count."""
    pilot = pilot.change(
        trouble={"failed_sends": pilot.trouble.failed_sends + 1},
        steps={"last": None, "cycled_on": None, "has_finished_list": False},
        turn={"is_briefed": False},
        losses={"is_told": False},
    )
    pilot = pilot._replace(wrapping_up=pilot.wrapping_up and pilot.wrapping_up._replace(is_finish_sent=False))
    return pilot.end(EndReason.UNDELIVERED, why) if pilot.trouble.failed_sends >= MAX_FAILED_SENDS else pilot


def cycle_stopped(pilot: Autopilot, cycle: Cycle, why: Message, snapshot: Snapshot) -> Autopilot:
    """What `advance` deals with by itself, such as an error, is no reason to give up."""
    if cycle.step is CycleStep.UNSAVED:
        return pilot.end(EndReason.UNSAVED, why)
    if not pilot.trouble.is_overflow_mended and pilot.steps.last:
        return pilot  # `next_move` ends the run, with the true reason
    if snapshot.is_left_unanswered:
        return pilot.end(EndReason.USER, msg("you interrupted the turn"))
    is_explained = any(it.kind in _EXPLAIN_A_STOPPED_CYCLE for it in snapshot.events_after(cycle.place))
    if is_explained or snapshot.agent is None or snapshot.state in (AgentState.LIMITED, AgentState.BUSY):
        return pilot.change(steps={"cycled_on": None})
    return _came_to_nothing(pilot, why)


def checked(pilot: Autopilot, status: int | None, tree: Tree | None, snapshot: Snapshot) -> Autopilot:
    """`status` is None after a timeout. `tree` is what it ran on, or None if the agent worked meanwhile."""
    before, command = pilot.check, pilot.rules.check or ""
    was_failing = status != 0 and (before.is_first or before.was_failing)
    failure = (
        msg("the check timed out") if status is None else msg("the check failed with {status}", status=status)
    )
    if status == 0:
        text, check = msg("the check passed"), Check()
        if tree:
            name = name_of(tree, snapshot)
            check = Check(passed_on=(name,), passed_at=snapshot.place, work_count=tree.work_count)
    else:
        # A check that was failing before the run is no one task's fault. It has to pass at the end.
        counts = not was_failing or is_complete(pilot, snapshot)
        text = msg("{failure}, as it did before the run", failure=failure) if was_failing else failure
        text = msg("{failure} before any work was done", failure=failure) if before.is_first else text
        check = Check(was_failing=was_failing, failures=before.failures + counts, status=status)
    pilot = pilot._replace(check=check._replace(is_due=before.is_due)).change(
        wait={"ended_at": snapshot.clock}
    )
    values = {
        "is_at_start": before.is_first or None,
        "was_failing": was_failing or None,
        "tree": tree and tree.id,
    }
    pilot = pilot.note(snapshot, EntryKind.CHECK, text, command=command, status=status, **values)
    if before.is_first and status in CANNOT_RUN:
        text = msg(
            "the check `{command}` cannot be run (exit {status})",
            command=mask_command(command),
            status=status,
        )
        return pilot.end(EndReason.CHECK_FAILED, text)
    return pilot
