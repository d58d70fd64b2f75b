"""Works out which of Codex's threads a terminal shows, from its pane and from Codex's folder.

One daemon runs the threads of every terminal, and no file ties a thread to its terminal. `candidates` weighs
what the pane shows against when each thread was opened. Where that settles nothing, none is chosen.
"""

import os
import re
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.codex import rollouts
from sessionwatch.agents.codex.rollouts import Rollout, shortens
from sessionwatch.agents.codex.terminal import CodexScreen, clients_using, read_screen, read_settings
from sessionwatch.model.agent import Agent
from sessionwatch.state import files_by_age
from sessionwatch.system import processes, tmux
from sessionwatch.system.processes import Process

_SHORTEST_ID = 24
"""Ids that are born together begin alike, and a title cuts them short."""
_START_TAKES = 30
"""A terminal opens its first thread within this many seconds."""
_FAREWELL = r"codex resume|Token usage|Disconnected"
_WRECKAGE = r"for shortcuts|panicked"
"""What Codex leaves on the screen when it quits, and when it crashes."""


class CodexThread(NamedTuple):
    id: str
    loaded_at: float = 0.0
    """No turn or job outlives a loading."""
    opened_at: float = 0.0
    """When a terminal last opened it."""
    used_at: float = 0.0
    """When it was last opened or typed into."""
    name: str = ""
    rollout: Rollout | None = None
    """None until its first prompt."""


class Labels(NamedTuple):
    """What a pane's title and footer say."""

    words: tuple[str, ...] = ()
    folder: Path | None = None
    is_complete: bool = False
    """The thread's name would be among the words, if it had one."""

    def has_name_of(self, thread: CodexThread) -> bool:
        return any(shortens(word, _squeezed(thread.name)) for word in self.words)

    def has_id_of(self, thread: CodexThread) -> bool:
        return any(len(word) >= _SHORTEST_ID and shortens(word, thread.id) for word in self.words)


class Terminal(NamedTuple):
    """A Codex process with a screen."""

    started_at: float
    folder: Path
    labels: Labels = Labels()
    held: Collection[str] = ()
    """The threads that it runs itself, if it does without the daemon."""


class PaneView(NamedTuple):
    title: str = ""
    screen: CodexScreen = CodexScreen()


def read_labels(title: str, footer: Sequence[str], started_in: Path, *, shows_names: bool) -> Labels:
    # The status line wraps onto the next rows, and the last rows hold hints.
    lines = [line for glue in ("", " ") for line in accumulate(footer, lambda *rows, by=glue: by.join(rows))]
    items = [item.strip() for line in sorted(lines, key=len, reverse=True) for item in line.split("·")]
    paths = (os.path.expanduser(item) for item in items if item.startswith(("/", "~")))
    folder = next((Path(os.path.realpath(path)) for path in paths if os.path.isdir(path)), None)
    parts = rollouts.title_parts(title)
    place = folder or started_in
    if any(shortens(parts[-1], it.name) for it in (place, *place.parents)):
        parts.pop()  # the project's name, which a thread can have too
    return Labels(tuple(map(_squeezed, parts + items)), folder, shows_names and bool(footer))


def held_by(open_files: Sequence[str]) -> frozenset[str]:
    return frozenset(path.stem for path in map(Path, open_files) if path.parent.name == rollouts.LOCKS)


def loaded_threads(home: Path) -> list[CodexThread]:
    """Those that a terminal could be showing, most recently used first."""
    files = files_by_age(str(home / rollouts.LOCKS))
    locks = [(at, Path(path).stem) for at, path in files if not Path(path).name.startswith(".")]
    names, prompts = (rollouts.thread_names(home), rollouts.prompt_times(home)) if locks else ({}, {})
    threads = []
    for loaded_at, thread in locks:
        marked_at = rollouts.modified_at(home / rollouts.TERMINAL_MARKS / thread)
        rollout = rollouts.find_rollout(home, thread)
        if (rollout and rollout.is_users) or (marked_at and (not rollout or rollout.is_main)):
            opened_at = max(loaded_at, marked_at)
            used_at = max(opened_at, prompts.get(thread, 0))
            threads.append(CodexThread(thread, loaded_at, opened_at, used_at, names.get(thread, ""), rollout))
    return sorted(threads, key=lambda it: it.used_at, reverse=True)


def candidates(
    threads: Sequence[CodexThread],
    ours: Terminal,
    others: Callable[[], Sequence[Terminal]],
    followed: str | None = None,
) -> list[CodexThread]:
    """The one thread that our terminal shows, or all that it might. `others` is slow, and seldom needed."""
    if identified := [it for it in threads if ours.labels.has_id_of(it)]:
        return identified
    threads = [it for it in threads if it.id in ours.held] or threads
    since_start = [it for it in threads if it.used_at >= ours.started_at - 1]
    named = [it for it in threads if ours.labels.has_name_of(it)]
    if named and threads[0].id == followed and not threads[0].name:
        # Threads that begin alike are named alike, and the newest one's name may not have been read yet.
        named.insert(0, threads[0])
    # A name is in the index a moment before it is on the screen.
    unnamed = [it for it in since_start if not it.name or it.id == followed]
    pool = named or (ours.labels.is_complete and unnamed) or since_start
    pool = _narrowed(pool, lambda it: it in since_start)
    if len(pool) > 1 and not ours.held:
        return _among_rivals(pool, since_start, ours, others())
    return pool[:1]


def _among_rivals(
    pool: list[CodexThread], since_start: list[CodexThread], ours: Terminal, others: Sequence[Terminal]
) -> list[CodexThread]:
    folder = ours.labels.folder or ours.folder
    pool = _narrowed(pool, lambda it: _folder(it) in (None, folder))
    pool = _narrowed(pool, lambda it: not any(it.id in other.held for other in others))
    rivals = [other for other in others if not other.held]
    firsts = {_first_thread(rival, since_start) for rival in rivals if rival.started_at > ours.started_at}
    pool = _narrowed(pool, lambda it: it.opened_at >= ours.started_at - 1 and it.id not in firsts)
    parents = {it.rollout.forked_from[0] for it in pool[:1] if it.rollout and it.rollout.forked_from}
    pool = _narrowed(pool, lambda it: it.id not in parents - {pool[0].id})  # a rewind is its own parent
    is_contested = any(_might_show(rival, it) for rival in rivals for it in pool[:1])
    return pool if is_contested else pool[:1]


def _first_thread(terminal: Terminal, threads: Sequence[CodexThread]) -> str | None:
    opened = [
        (it.opened_at, it.id) for it in threads if 0 <= it.opened_at - terminal.started_at <= _START_TAKES
    ]
    return min(opened)[1] if opened else None


def _might_show(rival: Terminal, thread: CodexThread) -> bool:
    if thread.name and rival.labels.is_complete and not rival.labels.has_name_of(thread):
        return False
    return _folder(thread) in (None, rival.labels.folder or rival.folder)


def _narrowed(pool: list[CodexThread], fits: Callable[[CodexThread], bool]) -> list[CodexThread]:
    return list(filter(fits, pool)) or pool


def _folder(thread: CodexThread) -> Path | None:
    return Path(os.path.realpath(thread.rollout.folder)) if thread.rollout else None


def _squeezed(text: str) -> str:
    return "".join(text.split())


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
