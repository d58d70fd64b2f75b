"""Words to Claude Code through the mod. Everything is decided here; the mod only carries it out."""

import contextlib
import time
from collections.abc import Collection, Mapping

from sessionwatch.agents.claude.mod import mailbox
from sessionwatch.agents.claude.mod.mailbox import Contact, Mailbox, ModAnswer, Pulse, split_command
from sessionwatch.agents.claude.readings import KEPT_FOR_SUMMARY
from sessionwatch.agents.driver import Channel
from sessionwatch.bridge.record import load_record
from sessionwatch.model.agent import Agent, AgentState
from sessionwatch.model.orders import Clearance, Obstacle, Order
from sessionwatch.model.text import typeable
from sessionwatch.state import number
from sessionwatch.system.processes import Process

OWN_COMMANDS = ("compact", "clear")
HOLD_FOR = 15.0
HOLD_RENEWAL = 5.0
HELD_REQUESTS = 20
"""A real save took up to 13 requests and 28,000 tokens."""
GUIDANCE_LASTS = 120.0
WINDOW_MARGIN = 50_000
"""Tokens to leave for the save's own requests and the compaction's summary."""

# Parts of the client's reasons for a refusal.
_NO_SUCH_COMMAND, _STOPPED = "no command named", "the session was stopped"
_NOT_ALLOWED = "not allowed"
_OBSTACLES = {
    "busy": Obstacle.BUSY,
    "expired": Obstacle.NOT_COLLECTED,
    "refused": Obstacle.REFUSED,
    mailbox.NOT_COLLECTED: Obstacle.NOT_COLLECTED,
}


class Lease:
    """A setting for the mod that lapses by itself once the process that made it has gone.

    It is a file in the mailbox with an expiry, and outlives a reload of the mod, which an order does not.
    """

    def __init__(self, name: str, lasts: float) -> None:
        self._name, self._lasts = name, lasts
        self._mailbox: Mailbox | None = None
        self._terms: Mapping[str, object] | None = None
        self._written_at = 0.0

    def is_due(self, terms: Mapping[str, object]) -> bool:
        """Whether the terms have changed, or a quarter of the lease's time has passed."""
        return terms != self._terms or time.monotonic() - self._written_at >= self._lasts / 4

    def keep(self, mailbox: Mailbox, terms: Mapping[str, object]) -> None:
        """Writes the lease if that is due. Raises OSError."""
        if self._mailbox and self._mailbox.folder != mailbox.folder:
            self.end()  # the conversation has moved to another process
        if self.is_due(terms):
            mailbox.put(self._name, {**terms, "until": (time.time() + self._lasts) * 1000})
            self._mailbox, self._terms, self._written_at = mailbox, terms, time.monotonic()

    def end(self) -> None:
        if self._mailbox:
            with contextlib.suppress(OSError):
                (self._mailbox.folder / self._name).unlink()
        self._mailbox = self._terms = None


