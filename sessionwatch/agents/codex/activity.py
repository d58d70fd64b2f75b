"""What Codex is doing, from its rollout and from what only its screen tells."""

from sessionwatch.agents.codex.calls import Call
from sessionwatch.agents.codex.digest import CodexDigest
from sessionwatch.agents.digest import ENDS_TURN, idle_activity, shown
from sessionwatch.core.activity import Activity, ActivityKind
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import Conversation


def activity_of(
    state: AgentState, digest: CodexDigest, conversation: Conversation, on_screen: Activity | None
) -> Activity | None:
    running = next(reversed(digest.under_way.calls.values()), None) if digest.is_in_turn else None
    if state is AgentState.WAITING:
        is_shown = on_screen is not None and on_screen.kind is ActivityKind.ASKING
        question = on_screen.text if on_screen and is_shown else ""
        since = running.at if running else on_screen and on_screen.since
        return Activity(ActivityKind.ASKING, shown(question or (_label(running) if running else "")), since)
    if state is AgentState.BUSY:
        if on_screen and on_screen.kind in (ActivityKind.RETRYING, ActivityKind.COMPACTING):
            return on_screen._replace(text=shown(on_screen.text.partition(", url:")[0]))
        if running:
            return Activity(ActivityKind.TOOL, shown(_label(running)), running.at)
        return Activity(ActivityKind.THINKING, since=digest.turn_seen_at if digest.is_in_turn else None)
    has_rested = state is not AgentState.UNKNOWN and conversation.last(*ENDS_TURN)
    return idle_activity(conversation) if has_rested else None


def _label(call: Call) -> str:
    if call.commands:
        return f"Shell {'; '.join(call.commands)}"
    return f"Edit {', '.join(call.patched)}" if call.patched else call.name
