"""Whether this process acts on the agent, or hands its requests to the one that does.

A process owns an agent only while it has something under way for it, so an idle monitor is in nobody's way.
"""

import os
from pathlib import Path

from sessionwatch.config.settings import Settings
from sessionwatch.control.answering import refuse
from sessionwatch.control.automating.automation import Automation
from sessionwatch.control.journal import Journal
from sessionwatch.control.owning.inbox import Inbox, Posted
from sessionwatch.control.owning.seat import Doing, Seat, seat_for
from sessionwatch.control.owning.stored import from_json
from sessionwatch.control.request import Request
from sessionwatch.control.sending.courier import likely_words, receipt_for
from sessionwatch.control.sending.outbox import Outbox
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Order, Receipt
from sessionwatch.core.snapshot import Snapshot

ANSWERED_WITHIN = 15.0
HALT_ANSWERED_WITHIN = 3.0
STORES_EVERY = 10.0
EXPIRES_AFTER = 30.0


class Ownership:
    def __init__(self, journal: Journal, outbox: Outbox, automation: Automation, settings: Settings) -> None:
        self._journal, self._outbox, self._automation, self._settings = journal, outbox, automation, settings
        self._name = os.urandom(4).hex()
        self._count = 0
        self._seat: Seat | None = None
        self._inbox = Inbox("")
        self._handed: list[Posted] = []
        self._taken: Posted | None = None
        self._handled = ""
        self._stored: tuple[object, float] | None = None
        self.has_more = False
        """Another request waits for the next step."""

    def new_id(self) -> str:
        self._count += 1
        return f"{self._name}-{self._count}"

    def is_mine(self, request_id: str) -> bool:
        return request_id.startswith(self._name)

    @property
    def is_owner(self) -> bool:
        return self._seat is None or self._seat.is_held

    @property
    def is_waiting(self) -> bool:
        return bool(self._handed) or self.has_more

    @property
    def sources(self) -> frozenset[Path]:
        if self._seat is None:
            return frozenset()
        return frozenset({Path(self._inbox.folder if self._seat.is_held else self._seat.path)})

    def elsewhere(self) -> Doing | None:
        """What another process is doing with the agent."""
        seat = self._seat
        return seat.doing() if seat and seat.read() and seat.has_other_owner() else None

    def follow(self, snapshot: Snapshot) -> None:
        if snapshot.agent is None and self._seat and (self._seat.is_held or self._seat.read()):
            return
        name = seat_for(snapshot)
        if name != (self._seat and self._seat.agent):
            self._vacate()
            self._seat, self._inbox = Seat(name) if name else None, Inbox(name or "")
            self._journal.agent = name or self._journal.agent

    def next_request(self, own: Request | None, snapshot: Snapshot) -> Request | None:
        """The request for this process to act on now: its own, or one that was handed to it."""
        seat, self.has_more = self._seat, False
        if seat is None or self._settings.read_only:
            return own
        pending = self._inbox.pending() if seat.is_held or own or self._handed or seat.read() else []
        if not seat.is_held and (own or pending or seat.read() or self._automation.run):
            self._try_to_own(seat, pending, snapshot)
            pending = self._inbox.pending()
        if own and (pending or not seat.is_held):
            own = self._hand_over(own, seat, snapshot)
            pending = self._inbox.pending()
        self._handed = [it for it in self._handed if any(it.path == other.path for other in pending)]
        request = own or (self._take(pending, snapshot) if seat.is_held else self._if_unanswered(snapshot))
        self._handled = request.id if request else self._handled
        return request

    def _try_to_own(self, seat: Seat, pending: list[Posted], snapshot: Snapshot) -> None:
        can_send = snapshot.channel or snapshot.agent is None or self._automation.run
        if not can_send or (pending and self._wants_the_seat(pending[0], snapshot)) or not seat.take():
            return
        from sessionwatch.control.owning.succession import Intentions, take_over

        content = seat.read()
        left = from_json(content.get("intentions"), Intentions)
        self._inbox.put_back(left.handled if left else "")
        if left:
            parts = self._journal, self._outbox, self._automation
            take_over(left, content.get("owner", 0), parts, self._settings, snapshot)
        self._store(snapshot, seat.doing())  # from here on, our death leaves a trace

    def _wants_the_seat(self, posted: Posted, snapshot: Snapshot) -> bool:
        """Autopilot runs in the process that asked for it."""
        request, age = posted.request, snapshot.clock - posted.at
        is_start = request.action is Action.AUTOPILOT and not request.only_halts
        patience = ANSWERED_WITHIN if request.is_forced else HALT_ANSWERED_WITHIN
        return is_start and not self.is_mine(request.id) and abs(age) < patience

    def _hand_over(self, request: Request, seat: Seat, snapshot: Snapshot) -> Request | None:
        """Gives the request back if nobody else could act on it."""
        try:
            if snapshot.channel or snapshot.agent is None or seat.has_other_owner():
                self._handed.append(self._inbox.post(request))
                return None
            if seat.read() and _halts(request):
                self._inbox.post(request._replace(only_halts=True))
        except OSError:
            pass  # with no state folder there are no other owners to speak of
        return request

    def _take(self, pending: list[Posted], snapshot: Snapshot) -> Request | None:
        if not pending:
            return None
        posted, self.has_more = pending[0], len(pending) > 1
        request = posted.request
        if self._wants_the_seat(posted, snapshot) and (request.is_forced or self._automation.run is None):
            self.hand_on(snapshot)
            return None
        if not self._inbox.take(posted):
            return None
        self._taken = posted
        is_orphan = (
            request.action is Action.AUTOPILOT and not self.is_mine(request.id) and not self._automation.run
        )
        if abs(snapshot.clock - posted.at) < EXPIRES_AFTER and not is_orphan:
            return request
        if _halts(request):
            return request._replace(only_halts=True)
        self._fail(request)
        return None

    def _if_unanswered(self, snapshot: Snapshot) -> Request | None:
        """Stop means stop, even when the owner is suspended. It cancels the rest when it wakes."""
        for posted in self._handed:
            request = posted.request
            patience = HALT_ANSWERED_WITHIN if _halts(request) else ANSWERED_WITHIN
            if snapshot.clock - posted.at < patience or not self._inbox.withdraw(posted):
                continue
            if not _halts(request):
                self._fail(request)
                continue
            self._inbox.post(request._replace(only_halts=True, id=self.new_id()))
            return request
        return None

    def _fail(self, request: Request) -> None:
        refuse(self._journal, request, msg("the process that owns the agent did not answer"))

    def may_send(self, order: Order, snapshot: Snapshot, doing: Doing) -> bool:
        """The last word before each send. It leaves the mark that keeps a successor from repeating it."""
        if not (self._seat and self._seat.is_held):
            return True
        if (order.is_automatic or order.needs_idle) and any(
            _halts(it.request) for it in self._inbox.pending()
        ):
            return False
        self._store(
            snapshot, doing, sending=(order, receipt_for(order, likely_words(order, snapshot), snapshot))
        )
        return True

    def keep(self, snapshot: Snapshot, doing: Doing) -> None:
        """After each step: stores what is under way, or gives the seat up."""
        if not (self._seat and self._seat.is_held):
            return
        gist = (
            doing,
            len(self._outbox.queue),
            self._handled,
            len(self._outbox.deliveries),
            self._automation.cycle_terms,
        )
        is_idle = doing == Doing() and not (self._outbox.waiting or self._outbox.deliveries or self.has_more)
        if not is_idle and not (
            self._stored and self._stored[0] == gist and snapshot.clock < self._stored[1]
        ):
            self._store(snapshot, doing)
            self._stored = gist, snapshot.clock + STORES_EVERY
        if self._taken:
            self._inbox.settle(self._taken)
            self._taken = None
        if is_idle:
            self._vacate()

    def hand_on(self, snapshot: Snapshot) -> None:
        """Leaves everything that is under way to whichever process comes next."""
        if self._seat and self._seat.is_held:
            self._store(snapshot, self._seat.doing(), is_handed_over=True)
            self._outbox.queue, self._outbox.deliveries = [], []
            self._automation.let_go()
            self._seat.leave()

    def withdraw_all(self) -> None:
        for posted in self._handed:
            if not _halts(posted.request):
                self._inbox.withdraw(posted)

    def _store(
        self,
        snapshot: Snapshot,
        doing: Doing,
        sending: tuple[Order, Receipt] | None = None,
        *,
        is_handed_over: bool = False,
    ) -> None:
        from sessionwatch.control.owning.succession import intentions_of

        intentions = intentions_of(self._outbox, self._automation, self._handled, snapshot.clock)
        intentions = intentions._replace(sending=sending, is_handed_over=is_handed_over)
        if self._seat:
            has_run = intentions.run is not None
            self._seat.write(doing, project=str(snapshot.project), has_run=has_run, intentions=intentions)
        self._stored = None

    def _vacate(self) -> None:
        if self._seat and self._seat.is_held:
            self._seat.clear()
            self._seat.leave()
        self._stored = None


def _halts(request: Request) -> bool:
    return request.only_halts or ACTIONS[request.action].halts
