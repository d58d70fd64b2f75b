"""Makes Snapshots. Every reader keeps what it read, so asking again costs only what has changed."""

import os
from pathlib import Path

from sessionwatch.agents.driver import Follower, Observation
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.config.settings import Settings
from sessionwatch.core.agent import Agent, Session
from sessionwatch.core.gauges import Gap, Gauge, Reading
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Progress
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.worktree import Worktree
from sessionwatch.monitor.project import Project, phrases
from sessionwatch.monitor.scope import Scope
from sessionwatch.monitor.selection import Selection
from sessionwatch.protocols.locate import find_project
from sessionwatch.system import tmux
from sessionwatch.system.files import Signature, signature


class Monitor:
    def __init__(self, scope: Scope, settings: Settings) -> None:
        self._scope, self._settings = scope, settings
        self._project = Project(scope.project(), scope.files, settings)
        self.selection = Selection(scope.pane, self._project.root)
        self.follower: Follower | None = None
        self._followed: Agent | None = None
        self._past: list[Follower] = []
        self._agent_files: dict[Path, Signature] | None = None
        self.observation = Observation(Session())
        self.sources: frozenset[Path] = frozenset()

    @property
    def look_again_in(self) -> float | None:
        is_unfinished = self._project.steady.is_settling or self.observation.is_incomplete
        return 0.05 if is_unfinished else self.observation.look_again_in

    def snapshot(self, now: float) -> Snapshot:
        self.selection.refresh(now, has_news=self._followed is None and self._have_agent_files_changed())
        agent = self.selection.agent
        self._follow(agent)
        self.observation = observation = self._observe(now)
        project = self._project
        progress = project.read(now)
        self.sources = progress.sources | observation.sources | {project.settings_file}
        readings, nothing = observation.session.readings, Reading(gap=Gap.NO_READING)
        return Snapshot(
            now=now,
            project=project.root,
            progress=progress,
            gauges={
                name: Gauge(name, readings.get(name, nothing).at(now), threshold)
                for name, threshold in project.thresholds(progress).items()
            },
            phrases=phrases(progress, self._settings, has_skills=not agent or DRIVERS[agent.kind].HAS_SKILLS),
            agent=agent,
            session=observation.session,
            choices=self.selection.choices,
            in_tmux=tmux.is_inside(),
            problems=(*self._settings.problems, *project.own_settings.problems, *progress.problems),
            warnings=(self.selection.warning,) if self.selection.warning else (),
        )

    def settled_snapshot(self, now: float) -> Snapshot:
        """For a command that looks once: finishes the searching that the monitor spreads over time."""
        snapshot = self.snapshot(now)
        while self.observation.is_incomplete:
            snapshot = self.snapshot(now)
        return snapshot

    def _have_agent_files_changed(self) -> bool:
        before = self._agent_files
        self._agent_files = {path: signature(path) for path in self.observation.sources}
        return before != self._agent_files

    def _follow(self, agent: Agent | None) -> None:
        if agent == self._followed:
            return
        self._followed, self._past = agent, []
        self.follower = DRIVERS[agent.kind].follow(agent) if agent else None
        if agent and not self._scope.folder:
            root = find_project(Path(os.path.realpath(agent.folder)))
            if root != self._project.root:
                self._project = Project(root, self._scope.files, self._settings)

    def _observe(self, now: float) -> Observation:
        if self.follower:
            return self.follower.observe(now)
        self._past = self._past or [driver.follow_project(self._project.root) for driver in DRIVERS.values()]
        observations = [follower.observe(now) for follower in self._past]
        newest = max(observations, key=_last_heard)
        return newest._replace(sources=frozenset().union(*(it.sources for it in observations)))


def _last_heard(observation: Observation) -> tuple[bool, float]:
    session = observation.session
    return session.id is not None, max(
        (reading.as_of or 0 for reading in session.readings.values()), default=0
    )


def with_worktree(snapshot: Snapshot, worktree: Worktree | None) -> Snapshot:
    """git is slow, so it is asked apart from the rest."""
    problems = (*snapshot.problems, *branch_problems(snapshot.progress, worktree))
    return snapshot._replace(worktree=worktree, problems=problems)


def branch_problems(progress: Progress, worktree: Worktree | None) -> list[Problem]:
    plan = progress.plan
    # A detached HEAD, as in a rebase, is on no branch.
    if not (plan and plan.branch and worktree) or worktree.branch in (plan.branch, "HEAD"):
        return []
    lines = enumerate(plan.text.split("\n"), 1)
    line = next((number for number, text in lines if plan.branch in text), 1)
    problem = msg(
        "recorded branch {recorded} is not git's {actual}", recorded=plan.branch, actual=worktree.branch
    )
    return [Problem(plan.file, line, problem)]