class ModChannel(Channel):
    """Claude Code's own way in, which needs neither tmux nor an empty prompt."""

    def __init__(self, agent: Agent, commands: Collection[str]) -> None:
        self._process = Process(agent.pid)
        self._pulse = Pulse(agent)
        self._commands = sorted({*OWN_COMMANDS, *(split_command(command)[0] for command in commands)})
        self._held_at: float | None = None
        self._guidance = Lease("guidance", GUIDANCE_LASTS)

    def look(self) -> Clearance:
        return self._clearance(self._pulse.contact())

    def inspect(self, order: Order) -> Clearance:
        return self._clearance(self._pulse.contact(), order.needs_idle)

    def submit(self, order: Order) -> str | Obstacle:
        contact = self._pulse.contact()
        look = self._clearance(contact, order.needs_idle)
        if look.obstacle or contact is None:
            return look.obstacle or Obstacle.UNKNOWN_STATE
        if not look.is_busy:
            result = self._send(contact, order.phrase.idle, order.phrase.mid_turn, joins_turn=False)
            # BUSY means that a turn began before the mod had the order, so that nothing was sent.
            if result is not Obstacle.BUSY or order.needs_idle:
                return result
        return self._send(contact, order.phrase.mid_turn, None, joins_turn=True)

    def interrupt(self) -> Obstacle | None:
        contact = self._pulse.contact()
        look = self._clearance(contact)
        if contact is None or look.obstacle not in (None, Obstacle.STOPPED_BY_YOU):
            return look.obstacle
        if contact.heartbeat.turn is None:
            return Obstacle.NO_TURN if look.is_busy else Obstacle.NOT_BUSY
        return _obstacle(self._ask(contact, {"do": "abort", "turn": contact.heartbeat.turn}))

    def hold_compaction(self, is_held: bool) -> None:
        now = time.monotonic()
        if self._held_at is None and not is_held:
            return
        if self._held_at is not None and is_held and now - self._held_at < HOLD_RENEWAL:
            return
        if contact := self._pulse.contact():
            self._held_at = now if is_held else None
            hold = {
                "do": "hold",
                "until": (time.time() + HOLD_FOR) * 1000 if is_held else 0,
                "requests": HELD_REQUESTS,
                "fromTokens": _overridden_threshold(contact),
                "belowTokens": (contact.heartbeat.window_tokens or 0) - WINDOW_MARGIN,
            }
            self._tell(contact, hold)

    def end_turn(self) -> None:
        if (contact := self._pulse.contact()) and contact.heartbeat.turn:
            self._tell(contact, {"do": "end", "turn": contact.heartbeat.turn})

    def guide_compactions(self, instructions: str, afterwards: str) -> None:
        words = {"instructions": instructions, "afterwards": afterwards}
        if self._guidance.is_due(words) and (contact := self._pulse.contact()):
            with contextlib.suppress(OSError):  # the mod then uses its general words
                self._guidance.keep(contact.mailbox, words)

    def _clearance(self, contact: Contact | None, needs_idle: bool = False) -> Clearance:
        if not self._process.is_alive() or self._process.is_suspended():
            return Clearance(Obstacle.GONE)
        if contact is None:
            return Clearance(Obstacle.UNKNOWN_STATE)
        state = contact.session.state
        is_busy = state is AgentState.BUSY or contact.heartbeat.turn is not None
        checks = (
            (Obstacle.DIALOG, state is AgentState.WAITING),
            (Obstacle.UNKNOWN_STATE, state is AgentState.UNKNOWN),
            (Obstacle.STOPPED_BY_YOU, contact.heartbeat.is_stopped),
            (Obstacle.BUSY, needs_idle and is_busy),
        )
        return Clearance(next((obstacle for obstacle, holds in checks if holds), None), None, is_busy)

    def _send(
        self, contact: Contact, words: str, sentence: str | None, *, joins_turn: bool
    ) -> str | Obstacle:
        """`sentence` goes in place of a command that the client does not have, or the mod may not run."""
        text = typeable(words)
        command, arguments = split_command(text)
        is_command = text.startswith("/")
        if not text or (is_command and command not in self._commands):
            return Obstacle.UNSAFE_TEXT
        order = (
            {"do": "run", "command": command, "args": arguments}
            if is_command
            else {"do": "say", "text": text}
        )
        answer = self._ask(contact, {**order, "joinsTurn": joins_turn})
        is_missing = _NO_SUCH_COMMAND in answer.reason or answer.reason == _NOT_ALLOWED
        if is_missing and sentence and not sentence.startswith("/"):
            return self._send(contact, sentence, None, joins_turn=joins_turn)
        return _obstacle(answer) or text

    def _ask(self, contact: Contact, order: Mapping[str, object]) -> ModAnswer:
        try:
            if order["do"] == "run" and not contact.heartbeat.is_current:
                contact.mailbox.put("commands", self._commands)  # where the first mod looks for its list
            name = contact.mailbox.post(contact.heartbeat, order)
        except OSError:
            return ModAnswer(mailbox.NOT_COLLECTED)
        return contact.mailbox.await_answer(name)

    def _tell(self, contact: Contact, order: Mapping[str, object]) -> None:
        with contextlib.suppress(OSError):
            contact.mailbox.post(contact.heartbeat, order)


def _overridden_threshold(contact: Contact) -> float | None:
    """The client's own figure leaves out CLAUDE_AUTOCOMPACT_PCT_OVERRIDE, which the status line records."""
    percent = number(load_record(contact.session.session_id).get("compact_override"))
    scale = contact.heartbeat.scale_tokens
    return percent / 100 * (scale - KEPT_FOR_SUMMARY) if percent and scale else None


def _obstacle(answer: ModAnswer) -> Obstacle | None:
    if _STOPPED in answer.reason:
        return Obstacle.STOPPED_BY_YOU
    return None if answer.result == "done" else _OBSTACLES.get(answer.result, Obstacle.NO_RECEIPT)
