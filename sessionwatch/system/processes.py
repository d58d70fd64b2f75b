"""Questions about other processes. One that is gone or not ours answers None or False."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import psutil

from sessionwatch.system.tmux import Pane

T = TypeVar("T")


def _ask(question: Callable[[], T]) -> T | None:
    try:
        return question()
    except (psutil.Error, OSError, ValueError, OverflowError):
        return None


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

    def name(self) -> str:
        return self._get(psutil.Process.name) or ""

    def arguments(self) -> list[str]:
        return self._get(psutil.Process.cmdline) or []

    def folder(self) -> Path | None:
        folder = self._get(psutil.Process.cwd)
        return Path(folder) if folder else None

    def started_at(self) -> float | None:
        return self._get(psutil.Process.create_time)

    def start_tick(self) -> float | None:
        """Linux's start time in clock ticks since boot, which no change of the clock moves."""
        if not psutil.LINUX:
            return None
        return self._get(lambda it: (it.create_time() - psutil.boot_time()) * os.sysconf("SC_CLK_TCK"))

    def config_folder(self, variable: str, default_name: str) -> Path | None:
        """Reads two variables only: the rest of an agent's environment holds its secrets."""
        environment = self._get(psutil.Process.environ) or {}
        home = environment.get("HOME")
        folder = environment.get(variable) or (home and os.path.join(home, default_name))
        return Path(os.path.realpath((self.folder() or Path()) / folder)) if folder else None

    def has_keyboard(self, pane: Pane) -> bool:
        """False once it is dead or suspended, when its screen remains but a shell reads the keys."""
        if not self.is_alive() or self._get(psutil.Process.status) == psutil.STATUS_STOPPED:
            return False
        leader = Process(_ask(lambda: os.getpgid(self.pid)) or self.pid)
        program = next(iter(leader.arguments()), "").split(" ")[0]
        return pane.command in (leader.name(), os.path.basename(program).lstrip("-"))


def all_pids() -> set[int]:
    return set(psutil.pids())


def pane_of(pid: int, panes: Iterable[Pane]) -> Pane | None:
    """A pane's first process leads the session of its terminal. An editor's or a nested tmux's is another."""
    session = _ask(lambda: os.getsid(pid))
    return next((pane for pane in panes if pane.pid == session), None)


def running_in(panes: Sequence[Pane], names: Collection[str]) -> list[tuple[Process, Pane]]:
    """The processes with one of these names that are directly in one of these panes."""
    found = [
        (Process(pid), pane) for pid in (psutil.pids() if panes else ()) if (pane := pane_of(pid, panes))
    ]
    return [(process, pane) for process, pane in found if process.name() in names]
