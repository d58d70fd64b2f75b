"""Decides whether this process acts on a request itself, or posts it to the agent's owner."""

from pathlib import Path

from sessionwatch.control.automation import Automation
from sessionwatch.control.handler import refuse
from sessionwatch.control.inbox import ANSWERED_WITHIN, Inbox, OwnRequests, Posted
from sessionwatch.journal.records import RunEnded, Step
from sessionwatch.journal.writer import Journal
from sessionwatch.model.actions import Action, AlertKind
from sessionwatch.model.orders import Request, Status
from sessionwatch.model.run import EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, cannot_write, msg
from sessionwatch.monitor.attention import Alert
from sessionwatch.monitor.owner_file import OwnerFile, OwnerStatus, Unfinished, agent_name
from sessionwatch.sending.outbox import Outbox, not_sent
from sessionwatch.sending.send import Send, receipt_for, to_store

STORES_EVERY = 5.0
"""Even with nothing new to say, so that a run soon notices a full disk."""
EXPIRES_AFTER = 30.0
PROVABLE_FOR = 60.0
UNANSWERED = msg("the other sessionwatch process that is sending to this agent did not answer")


class Ownership:
    """Guarantees that one process at a time sends to an agent, and that requests are taken in order.

    A process owns an agent only while it has something under way for it, so an idle monitor is in nobody's
    way. At each step `Controller` calls `follow`, then `next_request`, and last `publish`.
    """

    def __init__(self, journal: Journal, outbox: Outbox, automation: Automation) -> None:
        self._journal, self._outbox, self._automation = journal, outbox, automation
        self.own = OwnRequests(journal)
        self.file: OwnerFile | None = None
        self.state_failure: Message | None = None
        """Why the owner cannot keep its state, if it cannot."""
        self._inbox = Inbox("")
        self._stored: tuple[object, float] = None, 0.0
        self._has_more = False

    @property
    def is_owner(self) -> bool:
        return self.file is None or self.file.is_held

    @property
    def is_waiting(self) -> bool:
        """A request is in the inbox, for us or from us."""
        return bool(self.own.posted) or self._has_more

    @property
    def sources(self) -> frozenset[Path]:
        """What to watch for news from other processes."""
        file = self.file
        return frozenset([Path(self._inbox.folder if file.is_held else file.path)] if file else [])

    def elsewhere(self) -> OwnerStatus:
        """What another process is doing with the agent."""
        file = self.file
        return file.status() if file and file.read() and file.has_other_owner() else OwnerStatus()

    def follow(self, snapshot: Snapshot) -> None:
        """Turns to the lock, file and inbox of this snapshot's agent."""
        if snapshot.agent is None and self.file and (self.file.is_held or self.file.read()):
            return  # a run may be waiting for a crashed agent, and a stop must still reach it
        name = agent_name(snapshot)
        if name != (self.file and self.file.agent):
            self._give_up()
            self.file, self._inbox = OwnerFile(name) if name else None, Inbox(name or "")
            self._journal.agent = name or self._journal.agent

    def next_request(self, own: Request | None, snapshot: Snapshot) -> Request | None:
        """The request to act on in this step: this process's new one, or the oldest in the inbox."""
        file, self._has_more = self.file, False
        if file is None:
            return own
        if own := own or self.own.given_back(snapshot):
            self.own.remember(own, snapshot)
        has_business = own or self.own.posted or file.read() or self._automation.run
        pending = self._inbox.pending() if file.is_held or has_business else []
        if has_business and not file.is_held:
            self._try_to_own(file, own, pending, snapshot)
        if own and (pending or not file.is_held):
            own = self._post(own, file, snapshot)
            pending = self._inbox.pending()
        self.own.posted = [it for it in self.own.posted if any(it.path == other.path for other in pending)]
        return own or (self._take(pending, snapshot) if file.is_held else self._go_round_owner(snapshot))

    def _try_to_own(
        self, file: OwnerFile, own: Request | None, pending: list[Posted], snapshot: Snapshot
    ) -> None:
        """Takes the lock if it is free, unless we could send nothing or a new run has the first claim."""
        is_out_of_reach = snapshot.agent and not snapshot.channel and not self._automation.run
        if is_out_of_reach or (pending and self._is_claim(pending[0], snapshot)) or not file.acquire():
            return
        is_halting = any(it.halts for it in (*filter(None, [own]), *(it.request for it in pending)))
        alerts = report_leftovers(file, self._journal, self._outbox, snapshot, is_halting=is_halting)
        self._automation.alerts += alerts

    def _is_claim(self, posted: Posted, snapshot: Snapshot) -> bool:
        """Another process wants to start a run. A run lives in the process that asked for it."""
        is_fresh = abs(snapshot.clock - posted.at) < ANSWERED_WITHIN
        return posted.request.starts_run and not self.own.as_made(posted) and is_fresh

    def _post(self, request: Request, file: OwnerFile, snapshot: Snapshot) -> Request | None:
        """Returns the request if no other process could act on it."""
        if snapshot.agent and not snapshot.channel and not file.has_other_owner():
            return request
        try:
            self.own.posted.append(self._inbox.post(request, snapshot.project, snapshot.clock))
        except OSError as error:
            if request.halts:
                return request
            refuse(self._journal, request, cannot_write(self._inbox.folder, error.strerror))
        return None

    def _take(self, pending: list[Posted], snapshot: Snapshot) -> Request | None:
        """The oldest request in the inbox, if it is still to be acted on. Only the owner calls this."""
        if not pending:
            return None
        posted, self._has_more = pending[0], len(pending) > 1
        if self._is_claim(posted, snapshot) and not (self._automation.run or self._automation.is_cycling):
            self.leave(snapshot)
            return None
        if not self._inbox.remove(posted):
            return None
        request = (made_here := self.own.as_made(posted)) or posted.request
        self._journal.reply_in(posted.project or snapshot.project, request.id)
        if request.starts_run and not made_here:  # so no file can start a run, or choose its check
            refuse(self._journal, request, self._automation.why_occupied() or UNANSWERED)
        elif abs(snapshot.clock - posted.at) < EXPIRES_AFTER:
            return request
        elif request.halts:
            return request._replace(only_halts=True)  # its words would come as a surprise now
        else:
            refuse(self._journal, request, UNANSWERED, can_wait=True)
        return None

    def _go_round_owner(self, snapshot: Snapshot) -> Request | None:
        """Stop means stop, even when the owner is suspended."""
        request = self.own.overdue(self._inbox, snapshot)
        if request and request.halts:
            self.own.leave_halt(request, self._inbox, snapshot)
            return request
        if request:
            refuse(self._journal, request, UNANSWERED, can_wait=True)
        return None

    def may_send(self, send: Send, status: OwnerStatus, snapshot: Snapshot) -> bool:
        """The last word before each send. It stores the send first, so that nobody repeats it if we die."""
        if not (self.file and self.file.is_held):
            return True
        can_start_work = send.order.is_automatic or send.order.needs_idle
        if can_start_work and any(it.request.halts for it in self._inbox.pending()):
            return False
        self._store(self.file, status, self._unfinished(snapshot, send), snapshot)
        return True

    def publish(self, status: OwnerStatus, snapshot: Snapshot) -> None:
        """Stores what is under way, or gives the agent up if nothing is."""
        if not (self.file and self.file.is_held):
            return
        unfinished, (stored, due_at) = self._unfinished(snapshot), self._stored
        if status == OwnerStatus() and not unfinished and not self._has_more:
            self._give_up()
        elif (status, unfinished) != stored or snapshot.clock >= due_at or not self.file.read():
            self._store(self.file, status, unfinished, snapshot)

    def leave(self, snapshot: Snapshot) -> None:
        """Gives the agent up with sends unfinished. The next owner tells their askers."""
        if self.file and self.file.is_held:
            self._store(self.file, OwnerStatus(), self._unfinished(snapshot), snapshot, has_left=True)
            self._outbox.sends = []
            self.file.release()

    def withdraw_all(self) -> None:
        self.own.withdraw_all(self._inbox)

    def _unfinished(self, snapshot: Snapshot, going: Send | None = None) -> list[Unfinished]:
        """`going` is the send that is about to go. A cycle is listed once, in place of its steps."""
        under_way = (*self._outbox.deliveries, *self._outbox.queued)
        sends = [it for it in under_way if it.request.action is not Action.CYCLE]
        found = [(it.request, receipt_for(it.order, snapshot) if it is going else it.receipt) for it in sends]
        found += [(self._automation.cycle_request, None)] if self._automation.is_cycling else []
        project_of = self._journal.project_of
        return [
            Unfinished(it.id, it.action, str(project_of(it.id)), receipt and to_store(receipt))
            for it, receipt in found
        ]

    def _store(
        self,
        file: OwnerFile,
        status: OwnerStatus,
        unfinished: list[Unfinished],
        snapshot: Snapshot,
        has_left: bool = False,
    ) -> None:
        self._stored = (status, unfinished), snapshot.clock + STORES_EVERY
        failure = file.write(status, unfinished, snapshot.project, has_left)
        # A run must hear of a failure, even if the next write succeeds.
        self.state_failure = (self._automation.run and self.state_failure) or failure

    def _give_up(self) -> None:
        if self.file and self.file.is_held:
            self.file.delete()
            self.file.release()
        self._stored, self.state_failure = (None, 0.0), None


