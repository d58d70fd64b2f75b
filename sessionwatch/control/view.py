"""A Snapshot together with what the controller is doing about it."""

from typing import NamedTuple

from sessionwatch.control.automating.cycle import CycleStep, can_compact_anyway
from sessionwatch.control.controller import Controller
from sessionwatch.control.sending.notes import Note
from sessionwatch.core.actions import Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message
from sessionwatch.core.orders import Obstacle, Outcome
from sessionwatch.core.snapshot import Snapshot


class View(NamedTuple):
    snapshot: Snapshot
    waiting: tuple[Action, Obstacle] | None = None
    cycle: CycleStep | None = None
    """While it runs, and while the offer to compact unsaved work stands."""
    on_autopilot: bool = False
    pause: Message | None = None
    """What the cycle or autopilot is waiting for."""
    log: tuple[Outcome, ...] = ()
    notes: tuple[Note, ...] = ()
    is_note_under_way: bool = False


def view_of(controller: Controller, snapshot: Snapshot) -> View:
    automation, courier = controller.automation, controller.outbox.waiting
    cycle, pilot, obstacle = automation.cycle, automation.pilot, automation.obstacle
    is_shown = cycle and (automation.is_cycling or can_compact_anyway(cycle, snapshot))
    if automation.is_cycling and snapshot.state is AgentState.WAITING:
        obstacle = Obstacle.DIALOG
    # Between two steps the agent is busy for a moment, and the way then has to settle. Neither is news.
    is_passing = obstacle is Obstacle.SETTLING or (
        obstacle is Obstacle.BUSY and not (cycle and cycle.step is CycleStep.SAVE)
    )
    return View(
        snapshot,
        waiting=(courier.order.action, courier.obstacle) if courier and courier.obstacle else None,
        cycle=cycle.step if cycle and is_shown else None,
        on_autopilot=pilot is not None,
        pause=obstacle.value if obstacle and not is_passing else pilot and pilot.pause,
        log=controller.journal.entries,
        notes=controller.notes.all if controller.notes else (),
        is_note_under_way=any(it.receipt.action is Action.NOTE for it in controller.outbox.deliveries)
        or (courier is not None and courier.order.action is Action.NOTE),
    )
