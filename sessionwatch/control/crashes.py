"""The overview's rows for agents that have crashed, which stay until the user has seen that."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.config.settings import Settings
from sessionwatch.control.roster import Listed
from sessionwatch.core.agent import Agent
from sessionwatch.core.attention import Need, Urgency
from sessionwatch.core.message import msg
from sessionwatch.core.run import EndReason
from sessionwatch.journal.history import RunHistory, every_history
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.scope import Scope


class Crashes:
    """Those that the roster saw, and those that ended a run while no overview was open."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rows: dict[int, Listed] = {}
        self._runs: dict[int, tuple[RunHistory, str]] = {}
        self._dismissed: set[int] = set()

    def dismiss(self, pid: int) -> None:
        """Any thread may call this."""
        self._dismissed.add(pid)

    def recall(self) -> None:
        """Reads every journal, so it is done once."""
        for history in every_history():
            run = next((it for it in history.unread() if it.reason is EndReason.AGENT_EXITED), None)
            kind, _, pid = (run.agent or "").partition("-") if run else ("", "", "")
            if run and kind in DRIVERS and pid.isdecimal() and (project := history.project):
                agent = Agent(kind, int(pid), project, Path())
                snapshot = Monitor(Scope(project, pid=agent.pid), self._settings).snapshot(time.time())
                need = Need(Urgency.ANSWER, msg("Autopilot ended: {reason}", reason=run.text))
                self._rows[agent.pid] = Listed(agent, snapshot, need, has_crashed=True)
                self._runs[agent.pid] = history, run.run

    def rows(self, new: Iterable[Listed], alive: Sequence[Listed]) -> list[Listed]:
        """Whoever has read its report, or started another agent in its pane, has seen the crash."""
        self._rows |= {it.agent.pid: it for it in new}
        panes, pids = {it.agent.pane for it in alive} - {None}, {it.agent.pid for it in alive}
        self._rows = {
            pid: it
            for pid, it in self._rows.items()
            if not (pid in self._dismissed or pid in pids or it.agent.pane in panes or self._is_read(pid))
        }
        return list(self._rows.values())

    def _is_read(self, pid: int) -> bool:
        if pid not in self._runs:
            return False
        history, run = self._runs[pid]
        return history.refresh() and all(it.run != run for it in history.unread())
