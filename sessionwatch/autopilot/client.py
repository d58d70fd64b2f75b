"""What a run needs of the agent's client: declining its dialogs, and bringing it back after a crash."""

from collections.abc import Mapping

from sessionwatch.agents.extras import Declined, DeclinePolicy, RunSupport
from sessionwatch.agents.registry import DRIVERS, config_variable
from sessionwatch.autopilot.state import Crash
from sessionwatch.journal.writer import Journal
from sessionwatch.model.agent import Agent
from sessionwatch.model.orders import Status
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.system import tmux

MAX_RESTARTS = 3
LOOKS_FOR_PANE_EVERY = 3.0


def _open_support(agent: Agent | None) -> RunSupport | None:
    return DRIVERS[agent.kind].open_run_support(agent) if agent else None


def why_cannot_decline(snapshot: Snapshot) -> Message | None:
    support = _open_support(snapshot.agent)
    if support is None:
        return msg("this agent does not support that")
    reason = support.why_cannot_decline(snapshot)
    support.close()
    return reason


class Dialogs:
    """Keeps a `RunSupport` open on the run's agent, but not while the run is paused for the user."""

    def __init__(self, policy: DeclinePolicy | None) -> None:
        self._policy = policy
        self._open: tuple[Agent | None, RunSupport | None] = None, None

    def step(self, snapshot: Snapshot, *, is_paused: bool) -> list[Declined]:
        agent = None if is_paused else snapshot.agent
        if agent != self._open[0]:
            self.close()
            self._open = agent, _open_support(agent)
        support = self._open[1]
        return support.step(snapshot, self._policy) if support else []

    def close(self) -> None:
        if support := self._open[1]:
            support.close()
        self._open = None, None


class Restarter:
    """Runs the user's `restart` command in a new tmux pane after a crash, at most three times in a run."""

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
