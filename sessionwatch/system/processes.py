"""Questions about other processes. One that is gone or not ours answers None or False."""

import operator
import os
import re
import stat
import subprocess
from collections.abc import Callable, Collection, Iterable, Sequence
from fnmatch import fnmatchcase, translate
from pathlib import Path
from typing import TypeVar

import psutil

from sessionwatch.system.tmux import Pane

T = TypeVar("T")

_PARENT, _FOREGROUND_GROUP, _START_TICK = 4, 8, 22
_MOST_RELAYS = 4
_RESOLUTION = 8
"""Linux moves a terminal's access time at most this often."""
# Editors and multiplexers have terminals inside them, but decide for themselves where a key goes.
_KEEP_KEYS = (
    *("vi", "view", "vim*", "[gmn]vim*", "[Ee]macs*", "hx", "kak", "micro", "mc"),
    *("tmux*", "screen*", "SCREEN*", "zellij", "dvtm", "mtm"),
)


def _ask(question: Callable[[], T]) -> T | None:
    try:
        return question()
    # On macOS, psutil 7.2.2 raises SystemError where it may not read a process's arguments or variables.
    except (psutil.Error, OSError, ValueError, OverflowError, SystemError):
        return None


def _creation(pid: int) -> float:
    return psutil.Process(pid).create_time()


_OWN_CREATION = _creation(os.getpid())


