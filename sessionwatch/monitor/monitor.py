"""Makes Snapshots. Every reader keeps what it read, so asking again costs only what has changed."""

import time
from pathlib import Path

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.config.settings import Settings
from sessionwatch.core.gauges import GaugeName
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Progress
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.worktree import Worktree
from sessionwatch.monitor.following import Following
from sessionwatch.monitor.phrases import phrases
from sessionwatch.monitor.project_reader import ProjectReader
from sessionwatch.monitor.scope import Scope
from sessionwatch.monitor.warnings import unlisted_command_warning, unrecorded_warning
from sessionwatch.system import tmux


class Monitor:
    """Joins one agent's session and its project's files. It only reads, and has no thread of its own."""

    def __init__(self, scope: Scope, settings: Settings) -> None:
        self._files, self._settings = scope.files, settings
        self.following = Following(scope)
        self._project = ProjectReader(self.following.project, scope.files, settings)
        self.sources: frozenset[Path] = frozenset()

    @property
    def look_again_in(self) -> float | None:
        observation = self.following.observation
        is_unfinished = self._project.steady.is_settling or observation.is_incomplete
        return 0.05 if is_unfinished else observation.look_again_in

    def progress(self, now: float) -> Progress:
        """The project's files afresh, beside the agent as it was last seen."""
        agent = self.following.agent
        return self._project.read(now, self.following.observation.session, agent.kind if agent else None)

    def snapshot(self, now: float) -> Snapshot:
        following = self.following
        following.refresh(now)
        following.add_details(now)
        if following.project != self._project.root:
            self._project = ProjectReader(following.project, self._files, self._settings)
        project, agent, selection = self._project, following.agent, following.selection
        session, channel = following.observation.session, following.channel
        progress = self.progress(now)
        has_skills = not agent or DRIVERS[agent.kind].HAS_SKILLS
        self.sources = progress.sources | following.observation.sources | {project.settings_file}
        words = phrases(progress, self._settings, has_skills=has_skills, is_installed=following.has_skill)
        gauges = following.gauges(project.thresholds(progress), now)
        channel = None if self._settings.keys_only else channel
        warnings = (
            selection.warning,
            unrecorded_warning(gauges[GaugeName.CTX].reading) if agent else None,
            unlisted_command_warning(channel, words.values()),
        )
        return Snapshot(
            now=now,
            project=project.root,
            progress=progress,
            gauges=gauges,
            phrases=words,
            agent=agent,
            session=session,
            choices=selection.choices,
            in_tmux=tmux.is_inside(),
            problems=(*self._settings.problems, *project.own_settings.problems, *progress.problems),
            warnings=tuple(filter(None, warnings)),
            monotonic=time.monotonic(),
            direct_channel=channel.name if channel else None,
        )

    def settled_snapshot(self, now: float) -> Snapshot:
        """For a command that looks once: finishes the reading that the monitor spreads over time."""
        snapshot = self.snapshot(now)
        while self.following.observation.is_incomplete:
            snapshot = self.snapshot(now)
        return snapshot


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
        "the file names the branch {recorded}, but git is on {actual}",
        recorded=plan.branch,
        actual=worktree.branch,
    )
    return [Problem(plan.file, line, problem)]
