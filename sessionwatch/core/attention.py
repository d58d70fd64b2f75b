"""How badly an agent needs its user, and for what. The overview is in this order."""

from enum import IntEnum
from typing import NamedTuple

from sessionwatch.core.activity import ActivityKind
from sessionwatch.core.advice import advise, needs_you
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Words, msg
from sessionwatch.core.replies import question_in
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.summary import activity_words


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
