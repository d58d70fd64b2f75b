"""Ending a `/goal` through the mod.

Claude Code cannot pause a goal: `/goal pause` sets a new one, whose condition is "pause". It is cleared
instead, and the client prints its words in the conversation, from where the user can set it again.
"""

import time

from sessionwatch.agents.claude.follower import LiveFollower
from sessionwatch.agents.claude.mod.pulse import NO_MOD, OLD_MOD, Pulse
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import Message, msg

PROOF_WITHIN = 5.0


def clear_goal(agent: Agent) -> Message | None:
    """Returns None once the transcript shows that the goal has gone, or else why it has not."""
    contact = Pulse(agent).contact()
    if contact is None or not contact.heartbeat.is_current:
        return OLD_MOD if contact else NO_MOD
    try:
        name = contact.mailbox.post(contact.heartbeat, {"do": "clear-goal"})
    except OSError:
        return NO_MOD
    if contact.mailbox.await_answer(name).result == "done":
        follower, deadline = LiveFollower(agent), time.monotonic() + PROOF_WITHIN
        while time.monotonic() < deadline:
            seen = follower.observe(time.time())
            if seen.session.goal is None and not seen.is_incomplete:
                return None
            time.sleep(0.05)
    return msg("Claude Code did not clear it; type /goal clear there")
