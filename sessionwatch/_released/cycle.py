"""`control.cycle`, whose state held its own receipt."""

from typing import NamedTuple

from sessionwatch._released.delivery import send_of
from sessionwatch.control.automating import cycle as machine
from sessionwatch.control.automating.cycle import FILES_LAG as FILES_LAG
from sessionwatch.control.automating.cycle import SAVE_MID_TURN_AFTER as SAVE_MID_TURN_AFTER
from sessionwatch.control.automating.cycle import TRANSCRIPT_LAG as TRANSCRIPT_LAG
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import Place
from sessionwatch.core.message import Message
from sessionwatch.core.orders import Order, Receipt
from sessionwatch.core.snapshot import Snapshot

Step = machine.CycleStep


class Cycle(NamedTuple):
    step: Step
    started_at: float
    session_id: str | None
    position: int
    active_at: float
    receipt: Receipt | None = None
    checkpoint_before: float | None = None
    reason: Message | None = None
    save: machine.SaveAttempt = machine.SaveAttempt()

    def stop(self, reason: Message) -> "Cycle":
        return self._replace(step=Step.STOPPED, reason=reason)


def _new(old: Cycle) -> machine.Cycle:
    place, save = (
        Place(old.session_id, old.position),
        old.save._replace(checkpoint_before=old.checkpoint_before),
    )
    return machine.Cycle(old.step, place, old.started_at, old.active_at, save=save, reason=old.reason)


def _old(new: machine.Cycle, receipt: Receipt | None) -> Cycle:
    rest = new.active_at, receipt, new.save.checkpoint_before, new.reason, new.save
    return Cycle(new.step, new.started_at, new.place.session_id, new.place.position, *rest)


def begin(snapshot: Snapshot, step: Step = Step.SAVE) -> Cycle:
    return _old(machine.begin(snapshot, step), None)


def can_compact_anyway(cycle: Cycle, snapshot: Snapshot) -> bool:
    return machine.can_compact_anyway(_new(cycle), snapshot)


def order_for(cycle: Cycle, snapshot: Snapshot) -> Order | None:
    return None if snapshot.state is AgentState.WAITING else machine.order_for(_new(cycle), snapshot)


def sent(cycle: Cycle, receipt: Receipt, snapshot: Snapshot) -> Cycle:
    return _old(machine.sent(_new(cycle), snapshot), receipt)


def advance(cycle: Cycle, snapshot: Snapshot) -> Cycle:
    send = cycle.receipt and send_of(cycle.receipt, cycle.active_at, snapshot)
    return _old(machine.advance(_new(cycle), send, snapshot), cycle.receipt)
