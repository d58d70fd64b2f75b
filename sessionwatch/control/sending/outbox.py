"""The one waiting action, and the sent ones whose delivery is still to be seen."""

from sessionwatch.control.journal import Journal
from sessionwatch.control.sending.courier import Courier
from sessionwatch.control.sending.delivery import Delivery, track
from sessionwatch.control.sending.guard import Guard
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.advice import mixup
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Order, Receipt, Status
from sessionwatch.core.snapshot import Snapshot


def not_sent(action: Action, reason: Message) -> Message:
    return msg("{action} not sent: {reason}", action=ACTIONS[action].label, reason=reason)


class Outbox:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._is_forced = False
        self.waiting: Courier | None = None
        self.deliveries: list[Delivery] = []

    def put(self, order: Order, guard: Guard | None, snapshot: Snapshot, *, is_forced: bool) -> None:
        """One that goes at once leaves the waiting one in its place, unless that is the same action."""
        courier = Courier(order)
        if self.waiting and self.waiting.order.action is order.action and order.action is not Action.NOTE:
            self.waiting = None
        if not self._attempt(courier, guard, snapshot, is_forced):
            self.drop(msg("a newer action replaced it"))
            self.waiting, self._is_forced = courier, is_forced

    def drop(self, reason: Message, status: Status = Status.NOTICE) -> None:
        if self.waiting:
            self._journal.add(status, not_sent(self.waiting.order.action, reason))
            self.waiting = None

    def step(self, guard: Guard | None, snapshot: Snapshot) -> None:
        self._follow_deliveries(snapshot)
        if self.waiting and self._attempt(self.waiting, guard, snapshot, self._is_forced):
            self.waiting = None

    def _attempt(self, courier: Courier, guard: Guard | None, snapshot: Snapshot, is_forced: bool) -> bool:
        """True once the order has gone or failed."""
        action = courier.order.action
        # A compaction can turn the right word into the wrong one while it waits.
        wrong = None if is_forced else mixup(action, snapshot)
        if guard and not wrong and (receipt := courier.attempt(guard, snapshot)):
            self.expect(receipt, snapshot)
            return True
        failure = wrong.why if wrong else courier.failure if guard else msg("the agent has exited")
        if failure:
            self._journal.add(Status.FAILED, not_sent(action, failure))
        return failure is not None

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
