"""Whether the mod is at work in an agent, cheaply enough for every look."""

import time
from typing import NamedTuple

from sessionwatch.agents.channel import ChannelFacts
from sessionwatch.agents.claude.mod.commands import allowed_commands
from sessionwatch.agents.claude.mod.mailbox import FRESH_FOR, Heartbeat, Mailbox
from sessionwatch.agents.claude.sessions import SessionFile, conversation_session
from sessionwatch.bridge.store import is_full
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import msg

NAME = "mod"
GRACE = 30.0
NO_MOD = msg("sessionwatch's mod is not running in Claude Code; run `sessionwatch doctor` to see why")
OLD_MOD = msg("sessionwatch's mod is out of date; run `sessionwatch setup`, then type /reload-plugins")


class Contact(NamedTuple):
    """A mod that is listening, and the conversation that it is in."""

    session: SessionFile
    mailbox: Mailbox
    heartbeat: Heartbeat


class Pulse:
    """Claude Code's `ChannelProbe`."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._fresh_at = float("-inf")

    def contact(self) -> Contact | None:
        """The mod of the process that has the conversation, while its heartbeat is fresh."""
        session = conversation_session(self._agent.home, self._agent.pid)
        if session is None or is_full():  # an order is a file, so on a full disk the keys must carry a stop
            return None
        mailbox = Mailbox(session.pid)
        heartbeat = mailbox.heartbeat()
        if heartbeat is None:
            return None
        if time.time() - heartbeat.written_at < FRESH_FOR:
            self._fresh_at = time.monotonic()
        # When the machine wakes or its clock is set, the last heartbeat looks old until the next.
        return Contact(session, mailbox, heartbeat) if time.monotonic() - self._fresh_at < GRACE else None

    def facts(self) -> ChannelFacts | None:
        contact = self.contact()
        if contact is None:
            return None
        commands = allowed_commands(self._agent.home) if contact.heartbeat.is_current else None
        return ChannelFacts(NAME, contact.heartbeat.compacts_at, commands)
