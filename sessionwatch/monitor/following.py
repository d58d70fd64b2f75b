"""The agent's half of a snapshot: which agent, in which project, and what it reports."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from sessionwatch.agents.capabilities import AddsDetails, KnowsSkills
from sessionwatch.agents.channel import ChannelFacts, ChannelProbe
from sessionwatch.agents.driver import Follower, Observation
from sessionwatch.agents.registry import DRIVERS, channel_probe
from sessionwatch.core.agent import Agent, AgentState, Session
from sessionwatch.core.gauges import Gap, Gauge, GaugeName, Reading, Threshold, gauge_of
from sessionwatch.monitor.scope import Scope
from sessionwatch.monitor.selection import Selection
from sessionwatch.protocols.locate import find_project
from sessionwatch.system.files import Signature, signature

ASK_STRANGERS_EVERY = 5.0
"""Another agent may yet resume our conversation, but reading it is not cheap."""


class Following:
    def __init__(self, scope: Scope) -> None:
        self._is_project_fixed = scope.folder is not None
        self.project = scope.project()
        self.selection = Selection(scope.pane, self.project, scope.pid)
        self.agent: Agent | None = None
        self.follower: Follower | None = None
        self.observation = Observation(Session())
        self.channel: ChannelFacts | None = None
        self._probe: ChannelProbe | None = None
        self._past: list[Follower] = []
        self._crashed: Follower | None = None
        """Its conversation stays on show until another agent is followed."""
        self._observer: Follower | None = None
        """The one that made `observation`."""
        self._conversation: tuple[str, str] | None = None
        """The kind of the last agent that we followed, and its conversation's id."""
        self._ask_again_at: dict[int, float] = {}
        self._agent_files: dict[Path, Signature] | None = None

    def refresh(self, now: float) -> None:
        selection = self.selection
        selection.refresh(
            time.monotonic(),
            has_news=not selection.is_settled and self._have_agent_files_changed(),
            resumes=lambda agent: self._resumes(agent, now),
        )
        if _identity(selection.agent) != _identity(self.agent):
            self._change_agent(selection.agent, now)
        self._observer, self.observation = self._observe(now)
        self.channel = self._probe.facts() if self._probe else None
        if agent := selection.agent:
            self._keep_up_with(agent._replace(folder=self.observation.folder or agent.folder))

    def add_details(self, now: float) -> None:
        """Completes `observation` with what the gauges alone do not need."""
        if isinstance(self._observer, AddsDetails):
            self.observation = self._observer.with_details(self.observation, now)

    def has_skill(self, name: str) -> bool:
        followers = (self._observer, *self._past)
        return any(isinstance(it, KnowsSkills) and it.has_skill(name, self.project) for it in followers)

    def gauges(self, thresholds: Mapping[GaugeName, Threshold], now: float) -> dict[GaugeName, Gauge]:
        readings = dict.fromkeys(thresholds, Reading(gap=Gap.NO_READING)) | {
            **self.observation.session.readings
        }
        if self.channel:
            readings[GaugeName.CTX] = readings[GaugeName.CTX].compacting_by(self.channel.compacts_at)
        return {name: gauge_of(name, readings[name].at(now), it) for name, it in thresholds.items()}

    def _change_agent(self, agent: Agent | None, now: float) -> None:
        self._crashed = None
        if agent is None and self.follower and self.follower.observe(now).session.has_crashed:
            self._crashed = self.follower
            self.selection.expect_return(time.monotonic())
        self.agent, self._past, self._ask_again_at = None, [], {}
        self.follower = DRIVERS[agent.kind].follow(agent) if agent else None
        self._probe = channel_probe(agent) if agent else None

    def _keep_up_with(self, agent: Agent) -> None:
        before, self.agent = self.agent, agent
        if self.observation.session.id:
            self._conversation = agent.kind, self.observation.session.id
        if before and before.folder == agent.folder:
            return
        # A project that the user named is left only together with an agent that worked in it.
        if not self._is_project_fixed or (before and _project_of(before) == self.project):
            self.project = self.selection.project = _project_of(agent)

    def _resumes(self, agent: Agent, now: float) -> bool:
        if self._conversation is None or self._conversation[0] != agent.kind:
            return False
        if time.monotonic() < self._ask_again_at.get(agent.pid, 0):
            return False
        self._ask_again_at[agent.pid] = time.monotonic() + ASK_STRANGERS_EVERY
        return DRIVERS[agent.kind].follow(agent).observe(now).session.id == self._conversation[1]

    def _have_agent_files_changed(self) -> bool:
        before = self._agent_files
        self._agent_files = {path: signature(path) for path in self.observation.sources}
        return before != self._agent_files

    def _observe(self, now: float) -> tuple[Follower, Observation]:
        if self.follower:
            return self.follower, self.follower.observe(now)
        if self._crashed:
            seen = self._crashed.observe(now)
            session = seen.session._replace(
                state=AgentState.UNKNOWN, activity=None, jobs=(), has_crashed=True
            )
            return self._crashed, seen._replace(session=session)
        self._past = self._past or [driver.follow_project(self.project) for driver in DRIVERS.values()]
        past = [(follower, follower.observe(now)) for follower in self._past]
        follower, newest = max(past, key=lambda pair: _recency(pair[1]))
        return follower, newest._replace(sources=frozenset().union(*(it.sources for _, it in past)))


def _identity(agent: Agent | None) -> tuple[str, int] | None:
    return (agent.kind, agent.pid) if agent else None


def _project_of(agent: Agent) -> Path:
    return find_project(Path(os.path.realpath(agent.folder)))


def _recency(observation: Observation) -> tuple[bool, float]:
    session = observation.session
    return session.id is not None, max((it.as_of or 0 for it in session.readings.values()), default=0)
