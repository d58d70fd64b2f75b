"""Brings a crashed agent back, with the `restart` command from the user's config."""

from collections.abc import Mapping

from sessionwatch.agents.registry import config_variable
from sessionwatch.control.automating.state import Crash
from sessionwatch.control.journal import Journal
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Status
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.system import tmux

MAX_RESTARTS = 3
LOOKS_FOR_PANE_EVERY = 3.0


class Restarter:
    """Runs the command in a new tmux pane, at most three times in a run. `Run` calls it at each step."""

    def __init__(self, journal: Journal, command: str | None) -> None:
        self._journal, self._command = journal, command
        self._agent: Agent | None = None
        self._config_folder: Mapping[str, str] = {}
        self._pane: str | None = None
        self._count, self._looked_at = 0, 0.0

    def step(self, crash: Crash | None, snapshot: Snapshot) -> None:
        if snapshot.agent and snapshot.agent != self._agent:
            self._agent, self._config_folder = snapshot.agent, config_variable(snapshot.agent)
        if crash is None:
            self._pane = None
        elif self._command and crash.session_id and self._count < MAX_RESTARTS and self._is_due(snapshot):
            self._restart(self._command, crash.session_id, snapshot)

    def _is_due(self, snapshot: Snapshot) -> bool:
        """Only a closed pane shows a failure. A second client would share a slow one's conversation."""
        if snapshot.agent or snapshot.clock - self._looked_at < LOOKS_FOR_PANE_EVERY:
            return False
        self._looked_at = snapshot.clock
        try:
            return self._pane is None or all(pane.id != self._pane for pane in tmux.list_panes())
        except tmux.TmuxError:
            return False

    def _restart(self, command: str, session_id: str, snapshot: Snapshot) -> None:
        agent, self._count = self._agent, self._count + 1
        variables = {"SESSIONWATCH_SESSION_ID": session_id, **self._config_folder}
        try:
            self._pane = tmux.open_pane(
                agent.pane if agent else None, agent.folder if agent else snapshot.project, command, variables
            )
        except tmux.TmuxError as error:
            self._journal.add(Status.FAILED, msg("the restart failed: {reason}", reason=error))
        else:
            self._journal.add(Status.NOTICE, msg("ran the restart command in pane {pane}", pane=self._pane))
