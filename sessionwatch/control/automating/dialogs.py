"""A run's use of the client's own help: declining dialogs, and keeping the limit menu shut."""

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.agents.unattended import Declined, DeclinePolicy, RunSupport, SupportsRuns
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot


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
