"""`control.delivery`, on a `Send`."""

from typing import NamedTuple

from sessionwatch.control.request import Request
from sessionwatch.control.sending.proof import LOST_AFTER as LOST_AFTER
from sessionwatch.control.sending.proof import events_since as events_since
from sessionwatch.control.sending.proof import find_prompt as find_prompt
from sessionwatch.control.sending.proof import holds_text as holds_text
from sessionwatch.control.sending.proof import look_for_proof
from sessionwatch.control.sending.proof import missing_skill as missing_skill
from sessionwatch.control.sending.send import Send, SendState
from sessionwatch.core.message import Message
from sessionwatch.core.orders import Order, Phrase, Receipt, Status
from sessionwatch.core.snapshot import Snapshot

_STATUSES = {SendState.PROVEN: Status.DELIVERED, SendState.FAILED: Status.FAILED}


class Delivery(NamedTuple):
    receipt: Receipt
    active_at: float
    status: Status = Status.SENT
    failure: Message | None = None


def send_of(receipt: Receipt, active_at: float, snapshot: Snapshot) -> Send:
    """The send behind a receipt, as the transcript shows it now. `active_at` is by the snapshot's clock."""
    send = Send(Order(receipt.action, Phrase(receipt.text, receipt.text)), Request(receipt.action))
    send.mark_sent(receipt, active_at)
    look_for_proof(send, snapshot)
    return send


def track(delivery: Delivery, snapshot: Snapshot) -> Delivery:
    # The release kept these times by the wall clock.
    send = send_of(delivery.receipt, delivery.active_at, snapshot._replace(monotonic=None))
    return Delivery(
        delivery.receipt, send.agent_active_at, _STATUSES.get(send.state, Status.SENT), send.failure
    )
