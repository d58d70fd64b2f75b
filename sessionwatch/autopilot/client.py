"""Dialogs, restart, early warnings."""

from collections.abc import Iterator, Mapping

from sessionwatch.agents.extras import Declined, DeclinePolicy, RunSupport, SupportsRuns
from sessionwatch.agents.registry import DRIVERS, config_variable
from sessionwatch.autopilot.state import Crash
from sessionwatch.config.values import Settings
from sessionwatch.journal.writer import Journal
from sessionwatch.model.agent import Agent, AgentState
from sessionwatch.model.gauges import Band, whole
from sessionwatch.model.orders import Status
from sessionwatch.model.run import Bounds
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.advice import with_no_task_to_take
from sessionwatch.system import tmux

# SEAM A run's use of the client's own help: declining dialogs, and keeping the limit menu shut.


def _open_support(agent: Agent | None) -> RunSupport | None:
    driver = agent and DRIVERS[agent.kind]
    return driver.open_run_support(agent) if agent and isinstance(driver, SupportsRuns) else None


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


# SEAM Brings a crashed agent back, with the `restart` command from the user's config.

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


# SEAM What would end a night early, said before the user leaves.


def forewarnings(snapshot: Snapshot, settings: Settings, bounds: Bounds) -> Iterator[Message]:
    progress, used = snapshot.progress, snapshot.seven_day.reading.percent
    yield from _about_dialogs(snapshot, (bounds.on_dialog or settings.autopilot.on_dialog) == "decline")
    if progress.work is None:
        yield msg("There is no list of tasks to work through.")
    elif progress.work.current is None:
        yield with_no_task_to_take(snapshot).text
    elif (
        settings.is_max_steps_set
        and (left := progress.work.tally.total - progress.work.tally.done) >= settings.max_steps
    ):
        yield msg(
            "{tasks} tasks are left, and max_steps allows {steps} steps.",
            tasks=left,
            steps=settings.max_steps,
        )
    is_at_bound = (
        used is not None and bounds.max_seven_day is not None and whole(used) >= bounds.max_seven_day
    )
    if is_at_bound or snapshot.seven_day.band is Band.RED:
        yield msg("7d is already too high, so the run would wrap up at once.")
    elif snapshot.five_hour.band is Band.RED:
        yield msg("5h is high, so the run would begin by waiting for its reset.")
    if progress.save_file:
        yield msg("Saves will go to {file}.", file=progress.save_file)


def _about_dialogs(snapshot: Snapshot, declines: bool) -> Iterator[Message]:
    session = snapshot.session
    if declines and (reason := why_cannot_decline(snapshot)):
        yield msg("Dialogs cannot be declined, so the run would wait at one: {reason}", reason=reason)
    if session.mode_warning:
        yield session.mode_warning
    elif (mode := session.asks_permission) and not declines:
        yield msg("The permission mode ({mode}) can ask, and the run would wait for you there.", mode=mode)
    if snapshot.state is AgentState.WAITING:
        yield msg("The agent is waiting for your answer.")
