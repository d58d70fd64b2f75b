"""Runs the cycle and autopilot: feeds them snapshots, and puts what they want sent in the outbox."""

from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.agents.driver import Channel
from sessionwatch.config.values import Settings
from sessionwatch.journal import records
from sessionwatch.journal.writer import Journal
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import CycleStep, Obstacle, Order, Request, Status
from sessionwatch.model.progress import ListPin
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.saving import is_saved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.monitor.attention import Alert
from sessionwatch.sending import cycle as cycling
from sessionwatch.sending.cycle import Cycle, CycleMode
from sessionwatch.sending.outbox import Outbox, not_sent
from sessionwatch.sending.send import Send, SendState

if TYPE_CHECKING:  # most monitors never need autopilot, and the first frame should not wait for it
    from sessionwatch.autopilot.exchange import Move
    from sessionwatch.autopilot.run import Run, RunState
    from sessionwatch.autopilot.state import Autopilot

RENEWS_HOLD_EVERY = 2.0
_NO_BOUNDS, _NOBODYS = Bounds(), Request(Action.CYCLE)


class Handover(NamedTuple):
    """A run with all that it has under way, for the process that takes it into the background."""

    run: "RunState"
    cycle: Cycle | None
    cycle_request: Request
    send: Send | None
    sends: list[Send]
    pin: ListPin | None


