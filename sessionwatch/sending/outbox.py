"""The queue and its route."""

from collections.abc import Callable, Iterable

from sessionwatch.agents.driver import AddsContext, Channel, Follower, TurnControl
from sessionwatch.agents.registry import direct_channel
from sessionwatch.config.values import say
from sessionwatch.journal.writer import Journal, mark_told, untold
from sessionwatch.model.actions import ACTIONS, Action, Steer
from sessionwatch.model.agent import Agent, AgentState, EventKind
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.orders import Clearance, Obstacle, Order, Phrase, Receipt, Request, Status
from sessionwatch.model.saving import is_saved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg, shorten
from sessionwatch.monitor.advice import mixup
from sessionwatch.sending.guard import Guard
from sessionwatch.sending.send import Send, SendState, attempt, look_for_proof
from sessionwatch.tasks.workflows.wording import typed_paths

# SEAM The one queue of sends to an agent.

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

    @property
    def queued(self) -> list[Send]:
        """What people asked for that is still waiting, oldest first. Each asker has at most one."""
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
        guard: Channel | None,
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
        self.attempt(send, guard, snapshot)
        is_repeat = send.state is SendState.SENT and order.action is not Action.NOTE

        def is_replaced(old: Send) -> bool:
            is_outdone = send.state is SendState.WAITING or (is_repeat and old.order.action is order.action)
            return old is not send and old.request.asker == request.asker and is_outdone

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

    def step(self, guard: Channel | None, snapshot: Snapshot) -> bool:
        """Follows what has gone, and tries what is queued. True if a queued send went or failed."""
        for send in self.deliveries:
            look_for_proof(send, snapshot)
            self._journal_proof(send)
        self.drop(msg("you stopped the agent"), only=lambda it: _was_stopped_since(it, snapshot))
        queued = self.queued
        for place, send in enumerate(queued):
            self.attempt(send, guard, snapshot, ahead=queued[:place])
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
        else:
            attempt(send, channel, snapshot, self.may_send, ahead)
        if send.receipt:
            self._journal_sent(send, send.receipt, snapshot)
        elif send.failure:
            self._journal_failure(send, not_sent(send.order.action, send.failure))

    def _journal_sent(self, send: Send, receipt: Receipt, snapshot: Snapshot) -> None:
        label, words = ACTIONS[receipt.action].label, mask_secrets(receipt.text)[0]
        text = msg("{action} sent", action=label)
        if _is_step_of_cycle(send):
            text = msg("cycle: sent {text}", text=shorten(words, 120))
        elif snapshot.state is AgentState.BUSY:
            text = msg("{action} sent; waiting for the agent to read it", action=label)
        values = {"action": receipt.action, "words": words, "channel": snapshot.channel}
        self._journal.add(Status.SENT, text, request=send.request.id, **values)
        if (request := send.request).steer is Steer.ANSWER and request.task and not request.is_from_agent:
            from sessionwatch.reports.report import record_answer  # the first frame does not need the report

            record_answer(snapshot.project, request.task, request.text)

    def _journal_proof(self, send: Send) -> None:
        label = ACTIONS[send.order.action].label
        if send.failure:
            self._journal_failure(send, msg("{action} failed: {reason}", action=label, reason=send.failure))
        elif send.state is SendState.PROVEN and not _is_step_of_cycle(send):
            self._journal.add(
                Status.DELIVERED, msg("{action} delivered", action=label), request=send.request.id
            )

    def _journal_failure(self, send: Send, text: Message, status: Status = Status.FAILED) -> None:
        if not _is_step_of_cycle(send):
            self._journal.add(status, text, request=send.request.id, is_refused=True)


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


# SEAM Chooses how words reach one agent: through its own channel while that works, else through the keys.


