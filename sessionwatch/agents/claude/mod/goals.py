"""Ending a `/goal` through the mod.

Claude Code cannot pause a goal: `/goal pause` sets a new one, whose condition is "pause". It is cleared
instead, and the client prints its words in the conversation, from where the user can set it again.
"""

import contextlib

from sessionwatch.agents.claude.mod.pulse import NO_MOD, OLD_MOD, Pulse
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import Message, msg


def clear_goal(agent: Agent) -> Message | None:
    """Returns None if the mod will let the running turn end and then clear the goal, or else why not."""
    contact = Pulse(agent).contact()
    if contact is None or not contact.heartbeat.is_current:
        return OLD_MOD if contact else NO_MOD
    with contextlib.suppress(OSError):
        name = contact.mailbox.post(contact.heartbeat, {"do": "clear-goal"})
        if contact.mailbox.await_answer(name).result == "done":
            return None
    return msg("Claude Code did not clear it; type /goal clear there")
