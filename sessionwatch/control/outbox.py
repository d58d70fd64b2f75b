"""The one waiting action, and the sent ones whose delivery is still to be seen."""

from sessionwatch.control.courier import Courier
from sessionwatch.control.delivery import Delivery, track
from sessionwatch.control.guard import Guard
from sessionwatch.control.journal import Journal
from sessionwatch.control.orders import Order, Receipt, Status
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.advice import mixup
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot


def not_sent(action: Action, reason: Message) -> Message:
    return msg("{action} not sent: {reason}", action=ACTIONS[action].label, reason=reason)


class Outbox:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._is_forced = False
        self.waiting: Courier | None = None
        self.deliveries: list[Delivery] = []

    def put(self, order: Order, *, is_forced: bool) -> None:
        self.drop(msg("a newer action replaced it"))
        self.waiting, self._is_forced = Courier(order), is_forced

    def drop(self, reason: Message, status: Status = Status.NOTICE) -> None:
        if self.waiting:
            self._journal.add(status, not_sent(self.waiting.order.action, reason))
            self.waiting = None

    def step(self, guard: Guard | None, snapshot: Snapshot) -> None:
        self._follow_deliveries(snapshot)
        if self.waiting is None:
            return
        order = self.waiting.order
        # A compaction can turn the right word into the wrong one while it waits.
        wrong = None if self._is_forced else mixup(order.action, snapshot)
        if guard is None or wrong:
            self.drop(wrong.why if wrong else msg("the agent has exited"), Status.FAILED)
        elif receipt := self.waiting.attempt(guard, snapshot):
            self.waiting = None
            self.expect(receipt, snapshot)
        elif self.waiting.failure:
            self.drop(self.waiting.failure, Status.FAILED)

    def expect(self, receipt: Receipt, snapshot: Snapshot) -> None:
        label = ACTIONS[receipt.action].label
        self.deliveries.append(Delivery(receipt, receipt.at))
        if snapshot.state is AgentState.BUSY:
            self._journal.add(
                Status.SENT, msg("{action} sent; waiting for the agent to read it", action=label)
            )
        else:
            self._journal.add(Status.SENT, msg("{action} sent", action=label))

    def _follow_deliveries(self, snapshot: Snapshot) -> None:
        tracked = [track(delivery, snapshot) for delivery in self.deliveries]
        self.deliveries = [delivery for delivery in tracked if delivery.status is Status.SENT]
        for delivery in tracked:
            label = ACTIONS[delivery.receipt.action].label
            if delivery.failure:
                failure = msg("{action} failed: {reason}", action=label, reason=delivery.failure)
                self._journal.add(Status.FAILED, failure)
            elif delivery.status is Status.DELIVERED:
                self._journal.add(Status.DELIVERED, msg("{action} delivered", action=label))
