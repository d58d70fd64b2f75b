"""The thread behind the screen, and the `View` that it gives the screen to draw.

All reading, waiting and sending happens on this thread.
"""

import contextlib
import math
import os
import queue
import threading
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sessionwatch.config.values import Settings
from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Agent
from sessionwatch.model.orders import CycleStep, Obstacle, Outcome, Request, Status
from sessionwatch.model.progress import ListPin
from sessionwatch.model.run import EndReason, RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, internal_error, msg
from sessionwatch.monitor.live import IDLE_TICK, LiveMonitor
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.state import state_folder
from sessionwatch.system import desktop, tmux
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.control.controller import Controller
    from sessionwatch.journal.entries import JournalEntry
    from sessionwatch.journal.turns import Turn
    from sessionwatch.reports.report import Report, RunReader
    from sessionwatch.sending.notes import Note

WORKING_TICK = 0.2
AUTOPILOT_TICK = 0.5
PAUSED_TICK = 2.0
DRAWN_WITHIN = 0.04
"""For this long we leave the interpreter to the drawing, which would otherwise take turns with us."""
REDRAW_AGES_EVERY = 15.0
TURNS_SHOWN = 60
EXPIRE_AFTER = 1.0
"""The first frames come before the removal of old restore points."""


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
    turns: "tuple[Turn, ...]" = ()
    """The project's latest recorded turns, oldest first."""
    records_turns: bool | None = None
    """None until the user has said whether turns may be recorded."""
    turns_failure: Message | None = None
    """Why they cannot be recorded here."""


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


class Audience(Protocol):
    """The screen, as the engine sees it. Each method is called on the engine's thread, and must not block."""

    def show(self, view: View) -> None: ...
    def offer_agents(self, agents: list[Agent]) -> None: ...
    def ring(self) -> None: ...
    def copy(self, text: str) -> None: ...


