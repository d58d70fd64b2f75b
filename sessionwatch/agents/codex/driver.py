"""Codex CLI's driver."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.agents.codex import terminal
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.codex.terminal import (
    JOB_WORDS,
    clients_using,
    home_of,
    read_screen,
    read_settings,
    start_folder,
)
from sessionwatch.agents.driver import Driver, Follower
from sessionwatch.agents.terminal import before_dashes
from sessionwatch.model.agent import Agent, Session
from sessionwatch.model.orders import Obstacle
from sessionwatch.model.text import Message, msg
from sessionwatch.system.processes import Process, pane_of
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.extras import Connection, RunSupport


class CodexDriver(Driver):
    """It finds clients among the processes, and sends with keys only."""

    TITLE = "Codex"
    PROCESS_NAMES = terminal.PROCESS_NAMES
    CONFIG_VARIABLE = "CODEX_HOME"
    GOAL_PAUSED = msg("The /goal is paused. Type /goal resume in Codex to go on.")

    def find(self, in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
        agents: dict[str, Agent] = {}
        # A wrapper script can have the same name as the program that it starts.
        for process, pane in sorted(in_panes, key=lambda pair: pair[0].started_at() or 0):
            if folder := start_folder(process):
                agents.setdefault(
                    pane.id, Agent("codex", process.pid, folder, home_of(process), pane.id, pane.window)
                )
        # Searching the whole machine is spared those who have never run Codex.
        homes = {it.home for it in agents.values()} | set(filter(Path.is_dir, [codex_home()]))
        elsewhere = [
            Agent("codex", process.pid, folder, home_of(process))
            for process, folder in (clients_using(homes) if homes else ())
            if pane_of(process.pid, panes) is None
        ]
        return [*agents.values(), *elsewhere]

    def follow(self, agent: Agent) -> Follower:
        # Imported here, so that the status bar of another agent does not pay for it.
        from sessionwatch.agents.codex.follower import LiveFollower

        return LiveFollower(agent)

    def follow_project(self, project: Path) -> Follower:
        from sessionwatch.agents.codex.follower import PastFollower

        return PastFollower(project)

    def open_run_support(self, agent: Agent) -> "RunSupport":
        from sessionwatch.agents.codex.declining import DialogDecliner

        return DialogDecliner(agent)

    def pause_goal(self, agent: Agent, session: Session) -> Message | None:
        from sessionwatch.agents.codex import app_server

        return app_server.pause_goal(agent, session)

    def connection(self) -> "Connection":
        from sessionwatch.agents.codex import connection

        return connection

    def read_prompt(self, screen: str) -> str | None:
        return read_screen(screen).draft

    def key_obstacles(self, agent: Agent, screen: str) -> list[Obstacle]:
        checks = (
            (
                Obstacle.ENTER_REBOUND,
                not read_settings(agent.home, Process(agent.pid).arguments()).enter_submits,
            ),
            (Obstacle.OTHER_CONVERSATION, read_screen(screen).shows_other_conversation),
        )
        return [obstacle for obstacle, holds in checks if holds]

    def opens_conversation(self, arguments: Sequence[str]) -> bool:
        return JOB_WORDS.isdisjoint(before_dashes(arguments))

    def only_resumes(self, arguments: Sequence[str]) -> bool:
        return list(arguments) in (["resume"], ["resume", "--last"])