class Router:
    """The `Channel` that the outbox sends through.

    The channel is chosen before anything is sent, and no order is tried on a second one. It also sees to it
    that the agent hears of an undo with its next prompt.
    """

    def __init__(self, agent: Agent, follower: Follower, snapshot: Snapshot, language: str) -> None:
        self.agent, self._snapshot, self._language = agent, snapshot, language
        self._keys = Guard(agent, agent.pane, follower) if agent.pane else None
        self._direct: Channel | None = None
        self._commands: frozenset[str] = frozenset()
        self._avoids_state_folder = False

    def follow(self, snapshot: Snapshot, *, is_state_lost: bool = False) -> None:
        """Call at each step. The agent's own channel needs the state folder, and the keys do not."""
        self._snapshot, self._avoids_state_folder = snapshot, is_state_lost and self._keys is not None
        commands = frozenset(it.idle.split()[0] for it in snapshot.phrases.values() if it.idle[:1] == "/")
        if commands != self._commands:
            self._commands, self._direct = commands, None

    def look(self) -> Clearance:
        channel = self._choose(is_automatic=False)
        return channel.look() if channel else Clearance(Obstacle.GONE)

    def inspect(self, order: Order) -> Clearance:
        channel = self._choose(is_automatic=order.is_automatic)
        return channel.inspect(order) if channel else Clearance(Obstacle.GONE)

    def submit(self, order: Order) -> str | Obstacle:
        channel, project = self._choose(is_automatic=order.is_automatic), self._snapshot.project
        if channel is None:
            return Obstacle.GONE
        news = () if order.action in (Action.COMPACT, Action.CLEAR) else untold(project)
        result = channel.submit(order._replace(phrase=order.phrase.followed_by(self._words_for(news))))
        if news and isinstance(result, str):
            mark_told(project, news)
        return result

    def interrupt(self) -> Obstacle | None:
        channel = self._choose(is_automatic=False)
        obstacle = channel.interrupt() if channel else Obstacle.GONE
        # Nothing was sent: the client is busy with something that only Escape reaches, such as compacting.
        return self._keys.interrupt() if obstacle is Obstacle.NO_TURN and self._keys else obstacle

    def last_key_at(self) -> float:
        channel = self._own_channel() or self._keys
        return channel.last_key_at() if channel else 0

    def hold_compaction(self, is_held: bool) -> None:
        if isinstance(direct := self._own_channel(), TurnControl):
            direct.hold_compaction(is_held)

    def end_turn(self) -> None:
        if isinstance(direct := self._own_channel(), TurnControl):
            direct.end_turn()

    def add_context(self) -> None:
        """Gives a client that can take them the words that need no prompt of ours."""
        direct, project, progress = self._own_channel(), self._snapshot.project, self._snapshot.progress
        if not isinstance(direct, AddsContext):
            return
        if names := typed_paths([*progress.checkpoint_files, *filter(None, [progress.rule_file])], project):
            keep = msg("Keep in the summary: the task in hand, how far it has got, and every open question.")
            reread = msg(
                "The conversation was compacted. Reread {files} before you go on.", files=", ".join(names)
            )
            direct.guide_compactions(say(keep, self._language), say(reread, self._language))
        if (news := untold(project)) and direct.tell_with_next_prompt(self._words_for(news)):
            mark_told(project, news)

    def _words_for(self, news: tuple[Message, ...]) -> str:
        sentences = " ".join(say(it, self._language) for it in news)
        return sentences and say(msg("From sessionwatch: {news}", news=sentences), self._language)

    def _choose(self, *, is_automatic: bool) -> Channel | None:
        direct = self._own_channel()
        if direct is None:
            return self._keys
        # After the user's Escape the client takes only the user's words, and a pressed key is theirs.
        if self._keys and not is_automatic and direct.look().obstacle is Obstacle.STOPPED_BY_YOU:
            return self._keys
        return direct

    def _own_channel(self) -> Channel | None:
        if self._snapshot.direct_channel is None or self._avoids_state_folder:
            return None
        self._direct = self._direct or direct_channel(self.agent, self._commands)
        return self._direct
