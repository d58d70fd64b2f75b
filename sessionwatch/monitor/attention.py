"""When an agent needs its user.

`need_of` says how badly and for what, which orders the overview. `alerts_between` finds the moments at which
to call: each is a change between two snapshots, so it comes once.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from sessionwatch.model.actions import AlertKind
from sessionwatch.model.agent import ActivityKind, AgentState, EventKind
from sessionwatch.model.gauges import Band, Gap, span_text
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.tasks import walk
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.monitor.advice import BAND_ADVICE, advise, hang_text, limit_text, needs_you
from sessionwatch.monitor.replies import question_in
from sessionwatch.monitor.summary import activity_words

LONG_TURN = 5 * 60
_TURN_ENDINGS = (EventKind.TURN_END, EventKind.INTERRUPT, EventKind.ERROR, EventKind.LIMIT)


class Urgency(IntEnum):
    DIALOG = 0
    ANSWER = 1
    """It cannot go on without a word from the user."""
    TROUBLE = 2
    """It may mend by itself, but is worth a look."""
    IDLE = 3
    WORKING = 4


class Need(NamedTuple):
    urgency: Urgency
    text: Words

    @property
    def waits_for_user(self) -> bool:
        return self.urgency <= Urgency.ANSWER


def need_of(snapshot: Snapshot, *, on_autopilot: bool = False) -> Need:
    state, conversation, activity = snapshot.state, snapshot.conversation, snapshot.session.activity
    advice = advise(snapshot, on_autopilot=on_autopilot)
    kind, doing = (activity.kind, activity_words(activity)) if activity else (None, "")
    is_left_alone = state is AgentState.IDLE and not on_autopilot
    if state is AgentState.WAITING:
        return Need(Urgency.DIALOG, doing if kind is ActivityKind.ASKING else advice.text)
    if question := needs_you(snapshot):
        return Need(Urgency.ANSWER, question)
    if is_left_alone and conversation.failure:
        return Need(Urgency.ANSWER, msg("Stopped by an error: {error}", error=conversation.failure.gist))
    # A closing "let me know" asks for nothing.
    if is_left_alone and (asked := question_in(conversation.last_message or "") or "").endswith(("?", "？")):
        return Need(Urgency.ANSWER, asked)
    if kind is ActivityKind.RETRYING:
        return Need(Urgency.TROUBLE, doing)
    if advice.reason in ("limited", "silent") or (advice.urgency is Band.RED and not on_autopilot):
        return Need(Urgency.TROUBLE, advice.text)
    if is_left_alone:
        return Need(Urgency.IDLE, advice.text)
    return Need(Urgency.WORKING, doing if kind is not ActivityKind.IDLE else "")


def state_since(snapshot: Snapshot) -> float | None:
    """When it began to work, to wait or to rest."""
    conversation, activity = snapshot.conversation, snapshot.session.activity
    if snapshot.state is AgentState.WAITING:
        return activity.since if activity and activity.kind is ActivityKind.ASKING else None
    if snapshot.state is AgentState.BUSY:
        event = conversation.last(EventKind.PROMPT, EventKind.WAKE)
    else:
        event = conversation.events[-1] if conversation.events else None
    return event.at if event and snapshot.state is not AgentState.UNKNOWN else None


class Alert(NamedTuple):
    """One call for the user."""

    kind: AlertKind
    text: Message
    is_urgent: bool = False
    """Raised wherever the cursor is, and whichever events the user chose."""
    task: str | None = None
    """The id, or else the title, of the task that it is about."""


def alerts_between(before: Snapshot, after: Snapshot, is_piloted: bool = False) -> Iterator[Alert]:
    """Under autopilot, the end of a turn needs nobody."""
    if after.state is not before.state:
        if after.state is AgentState.WAITING:
            yield Alert(AlertKind.DIALOG, _dialog_text(after))
        elif after.state is AgentState.LIMITED:
            yield Alert(AlertKind.LIMIT, limit_text(after))
    if before.progress.documents != after.progress.documents:
        known = set(_questions(before))
        yield from (it for it in _questions(after) if it not in known)
    for name, gauge in after.gauges.items():
        was = before.gauges[name]
        if gauge.band is Band.RED and was.band is not Band.RED:
            yield Alert(AlertKind.RED, BAND_ADVICE[name, Band.RED])
        # Nobody is waiting for a green window to reset.
        if gauge.reading.gap is Gap.RESET and was.band in (Band.YELLOW, Band.RED):
            yield Alert(AlertKind.RESET, msg("The {window} window has reset.", window=name))
    if (hang := hang_text(after)) and before.state is AgentState.BUSY and not hang_text(before):
        yield Alert(AlertKind.HANG, hang)
    if not is_piloted and (length := _ended_turn(before, after)) >= LONG_TURN:
        yield Alert(
            AlertKind.LONG_TURN, msg("The agent's turn has ended, after {span}.", span=span_text(length))
        )


def _dialog_text(snapshot: Snapshot) -> Message:
    activity = snapshot.session.activity
    if activity and activity.kind is ActivityKind.ASKING and activity.text:
        return msg("The agent is waiting for your answer: {what}", what=activity.text)
    return msg("The agent is waiting for your answer.")


def _questions(snapshot: Snapshot) -> list[Alert]:
    """Each on its own, so that a new one does not bring the others up again."""
    documents = snapshot.progress.documents
    found = [
        Alert(
            AlertKind.NEEDS_YOU,
            msg("{task} needs you: {question}", task=it.label, question=it.question),
            task=it.id or it.label,
        )
        for document in documents
        for it in walk(document.tasks)
        if it.question
    ]
    general = (it for document in documents for it in document.general_questions)
    found += (Alert(AlertKind.NEEDS_YOU, msg("Needs you: {question}", question=it)) for it in general)
    other = needs_you(snapshot)
    return list(dict.fromkeys(found)) or ([Alert(AlertKind.NEEDS_YOU, other)] if other else [])


def _ended_turn(before: Snapshot, after: Snapshot) -> float:
    """The length of a turn that ended between the two, or 0."""
    conversation = after.conversation
    end = conversation.last(EventKind.TURN_END, EventKind.ERROR)
    is_followed = before.session.id == after.session.id and before.conversation.events
    if end is None or not is_followed or end.position <= before.conversation.position:
        return 0
    previous = conversation.last(*_TURN_ENDINGS, before=end)
    events = conversation.after(previous.position if previous else -1)
    work = (event for event in events if event.kind in (EventKind.PROMPT, EventKind.WAKE, EventKind.TOOL))
    return end.at - next(work, end).at
