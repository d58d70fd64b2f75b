"""Runs the cycle and autopilot: feeds them snapshots, and carries out what they ask for."""

from typing import TYPE_CHECKING

from sessionwatch.agents.channel import Channel, TurnControl
from sessionwatch.config.settings import Settings
from sessionwatch.control.automating import cycle as cycling
from sessionwatch.control.automating.cycle import Cycle, CycleStep
from sessionwatch.control.journal import Journal
from sessionwatch.control.sending.courier import Courier
from sessionwatch.control.sending.outbox import Outbox, Terms, not_sent, sent_values
from sessionwatch.core.actions import Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.alerts import Alert
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.orders import Obstacle, Order, Receipt, Status
from sessionwatch.core.run import Bounds, EndReason
from sessionwatch.core.snapshot import Snapshot

if TYPE_CHECKING:  # most monitors never need autopilot, and the first frame should not wait for it
    from sessionwatch.control.automating.pilot import Autopilot, StoredRun
    from sessionwatch.control.automating.run import Run

RENEWS_HOLD_EVERY = 2.0
_NO_BOUNDS = Bounds()


class Automation:
    def __init__(self, journal: Journal, outbox: Outbox, settings: Settings | None = None) -> None:
        self._journal, self._outbox, self._settings = journal, outbox, settings or Settings()
        self._courier: Courier | None = None
        self._held_at: float | None = None
        self._ended_turn_of: Receipt | None = None
        self.cycle: Cycle | None = None
        self.cycle_terms = Terms()
        self.run: Run | None = None
        self.alerts: list[Alert] = []

    @property
    def pilot(self) -> "Autopilot | None":
        return self.run.pilot if self.run else None

    @property
    def is_cycling(self) -> bool:
        return self.cycle is not None and not self.cycle.step.is_over

    @property
    def obstacle(self) -> Obstacle | None:
        return self._courier.obstacle if self._courier else None

    def begin_cycle(
        self,
        snapshot: Snapshot,
        *,
        compact_anyway: bool = False,
        request: str = "",
        wait: float | None = None,
    ) -> None:
        if self.is_cycling:
            raise Refusal(msg("the cycle is under way"))
        if compact_anyway and not (self.cycle and cycling.can_compact_anyway(self.cycle, snapshot)):
            raise Refusal(msg("the conversation has moved on"))
        self.cycle = cycling.begin(snapshot, CycleStep.COMPACT if compact_anyway else CycleStep.SAVE)
        self._courier = None
        self.cycle_terms = Terms(request, deadline=None if wait is None else snapshot.clock + wait)

    def begin_autopilot(self, snapshot: Snapshot, max_steps: int, bounds: Bounds = _NO_BOUNDS) -> None:
        from sessionwatch.control.automating.run import Run

        self.run = Run.begin(self._journal, self._settings._replace(max_steps=max_steps), snapshot, bounds)

    def take_over_run(self, stored: "StoredRun", settings: Settings, snapshot: Snapshot) -> None:
        from sessionwatch.control.automating.run import Run

        self.run = Run(self._journal, settings, snapshot, stored)
        self.run.keep_awake()

    def keep_awake(self) -> None:
        if self.run:
            self.run.keep_awake()

    def let_go(self) -> None:
        """Another process goes on from the stored state."""
        if self.run:
            self.run.close(is_handed_over=True)
        self.run = self.cycle = self._courier = self._held_at = None

    def halt(self, reason: Message, why: EndReason = EndReason.USER) -> None:
        self.cancel_cycle(reason)
        if self.run:
            self.run.pilot = self.run.pilot.end(why, reason)
            self._end_run(self.run)

    def cancel_cycle(self, reason: Message) -> None:
        if self.is_cycling:
            stopped = msg("cycle stopped: {reason}", reason=reason)
            self._journal.add(Status.NOTICE, stopped, request=self.cycle_terms.request, is_refused=True)
        self.cycle = self._courier = None

    def step(self, guard: Channel | None, snapshot: Snapshot) -> None:
        if self.run:
            self._step_run(self.run, guard, snapshot)
        if self.cycle and self.is_cycling:
            self.cycle = self._step_cycle(self.cycle, guard, snapshot)
            self._report_end(self.cycle, snapshot)
            self._give_up_if_late(self.cycle, snapshot)
        if self.run:
            self.alerts += self.run.publish()
        if self.run and self.run.pilot.off:
            self._end_run(self.run)
        self.steer_turn(guard, snapshot)

    def steer_turn(self, channel: Channel | None, snapshot: Snapshot) -> None:
        """Keeps the client from compacting ahead of a save, and from working on after one."""
        if not isinstance(channel, TurnControl):
            return
        cycle = self.cycle if self.is_cycling else None
        # Under autopilot one large reply can carry ctx past red and past the client's own threshold at once.
        wants_hold = cycle.step in (CycleStep.SAVE, CycleStep.SAVING) if cycle else self.run is not None
        if wants_hold and (self._held_at is None or snapshot.clock - self._held_at >= RENEWS_HOLD_EVERY):
            self._held_at = snapshot.clock
            channel.hold_compaction(True)
        elif not wants_hold and self._held_at is not None:
            self._held_at = None
            channel.hold_compaction(False)
        if cycle and cycle.receipt != self._ended_turn_of and cycling.has_gone_back_to_work(cycle, snapshot):
            self._ended_turn_of = cycle.receipt
            channel.end_turn()

    def _step_cycle(self, cycle: Cycle, channel: Channel | None, snapshot: Snapshot) -> Cycle:
        before = cycle
        self.cycle = cycle = cycling.advance(
            cycle, snapshot
        )  # what is stored before a send must be this step
        if (
            before.is_fresh
            and before.step is CycleStep.COMPACTING
            and cycle.position < 0
            and not cycle.reason
        ):
            self._journal.record_compaction(msg("cleared"), saved=True, cleared=True)
        order = cycling.order_for(cycle, snapshot)
        if order is None or channel is None:
            self._courier = None
            return cycle
        courier, receipt = self._carry(self.run.worded(order) if self.run else order, channel, snapshot)
        if receipt is None:
            if self.run and cycle.is_automatic and courier.failure and courier.obstacle:
                self.run.could_not_send(courier.obstacle, courier.failure)
            return cycle.stop(courier.failure) if courier.failure else cycle
        text = msg("cycle: sent {text}", text=receipt.text)
        self._journal.add(
            Status.SENT, text, request=self.cycle_terms.request, **sent_values(receipt, snapshot)
        )
        if self.run:
            self.run.expect(receipt)
        return cycling.sent(cycle, receipt, snapshot)

    def _give_up_if_late(self, cycle: Cycle, snapshot: Snapshot) -> None:
        """The cycle's own courtesy pauses are no reason to refuse it."""
        deadline, obstacle = self.cycle_terms.deadline, self.obstacle
        if (
            cycle.step is not CycleStep.SAVE
            or cycle.has_asked_again
            or deadline is None
            or snapshot.clock < deadline
        ):
            return
        obstacle = Obstacle.DIALOG if snapshot.state is AgentState.WAITING else obstacle
        if obstacle and obstacle not in (Obstacle.SETTLING, Obstacle.TYPING):
            text = not_sent(Action.CYCLE, obstacle.value)
            self._journal.add(Status.FAILED, text, request=self.cycle_terms.request, is_refused=True)
            self.cycle = self._courier = None

    def _report_end(self, cycle: Cycle, snapshot: Snapshot) -> None:
        if cycle.step is CycleStep.DONE:
            self._journal.add(Status.DELIVERED, msg("cycle done"), request=self.cycle_terms.request)
        elif cycle.step.is_over and cycle.reason:
            stopped = msg("cycle stopped: {reason}", reason=cycle.reason)
            is_unsaved = cycle.step is CycleStep.UNSAVED or None
            self._journal.add(
                Status.FAILED,
                stopped,
                request=self.cycle_terms.request,
                is_refused=True,
                is_unsaved=is_unsaved,
            )
            if self.run and cycle.is_automatic:
                self.run.cycle_stopped(cycle, stopped, snapshot)

    def _step_run(self, run: "Run", channel: Channel | None, snapshot: Snapshot) -> None:
        is_occupied = self.is_cycling or bool(self._outbox.waiting or self._outbox.deliveries)
        advice = run.advance(snapshot, is_occupied=is_occupied)
        if advice is None or advice.action is None or channel is None:
            self._courier = self._courier if self.is_cycling else None
        elif advice.action is Action.CYCLE:
            self.cycle, self.cycle_terms, self._courier = run.begin_cycle(advice, snapshot), Terms(), None
        else:
            courier, receipt = self._carry(run.order_for(advice, advice.action, snapshot), channel, snapshot)
            if receipt:
                run.moved(advice, receipt, snapshot)
                self._outbox.expect(receipt, snapshot)
            elif courier.failure and courier.obstacle:
                run.could_not_send(courier.obstacle, courier.failure)

    def _carry(self, order: Order, channel: Channel, snapshot: Snapshot) -> tuple[Courier, Receipt | None]:
        if self._courier is None or self._courier.order != order:
            self._courier = Courier(order, is_automatic=True)
        courier = self._courier
        receipt = courier.attempt(channel, snapshot)
        if receipt or courier.failure:
            self._courier = None
        return courier, receipt

    def _end_run(self, run: "Run") -> None:
        self.run = None
        self.alerts += run.end()
        if self.cycle and self.cycle.is_automatic and self.is_cycling:
            self.cycle = None  # its resume would set the agent to work with nobody watching
        if not self.is_cycling:
            self._courier = None
