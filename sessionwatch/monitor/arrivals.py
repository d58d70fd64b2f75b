"""Notices that an agent's process has started, at the cost of one listing of processes."""

from sessionwatch.agents.registry import PROCESS_NAMES
from sessionwatch.system.processes import Process


class Arrivals:
    def __init__(self) -> None:
        self._pids: set[int] = set()
        self._young: set[int] = set()

    def among(self, pids: set[int]) -> set[int]:
        """A process is looked at twice, because it gets its name only when it has finished starting."""
        new = pids - self._pids if self._pids else set()
        watched, self._pids, self._young = new | self._young, pids, new
        return {pid for pid in watched if Process(pid).is_named(PROCESS_NAMES)}
