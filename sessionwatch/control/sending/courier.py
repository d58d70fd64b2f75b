"""Carries one order, waiting for as long as waiting is right."""

from sessionwatch.agents.channel import Channel
from sessionwatch.core.actions import Action
from sessionwatch.core.advice import limit_text
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Obstacle, Order, Receipt
from sessionwatch.core.snapshot import Snapshot

CLEAR_FOR = 1.0
NOT_TYPED_FOR = 5.0
EXPIRES_AFTER = 300.0
LOOK_EVERY = 0.2
_NEVER = float("-inf")


class Courier:
    def __init__(self, order: Order, *, is_automatic: bool = False) -> None:
        """An automatic order takes the precautions of one that has waited, and outlasts any dialog."""
        self.order = order
        self.obstacle: Obstacle | None = None
        self.failure: Message | None = None
        self._is_automatic = is_automatic
        # What must join a running turn cannot spend a second on a way that was never blocked.
        self._clear_since = _NEVER if is_automatic and not order.needs_idle else None
        self._blocked_since: float | None = None
        self._looked_at = self._typed_at = _NEVER
        self._draft: str | None = None

    def attempt(self, guard: Channel, snapshot: Snapshot) -> Receipt | None:
        """With no receipt, `failure` or else `obstacle` says why."""
        if self.obstacle and 0 <= snapshot.clock - self._looked_at < LOOK_EVERY:
            return None
        self._looked_at = snapshot.clock
        order = self.order._replace(is_automatic=self._is_automatic)
        result = self._hindrance(order, guard, snapshot) or guard.submit(order)
        if result is Obstacle.NO_RECEIPT and self._is_automatic:
            result = likely_words(order, snapshot)  # nobody is there to look, and the transcript will tell
        if isinstance(result, str):
            self.obstacle = None
            return receipt_for(order, result, snapshot)
        self._note(result, snapshot)
        return None

    def _hindrance(self, order: Order, channel: Channel, snapshot: Snapshot) -> Obstacle | None:
        clock, state = snapshot.clock, snapshot.state
        if state is AgentState.LIMITED:
            return Obstacle.LIMITED
        # A compaction is judged by the snapshot, which must show the turn's end.
        if (
            self.obstacle is None
            and not self._is_automatic
            and not (order.action is Action.COMPACT and state is not AgentState.IDLE)
        ):
            return None  # a key that has just been pressed goes at once
        if state is AgentState.WAITING:
            return Obstacle.DIALOG
        if state is AgentState.BUSY and order.needs_idle:
            return Obstacle.BUSY
        clearance = channel.inspect(order)
        if clearance.draft is not None:
            if self._draft is not None and clearance.draft != self._draft:
                self._typed_at = clock
            self._draft = clearance.draft
        if clearance.obstacle:
            return clearance.obstacle
        if self._clear_since is None or self._clear_since > clock:
            self._clear_since = clock
        quiet_for = (clock - self._typed_at, snapshot.now - channel.last_key_at())
        if any(-2 <= seconds < NOT_TYPED_FOR for seconds in quiet_for):
            return Obstacle.TYPING
        return Obstacle.SETTLING if clock - self._clear_since < CLEAR_FOR else None

    def _note(self, obstacle: Obstacle, snapshot: Snapshot) -> None:
        clock, self.obstacle = snapshot.clock, obstacle
        if obstacle not in (Obstacle.SETTLING, Obstacle.TYPING):
            self._clear_since = None
        if obstacle is Obstacle.BUSY or (obstacle is Obstacle.DIALOG and self._is_automatic):
            self._blocked_since = None
        elif self._blocked_since is None:
            self._blocked_since = clock
        if obstacle is Obstacle.LIMITED:
            self.failure = limit_text(snapshot)
        elif obstacle is Obstacle.WITHHELD and not self._is_automatic:
            self.failure = msg("{reason}; the same key submits it", reason=obstacle.value)
        elif obstacle.is_final:
            self.failure = obstacle.value
        elif self._blocked_since is not None and clock - self._blocked_since > EXPIRES_AFTER:
            self.failure = msg("it expired after five minutes: {reason}", reason=obstacle.value)


def likely_words(order: Order, snapshot: Snapshot) -> str:
    return order.phrase.mid_turn if snapshot.state is AgentState.BUSY else order.phrase.idle


def receipt_for(order: Order, text: str, snapshot: Snapshot) -> Receipt:
    return Receipt(order.action, text, snapshot.now, snapshot.session.id, snapshot.conversation.position)
