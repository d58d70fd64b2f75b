"""What the agent's owner does about one request."""

from collections.abc import Callable

from sessionwatch.agents.channel import Channel
from sessionwatch.config.settings import Settings
from sessionwatch.control.automating.automation import Automation
from sessionwatch.control.automating.cycle import CycleStep
from sessionwatch.control.journal import Journal
from sessionwatch.control.request import Request
from sessionwatch.control.sending.availability import disabled, unreachable
from sessionwatch.control.sending.outbox import Outbox, not_sent
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.orders import Obstacle, Order, Status
from sessionwatch.core.snapshot import Snapshot

_REPLACED = msg("a newer action replaced it")


def refuse(journal: Journal, request: Request, reason: Message) -> None:
    text = not_sent(request.action, reason)
    if request.action is Action.AUTOPILOT:
        text = msg("autopilot cannot start: {reason}", reason=reason)
    journal.add(Status.FAILED, text, request=request.id, is_refused=True)


class Answering:
    def __init__(
        self,
        journal: Journal,
        outbox: Outbox,
        automation: Automation,
        settings: Settings,
        is_mine: Callable[[str], bool],
    ) -> None:
        self._journal, self._outbox, self._automation = journal, outbox, automation
        self._settings, self._is_mine = settings, is_mine

    def answer(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> str | None:
        """Returns words for the clipboard, where there is no agent to give them to."""
        try:
            return self._accept(request, channel, snapshot)
        except Refusal as refusal:
            refuse(self._journal, request, refusal.reason)
        return None

    def _accept(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> str | None:
        action = request.action
        if ACTIONS[action].halts:
            pressed = msg("you pressed {action}", action=ACTIONS[action].label)
            self._automation.halt(pressed)
            # A halt that sends nothing must leave the stop that was sent round us.
            self._outbox.drop(
                pressed, only=lambda it, _: not (request.only_halts and ACTIONS[it.action].halts)
            )
        if action is Action.CANCEL:
            self._cancel(request)
        elif request.only_halts:
            self._automation.halt(msg("you switched it off"))
        elif action is Action.AUTOPILOT:
            self._begin_autopilot(request, snapshot)
        elif reason := disabled(action, snapshot, read_only=False):
            raise Refusal(reason)
        elif action is Action.CYCLE:
            self._begin_cycle(request, snapshot)
        elif action is Action.INTERRUPT:
            self._interrupt(request, channel, snapshot)
        else:
            return self._post(request, channel, snapshot)
        return None

    def _begin_autopilot(self, request: Request, snapshot: Snapshot) -> None:
        automation = self._automation
        if automation.run and request.is_forced and self._is_mine(request.id):
            return  # it has been taken over
        if reason := unreachable(snapshot):
            raise Refusal(reason)
        if automation.run or request.is_forced:
            raise Refusal(
                msg("it is already driving this agent") if automation.run else msg("the run has ended")
            )
        automation.begin_autopilot(snapshot, self._settings.max_steps, request.bounds)
        automation.keep_awake()

    def _begin_cycle(self, request: Request, snapshot: Snapshot) -> None:
        if request.wait == 0 and snapshot.state in (AgentState.BUSY, AgentState.WAITING):
            raise Refusal((Obstacle.BUSY if snapshot.state is AgentState.BUSY else Obstacle.DIALOG).value)
        self._automation.begin_cycle(
            snapshot, compact_anyway=request.is_forced, request=request.id, wait=request.wait
        )
        self._outbox.drop(_REPLACED, only=lambda order, _: order.action is not Action.NOTE)

    def _post(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> str | None:
        action, cycle = request.action, self._automation.cycle
        order = Order(action, request.phrase or snapshot.phrases[action], ACTIONS[action].waits_for_idle)
        if reason := unreachable(snapshot):
            return self._copy(order, request, reason)
        if order.needs_idle and cycle and self._automation.is_cycling:
            if cycle.step is not CycleStep.SAVE or request.wait == 0:
                raise Refusal(msg("the cycle is under way"))
            self._automation.cancel_cycle(_REPLACED)
        self._outbox.put(
            order, channel, snapshot, is_forced=request.is_forced, request=request.id, wait=request.wait
        )
        return None

    def _copy(self, order: Order, request: Request, reason: Message) -> str:
        if request.wait is not None or not self._is_mine(request.id):
            raise Refusal(reason)
        words = order.phrase.idle
        self._journal.add(
            Status.NOTICE, msg("Copied “{words}” to the clipboard: {reason}", words=words, reason=reason)
        )
        return words

    def _cancel(self, request: Request) -> None:
        automation, outbox, cancelled = self._automation, self._outbox, msg("you cancelled it")
        if request.text:
            if automation.cycle_terms.request == request.text:
                automation.cancel_cycle(cancelled)
            outbox.drop(cancelled, only=lambda _, terms: terms.request == request.text)
        elif outbox.waiting or automation.is_cycling or automation.obstacle:
            # Autopilot would only begin the cancelled step again.
            if automation.is_cycling or not outbox.waiting:
                automation.halt(cancelled)
            outbox.drop(cancelled)
        else:
            automation.cycle = None
            self._journal.add(Status.NOTICE, msg("Nothing is waiting."))

    def _interrupt(self, request: Request, channel: Channel | None, snapshot: Snapshot) -> None:
        if channel is None or snapshot.state is AgentState.LIMITED:
            raise Refusal(msg("the agent is not busy"))
        if obstacle := channel.interrupt():
            raise Refusal(obstacle.value)
        status, text = Status.DELIVERED, msg("turn interrupted")
        if channel.look().is_busy:
            status, text = Status.SENT, msg("Escape sent, but the agent is still busy")
            if snapshot.session.in_vim_insert and not snapshot.direct_channel:
                text = msg("Escape left vim's insert mode; interrupt once more")
        if names := ", ".join(job.name for job in snapshot.session.jobs)[:120]:
            text = msg("{outcome}; still running: {names}", outcome=text, names=names)
        self._journal.add(status, text, request=request.id, action=request.action, channel=snapshot.channel)
