"""The asker's side of the inbox: this process's own requests, until each has an outcome."""

import contextlib
import os

from sessionwatch.control.handler import refuse
from sessionwatch.control.journal import Journal
from sessionwatch.control.owning.inbox import Inbox, Posted
from sessionwatch.control.request import Request
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.entries import EntryKind

ANSWERED_WITHIN = 15.0
HALT_ANSWERED_WITHIN = 3.0
ASKS_AGAIN_WITHIN = 5.0
"""A process that learns of it later was suspended, and may have missed a stop."""


class OwnRequests:
    """Remembers what this process asked for, so that it can withdraw a request or carry it on by itself."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._name = os.urandom(4).hex()
        self._count = 0
        self._open: dict[str, tuple[Request, float]] = {}
        self.posted: list[Posted] = []
        """Those that are in the inbox now."""

    def new_id(self) -> str:
        self._count += 1
        return f"{self._name}-{self._count}"

    def is_mine(self, request: Request) -> bool:
        return request.asker == self._name

    def remember(self, request: Request, snapshot: Snapshot) -> None:
        """Keeps a request until the journal shows an outcome, in case it has to be made again."""
        self._open[request.id] = request, snapshot.clock

    def as_made(self, posted: Posted) -> Request | None:
        """What this process put in that file, with the bounds that no file holds. None if it did not."""
        return next((it.request for it in self.posted if it.path == posted.path), None)

    def given_back(self, snapshot: Snapshot) -> Request | None:
        """A request that the last owner never sent, with what is left of its wait. A stop since ends it."""
        recent = self._journal.recent if self._open else ()
        for index, entry in enumerate(recent):
            request_id = str(entry.values.get("request"))
            if request_id not in self._open or entry.kind is EntryKind.ASKED:
                continue
            request, asked_at = self._open.pop(request_id)
            if not entry.values.get("may_ask_again") or snapshot.now - entry.at >= ASKS_AGAIN_WITHIN:
                continue
            if any(it.values.get("halts") and it.agent == entry.agent for it in recent[index:]):
                refuse(self._journal, request, msg("you stopped the agent"))
                continue
            wait = request.wait and max(request.wait - (snapshot.clock - asked_at), 0)
            return request._replace(id=f"{request.id}+", wait=wait)
        return None

    def overdue(self, inbox: Inbox, snapshot: Snapshot) -> Request | None:
        """Withdraws a request that the owner has left lying, as a suspended one does."""
        for posted in self.posted:
            patience = HALT_ANSWERED_WITHIN if posted.request.halts else ANSWERED_WITHIN
            if snapshot.clock - posted.at >= patience and inbox.remove(posted):
                return posted.request
        return None

    def leave_halt(self, request: Request, inbox: Inbox, snapshot: Snapshot) -> None:
        """For a stop that goes round the owner. It cancels what the owner has under way when that wakes."""
        with contextlib.suppress(OSError):
            inbox.post(request._replace(only_halts=True, id=self.new_id()), snapshot.project, snapshot.clock)

    def withdraw_all(self, inbox: Inbox) -> None:
        """A stop stays, since it must work even if its asker does not wait."""
        for posted in self.posted:
            if not posted.request.halts:
                inbox.remove(posted)
