"""The agent's half of a snapshot: which agent, in which project, and what it reports."""

import os
from collections.abc import Mapping
from pathlib import Path

from sessionwatch.agents.driver import Follower, Observation
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.core.agent import Agent, Session
from sessionwatch.core.gauges import Gap, Gauge, GaugeName, Reading, Threshold
from sessionwatch.monitor.scope import Scope
from sessionwatch.monitor.selection import Selection
from sessionwatch.protocols.locate import find_project
from sessionwatch.system.files import Signature, signature


class Following:
    def __init__(self, scope: Scope) -> None:
        self._is_project_fixed = scope.folder is not None
        self.project = scope.project()
        self.selection = Selection(scope.pane, self.project)
        self.agent: Agent | None = None
        self.follower: Follower | None = None
        self.observation = Observation(Session())
        self._past: list[Follower] = []
        self._agent_files: dict[Path, Signature] | None = None

    def refresh(self, now: float) -> None:
        self.selection.refresh(
            now, has_news=not self.selection.is_settled and self._have_agent_files_changed()
        )
        if (agent := self.selection.agent) != self.agent:
            self.agent, self._past = agent, []
            self.follower = DRIVERS[agent.kind].follow(agent) if agent else None
            if agent and not self._is_project_fixed:
                self.project = self.selection.project = find_project(Path(os.path.realpath(agent.folder)))
        self.observation = self.follower.observe(now) if self.follower else self._last_heard(now)

    def gauges(self, thresholds: Mapping[GaugeName, Threshold], now: float) -> dict[GaugeName, Gauge]:
        readings, nothing = self.observation.session.readings, Reading(gap=Gap.NO_READING)
        return {name: Gauge(name, readings.get(name, nothing).at(now), it) for name, it in thresholds.items()}

    def _have_agent_files_changed(self) -> bool:
        before = self._agent_files
        self._agent_files = {path: signature(path) for path in self.observation.sources}
        return before != self._agent_files

    def _last_heard(self, now: float) -> Observation:
        self._past = self._past or [driver.follow_project(self.project) for driver in DRIVERS.values()]
        observations = [follower.observe(now) for follower in self._past]
        newest = max(observations, key=_recency)
        return newest._replace(sources=frozenset().union(*(it.sources for it in observations)))


def _recency(observation: Observation) -> tuple[bool, float]:
    session = observation.session
    return session.id is not None, max((it.as_of or 0 for it in session.readings.values()), default=0)