class Engine:
    """Reads snapshots, steps the `Controller` with them, and shows the audience each new `View`.

    The screen calls its public methods from its own thread. They only queue work, unless they say otherwise.
    """

    def __init__(self, scope: Scope, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self._scope, self._settings, self._clock = scope, settings, clock
        self._runs: tuple[Path, RunReader] | None = None
        self._monitor = Monitor(scope, settings)
        self._live = LiveMonitor(self._monitor)
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._calls: queue.SimpleQueue[Callable[[Audience], None]] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._is_stopping = False
        self._due_by: float | None = None
        self._turns: tuple[object, tuple[Turn, ...]] = None, ()
        self._records_turns = settings.record_turns
        self.view = View(self._live.snapshot(clock(), asks_git=False), records_turns=settings.record_turns)

    @cached_property
    def _controller(self) -> "Controller":
        """Made on the engine's thread, so that the first frame does not wait for its import."""
        from sessionwatch.control.controller import Controller

        return Controller(self._settings)

    def start(self, audience: Audience) -> None:
        self._thread = threading.Thread(target=self._run, args=(audience,), name="engine", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Lets a send in progress finish, so that no pasted text is left behind."""
        self._is_stopping = True
        self._live.wake()
        if self._thread:
            self._thread.join(3)
        if not (self._thread and self._thread.is_alive()):
            self._controller.close(msg("the monitor was closed"))
            self._controller.announce(self.view.snapshot, self.view.snapshot, lambda: None)
        self._live.close()

    def stalled_for(self) -> float:
        """For how long the next good step has been overdue. Any thread may ask."""
        due_by = self._due_by
        return 0.0 if due_by is None else max(time.monotonic() - due_by, 0.0)

    def request(self, request: Request) -> None:
        self._requests.put(request)
        self._live.wake()

    def leave_autopilot_running(self) -> Message | None:
        """Moves the run to a process of its own. Blocks until then, and returns why not if that fails."""
        from concurrent.futures import Future

        from sessionwatch.control.headless import detach

        outcome = Future[Message | None]()

        def hand_over(_: Audience) -> None:
            try:
                self._controller.hand_over(partial(detach, self._scope, self.view.snapshot, self._settings))
                outcome.set_result(None)
            except Exception as error:
                outcome.set_result(error.reason if isinstance(error, Refusal) else internal_error(error))

        self._call_soon(hand_over)
        return outcome.result()

    def list_agents(self) -> None:
        self._call_soon(lambda audience: audience.offer_agents(self._monitor.following.selection.everyone()))

    def choose(self, agent: Agent) -> None:
        self._call_soon(lambda _: self._monitor.following.selection.choose(agent))

    def record_turns(self, is_wanted: bool) -> None:
        """Saves the user's answer to the offer. It holds from the next step, even if it cannot be saved."""

        def switch(_: Audience) -> None:
            from sessionwatch.config.saving import save_record_turns

            self._records_turns = self._controller.turns.is_wanted = is_wanted
            if not is_wanted:
                self._controller.turns.close()
            try:
                save_record_turns(is_wanted)
            except Refusal as refusal:
                self._controller.journal.add(Status.FAILED, refusal.reason)

        self._call_soon(switch)

    def _call_soon(self, call: Callable[[Audience], None]) -> None:
        """On the engine's thread, before its next step."""
        self._calls.put(call)
        self._live.wake()

    def _run(self, audience: Audience) -> None:
        time.sleep(DRAWN_WITHIN)
        threading.Thread(target=self._expire_old_points, name="upkeep", daemon=True).start()
        while not self._is_stopping:
            try:
                self._due_by = min(self._due_by or math.inf, time.monotonic())
                self._step(audience)
                self._due_by = time.monotonic() + IDLE_TICK
                if self._requests.empty() and not self._is_stopping:
                    controller = self._controller
                    self._live.wait(self._tick(), controller.ownership.sources | controller.journal.sources)
            except Exception as error:
                self._survive(error, audience)

    def _expire_old_points(self) -> None:
        if os.path.isdir(state_folder("restore")):  # most users have none, and need not load that code
            time.sleep(EXPIRE_AFTER)
            from sessionwatch.restore.upkeep import expire_old_points

            expire_old_points(lambda: self._is_stopping)

    def _step(self, audience: Audience) -> None:
        while not self._calls.empty():
            self._calls.get()(audience)
        request = None if self._requests.empty() else self._requests.get()
        pin = self.view.run and self.view.run.pin
        self._monitor.keep_to(ListPin(*pin) if pin else None)
        if request is None:
            self._show_ticks(audience)
        controller, snapshot = self._controller, self._live.snapshot(self._clock())
        had_run = controller.automation.run is not None
        _, news = controller.poll(self._monitor, request, snapshot=snapshot, ring=audience.ring)
        if request:
            self._live.wake()
        view = view_of(controller, snapshot)._replace(
            report=self._report(snapshot.project),
            turns=self._latest_turns(snapshot.project),
            records_turns=self._records_turns,
            turns_failure=controller.turns.failure,
        )
        self._publish(view, audience)
        if words := controller.to_copy:
            controller.to_copy = None
            audience.copy(words)
            with contextlib.suppress(tmux.TmuxError):
                tmux.copy(words)
            desktop.copy(words)
        has_ended = any(it.kind is EntryKind.RUN_ENDED for it in news)
        if has_ended and not had_run and self._settings.alerts.bell:
            audience.ring()  # a detached run has no terminal of its own

    def _latest_turns(self, project: Path) -> "tuple[Turn, ...]":
        """They are read again only when the journal has a new entry about one."""
        recent = self._controller.journal.recent
        latest = next((it for it in reversed(recent) if "turn" in it.values), None)
        if (project, latest) != self._turns[0]:
            from sessionwatch.journal.turns import turns_of

            self._turns = (project, latest), tuple(turns_of(project, TURNS_SHOWN) if recent else ())
        return self._turns[1]

    def _show_ticks(self, audience: Audience) -> None:
        """Ahead of everything else that a step reads."""
        shown, now = self.view.snapshot, self._clock()
        progress = self._monitor.progress(now)
        if progress.work is not shown.progress.work:
            self._publish(self.view._replace(snapshot=shown._replace(progress=progress)), audience)
            time.sleep(DRAWN_WITHIN)

    def _report(self, project: Path) -> "Report | None":
        if not self._controller.journal.recent:
            return None
        if self._runs is None or self._runs[0] != project:
            from sessionwatch.reports.report import RunReader

            self._runs = project, RunReader(project)
        return self._runs[1].latest()

    def _publish(self, view: View, audience: Audience) -> None:
        shown_at = self.view.snapshot.now
        is_same = self.view == view._replace(
            snapshot=view.snapshot._replace(now=shown_at, monotonic=self.view.snapshot.monotonic)
        )
        if not is_same or abs(view.snapshot.now - shown_at) >= REDRAW_AGES_EVERY:
            self.view = view
            audience.show(view)

    def _tick(self) -> float | None:
        if self._controller.is_working:
            return WORKING_TICK
        pilot = self._controller.automation.pilot
        return pilot and (PAUSED_TICK if pilot.pause else AUTOPILOT_TICK)

    def _survive(self, error: Exception, audience: Audience) -> None:
        """A frozen screen would go on looking right. Stop everything automatic, and say so."""
        fault = internal_error(error)
        self._controller.automation.halt(fault, EndReason.INTERRUPTED)
        self._controller.outbox.drop(fault)
        self._controller.journal.add(Status.FAILED, fault)
        self._publish(view_of(self._controller, self.view.snapshot._replace(warnings=(fault,))), audience)
        time.sleep(2)