def report_leftovers(
    file: OwnerFile, journal: Journal, outbox: Outbox, snapshot: Snapshot, *, is_halting: bool
) -> list[Alert]:
    """A new owner reports what the last left unfinished, and carries none of it on. Returns the alerts.

    Words that may have gone are looked for in the transcript. The rest are journaled as not sent, and an
    asker that is still waiting may ask again, unless somebody `is_halting` everything.
    """
    content, alerts = file.read(), []
    pid = content.get("owner")
    gone = msg("the sessionwatch process that had it ({pid}) died", pid=pid)
    if content.get("has_left"):
        gone = msg("the sessionwatch process that had it ({pid}) stepped aside", pid=pid)
    for it in file.unfinished():
        journal.reply_in(Path(it.project), it.request)
        if it.action is Action.CYCLE:
            stopped = msg("cycle stopped: {reason}", reason=gone)
            journal.add(Status.FAILED, stopped, Step(it.request, is_refused=True))
        elif it.receipt is None:
            text = not_sent(it.action, gone)
            journal.add(Status.NOTICE, text, Step(it.request, is_refused=True, may_ask_again=not is_halting))
        elif snapshot.now - it.receipt.at < PROVABLE_FOR:
            outbox.expect(it.receipt, snapshot, it.request)
    if run := file.status().run:
        died = msg("its process died")
        journal.write(died, RunEnded(EndReason.INTERRUPTED), run=run.id)
        alerts.append(Alert(AlertKind.AUTOPILOT, msg("autopilot off: {reason}", reason=died), True))
    file.delete()
    return alerts
