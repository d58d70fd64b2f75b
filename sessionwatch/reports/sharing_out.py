"""Shares a run's time, usage, commits and closing words out among its tasks, for `task_fold.py`."""

from sessionwatch.journal import records
from sessionwatch.journal.records import Commit
from sessionwatch.model.gauges import GaugeName
from sessionwatch.reports.tasks import RunTask

TOGETHER = 0.5
"""Ticks that are closer than this many seconds came from one edit."""


class Meter:
    """Adds up time, usage and commits until they are charged to a task. Waits are left out."""

    def __init__(self, since: float) -> None:
        self.since = since
        self.commits: list[Commit] = []
        self._waited = 0.0
        self._levels: dict[GaugeName, float] = {}
        self._used: dict[GaugeName, float] = {}

    def read(self, record: object) -> None:
        match record:
            case records.Waited(seconds=seconds):
                self._waited += seconds
            case records.Compacted(ctx=ctx):
                self._read_levels(records.Usage(ctx))
                self._levels[GaugeName.CTX] = 0
            case (
                records.RunStarted(usage=usage) | records.Ticked(usage=usage) | records.TurnEnded(usage=usage)
            ):
                self._read_levels(usage)

    def _read_levels(self, usage: records.Usage) -> None:
        """After a reset a gauge counts from zero."""
        for name, level in zip(GaugeName, usage, strict=True):
            if level is None:
                continue
            if (before := self._levels.get(name)) is not None:
                has_reset = level < before / 2
                self._used[name] = self._used.get(name, 0) + (level if has_reset else max(level - before, 0))
            self._levels[name] = level

    def charge(self, task: RunTask, at: float, *, is_free: bool = False) -> None:
        """`is_free` is for a task that was ticked together with the one before."""
        if self.commits or not is_free:
            task.seconds = (task.seconds or 0) + max(at - self.since - self._waited, 0)
            for name, used in self._used.items():
                task.used[name] = task.used.get(name, 0) + used
            task.commits += tuple(self.commits)
            self._used = {}
        self.since, self._waited, self.commits = at, 0.0, []

    def restart(self, at: float) -> None:
        """What a turn took after its task's tick is no task's."""
        self.since, self._waited, self._used, self.commits = at, 0.0, {}, []


class ClosingWords:
    """Gives each task the agent's last message about it.

    A later save is not about it, and nor is the end of a turn that went on to other tasks or failed.
    """

    def __init__(self) -> None:
        self._ticks: list[tuple[RunTask, float]] = []
        self._closing: set[int] = set()
        self._closed: set[int] = set()
        self._with_own_words: set[int] = set()

    def close(self, task: RunTask, ticked_at: float | None = None) -> None:
        """The turn under way is the last that is about this task."""
        self._closing.add(task.key)
        self._closed.discard(task.key)
        if ticked_at is not None and task.key:
            self._ticks.append((task, ticked_at))

    def reopen(self, task: RunTask) -> None:
        self._closing.discard(task.key)
        self._closed.discard(task.key)

    def forget_ticks(self) -> None:
        self._ticks = []

    def end_turn(self, briefed: RunTask | None, words: str) -> None:
        last_tick = max((at for _, at in self._ticks), default=0)
        for task, at in self._ticks if words else ():
            if last_tick - at < TOGETHER and task.key not in self._with_own_words:
                task.last_message = words
        if words and briefed and briefed.key not in self._closed:
            briefed.last_message = words
            self._with_own_words.add(briefed.key)
        self._ticks, self._closing, self._closed = [], set(), self._closed | self._closing
