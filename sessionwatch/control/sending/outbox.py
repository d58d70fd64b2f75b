"""The waiting actions, and the sent ones whose delivery is still to be seen."""

from collections.abc import Callable
from typing import NamedTuple

from sessionwatch.agents.channel import Channel
from sessionwatch.control.journal import Journal
from sessionwatch.control.sending.courier import Courier
from sessionwatch.control.sending.delivery import Delivery, track
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.advice import mixup
from sessionwatch.core.agent import AgentState
from sessionwatch.core.checkpoint import is_saved
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.masking import mask_secrets
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Order, Receipt, Status
from sessionwatch.core.snapshot import Snapshot


def not_sent(action: Action, reason: Message) -> Message:
    return msg("{action} not sent: {reason}", action=ACTIONS[action].label, reason=reason)


def sent_values(receipt: Receipt, snapshot: Snapshot) -> dict[str, object]:
    return {"action": receipt.action, "words": mask_secrets(receipt.text)[0], "channel": snapshot.channel}


class Terms(NamedTuple):
    """On what terms an order waits."""

    request: str = ""
    is_forced: bool = False
    deadline: float | None = None
    """By the monotonic clock."""
    session_id: str | None = None
    position: int = -1
    """Where the transcript stood when it was asked for."""

    @property
    def asker(self) -> str:
        return self.request.rpartition("-")[0]


class Outbox:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.queue: list[tuple[Courier, Terms]] = []
        """At most one for each asker."""
        self.deliveries: list[Delivery] = []

    @property
    def waiting(self) -> Courier | None:
        return self.queue[0][0] if self.queue else None

    def put(
        self,
        order: Order,
        guard: Channel | None,
        snapshot: Snapshot,
        *,
        is_forced: bool,
        request: str = "",
        wait: float | None = None,
    ) -> None:
        """It replaces its asker's waiting one if it must wait too, or is the same action and has gone."""
        deadline = None if wait is None else snapshot.clock + wait
        terms = Terms(request, is_forced, deadline, snapshot.session.id, snapshot.conversation.position)
        courier, sent_before = Courier(order), len(self.deliveries)
        is_over = self._attempt(courier, terms, guard, snapshot)
        repeated = (
            order.action if len(self.deliveries) > sent_before and order.action is not Action.NOTE else None
        )
        self.drop(
            msg("a newer action replaced it"),
            only=lambda old, its: its.asker == terms.asker and (not is_over or old.action is repeated),
        )
        if not is_over:
            self.queue.append((courier, terms))

    def drop(
        self,
        reason: Message,
        status: Status = Status.NOTICE,
        only: Callable[[Order, Terms], bool] = lambda *_: True,
    ) -> None:
        for courier, terms in [it for it in self.queue if only(it[0].order, it[1])]:
            self.queue.remove((courier, terms))
            text = not_sent(courier.order.action, reason)
            self._journal.add(status, text, request=terms.request, is_refused=True)

    def step(self, guard: Channel | None, snapshot: Snapshot) -> None:
        self._follow_deliveries(snapshot)
        self.drop(
            msg("you stopped the agent"),
            only=lambda order, terms: order.needs_idle and _has_user_stopped(terms, snapshot),
        )
        for courier, terms in self.queue:
            if self._attempt(courier, terms, guard, snapshot):
                self.queue.remove((courier, terms))
                return  # after a send this snapshot is out of date

    def _attempt(self, courier: Courier, terms: Terms, channel: Channel | None, snapshot: Snapshot) -> bool:
        """True once the order has gone or failed."""
        action = courier.order.action
        failure = None if terms.is_forced else _objection(action, snapshot)
        if channel is None:
            failure = failure or msg("the agent has exited")
        elif failure is None:
            if receipt := courier.attempt(channel, snapshot):
                self.expect(receipt, snapshot, terms.request)
                return True
            failure = courier.failure
        if (
            not failure
            and courier.obstacle
            and terms.deadline is not None
            and snapshot.clock >= terms.deadline
        ):
            failure = courier.obstacle.value
        if failure:
            self._journal.add(
                Status.FAILED, not_sent(action, failure), request=terms.request, is_refused=True
            )
        return failure is not None

    def expect(self, receipt: Receipt, snapshot: Snapshot, request: str = "") -> None:
        label = ACTIONS[receipt.action].label
        self.deliveries.append(Delivery(receipt, snapshot.clock, request=request))
        text = msg("{action} sent", action=label)
        if snapshot.state is AgentState.BUSY:
            text = msg("{action} sent; waiting for the agent to read it", action=label)
        self._journal.add(Status.SENT, text, request=request, **sent_values(receipt, snapshot))

    def _follow_deliveries(self, snapshot: Snapshot) -> None:
        tracked = [track(delivery, snapshot) for delivery in self.deliveries]
        self.deliveries = [delivery for delivery in tracked if delivery.status is Status.SENT]
        for delivery in tracked:
            label = ACTIONS[delivery.receipt.action].label
            if delivery.failure:
                failure = msg("{action} failed: {reason}", action=label, reason=delivery.failure)
                self._journal.add(Status.FAILED, failure, request=delivery.request, is_refused=True)
            elif delivery.status is Status.DELIVERED:
                self._journal.add(
                    Status.DELIVERED, msg("{action} delivered", action=label), request=delivery.request
                )


def _has_user_stopped(terms: Terms, snapshot: Snapshot) -> bool:
    """In the agent's own pane. What waited for the turn's end must not start it again."""
    events = snapshot.conversation.after(terms.position) if terms.session_id == snapshot.session.id else []
    return any(event.kind is EventKind.INTERRUPT or snapshot.is_halt(event) for event in events)


def _objection(action: Action, snapshot: Snapshot) -> Message | None:
    """Asked at each try: a compaction or more work can make an action wrong while it waits."""
    if (
        action is Action.COMPACT
        and snapshot.state not in (AgentState.BUSY, AgentState.WAITING)
        and not is_saved(snapshot)
    ):
        return msg("the work is not saved; send save first, or use --force")
    wrong = mixup(action, snapshot)
    return wrong.why if wrong else None
