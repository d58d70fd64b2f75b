"""Carries one order, waiting for as long as waiting is right."""

from sessionwatch.control.sending.guard import Guard
from sessionwatch.core.advice import limit_text
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Obstacle, Order, Receipt
from sessionwatch.core.snapshot import Snapshot

CLEAR_FOR = 1.0
NOT_TYPED_FOR = 5.0
EXPIRES_AFTER = 300.0
LOOK_EVERY = 0.2


class Courier:
    def __init__(self, order: Order, *, is_automatic: bool = False) -> None:
        """An automatic order takes the precautions of one that has waited, and outlasts any dialog."""
        self.order = order
        self.obstacle: Obstacle | None = None
        self.failure: Message | None = None
        self._is_automatic = is_automatic
        self._clear_since: float | None = None
        self._blocked_since: float | None = None
        self._looked_at = self._typed_at = float("-inf")
        self._draft: str | None = None

    def attempt(self, guard: Guard, snapshot: Snapshot) -> Receipt | None:
        """With no receipt, `failure` or else `obstacle` says why."""
        now = snapshot.now
        if self.obstacle and 0 <= now - self._looked_at < LOOK_EVERY:
            return None
        self._looked_at = now
        result = self._hindrance(guard, snapshot) or guard.submit(self.order)
        if isinstance(result, str):
            self.obstacle = None
            return Receipt(
                self.order.action, result, now, snapshot.session.id, snapshot.conversation.position
            )
        self._note(result, snapshot)
        return None

    def _hindrance(self, guard: Guard, snapshot: Snapshot) -> Obstacle | None:
        now, state = snapshot.now, snapshot.state
        if state is AgentState.LIMITED:
            return Obstacle.LIMITED
        if self.obstacle is None and not self._is_automatic:
            return None  # a key that has just been pressed goes at once
        if state is AgentState.WAITING:
            return Obstacle.DIALOG
        if state is AgentState.BUSY and self.order.needs_idle:
            return Obstacle.BUSY
        look = guard.inspect(self.order)
        if look.draft is not None:
            if self._draft is not None and look.draft != self._draft:
                self._typed_at = now
            self._draft = look.draft
        if look.obstacle:
            return look.obstacle
        if self._clear_since is None or self._clear_since > now:
            self._clear_since = now
        if -2 <= now - max(self._typed_at, guard.last_key_at()) < NOT_TYPED_FOR:
            return Obstacle.TYPING
        return Obstacle.SETTLING if now - self._clear_since < CLEAR_FOR else None

    def _note(self, obstacle: Obstacle, snapshot: Snapshot) -> None:
        now, self.obstacle = snapshot.now, obstacle
        if obstacle not in (Obstacle.SETTLING, Obstacle.TYPING):
            self._clear_since = None
        if obstacle is Obstacle.BUSY or (obstacle is Obstacle.DIALOG and self._is_automatic):
            self._blocked_since = None
        elif self._blocked_since is None:
            self._blocked_since = now
        if obstacle is Obstacle.LIMITED:
            self.failure = limit_text(snapshot)
        elif obstacle is Obstacle.WITHHELD and not self._is_automatic:
            self.failure = msg("{reason}; the same key submits it", reason=obstacle.value)
        elif obstacle.is_final:
            self.failure = obstacle.value
        elif self._blocked_since is not None and now - self._blocked_since > EXPIRES_AFTER:
            self.failure = msg("it expired after five minutes: {reason}", reason=obstacle.value)
