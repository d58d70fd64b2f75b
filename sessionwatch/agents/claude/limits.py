"""Claude Code's usage limits: which one a turn ended at, and whether the menu that is open is about it."""

from typing import Any

from sessionwatch.agents.claude.sessions import SessionFile
from sessionwatch.agents.digest import shown
from sessionwatch.bridge.store import string
from sessionwatch.core.conversation import Conversation, EventKind, Limit
from sessionwatch.core.message import Message, msg
from sessionwatch.core.units import plausible_time

MENU_OPENS_WITHIN = 5.0
_MODELS = ("opus", "sonnet", "haiku")


def read_limit(quota: dict[str, Any]) -> Limit:
    """From the `quotaLimits` of an error line. Its text can name another limit than the one that resets."""
    kind = string(quota.get("rateLimitType"))
    return Limit(plausible_time(quota.get("resetsAt")), kind.startswith("seven_day"), _name(kind))


def _name(kind: str) -> Message | None:
    if kind == "five_hour":
        return msg("the 5-hour limit")
    if kind == "overage" or "spend" in kind:
        return msg("the spend limit")
    if (model := kind.removeprefix("seven_day_")) in _MODELS:
        return msg("the weekly {model} limit", model=shown(model).title())
    return msg("the weekly limit") if kind.startswith("seven_day") else None


def is_at_limit_menu(session: SessionFile, conversation: Conversation) -> bool:
    """The session file calls every menu "dialog open". This one opens by itself, straight after the error."""
    event = conversation.last(EventKind.LIMIT)
    if session.waiting_for != "dialog open" or conversation.limit is None or event is None:
        return False
    return -1 < (session.state_since or 0) - event.at < MENU_OPENS_WITHIN