class Automation:
    """Has at most one cycle, one run, and one send of theirs in the outbox.

    `Controller` calls `step` while this process owns the agent. The send is tried only for as long as its
    state machine still wants it, so nothing goes that was decided on an older snapshot.
    """

    def __init__(self, journal: Journal, outbox: Outbox, settings: Settings | None = None) -> None:
        self._journal, self._outbox, self._settings = journal, outbox, settings or Settings()
        self._send: Send | None = None
        self._held_at: float | None = None
        self._ended_turn_of: Send | None = None
        self.cycle: Cycle | None = None
        self.cycle_request = _NOBODYS
        self.run: Run | None = None
        self.alerts: list[Alert] = []
        outbox.holds_notes = self.holds_notes

    @property
    def pilot(self) -> "Autopilot | None":
        return self.run.pilot if self.run else None

    @property
    def pin(self) -> ListPin | None:
        """The run's list. Whoever reads the snapshots gives it to `Monitor.keep_to`."""
        return self.run.pin if self.run else None

    @property
    def is_cycling(self) -> bool:
        return self.cycle is not None and not self.cycle.step.is_over

    @property
    def obstacle(self) -> Obstacle | None:
        return self._send.obstacle if self._send and self._send.state is SendState.WAITING else None

    def holds_notes(self, snapshot: Snapshot) -> bool:
        """A note that began a turn now would have its changes and its reply taken for the last task's."""
        return self.run is not None and snapshot.is_at_rest and not self.run.is_between_turns

    def why_occupied(self) -> Message | None:
        """Why no other process can start a run now."""
        if self.run:
            return msg("it is already running")
        return msg("the cycle is under way") if self.is_cycling else None

    def begin_cycle(
        self, snapshot: Snapshot, *, compact_anyway: bool = False, request: Request = _NOBODYS
    ) -> None:
        is_offered = request.unsaved_at == snapshot.place or (
            self.cycle and cycling.can_compact_anyway(self.cycle, snapshot)
        )
        if self.is_cycling:
            raise Refusal(msg("the cycle is under way"))
        if compact_anyway and not is_offered:
            raise Refusal(msg("the conversation has moved on"))
        if snapshot.session.goal and snapshot.session.goal.is_active:
            raise Refusal(
                msg("the agent has an active /goal, which starts its own turns; pause or clear that first")
            )
        self._forget_send()
        self.cycle = cycling.begin(snapshot, CycleStep.COMPACT if compact_anyway else CycleStep.SAVE)
        self.cycle_request = request

    def begin_autopilot(self, snapshot: Snapshot, max_steps: int, bounds: Bounds = _NO_BOUNDS) -> None:
        from sessionwatch.autopilot.run import Run

        if self.run:
            raise Refusal(msg("it is already running"))
        self.run = Run.begin(self._journal, self._settings._replace(max_steps=max_steps), snapshot, bounds)

    def hand_over(self) -> Handover:
        assert self.run
        self._outbox.withdraw(self._send)
        state = self.run.close(is_handed_over=True)
        handover = Handover(state, self.cycle, self.cycle_request, self._send, self._outbox.sends, self.pin)
        self.run, self.cycle, self._send, self._held_at, self._outbox.sends = None, None, None, None, []
        return handover

    def take_over(self, handover: Handover, snapshot: Snapshot) -> None:
        from sessionwatch.autopilot.run import Run

        self.run = Run(self._journal, self._settings, snapshot, handover.run)
        self.cycle, self.cycle_request, self._outbox.sends = (
            handover.cycle,
            handover.cycle_request,
            handover.sends,
        )
        self._send = handover.send if handover.send in handover.sends else None

    def halt(self, reason: Message, why: EndReason = EndReason.USER) -> None:
        self.cancel_cycle(reason)
        if self.run:
            self.run.pilot = self.run.pilot.end(why, reason)
            self._end_run(self.run)

    def cancel_cycle(self, reason: Message) -> None:
        if self.is_cycling:
            stopped = msg("cycle stopped: {reason}", reason=reason)
            self._journal.add(Status.NOTICE, stopped, records.Step(self.cycle_request.id, is_refused=True))
            self._forget_send()
        self.cycle = None

    def step(self, guard: Channel | None, snapshot: Snapshot, state_failure: Message | None = None) -> None:
        if run := self.run:
            self._step_run(run, guard, snapshot, state_failure)
        if self.cycle and self.is_cycling and not (run and run.awaits_evidence(snapshot)):
            self._step_cycle(self.cycle, guard, run.with_evidence(snapshot) if run else snapshot)
        if run:
            run.publish()
            self.alerts, run.alerts = self.alerts + run.alerts, []
        if run and run.pilot.ended:
            self._end_run(run)
        self.steer_turn(guard, snapshot)

    def _step_run(
        self, run: "Run", channel: Channel | None, snapshot: Snapshot, state_failure: Message | None
    ) -> None:
        from sessionwatch.autopilot.events import send_failed
        from sessionwatch.autopilot.exchange import Inputs

        outbox, state_failure = self._outbox, state_failure or self._journal.failure
        if state_failure:
            self.cancel_cycle(state_failure)  # also one that the user asked for: its proof needs that folder
        if self._send and self._send.failure and not self.is_cycling:
            run.pilot, self._send = send_failed(run.pilot, self._send, snapshot), None
        inputs = Inputs(
            sends=outbox.sends,
            is_occupied=self.is_cycling or bool(outbox.deliveries),
            is_send_waiting=bool(outbox.waiting),
            state_failure=state_failure,
        )
        move = run.advance(snapshot, inputs)
        ending = run.pilot.ended or run.pilot.wrapping_up  # a finish saves too, and needs no compaction
        if self.cycle and self.cycle.mode.is_automatic and (ending or run.is_paused):
            self.cancel_cycle(ending.text if ending else msg("you typed to the agent"))
        if self.is_cycling:
            return
        if move and move.action is Action.CYCLE:
            self._begin_own_cycle(run, move, snapshot)
        elif (
            self._try(move and run.order_for(move, snapshot), Request(Action.AUTOPILOT), channel, snapshot)
            and move
        ):
            run.moved(move, snapshot)

    def _begin_own_cycle(self, run: "Run", move: "Move", snapshot: Snapshot) -> None:
        from sessionwatch.autopilot.moves import can_clear

        is_overflow = not run.pilot.trouble.is_overflow_mended
        if is_overflow and not is_saved(run.with_evidence(snapshot)):
            text = msg("the conversation became too long for the model, and was compacted with work unsaved")
            self._journal.write(text, records.Warned("unsaved"))
        mode = CycleMode(True, run.pilot.rules.bounds.is_fresh and can_clear(snapshot) and not is_overflow)
        self._forget_send()
        self.cycle = cycling.begin(snapshot, CycleStep.COMPACT if move.is_saved else CycleStep.SAVE)._replace(
            mode=mode
        )
        self.cycle_request = _NOBODYS
        run.moved(move, snapshot)

    def _step_cycle(self, before: Cycle, channel: Channel | None, snapshot: Snapshot) -> None:
        self.cycle = cycle = cycling.advance(before, self._send, snapshot)
        request = self.cycle_request
        # The asker's patience is for the first step. After that the cycle has to see its work through.
        is_first = cycle.step is CycleStep.SAVE and not cycle.save.is_second and request.wait is not None
        wait = max((request.wait or 0) - (snapshot.clock - cycle.started_at), 0) if is_first else None
        if self._try(cycling.order_for(cycle, snapshot), request._replace(wait=wait), channel, snapshot):
            self.cycle = cycling.sent(cycle, snapshot)
        elif self._send and self._send.failure and not cycle.step.is_over:
            self.cycle = cycle.stop(self._send.failure)
        if self.cycle.step.is_over:
            self._end_cycle(self.cycle, snapshot)

    def _end_cycle(self, cycle: Cycle, snapshot: Snapshot) -> None:
        send, request_id = self._send, self.cycle_request.id
        self._forget_send()
        if cycle.reason is None:
            if send and send.order.action is Action.CLEAR:
                self._journal.record_compaction(msg("cleared"), saved=True, cleared=True)
            self._journal.add(Status.DELIVERED, msg("cycle done"), records.Step(request_id))
            return
        unsent = send if send and send.failure and not send.receipt else None
        text = msg("cycle stopped: {reason}", reason=cycle.reason)
        text = not_sent(Action.CYCLE, cycle.reason) if unsent and unsent.deadline is not None else text
        unsaved_at = cycle.place.position if cycle.step is CycleStep.UNSAVED else None
        self._journal.add(
            Status.FAILED, text, records.Step(request_id, is_refused=True, unsaved_at=unsaved_at)
        )
        if (run := self.run) and cycle.mode.is_automatic:
            from sessionwatch.autopilot.events import cycle_stopped, send_failed

            run.pilot = (
                send_failed(run.pilot, unsent, snapshot)
                if unsent
                else cycle_stopped(run.pilot, cycle, text, snapshot)
            )

    def _try(
        self, order: Order | None, request: Request, channel: Channel | None, snapshot: Snapshot
    ) -> bool:
        """Makes `order` the one that waits, and tries it. True once it has gone."""
        order, send = order and order._replace(is_automatic=True), self._send
        if send and send.state is SendState.WAITING and (send.order != order or channel is None):
            self._forget_send()
        if order is None or channel is None:
            return False
        if self._send is None or self._send.state is not SendState.WAITING:
            self._send = self._outbox.add(order, request, snapshot)
        self._outbox.attempt(self._send, channel, snapshot)
        return self._send.state is SendState.SENT

    def _forget_send(self) -> None:
        self._outbox.withdraw(self._send)
        self._send = None

    def steer_turn(self, channel: Channel | None, snapshot: Snapshot) -> None:
        """Keeps the client from compacting ahead of a save, and from working on after one."""
        if channel is None:
            return
        cycle, run = self.cycle if self.is_cycling else None, self.run
        # Under autopilot one large reply can carry ctx past red and past the client's own threshold at once.
        wants_hold = cycle.step in (CycleStep.SAVE, CycleStep.SAVING) if cycle else run and not run.is_paused
        if wants_hold and (self._held_at is None or snapshot.clock - self._held_at >= RENEWS_HOLD_EVERY):
            self._held_at = snapshot.clock
            channel.hold_compaction(True)
        elif not wants_hold and self._held_at is not None:
            self._held_at = None
            channel.hold_compaction(False)
        if (
            cycle
            and self._send is not self._ended_turn_of
            and cycling.has_gone_back_to_work(cycle, self._send, snapshot)
        ):
            self._ended_turn_of = self._send
            channel.end_turn()

    def _end_run(self, run: "Run") -> None:
        self.run = None
        run.end()
        self.alerts += run.alerts
        if not self.is_cycling:
            self._forget_send()
