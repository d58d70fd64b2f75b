"""Claude Code's driver: how it is found and started, and what its screen and settings mean for keys."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.agents.claude.sessions import Host, host_of, live_sessions
from sessionwatch.agents.driver import Channel, ChannelProbe, Driver, Follower
from sessionwatch.agents.terminal import Pen, before_dashes, lowest_box, plain_rows, read_box, styled_rows
from sessionwatch.bridge.record import claude_home, means_on
from sessionwatch.model.agent import Agent, Session
from sessionwatch.model.orders import Obstacle
from sessionwatch.model.text import Message, msg
from sessionwatch.state import read_json, table
from sessionwatch.system.processes import Process, pane_of
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.extras import Connection, RunSupport

# History, menus and the agents view put an ordinary space after the same sign.
_MARKER = "❯\N{NO-BREAK SPACE}"
_DIALOG_SIGNS = ("Send or clear your message to answer",)
# Subagents are listed under the box. The one on show has a filled dot, and the list can take the focus.
_MAIN_NOT_SHOWN = r"[❯ ] ◯ main\b"
_LIST_HAS_FOCUS = r"❯ [◯●⏺] "
_JOB_FLAGS = {
    "-p",
    "--print",
    "-h",
    "--help",
    "-v",
    "--version",
    "--bg",
    "--background",
    "--desktop",
    "--tmux",
}
_JOB_COMMANDS = {
    *("accept-program", "auth", "auto-mode", "config", "doctor", "gateway", "import", "install", "kill"),
    *("logs", "mcp", "plugin", "plugins", "purge", "respawn", "rm", "setup-token", "stop", "ultrareview"),
    *("update", "upgrade"),
}


class ClaudeDriver(Driver):
    """It finds clients by their session files, and prefers the mod to keys."""

    TITLE = "Claude Code"
    # The native installer names the program by its version.
    PROCESS_NAMES = ("claude", "claude.exe", "[0-9]*.[0-9]*.[0-9]*")
    HAS_SKILLS = True
    CONFIG_VARIABLE: str = "CLAUDE_CONFIG_DIR"
    GOAL_PAUSED = msg("Claude Code cannot pause a /goal, so it is cleared when this turn ends.")

    def find(self, in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
        # A pane's agent may have been started with another account's config folder.
        homes = {process.config_folder(self.CONFIG_VARIABLE, ".claude") for process, _ in in_panes}
        agents = []
        for home in sorted(filter(None, homes | {Path(claude_home())})):
            for session, process in live_sessions(home):
                folder = Path(session.folder) if session.folder else process.folder()
                if (
                    session.is_interactive
                    and folder
                    and (host := host_of(session, process)) is not Host.SCRIPT
                ):
                    # An editor that was started from a pane gets that pane's keys itself.
                    pane = pane_of(session.pid, panes) if host is Host.TERMINAL else None
                    agents.append(
                        Agent("claude", session.pid, folder, home, pane and pane.id, pane and pane.window)
                    )
        return agents

    def find_background(self, agents: Sequence[Agent]) -> list[Agent]:
        """Such as those of `/fork`. A job that a terminal has parked is that terminal's conversation."""
        found: list[Agent] = []
        for home in sorted({it.home for it in agents} | {Path(claude_home())}):
            sessions = [session for session, _ in live_sessions(home)]
            parked = {it.parked_job_id for it in sessions}
            jobs = (it for it in sessions if it.job_id and not it.is_interactive and it.job_id not in parked)
            found += (Agent("claude", it.pid, Path(it.folder), home) for it in jobs if it.folder)
        return found

    def follow(self, agent: Agent) -> Follower:
        # Imported when used, here and below, so that a command that only finds agents does not pay for it.
        from sessionwatch.agents.claude.follower import LiveFollower

        return LiveFollower(agent)

    def follow_project(self, project: Path) -> Follower:
        from sessionwatch.agents.claude.follower import PastFollower

        return PastFollower(project)

    def open_probe(self, agent: Agent) -> ChannelProbe:
        from sessionwatch.agents.claude.mod.mailbox import Pulse

        return Pulse(agent)

    def open_channel(self, agent: Agent, commands: Collection[str]) -> Channel:
        from sessionwatch.agents.claude.mod.channel import ModChannel

        return ModChannel(agent, commands)

    def open_run_support(self, agent: Agent) -> "RunSupport":
        from sessionwatch.agents.claude.mod.runs import ModRunSupport

        return ModRunSupport(agent)

    def pause_goal(self, agent: Agent, session: Session) -> Message | None:
        from sessionwatch.agents.claude.mod.runs import clear_goal

        return clear_goal(agent) if session.goal else None

    def home_to_set_up(self) -> Path:
        return Path(claude_home())

    def connection(self) -> "Connection":
        from sessionwatch.agents.claude import connection

        return connection

    def read_prompt(self, screen: str) -> str | None:
        return read_box(screen, _MARKER, _DIALOG_SIGNS)

    def may_be_hint(self, screen: str, cursor: tuple[int, int]) -> bool:
        """Without colours, a suggestion looks just like a draft with the cursor at its start."""
        box = lowest_box(plain_rows(screen))
        if box is None or cursor != (len(_MARKER), box.top + 1):
            return False
        rule, first = styled_rows(screen, box.top, box.top + 2)
        return rule[0].pen == Pen() and "".join(cell.character for cell in first).startswith(_MARKER)

    def key_obstacles(self, agent: Agent, screen: str) -> list[Obstacle]:
        plain = plain_rows(screen)
        box = lowest_box(plain)
        first, footer = (plain[box.top + 1], plain[box.bottom :]) if box else ("", [])

        def in_footer(pattern: str) -> bool:
            return any(re.match(pattern, line) for line in footer)

        is_unrecorded = in_footer(r"\W*Transcript saving") or _is_on(agent, "CLAUDE_CODE_SKIP_PROMPT_HISTORY")
        checks = (
            (Obstacle.SCREEN_READER, box is None and _is_for_screen_reader(agent)),
            (Obstacle.ENTER_REBOUND, _is_enter_rebound(agent.home)),
            (Obstacle.NO_TRANSCRIPT, is_unrecorded),
            (
                Obstacle.OTHER_CONVERSATION,
                first.startswith(f"{_MARKER}Message @") or in_footer(_MAIN_NOT_SHOWN),
            ),
            (Obstacle.NO_PROMPT, in_footer(_LIST_HAS_FOCUS)),
        )
        return [obstacle for obstacle, holds in checks if holds]

    def opens_conversation(self, arguments: Sequence[str]) -> bool:
        words = before_dashes(arguments)
        letters = [f"-{letter}" for word in words if re.fullmatch("-[cphv]+", word) for letter in word[1:]]
        return (_JOB_FLAGS | _JOB_COMMANDS).isdisjoint(word.partition("=")[0] for word in (*words, *letters))

    def only_resumes(self, arguments: Sequence[str]) -> bool:
        return list(arguments) in (["-c"], ["--continue"], ["-r"], ["--resume"])


def _is_enter_rebound(home: Path) -> bool:
    blocks = read_json(home / "keybindings.json").get("bindings")
    actions = [
        action
        for block in map(table, blocks if isinstance(blocks, list) else [])
        if block.get("context") == "Chat"
        for key, action in table(block.get("bindings")).items()
        if key.strip().lower() in ("enter", "return")
    ]
    return actions[-1:] not in ([], ["chat:submit"])


def _is_for_screen_reader(agent: Agent) -> bool:
    from sessionwatch.agents.claude.settings import settings_in_force

    client = Process(agent.pid)
    stated = (it for it in settings_in_force(agent.home, agent.folder, client) if "axScreenReader" in it)
    return (
        "--ax-screen-reader" in client.arguments()
        or _is_on(agent, "CLAUDE_AX_SCREEN_READER")
        or next(stated, {}).get("axScreenReader") is True
    )


def _is_on(agent: Agent, variable: str) -> bool:
    """The user's settings can set a variable too, over the one that the process started with."""
    stated = table(read_json(agent.home / "settings.json").get("env"))
    return means_on(stated.get(variable, Process(agent.pid).variable(variable)))
