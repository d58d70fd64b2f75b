"""The moments at which the user is needed. Each is a change between two snapshots, so it comes once."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionwatch.core.advice import BAND_ADVICE, limit_text, needs_you
from sessionwatch.core.agent import AgentState
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.gauges import Band, Gap
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot


class Alert(NamedTuple):
    kind: AlertKind
    text: Message
    is_urgent: bool = False
    """Raised wherever the cursor is, and whichever events the user chose."""


def alerts_between(before: Snapshot, after: Snapshot) -> Iterator[Alert]:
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
