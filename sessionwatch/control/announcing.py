"""Which alerts a process raises after a step. Several may watch one agent, and the user wants one call."""

from collections.abc import Callable

from sessionwatch.config.settings import Settings
from sessionwatch.control.alerting import raise_alerts
from sessionwatch.control.controller import Controller
from sessionwatch.control.owning.seat import name_of
from sessionwatch.core.alerts import alerts_between
from sessionwatch.core.snapshot import Snapshot


def announce(
    controller: Controller, before: Snapshot, after: Snapshot, settings: Settings, ring: Callable[[], None]
) -> None:
    # Another agent's or project's red gauge is not a change.
    agents = {snapshot.agent and name_of(snapshot.agent) for snapshot in (before, after)}
    is_same = before.project == after.project and len(agents) == 1
    elsewhere = controller.ownership.elsewhere()
    is_piloted = bool(controller.automation.run or (elsewhere and elsewhere.run))
    seen = list(alerts_between(before, after, is_piloted=is_piloted)) if is_same else []
    own, controller.automation.alerts = controller.automation.alerts, []
    if elsewhere and elsewhere.run:  # that process calls the user, but has no bell in this pane
        settings = settings._replace(alerts=settings.alerts._replace(tmux=False, desktop=False))
    runs_command = bool(own) or controller.witness.is_writing or after.agent is None
    raise_alerts([*seen, *own], after, settings, ring, runs_command=runs_command)
