"""Which alerts a process raises after a step. Several may watch one agent, and the user wants one call."""

from collections.abc import Callable
from typing import NamedTuple

from sessionwatch.config.settings import Settings
from sessionwatch.control.alerting import raise_alerts
from sessionwatch.core.alerts import Alert, alerts_between
from sessionwatch.core.snapshot import Snapshot


class Role(NamedTuple):
    """This process's part among those that watch the agent."""

    is_run_here: bool
    is_run_elsewhere: bool
    is_witness: bool


def announce(
    own: list[Alert],
    before: Snapshot,
    after: Snapshot,
    role: Role,
    settings: Settings,
    ring: Callable[[], None],
) -> None:
    # Another agent's or project's red gauge is not a change.
    agents = {snapshot.agent and snapshot.agent.name for snapshot in (before, after)}
    is_same = before.project == after.project and len(agents) == 1
    is_piloted = role.is_run_here or role.is_run_elsewhere
    seen = list(alerts_between(before, after, is_piloted=is_piloted)) if is_same else []
    if role.is_run_elsewhere:  # that process calls the user, but has no bell in this pane
        settings = settings._replace(alerts=settings.alerts._replace(tmux=False, desktop=False))
    runs_command = bool(own) or role.is_witness or (after.agent is None and not role.is_run_elsewhere)
    raise_alerts([*seen, *own], after, settings, ring, runs_command=runs_command)
