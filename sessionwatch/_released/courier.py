"""`control.courier`, on a `Send`."""

from sessionwatch.agents.channel import Channel
from sessionwatch.control.request import Request
from sessionwatch.control.sending import timing
from sessionwatch.control.sending.send import Send
from sessionwatch.control.sending.timing import CLEAR_FOR as CLEAR_FOR
from sessionwatch.control.sending.timing import EXPIRES_AFTER as EXPIRES_AFTER
from sessionwatch.control.sending.timing import LOOK_EVERY as LOOK_EVERY
from sessionwatch.control.sending.timing import NOT_TYPED_FOR as NOT_TYPED_FOR
from sessionwatch.core.orders import Order, Receipt
from sessionwatch.core.snapshot import Snapshot


class Courier(Send):
    def __init__(self, order: Order, *, is_automatic: bool = False) -> None:
        super().__init__(order._replace(is_automatic=is_automatic), Request(order.action))

    def attempt(self, guard: Channel, snapshot: Snapshot) -> Receipt | None:
        self.receipt = None
        timing.attempt(self, guard, snapshot)
        return self.receipt
