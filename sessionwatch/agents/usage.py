"""Rules for usage that hold for every agent."""

from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import Conversation, EventKind

CLOCK_SKEW = 60
UNDATED_LIMIT_LASTS = 300


def recency(at: float | None, now: float) -> float:
    """A stamp from the future was made before the clock was set back, so it is not the newest."""
    return 0.0 if at is None else at if at <= now + CLOCK_SKEW else 1.0


def with_limit(state: AgentState, conversation: Conversation, now: float) -> AgentState:
    """Both clients look idle at a usage limit."""
    limit, event = conversation.limit, conversation.last(EventKind.LIMIT)
    if state is not AgentState.IDLE or limit is None or event is None:
        return state
    lasts_until = limit.resets_at or recency(event.at, now) + UNDATED_LIMIT_LASTS
    return AgentState.LIMITED if now < lasts_until else state
