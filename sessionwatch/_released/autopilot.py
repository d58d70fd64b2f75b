"""`control.autopilot`, whose state was flat and whose moves were advice. It runs with no restore points."""

from typing import NamedTuple

from sessionwatch._released.delivery import send_of
from sessionwatch.config.settings import AutopilotSettings, Settings
from sessionwatch.control.automating import autopilot as machine
from sessionwatch.control.automating import state
from sessionwatch.control.automating.autopilot import OWN_CONTINUE_WITHIN as OWN_CONTINUE_WITHIN
from sessionwatch.control.automating.autopilot import SETTLE as SETTLE
from sessionwatch.control.automating.next_move import PATIENCE as PATIENCE
from sessionwatch.core.actions import Action
from sessionwatch.core.advice import Advice, advise
from sessionwatch.core.conversation import Place
from sessionwatch.core.message import Message
from sessionwatch.core.orders import Receipt
from sessionwatch.core.run import Bounds
from sessionwatch.core.snapshot import Snapshot

_RULES = AutopilotSettings(on_needs_you="stop")


class Move(NamedTuple):
    action: Action
    text: str
    task_states: tuple[int, ...]
    was_blind: bool


class Autopilot(NamedTuple):
    steps_left: int
    session_id: str | None
    position: int
    active_at: float
    last: Move | None = None
    cycled_on: float | None = None
    pause: Message | None = None
    off: Message | None = None
    inner: state.Autopilot | None = None
    offered: state.Move | None = None
    receipt: Receipt | None = None


def _new(old: Autopilot, snapshot: Snapshot) -> state.Autopilot:
    settings = Settings(max_steps=old.steps_left, is_max_steps_set=True, autopilot=_RULES)
    return (old.inner or machine.begin(snapshot, settings, Bounds())).change(
        steps={"left": old.steps_left, "cycled_on": old.cycled_on},
        turn={"place": Place(old.session_id, old.position), "active_at": old.active_at},
    )


def _old(new: state.Autopilot, old: Autopilot) -> Autopilot:
    rest = new.turn.active_at, old.last, new.steps.cycled_on, new.pause, new.off, new._replace(news=())
    return Autopilot(
        new.steps.left, new.turn.place.session_id, new.turn.place.position, *rest, old.offered, old.receipt
    )


def begin(snapshot: Snapshot, max_steps: int) -> Autopilot:
    pilot = Autopilot(max_steps, *snapshot.place, snapshot.clock - SETTLE)
    return _old(_new(pilot, snapshot), pilot)


def why_not(snapshot: Snapshot) -> Message | None:
    return machine.why_not(snapshot, _RULES)


def advance(
    pilot: Autopilot, snapshot: Snapshot, *, is_occupied: bool = False
) -> tuple[Autopilot, Advice | None]:
    if pilot.off:
        return pilot, None
    inner = _new(pilot, snapshot)
    sends = [send_of(pilot.receipt, snapshot.clock, snapshot)] if pilot.receipt else []
    # The caller sends those prompts, and does not tell us.
    if inner.steps.last is Action.CYCLE or is_occupied:
        inner = inner.change(turn={"place": snapshot.place})
    inner, move = machine.advance(inner, snapshot, state.Inputs(sends=sends, is_occupied=is_occupied))
    advice = move and advise(snapshot, on_autopilot=True)._replace(text=move.why, action=move.action)
    return _old(inner, pilot._replace(offered=move)), advice


def moved(pilot: Autopilot, action: Action, receipt: Receipt | None, snapshot: Snapshot) -> Autopilot:
    move = (pilot.offered or state.Move(action, Message(""), Message(""), None))._replace(action=action)
    inner = machine.moved(_new(pilot, snapshot), move, snapshot, state.Tree())
    states = tuple(document.task_states for document in snapshot.progress.documents)
    last = Move(action, receipt.text if receipt else "", states, inner.steps.was_blind)
    return _old(inner, pilot._replace(last=last, receipt=receipt))
