"""Claude Code's driver."""

from collections.abc import Sequence
from pathlib import Path

from sessionwatch.agents.claude.follower import LiveFollower, PastFollower
from sessionwatch.agents.claude.sessions import live_sessions
from sessionwatch.agents.driver import Follower
from sessionwatch.agents.prompt_box import read_box
from sessionwatch.bridge.record import claude_home
from sessionwatch.core.agent import Agent
from sessionwatch.system.processes import Process, pane_of
from sessionwatch.system.tmux import Pane

TITLE = "Claude Code"
PROCESS_NAMES: tuple[str, ...] = ("claude", "claude.exe")
HAS_SKILLS = True

# History, menus and the agents view put an ordinary space after the same sign.
_MARKER = "❯\N{NO-BREAK SPACE}"
_DIALOG_SIGNS = ("Send or clear your message to answer",)


def find(in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
    # A pane's agent may have been started with another account's config folder.
    homes = {process.config_folder("CLAUDE_CONFIG_DIR", ".claude") for process, _ in in_panes}
    agents = []
    for home in sorted(filter(None, homes | {Path(claude_home())})):
        for session, process in live_sessions(home):
            folder = Path(session.folder) if session.folder else process.folder()
            if session.is_interactive and folder:
                pane = pane_of(session.pid, panes)
                agents.append(
                    Agent("claude", session.pid, folder, home, pane and pane.id, pane and pane.window)
                )
    return agents


def follow(agent: Agent) -> Follower:
    return LiveFollower(agent)


def follow_project(project: Path) -> Follower:
    return PastFollower(project)


def read_prompt(screen: str) -> str | None:
    return read_box(screen, _MARKER, _DIALOG_SIGNS)
