"""What each action would do here and now, or why it would do nothing."""

from sessionwatch.agents.registry import needs_setup
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.gauges import Gap
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot


def resolve(action: Action, snapshot: Snapshot) -> Action:
    """While the switch is unknown, `auto` turns it off: that is the safe guess."""
    if action is not Action.AUTO:
        return action
    return Action.AUTO_ON if snapshot.conversation.auto is False else Action.AUTO_OFF


def words_for(action: Action, snapshot: Snapshot) -> str | None:
    """Exactly what the key would type."""
    if action is Action.CYCLE and action in snapshot.phrases:
        steps = (Action.CYCLE, Action.COMPACT, Action.RESUME)
        return ", ".join(snapshot.phrases[step].idle for step in steps)
    phrase = snapshot.phrases.get(resolve(action, snapshot))
    if phrase is None:
        return None
    goes_mid_turn = snapshot.state is AgentState.BUSY and not ACTIONS[action].waits_for_idle
    return phrase.mid_turn if goes_mid_turn else phrase.idle


def unreachable(snapshot: Snapshot) -> Message | None:
    """Why no words can reach an agent."""
    if snapshot.channel:
        return None
    if snapshot.choices:
        return msg("no agent is chosen")
    if not snapshot.in_tmux:
        return msg("not inside tmux")
    return msg("the agent is not in a pane of this tmux") if snapshot.agent else msg("no agent was found")


def disabled(action: Action, snapshot: Snapshot, *, read_only: bool) -> Message | None:
    spec = ACTIONS[action]
    if read_only and (spec.sends or action in (Action.AUTOPILOT, Action.CONNECT)):
        return msg("this monitor is read-only")
    has_words = action in (Action.NOTE, Action.INTERRUPT) or resolve(action, snapshot) in snapshot.phrases
    if spec.sends and not has_words:
        return msg("{protocol} has no such command", protocol=snapshot.progress.protocol)
    if action in (Action.CYCLE, Action.INTERRUPT, Action.AUTOPILOT) or (spec.sends and snapshot.choices):
        return unreachable(snapshot)
    if action is Action.CONNECT and snapshot.agent:
        if not needs_setup(snapshot.agent.kind):
            return msg("this agent needs no set-up")
        if snapshot.ctx.reading.gap is not Gap.NOT_CONNECTED and snapshot.direct_channel:
            return msg("the status line is already connected")
    return None
