"""Words to Claude Code through the mod. Everything is decided here; the mod only carries it out."""

import contextlib
import time
from collections.abc import Collection, Mapping

from sessionwatch.agents.claude.mod import mailbox
from sessionwatch.agents.claude.mod.mailbox import Answer
from sessionwatch.agents.claude.mod.pulse import Contact, Pulse
from sessionwatch.agents.driver import Follower
from sessionwatch.core.agent import Agent, AgentState
from sessionwatch.core.orders import Clearance, Obstacle, Order
from sessionwatch.core.text import typeable
from sessionwatch.system.processes import Process

OWN_COMMANDS = ("compact", "clear")
STATE_LAG = 0.3
HOLD_FOR = 15.0
HOLD_RENEWAL = 2.0
HELD_REQUESTS = 8
WINDOW_MARGIN = 50_000
"""Tokens to leave for the save's own requests and the compaction's summary."""

_OBSTACLES = {
    "busy": Obstacle.BUSY,
    "expired": Obstacle.NOT_COLLECTED,
    "refused": Obstacle.REFUSED,
    mailbox.NOT_COLLECTED: Obstacle.NOT_COLLECTED,
}


class ModChannel:
    def __init__(self, agent: Agent, commands: Collection[str]) -> None:
        self._process = Process(agent.pid)
        self._pulse = Pulse(agent)
        self._commands = sorted({*OWN_COMMANDS, *(_split_command(command)[0] for command in commands)})
        self._held_at: float | None = None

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
            result = self._submit(contact, order.phrase.idle, is_busy=False)
            if result is not Obstacle.BUSY or order.needs_idle:
                return result
        return self._submit(contact, order.phrase.mid_turn, is_busy=True)

    def interrupt(self) -> Obstacle | None:
        contact = self._pulse.contact()
        look = self._clearance(contact)
        if look.obstacle or contact is None:
            return look.obstacle or Obstacle.UNKNOWN_STATE
        if contact.heartbeat.turn is None:
            return Obstacle.NOT_BUSY
        return _obstacle(self._ask(contact, {"do": "abort", "turn": contact.heartbeat.turn}))

    def last_key_at(self) -> float:
        return 0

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
                "belowTokens": (contact.heartbeat.window_tokens or 0) - WINDOW_MARGIN,
            }
            self._tell(contact, hold)

    def end_turn(self) -> None:
        if (contact := self._pulse.contact()) and contact.heartbeat.turn:
            self._tell(contact, {"do": "end", "turn": contact.heartbeat.turn})

    def _clearance(self, contact: Contact | None, needs_idle: bool = False) -> Clearance:
        if not self._process.is_alive():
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

    def _submit(self, contact: Contact, words: str, *, is_busy: bool) -> str | Obstacle:
        text = typeable(words)
        order: dict[str, object] = {"do": "say", "text": text, "joinsTurn": is_busy}
        if text.startswith("/"):
            command, arguments = _split_command(text)
            if command not in self._commands:
                return Obstacle.UNSAFE_TEXT
            order = {"do": "run", "command": command, "args": arguments}
        if not text:
            return Obstacle.UNSAFE_TEXT
        return _obstacle(self._ask(contact, {**order, "needsIdle": not is_busy})) or text

    def _ask(self, contact: Contact, order: Mapping[str, object]) -> Answer:
        try:
            if order["do"] == "run":
                contact.mailbox.allow(self._commands)
            name = contact.mailbox.post(contact.heartbeat, order)
        except OSError:
            return Answer(mailbox.NOT_COLLECTED)
        return contact.mailbox.await_answer(name)

    def _tell(self, contact: Contact, order: Mapping[str, object]) -> None:
        with contextlib.suppress(OSError):
            contact.mailbox.post(contact.heartbeat, order)


def open_channel(agent: Agent, follower: Follower, commands: Collection[str]) -> ModChannel:
    return ModChannel(agent, commands)


def open_probe(agent: Agent) -> Pulse:
    return Pulse(agent)


def _split_command(text: str) -> tuple[str, str]:
    name, _, arguments = text.removeprefix("/").partition(" ")
    return name, arguments


def _obstacle(answer: Answer) -> Obstacle | None:
    return None if answer.result == "done" else _OBSTACLES.get(answer.result, Obstacle.NO_RECEIPT)
