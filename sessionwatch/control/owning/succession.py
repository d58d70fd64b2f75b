"""An owner's intentions as it stores them, and how another process takes them over."""

from typing import NamedTuple

from sessionwatch.config.settings import Settings
from sessionwatch.control.automating import cycle as cycling
from sessionwatch.control.automating.automation import Automation
from sessionwatch.control.automating.cycle import Cycle
from sessionwatch.control.automating.pilot import StoredRun
from sessionwatch.control.journal import Journal
from sessionwatch.control.sending.courier import Courier
from sessionwatch.control.sending.delivery import Delivery
from sessionwatch.control.sending.outbox import Outbox, Terms
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.alerts import Alert
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Obstacle, Order, Receipt, Status
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.entries import EntryKind

STALE_AFTER = 60.0
"""What nobody took over at once would come as a surprise later."""


class Intentions(NamedTuple):
    stored_at: float
    waiting: list[tuple[Order, Terms]]
    deliveries: list[Delivery]
    cycle: Cycle | None
    cycle_terms: Terms
    run: StoredRun | None
    handled: str
    """The latest request that was acted on."""
    sending: tuple[Order, Receipt] | None = None
    """Stored before each send: it may have gone, so it is never sent again."""
    is_handed_over: bool = False


def intentions_of(outbox: Outbox, automation: Automation, handled: str, clock: float) -> Intentions:
    waiting = [(courier.order, terms) for courier, terms in outbox.queue]
    run = automation.run.stored if automation.run else None
    cycle = automation.cycle, automation.cycle_terms
    return Intentions(clock, waiting, outbox.deliveries, *cycle, run, handled)


def take_over(
    left: Intentions,
    owner: int,
    parts: tuple[Journal, Outbox, Automation],
    settings: Settings,
    snapshot: Snapshot,
) -> None:
    journal, outbox, automation = parts
    is_stale = not 0 <= snapshot.clock - left.stored_at + 5 < STALE_AFTER
    if not left.is_handed_over:
        journal.add(Status.NOTICE, msg("the agent's owner (process {pid}) died; taking over", pid=owner))
    if left.sending:
        left = _as_sent(left, *left.sending, snapshot)
    if left.run and left.is_handed_over and not is_stale and automation.run is None:
        automation.take_over_run(left.run, settings, snapshot)
    elif left.run:
        died = msg("its process died")
        journal.record(EntryKind.RUN_ENDED, died, run=left.run.id, reason=EndReason.INTERRUPTED)
        automation.alerts.append(
            Alert(AlertKind.AUTOPILOT, msg("autopilot off: {reason}", reason=died), True)
        )
        left = left._replace(cycle=None if left.cycle and left.cycle.is_automatic else left.cycle)
    for order, terms in left.waiting:
        courier = Courier(order)
        courier.obstacle = Obstacle.SETTLING  # it has waited, and takes the precautions of that
        outbox.queue.append((courier, terms))
    if is_stale:
        outbox.drop(msg("nobody was left to send it"), Status.FAILED, lambda *it: it in left.waiting)
    if left.cycle and automation.cycle is None:
        automation.cycle, automation.cycle_terms = left.cycle, left.cycle_terms
        if is_stale and automation.is_cycling:
            automation.cancel_cycle(msg("nobody was left to send it"))
    if not is_stale:
        outbox.deliveries += (it._replace(active_at=snapshot.clock) for it in left.deliveries)


def _as_sent(left: Intentions, order: Order, receipt: Receipt, snapshot: Snapshot) -> Intentions:
    """The transcript will show whether it arrived."""
    if order.is_automatic and left.cycle and cycling.is_sending(left.cycle):
        return left._replace(
            cycle=cycling.sent(left.cycle, receipt, snapshot)._replace(checkpoint_before=None)
        )
    gone = [] if order.is_automatic else [it for it in left.waiting if it[0] == order][:1]
    request = gone[0][1].request if gone else "" if order.is_automatic else left.handled
    deliveries = [*left.deliveries, Delivery(receipt, snapshot.clock, request=request)]
    return left._replace(waiting=[it for it in left.waiting if it not in gone], deliveries=deliveries)
