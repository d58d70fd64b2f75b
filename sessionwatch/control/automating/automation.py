"""Runs the cycle and autopilot: feeds them snapshots, and carries out what they ask for."""

from sessionwatch.control.automating import autopilot as piloting
from sessionwatch.control.automating import cycle as cycling
from sessionwatch.control.automating.autopilot import Autopilot
from sessionwatch.control.automating.cycle import Cycle, CycleStep
from sessionwatch.control.journal import Journal
from sessionwatch.control.sending.courier import Courier
from sessionwatch.control.sending.guard import Guard
from sessionwatch.control.sending.outbox import Outbox
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.advice import Advice
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.alerts import Alert
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.orders import Obstacle, Order, Receipt, Status
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.system.locks import Lock


class Automation:
    def __init__(self, journal: Journal, outbox: Outbox) -> None:
        self._journal, self._outbox = journal, outbox
        self._courier: Courier | None = None
        self._lock: Lock | None = None
        self._is_pilots_cycle = False
        self.cycle: Cycle | None = None
        self.pilot: Autopilot | None = None
        self.alerts: list[Alert] = []

    @property
    def is_cycling(self) -> bool:
        return self.cycle is not None and not self.cycle.step.is_over

    @property
    def obstacle(self) -> Obstacle | None:
        return self._courier.obstacle if self._courier else None

    def begin_cycle(self, snapshot: Snapshot, *, compact_anyway: bool = False) -> None:
        if self.is_cycling:
            raise Refusal(msg("the cycle is under way"))
        if compact_anyway and not (self.cycle and cycling.can_compact_anyway(self.cycle, snapshot)):
            raise Refusal(msg("the conversation has moved on"))
        self.cycle = cycling.begin(snapshot, CycleStep.COMPACT if compact_anyway else CycleStep.SAVE)
        self._courier, self._is_pilots_cycle = None, False

    def begin_autopilot(self, snapshot: Snapshot, max_steps: int) -> None:
        if snapshot.agent is None or piloting.why_not(snapshot):
            raise Refusal(piloting.why_not(snapshot) or msg("no agent was found"))
        lock = Lock(f"autopilot-{snapshot.agent.pid}", snapshot.agent.folder)
        if not lock.acquire():
            raise Refusal(msg("another monitor's autopilot is driving this agent"))
        self._lock, self.pilot = lock, piloting.begin(snapshot, max_steps)
        self._journal.add(Status.NOTICE, msg("autopilot on"))

    def halt(self, reason: Message) -> None:
        """The user's own doing, so it raises no alert."""
        self.cancel_cycle(reason)
        self._switch_off(reason)

    def cancel_cycle(self, reason: Message) -> None:
        if self.is_cycling:
            self._journal.add(Status.NOTICE, msg("cycle stopped: {reason}", reason=reason))
        self.cycle = self._courier = None

    def step(self, guard: Guard | None, snapshot: Snapshot) -> None:
        if self.pilot:
            self._fly(self.pilot, guard, snapshot)
        if self.cycle and self.is_cycling:
            self.cycle = self._turn(self.cycle, guard, snapshot)
            self._report_end(self.cycle)

    def _turn(self, cycle: Cycle, guard: Guard | None, snapshot: Snapshot) -> Cycle:
        cycle = cycling.advance(cycle, snapshot)
        order = cycling.order_for(cycle, snapshot)
        if order is None or guard is None:
            self._courier = None
            return cycle
        receipt, failure = self._carry(order, guard, snapshot)
        if receipt:
            self._journal.add(Status.SENT, msg("cycle: sent {text}", text=receipt.text))
            return cycling.sent(cycle, receipt, snapshot)
        return cycle.stop(failure) if failure else cycle

    def _report_end(self, cycle: Cycle) -> None:
        if cycle.step is CycleStep.DONE:
            self._journal.add(Status.DELIVERED, msg("cycle done"))
        elif cycle.reason:
            stopped = msg("cycle stopped: {reason}", reason=cycle.reason)
            self._journal.add(Status.FAILED, stopped)
            if self._is_pilots_cycle:
                self._give_up(stopped)

    def _fly(self, pilot: Autopilot, guard: Guard | None, snapshot: Snapshot) -> None:
        is_occupied = self.is_cycling or bool(self._outbox.waiting or self._outbox.deliveries)
        self.pilot, advice = piloting.advance(pilot, snapshot, is_occupied=is_occupied)
        if self.pilot.off:
            self._give_up(self.pilot.off)
        elif advice and advice.action and guard:
            self._take(self.pilot, advice, advice.action, guard, snapshot)
        elif not self.is_cycling:
            self._courier = None

    def _take(
        self, pilot: Autopilot, advice: Advice, action: Action, guard: Guard, snapshot: Snapshot
    ) -> None:
        receipt = None
        if action is Action.CYCLE:
            self.begin_cycle(snapshot)
            self._is_pilots_cycle = True
        else:
            receipt, failure = self._carry(Order(action, snapshot.phrases[action], True), guard, snapshot)
            if failure:
                self._give_up(failure)
            if receipt is None:
                return
        step = msg("autopilot: {action} ({why})", action=ACTIONS[action].label, why=advice.text)
        self._journal.add(Status.NOTICE, step)
        if receipt:
            self._outbox.expect(receipt, snapshot)
        self.pilot = piloting.moved(pilot, action, receipt, snapshot)

    def _carry(self, order: Order, guard: Guard, snapshot: Snapshot) -> tuple[Receipt | None, Message | None]:
        if self._courier is None or self._courier.order != order:
            self._courier = Courier(order, is_automatic=True)
        courier = self._courier
        receipt = courier.attempt(guard, snapshot)
        if receipt or courier.failure:
            self._courier = None
        return receipt, courier.failure

    def _give_up(self, reason: Message) -> None:
        if self.pilot:
            self.alerts.append(Alert(AlertKind.AUTOPILOT, msg("autopilot off: {reason}", reason=reason)))
        # A cycle that has sent nothing ends with it; one that has is safer completed.
        if self._is_pilots_cycle and self.cycle and self.cycle.step is CycleStep.SAVE:
            self.cycle = None
        self._switch_off(reason)

    def _switch_off(self, reason: Message) -> None:
        if self.pilot and self._lock:
            self._journal.add(Status.NOTICE, msg("autopilot off: {reason}", reason=reason))
            self._lock.release()
        self.pilot = self._lock = None
        if not self.is_cycling:
            self._courier = None
