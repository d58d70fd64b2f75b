"""Claude Code's driver."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.agents.channel import Channel, ChannelProbe
from sessionwatch.agents.claude import keyboard
from sessionwatch.agents.claude.follower import LiveFollower, PastFollower
from sessionwatch.agents.claude.mod.pulse import Pulse
from sessionwatch.agents.claude.sessions import Host, host_of, live_sessions
from sessionwatch.agents.driver import Follower
from sessionwatch.bridge.record import claude_home
from sessionwatch.core.agent import Agent, Session
from sessionwatch.core.message import Message, msg
from sessionwatch.system.processes import Process, pane_of
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.connection import Connection
    from sessionwatch.agents.unattended import RunSupport

TITLE = "Claude Code"
# The native installer names the program by its version.
PROCESS_NAMES: tuple[str, ...] = ("claude", "claude.exe", "[0-9]*.[0-9]*.[0-9]*")
HAS_SKILLS = True
CONFIG_VARIABLE = "CLAUDE_CONFIG_DIR"
GOAL_PAUSED = msg("Claude Code cannot pause a /goal, so it is cleared when this turn ends.")

read_prompt = keyboard.read_prompt
key_obstacles = keyboard.key_obstacles
may_be_hint = keyboard.may_be_hint


def find(in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
    # A pane's agent may have been started with another account's config folder.
    homes = {process.config_folder(CONFIG_VARIABLE, ".claude") for process, _ in in_panes}
    agents = []
    for home in sorted(filter(None, homes | {Path(claude_home())})):
        for session, process in live_sessions(home):
            folder = Path(session.folder) if session.folder else process.folder()
            if session.is_interactive and folder and (host := host_of(session, process)) is not Host.SCRIPT:
                # An editor that was started from a pane gets that pane's keys itself.
                pane = pane_of(session.pid, panes) if host is Host.TERMINAL else None
                agents.append(
                    Agent("claude", session.pid, folder, home, pane and pane.id, pane and pane.window)
                )
    return agents


def find_background(agents: Sequence[Agent]) -> list[Agent]:
    """Such as those of `/fork`. A job that a terminal has parked is that terminal's conversation."""
    found: list[Agent] = []
    for home in sorted({it.home for it in agents} | {Path(claude_home())}):
        sessions = [session for session, _ in live_sessions(home)]
        parked = {it.parked_job_id for it in sessions}
        jobs = (it for it in sessions if it.job_id and not it.is_interactive and it.job_id not in parked)
        found += (Agent("claude", it.pid, Path(it.folder), home) for it in jobs if it.folder)
    return found


def follow(agent: Agent) -> Follower:
    return LiveFollower(agent)


def follow_project(project: Path) -> Follower:
    return PastFollower(project)


def open_probe(agent: Agent) -> ChannelProbe:
    return Pulse(agent)


def open_channel(agent: Agent, commands: Collection[str]) -> Channel:
    # This and what follows are imported when used, so that tmux's status bar does not pay for them.
    from sessionwatch.agents.claude.mod.channel import ModChannel

    return ModChannel(agent, commands)


def open_run_support(agent: Agent) -> "RunSupport":
    from sessionwatch.agents.claude.mod.runs import ModRunSupport

    return ModRunSupport(agent)


def pause_goal(agent: Agent, session: Session) -> Message | None:
    from sessionwatch.agents.claude.mod.goals import clear_goal

    return clear_goal(agent) if session.goal else None


def connection() -> "Connection":
    from sessionwatch.agents.claude import connection

    return connection
