"""A Snapshot together with what its agent's owner is doing about it."""

from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.control.automating.cycle import CycleStep
from sessionwatch.core.actions import Action
from sessionwatch.core.message import Message
from sessionwatch.core.orders import Obstacle, Outcome
from sessionwatch.core.run import RunStatus
from sessionwatch.core.snapshot import Snapshot

if TYPE_CHECKING:
    from sessionwatch.control.controller import Controller
    from sessionwatch.control.sending.notes import Note
    from sessionwatch.journal.entries import JournalEntry
    from sessionwatch.journal.report import Report


class View(NamedTuple):
    """All that the screen draws. `Engine` makes a new one whenever any of it changes."""

    snapshot: Snapshot
    waiting: tuple[Action, Obstacle] | None = None
    cycle: CycleStep | None = None
    """While it runs, and while the offer to compact unsaved work stands."""
    on_autopilot: bool = False
    pause: Message | None = None
    """What the cycle or autopilot is waiting for."""
    log: tuple[Outcome, ...] = ()
    """What has come of anyone's requests since this monitor opened."""
    notes: "tuple[Note, ...]" = ()
    is_note_under_way: bool = False
    run: RunStatus | None = None
    is_run_here: bool = False
    """It would end with this process."""
    journal: "tuple[JournalEntry, ...]" = ()
    report: "Report | None" = None
    """Of the project's latest run, ended or not."""


def view_of(controller: "Controller", snapshot: Snapshot) -> View:
    own = controller.status(snapshot)
    doing = own if own.waiting or controller.ownership.is_owner else controller.ownership.elsewhere()
    obstacle = doing.waiting and Obstacle.__members__.get(doing.waiting[1])
    return View(
        snapshot,
        waiting=(doing.waiting[0], obstacle) if doing.waiting and obstacle else None,
        cycle=doing.cycle,
        on_autopilot=doing.run is not None,
        pause=doing.pause,
        log=controller.journal.entries,
        notes=controller.notes.all if controller.notes else (),
        is_note_under_way=doing.is_note_under_way,
        run=doing.run,
        is_run_here=own.run is not None,
        journal=controller.journal.recent,
    )