class Process:
    """One process, which is not mistaken for a later one with the same pid."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._process = _ask(lambda: psutil.Process(pid)) if pid > 0 else None

    def _get(self, question: Callable[[psutil.Process], T]) -> T | None:
        process = self._process
        return None if process is None else _ask(lambda: question(process))

    def is_alive(self) -> bool:
        return bool(self._get(lambda it: it.is_running() and it.status() != psutil.STATUS_ZOMBIE))

    def is_suspended(self) -> bool:
        return self._get(psutil.Process.status) == psutil.STATUS_STOPPED

    def name(self) -> str:
        return self._get(psutil.Process.name) or ""

    def is_named(self, patterns: Iterable[str]) -> bool:
        name = self.name()
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    def arguments(self) -> list[str]:
        return self._get(psutil.Process.cmdline) or []

    def folder(self) -> Path | None:
        folder = self._get(psutil.Process.cwd)
        return Path(folder) if folder else None

    def open_files(self) -> list[str]:
        return [file.path for file in self._get(psutil.Process.open_files) or []]

    def started_at(self) -> float | None:
        """On macOS psutil adds any correction of the clock. Our own start shows how much that is."""
        if psutil.LINUX:
            return self._get(psutil.Process.create_time)
        return self._get(lambda it: _creation(it.pid) - (_creation(os.getpid()) - _OWN_CREATION))

    def start_tick(self) -> float | None:
        """Linux's start time in clock ticks since boot, which no change of the clock moves."""
        if not psutil.LINUX:
            return None
        return self._get(lambda it: _stat_field(it.pid, _START_TICK))

    def variable(self, name: str) -> str:
        """One at a time: the rest of an agent's environment holds its secrets."""
        return (self._get(psutil.Process.environ) or {}).get(name, "")

    def config_folder(self, variable: str, default_name: str) -> Path | None:
        home = self.variable("HOME")
        folder = self.variable(variable) or (home and os.path.join(home, default_name))
        return Path(os.path.realpath((self.folder() or Path()) / folder)) if folder else None

    def terminal_session(self) -> int | None:
        """An id that all the processes on one terminal share. None for a process with no terminal."""
        has_terminal = (_ask(lambda: _foreground_group(self.pid)) or 0) > 0
        return _session(self.pid) if has_terminal else None

    def has_keyboard(self, pane: Pane) -> bool:
        """False once it is dead or suspended, when its screen remains but a shell reads the keys."""
        relays = _relays(self.pid, {pane.pid})
        return relays is not None and all(it._is_in_foreground() for it in (self, *map(Process, relays)))

    def _is_in_foreground(self) -> bool:
        if not self.is_alive() or self.is_suspended():
            return False
        return bool(_ask(lambda: os.getpgid(self.pid) == _foreground_group(self.pid)))

    def terminal_size(self) -> tuple[int, int] | None:
        def measure(process: psutil.Process) -> tuple[int, int]:
            terminal = os.open(_terminal_of(process), os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
            try:
                columns, rows = os.get_terminal_size(terminal)
            finally:
                os.close(terminal)
            return columns, rows

        return self._get(measure)


def _terminal_of(process: psutil.Process) -> str:
    # psutil lists the terminals only once, and so misses any that were opened since.
    return os.readlink(f"/proc/{process.pid}/fd/0") if psutil.LINUX else process.terminal() or ""


def _stat_field(pid: int, number: int) -> int:
    """Numbered as in proc(5). The second field is a name, which can hold anything."""
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        return int(file.read(4096).rpartition(b")")[2].split()[number - 3])


def _foreground_group(pid: int) -> int:
    """The process group that reads this process's terminal. psutil does not give it."""
    if psutil.LINUX:
        return _stat_field(pid, _FOREGROUND_GROUP)
    return int(subprocess.run(["ps", "-o", "tpgid=", "-p", str(pid)], capture_output=True).stdout)


def all_pids() -> set[int]:
    return set(psutil.pids())


def named(names: Collection[str]) -> list[Process]:
    """Every process with one of these names, in a pane or not. Linux keeps only 15 letters of a name."""
    pattern = re.compile("|".join(map(translate, names)))
    return [Process(pid) for pid in psutil.pids() if pattern.match(_short_name(pid))]


def _short_name(pid: int) -> str:
    """Asked of every process on the machine, and psutil takes several times as long."""
    if not psutil.LINUX:
        return Process(pid).name()
    try:
        with open(f"/proc/{pid}/comm", "rb", buffering=0) as file:
            return file.read(64).decode(errors="replace").removesuffix("\n")
    except OSError:
        return ""


def _session(pid: int) -> int:
    return _ask(lambda: os.getsid(pid)) or 0


def _parent(pid: int) -> int:
    """Asked of every session on the machine, and psutil takes ten times as long."""
    return _ask(lambda: _stat_field(pid, _PARENT) if psutil.LINUX else psutil.Process(pid).ppid()) or 0


def _relays(pid: int, pane_pids: Collection[int]) -> list[int] | None:
    """The programs between a process and its pane that each keep a terminal of their own, innermost first.

    None if it is in no pane. A terminal's first process leads its session, and that one's parent keeps it.
    """
    relays: list[int] = []
    while (session := _session(pid)) not in pane_pids:
        pid = _parent(session)
        if pid <= 1 or len(relays) == _MOST_RELAYS:
            return None
        relays.append(pid)
    return relays


def pane_of(pid: int, panes: Iterable[Pane]) -> Pane | None:
    """The pane whose keys go to this process's terminal, straight or through `script` and its like."""
    by_pid = {pane.pid: pane for pane in panes}
    relays = _relays(pid, by_pid)
    pane = None if relays is None else by_pid.get(_session(relays[-1] if relays else pid))
    if pane is None or not relays:
        return pane
    # A program that draws anything of its own gives its terminal less room. Some relays set no size.
    size = Process(pid).terminal_size()
    fills_pane = size is not None and (size == (0, 0) or all(map(operator.ge, size, pane.size)))
    return pane if fills_pane and not any(Process(relay).is_named(_KEEP_KEYS) for relay in relays) else None


def running_in(panes: Sequence[Pane], names: Collection[str]) -> list[tuple[Process, Pane]]:
    """The processes with one of these names that are in one of these panes."""
    pane_pids = {pane.pid for pane in panes}
    sessions = {pid: _session(pid) for pid in (psutil.pids() if panes else ())}
    near = {session for session in set(sessions.values()) - {0} if _relays(session, pane_pids) is not None}
    found = (Process(pid) for pid, session in sessions.items() if session in near)
    return [(it, pane) for it in found if it.is_named(names) and (pane := pane_of(it.pid, panes))]


def last_input_at(pid: int) -> float | None:
    """The latest moment at which the process can have read a key. None if it has no terminal.

    It is read from the terminal's access time, as `w` does, and so needs no tmux.
    """
    try:
        status = os.stat(f"/proc/{pid}/fd/0" if psutil.LINUX else psutil.Process(pid).terminal() or "")
    except (OSError, psutil.Error):
        return None
    return status.st_atime + _RESOLUTION if stat.S_ISCHR(status.st_mode) else None
