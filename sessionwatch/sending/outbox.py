"""The one queue of sends to an agent, and the journal's account of each."""

import contextlib
from collections.abc import Callable, Iterable

from sessionwatch.agents.driver import Channel
from sessionwatch.changes.kept import KeptRequests
from sessionwatch.journal.records import Step
from sessionwatch.journal.writer import Journal
from sessionwatch.model.actions import ACTIONS, Action, Steer
from sessionwatch.model.agent import AgentState, EventKind
from sessionwatch.model.decoding import MASK, mask_secrets
from sessionwatch.model.orders import Order, Phrase, Receipt, Request, Status
from sessionwatch.model.saving import is_saved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg, shorten
from sessionwatch.monitor.advice import mixup
from sessionwatch.sending.notes import Notes, note_id
from sessionwatch.sending.send import Send, SendState, attempt, hold, look_for_proof

KEPT_WHEN_OVER = 20
"""Finished sends stay for a while, so that autopilot can tell their prompts from the user's."""
REPLACED = msg("a newer action replaced it")


def not_sent(action: Action, reason: Message) -> Message:
    return msg("{action} not sent: {reason}", action=ACTIONS[action].label, reason=reason)


class Outbox:
    """Holds every send of this process, moves each through its states, and journals each move.

    `RequestHandler` puts in what a person asked for, and `Automation` what the cycle or autopilot wants.
    Only the agent's owner puts anything in. No send goes twice.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.sends: list[Send] = []
        self.may_send: Callable[[Send], bool] = lambda _: True
        """Asked just before each send. `Ownership` uses it to look for a stop, and to store the send."""
        self.holds_notes: Callable[[Snapshot], bool] = lambda _: False
        """`Automation` uses it to have a run's last turn judged before a note begins another."""

    @property
    def queued(self) -> list[Send]:
        """What people asked for that is still waiting, oldest first."""
        return [it for it in self.sends if it.state is SendState.WAITING and not it.order.is_automatic]

    @property
    def waiting(self) -> Send | None:
        return next(iter(self.queued), None)

    @property
    def deliveries(self) -> list[Send]:
        """Those that have gone, and have no proof yet."""
        return [it for it in self.sends if it.state is SendState.SENT]

    def put(
        self,
        order: Order,
        channel: Channel | None,
        snapshot: Snapshot,
        *,
        is_forced: bool,
        request: Request | None = None,
    ) -> None:
        """Tries a person's send at once.

        It replaces its asker's waiting send if it has to wait too, or if it is the same action and has gone.
        """
        request = (request or Request(order.action))._replace(is_forced=is_forced)
        send = self.add(order, request, snapshot)
        self.attempt(send, channel, snapshot)
        is_repeat = send.state is SendState.SENT and order.action is not Action.NOTE

        def is_replaced(old: Send) -> bool:
            is_outdone = send.state is SendState.WAITING or (is_repeat and old.order.action is order.action)
            is_own = old is not send and old.request.asker == request.asker
            return is_own and is_outdone and not _must_arrive(old.request)

        self.drop(REPLACED, only=is_replaced)

    def add(self, order: Order, request: Request, snapshot: Snapshot) -> Send:
        """A new waiting send. An automatic one is tried only by its maker, for as long as that wants it."""
        deadline = None if request.wait is None else snapshot.clock + request.wait
        over = [it for it in self.sends if it.state in (SendState.PROVEN, SendState.FAILED)]
        self.sends = [it for it in self.sends if it not in over[:-KEPT_WHEN_OVER]]
        self.sends.append(Send(order, request, snapshot.place, deadline))
        return self.sends[-1]

    def withdraw(self, send: Send | None) -> None:
        """Forgets a send that its maker no longer wants, unless it has gone."""
        self.sends = [it for it in self.sends if it is not send or it.state is not SendState.WAITING]

    def expect(self, receipt: Receipt, snapshot: Snapshot, request: str = "") -> None:
        """Looks for the proof of words that were sent from somewhere else."""
        order = Order(receipt.action, Phrase(receipt.text, receipt.text))
        self.add(order, Request(receipt.action, id=request), snapshot).mark_sent(receipt, snapshot.clock)

    def drop(
        self, reason: Message, status: Status = Status.NOTICE, only: Callable[[Send], bool] = lambda _: True
    ) -> None:
        """Fails the queued sends, or those that `only` picks."""
        for send in filter(only, self.queued):
            send.fail(reason)
            self._journal_failure(send, not_sent(send.order.action, reason), status)

    def step(self, channel: Channel | None, snapshot: Snapshot) -> bool:
        """Follows what has gone, and tries what is queued. True if a queued send went or failed."""
        for send in self.deliveries:
            look_for_proof(send, snapshot)
            self._journal_proof(send)
        self.drop(msg("you stopped the agent"), only=lambda it: _was_stopped_since(it, snapshot))
        queued = self.queued
        for place, send in enumerate(queued):
            self.attempt(send, channel, snapshot, ahead=queued[:place])
            if send.state is not SendState.WAITING:
                return True  # after a send this snapshot is out of date
        return False

    def attempt(
        self, send: Send, channel: Channel | None, snapshot: Snapshot, ahead: Iterable[Send] = ()
    ) -> None:
        """One try of a waiting send."""
        if objection := _objection(send, snapshot):
            send.fail(objection)
        elif channel is None:
            send.fail(msg("the agent has exited"))
        elif send.order.action is Action.NOTE and self.holds_notes(snapshot):
            hold(send, snapshot)
        else:
            attempt(send, channel, snapshot, self.may_send, ahead)
        if send.receipt:
            self._journal_sent(send, send.receipt, snapshot)
            self._after_note(send, snapshot)
        elif send.failure:
            self._journal_failure(send, not_sent(send.order.action, send.failure))

    def _journal_sent(self, send: Send, receipt: Receipt, snapshot: Snapshot) -> None:
        label, words = ACTIONS[receipt.action].label, mask_secrets(receipt.text)[0]
        if send.request.steer is Steer.ANSWER:
            words = f"{note_id(words)}: {MASK}"
        text = msg("{action} sent", action=label)
        if _is_step_of_cycle(send):
            text = msg("cycle: sent {text}", text=shorten(words, 120))
        elif snapshot.state is AgentState.BUSY:
            text = msg("{action} sent; waiting for the agent to read it", action=label)
        self._journal.add(Status.SENT, text, Step(send.request.id, receipt.action, words, snapshot.channel))

    def _after_note(self, send: Send, snapshot: Snapshot) -> None:
        """Tells the stores that a note has gone."""
        request, sent_id = send.request, note_id(send.order.phrase.idle)
        project = self._journal.project_of(request.id) or snapshot.project
        if sent_id:
            Notes(project).mark_sent(sent_id)
        if request.steer is Steer.REVISE and request.turn is not None:
            from sessionwatch.changes.verdicts import mark_turn_sent_back

            mark_turn_sent_back(project, request.turn)
        elif request.steer is Steer.ANSWER and request.task and not request.is_from_agent:
            from sessionwatch.reports.report import record_answer  # the first frame does not need the report

            record_answer(snapshot.project, request.task, request.text)

    def _journal_proof(self, send: Send) -> None:
        label = ACTIONS[send.order.action].label
        if send.failure:
            self._journal_failure(send, msg("{action} failed: {reason}", action=label, reason=send.failure))
        elif send.state is SendState.PROVEN and not _is_step_of_cycle(send):
            self._journal.add(
                Status.DELIVERED, msg("{action} delivered", action=label), Step(send.request.id)
            )

    def _journal_failure(self, send: Send, text: Message, status: Status = Status.FAILED) -> None:
        if send.receipt is None:
            text = keep_for_a_run(send.request, text, self._journal)
        if not _is_step_of_cycle(send):
            self._journal.add(status, text, Step(send.request.id, is_refused=True))


