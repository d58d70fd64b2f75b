"""The thread behind the screen. All reading, waiting and sending happens here."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable
from typing import Protocol

from sessionwatch.config.settings import Settings
from sessionwatch.control.alerting import raise_alerts
from sessionwatch.control.controller import Controller, Request
from sessionwatch.control.view import View, view_of
from sessionwatch.core.agent import Agent
from sessionwatch.core.alerts import alerts_between
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Status
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.monitor.live import LiveMonitor
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.scope import Scope
from sessionwatch.system import desktop, tmux

WORKING_TICK = 0.2
AUTOPILOT_TICK = 0.5
REDRAW_AGES_EVERY = 15.0


class Audience(Protocol):
    """Called on the engine's thread."""

    def show(self, view: View) -> None: ...
    def offer_agents(self, agents: list[Agent]) -> None: ...
    def ring(self) -> None: ...
    def copy(self, text: str) -> None: ...


class Engine:
    def __init__(self, scope: Scope, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self._settings, self._clock = settings, clock
        self._monitor = Monitor(scope, settings)
        self._live = LiveMonitor(self._monitor)
        self._controller = Controller(settings)
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._errands: queue.SimpleQueue[Callable[[Audience], None]] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._is_stopping = False
        self._step_began: float | None = None
        self.view = View(self._live.snapshot(clock()))

    def start(self, audience: Audience) -> None:
        self._thread = threading.Thread(target=self._run, args=(audience,), name="engine", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Lets a send in progress finish, so that no pasted text is left behind."""
        self._is_stopping = True
        self._live.wake()
        if self._thread:
            self._thread.join(3)
        self._live.close()

    def stalled_for(self) -> float:
        """How long the step under way has taken. Any thread may ask."""
        began = self._step_began
        return 0.0 if began is None else time.monotonic() - began

    def request(self, request: Request) -> None:
        self._requests.put(request)
        self._live.wake()

    def list_agents(self) -> None:
        self._errand(lambda audience: audience.offer_agents(self._monitor.following.selection.everyone()))

    def choose(self, agent: Agent) -> None:
        self._errand(lambda _: self._monitor.following.selection.choose(agent))

    def _errand(self, errand: Callable[[Audience], None]) -> None:
        self._errands.put(errand)
        self._live.wake()

    def _run(self, audience: Audience) -> None:
        seen = self.view.snapshot
        while not self._is_stopping:
            try:
                self._step_began = time.monotonic()
                seen = self._step(audience, seen)
                self._step_began = None
                if self._requests.empty() and not self._is_stopping:
                    self._live.wait(self._tick())
            except Exception as error:
                self._survive(error, audience)

    def _step(self, audience: Audience, before: Snapshot) -> Snapshot:
        while not self._errands.empty():
            self._errands.get()(audience)
        request = None if self._requests.empty() else self._requests.get()
        controller, snapshot = self._controller, self._live.snapshot(self._clock())
        controller.step(snapshot, self._monitor.following.follower, request)
        if request:
            self._live.wake()
        self._publish(view_of(controller, snapshot), audience)
        if words := controller.to_copy:
            controller.to_copy = None
            audience.copy(words)
            with contextlib.suppress(tmux.TmuxError):
                tmux.copy(words)
            desktop.copy(words)
        # Another agent's or project's red gauge is not a change.
        is_same = before.project == snapshot.project and before.agent == snapshot.agent
        alerts = [*(alerts_between(before, snapshot) if is_same else ()), *controller.automation.alerts]
        controller.automation.alerts.clear()
        raise_alerts(alerts, snapshot, self._settings, audience.ring)
        return snapshot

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
        return AUTOPILOT_TICK if pilot and not pilot.pause else None

    def _survive(self, error: Exception, audience: Audience) -> None:
        """A frozen screen would go on looking right. Stop everything automatic, and say so."""
        fault = msg("internal error: {error}", error=repr(error))
        self._controller.automation.halt(fault)
        self._controller.outbox.drop(fault)
        self._controller.journal.add(Status.FAILED, fault)
        self._publish(view_of(self._controller, self.view.snapshot._replace(warnings=(fault,))), audience)
        time.sleep(2)
