"""Looking at the panes that Codex runs in."""

import re
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.codex.launch import clients_using, read_settings
from sessionwatch.agents.codex.screen import CodexScreen, read_screen
from sessionwatch.agents.codex.threads import Terminal, held_by, read_labels
from sessionwatch.core.agent import Agent
from sessionwatch.system import processes, tmux
from sessionwatch.system.processes import Process

_FAREWELL = r"codex resume|Token usage|Disconnected"
_WRECKAGE = r"for shortcuts|panicked"


class PaneView(NamedTuple):
    title: str = ""
    screen: CodexScreen = CodexScreen()


def view_of(pane: str | None) -> PaneView:
    try:
        facts, screen = tmux.look(pane) if pane else (None, "")
    except tmux.TmuxError:
        return PaneView()
    return PaneView(facts.title, read_screen(screen)) if facts else PaneView()


def terminal_of(process: Process, folder: Path, home: Path, view: PaneView) -> Terminal:
    shows_names = read_settings(home, process.arguments()).shows_names
    labels = read_labels(view.title, view.screen.footer, folder, shows_names=shows_names)
    return Terminal(process.started_at() or 0, folder, labels, held_by(process.open_files()))


def other_terminals(agent: Agent) -> list[Terminal]:
    """Those that share the agent's home, inside tmux or not."""
    others = [pair for pair in clients_using([agent.home]) if pair[0].pid != agent.pid]
    try:
        panes = tmux.list_panes() if others else []
    except tmux.TmuxError:
        panes = []
    terminals = []
    for process, folder in others:
        pane = processes.pane_of(process.pid, panes)
        if pane is None or pane.id != agent.pane:  # there, it is the program that our wrapper runs
            terminals.append(terminal_of(process, folder, agent.home, view_of(pane.id if pane else None)))
    return terminals


def shows_a_crash(pane: str) -> bool | None:
    """Of a Codex that has gone: it clears its screen away when it quits. None if the pane went with it."""
    try:
        output = tmux.run(
            "capture-pane", "-p", "-t", pane, ";", "display", "-p", "-t", pane, "#{alternate_on}"
        )
    except tmux.TmuxError:
        return None
    screen, _, is_full_screen = output.rstrip().rpartition("\n")
    if is_full_screen == "1":
        return True
    signs = re.findall(f"({_WRECKAGE})|{_FAREWELL}", screen)
    return bool(signs and signs[-1])