def keep_for_a_run(request: Request, failure: Message, journal: Journal) -> Message:
    """Keeps a note that was not sent, if nobody would send it again. Returns what its asker is told."""
    if _must_arrive(request) and (project := journal.project_of(request.id)):
        with contextlib.suppress(Refusal):
            KeptRequests(project).keep(request, has_failed=True)
            return msg("{failure}; it is kept for the next run", failure=failure)
    return failure


def _must_arrive(request: Request) -> bool:
    """The user was told that it is kept, or the task's verdict already says that it has gone."""
    is_kept = request.is_kept and request.steer is not Steer.NEWS
    return is_kept or (request.steer is Steer.REVISE and request.task is not None)


def _is_step_of_cycle(send: Send) -> bool:
    """The cycle journals its own outcome, so that its asker does not take one step for the whole."""
    return send.request.action is Action.CYCLE


def _was_stopped_since(send: Send, snapshot: Snapshot) -> bool:
    """Once the user has stopped the agent in its own pane, a waiting send must not start it again."""
    events = snapshot.events_after(send.asked_at) if send.asked_at.session_id == snapshot.session.id else []
    is_stopped = any(event.kind is EventKind.INTERRUPT or snapshot.is_halt(event) for event in events)
    return send.order.needs_idle and is_stopped


def _objection(send: Send, snapshot: Snapshot) -> Message | None:
    """Asked at each try, since a compaction or more work can make an action wrong while it waits."""
    action = send.order.action
    if send.request.is_forced or send.order.is_automatic:
        return None
    is_at_rest = snapshot.state not in (AgentState.BUSY, AgentState.WAITING)
    if action is Action.COMPACT and is_at_rest and not is_saved(snapshot):
        return msg("the work is not saved; send save first, or use --force")
    wrong = mixup(action, snapshot)
    return wrong.why if wrong else None
