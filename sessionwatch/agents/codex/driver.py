"""Codex CLI's driver."""

from collections.abc import Sequence
from pathlib import Path

from sessionwatch.agents.codex.follower import LiveFollower, PastFollower
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.codex.screen import read_screen
from sessionwatch.agents.driver import Follower
from sessionwatch.core.agent import Agent
from sessionwatch.system.processes import Process, running_in
from sessionwatch.system.tmux import Pane

TITLE = "Codex"
PROCESS_NAMES: tuple[str, ...] = ("codex",)
HAS_SKILLS = False

_NOT_INTERACTIVE = {"app-server", "exec", "e", "mcp", "mcp-server", "login", "review", "sandbox"}


def find(in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
    agents: dict[str, Agent] = {}
    # A wrapper script can have the same name as the program that it starts.
    for process, pane in sorted(in_panes, key=lambda pair: pair[0].started_at() or 0):
        arguments, folder = process.arguments()[1:], process.folder()
        if folder and not _NOT_INTERACTIVE.intersection(arguments[:1]):
            home = process.config_folder("CODEX_HOME", ".codex") or codex_home()
            folder = (folder / _chosen_folder(arguments)).resolve()
            agents.setdefault(pane.id, Agent("codex", process.pid, folder, home, pane.id, pane.window))
    return list(agents.values())


def _chosen_folder(arguments: list[str]) -> str:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    return next((words[index + 1] for index, word in enumerate(words[:-1]) if word in ("-C", "--cd")), ".")


def follow(agent: Agent) -> Follower:
    return LiveFollower(agent, lambda panes: find(running_in(panes, PROCESS_NAMES), panes))


def follow_project(project: Path) -> Follower:
    return PastFollower(project)


def read_prompt(screen: str) -> str | None:
    return read_screen(screen).draft
