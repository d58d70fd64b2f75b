"""The moments at which the user is needed. Each is a change between two snapshots, so it comes once."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionwatch.core.activity import ActivityKind
from sessionwatch.core.advice import BAND_ADVICE, hang_text, limit_text, needs_you
from sessionwatch.core.agent import AgentState
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.gauges import Band, Gap
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.tasks import walk
from sessionwatch.core.units import span_text

LONG_TURN = 5 * 60
_TURN_ENDINGS = (EventKind.TURN_END, EventKind.INTERRUPT, EventKind.ERROR, EventKind.LIMIT)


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
