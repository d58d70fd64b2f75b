"""The moments at which the user is needed. Each is a change between two snapshots, so it comes once."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionwatch.core.advice import BAND_ADVICE, hang_text, limit_text, needs_you
from sessionwatch.core.agent import AgentState
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.gauges import Band, Gap
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.units import span_text

LONG_TURN = 5 * 60
_TURN_ENDINGS = (EventKind.TURN_END, EventKind.INTERRUPT, EventKind.ERROR, EventKind.LIMIT)


class Alert(NamedTuple):
    kind: AlertKind
    text: Message
    is_urgent: bool = False
    """Raised wherever the cursor is, and whichever events the user chose."""


def alerts_between(before: Snapshot, after: Snapshot, is_piloted: bool = False) -> Iterator[Alert]:
    """Under autopilot, the end of a turn needs nobody."""
    if after.state is not before.state:
        if after.state is AgentState.WAITING:
            yield Alert(AlertKind.DIALOG, msg("The agent is waiting for your answer."))
        elif after.state is AgentState.LIMITED:
            yield Alert(AlertKind.LIMIT, limit_text(after))
    if (question := needs_you(after)) and question != needs_you(before):
        yield Alert(AlertKind.NEEDS_YOU, question)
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
