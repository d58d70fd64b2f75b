"""The one record of a send, from the moment it is asked for until it is proven or has failed."""

from dataclasses import dataclass, field
from enum import Enum, auto

from sessionwatch.control.request import Request
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import Event, Place
from sessionwatch.core.message import Message
from sessionwatch.core.orders import Obstacle, Order, Receipt
from sessionwatch.core.snapshot import Snapshot

NEVER = float("-inf")


class SendState(Enum):
    """A send only moves down this list, and can fail from either of the first two states."""

    WAITING = auto()
    """Nothing has reached the client."""
    SENT = auto()
    """The client has taken the words. They are never sent again."""
    PROVEN = auto()
    """The transcript shows that the model got them."""
    FAILED = auto()


@dataclass
class WaitTimes:
    """What `timing.py` remembers about a send that is waiting, by the monotonic clock."""

    looked_at: float = NEVER
    clear_since: float | None = None
    blocked_since: float | None = None
    draft: str | None = None
    draft_changed_at: float = NEVER


@dataclass(eq=False)
class Send:
    """Some words on their way to the agent.

    Keys, commands, the cycle and autopilot each put one in the outbox, and read its outcome from `state`.
    Only the `sending` package changes it.
    """

    order: Order
    request: Request
    asked_at: Place = field(default_factory=Place)
    deadline: float | None = None
    """When it gives up waiting, by the monotonic clock."""
    state: SendState = SendState.WAITING
    obstacle: Obstacle | None = None
    """What was in its way at the last try."""
    failure: Message | None = None
    receipt: Receipt | None = None
    proof: Event | None = None
    """The event that proves it. A `/clear` has none: the new conversation is its proof."""
    agent_active_at: float = 0.0
    """Once sent: when the agent last did something that could hold the words up."""
    times: WaitTimes = field(default_factory=WaitTimes)

    def mark_sent(self, receipt: Receipt, clock: float) -> None:
        self.state, self.receipt, self.obstacle, self.agent_active_at = SendState.SENT, receipt, None, clock

    def fail(self, reason: Message) -> None:
        self.state, self.failure = SendState.FAILED, reason


def receipt_for(order: Order, snapshot: Snapshot, text: str | None = None) -> Receipt:
    """With no `text`, it holds the words that a channel would choose now."""
    likely = order.phrase.mid_turn if snapshot.state is AgentState.BUSY else order.phrase.idle
    return Receipt(order.action, text or likely, snapshot.now, *snapshot.place)
