"""The monitor kept running: it sleeps until a file changes or a tick passes."""

import threading
import time

from sessionwatch.core.conversation import EventKind
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.monitor.history import History
from sessionwatch.monitor.monitor import Monitor, with_worktree
from sessionwatch.monitor.worktree import WorktreeReader
from sessionwatch.system.files import signature
from sessionwatch.system.watching import Watcher

TICK = 2.0
POLLING_TICK = 0.5
COALESCE = 0.002
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 1.5


class LiveMonitor:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._changed = threading.Event()
        self._urgent = threading.Event()
        self._transcript_name = ""
        self._watcher = Watcher(self._on_change)
        self._git = WorktreeReader(self.wake)
        self._history: History | None = None
        self._read_at, self._pause = 0.0, SHORTEST_PAUSE

    def wake(self) -> None:
        self._urgent.set()
        self._changed.set()

    def _on_change(self, path: str) -> None:
        if self._transcript_name and path.endswith(self._transcript_name):
            self._changed.set()
        else:
            self.wake()

    def snapshot(self, now: float) -> Snapshot:
        self._read_at = time.monotonic()
        snapshot = self.monitor.snapshot(now)
        self._git.follow(snapshot.project, self._activity(snapshot))
        snapshot = self._with_history(with_worktree(snapshot, self._git.worktree))
        if self._watcher.is_polling:
            warning = msg("Out of file watches, so polling instead.")
            return snapshot._replace(warnings=(*snapshot.warnings, warning))
        return snapshot

    def _activity(self, snapshot: Snapshot) -> object:
        return (
            snapshot.conversation.last(EventKind.TOOL, EventKind.TURN_END, EventKind.INTERRUPT),
            [document.modified for document in snapshot.progress.documents],
            [signature(path) for path in (snapshot.project, *sorted(self._git.sources))],
        )

    def _with_history(self, snapshot: Snapshot) -> Snapshot:
        session_id = snapshot.session.id
        if self._history and self._history.session_id != session_id:
            self._history.save()
            self._history = None
        if session_id is None:
            return snapshot
        self._history = self._history or History(session_id)
        self._history.record(snapshot)
        return snapshot._replace(history=self._history.samples)

    def wait(self, at_most: float | None = None) -> None:
        """Returns when there may be something new to see."""
        if self._history:
            self._history.save_if_due(time.time())
        transcript = self.monitor.following.observation.transcript
        self._transcript_name = transcript.name if transcript else ""
        was_polling = self._watcher.is_polling
        is_new_watch = self._watcher.watch(self.monitor.sources | ({transcript} if transcript else set()))
        if is_new_watch or was_polling != self._watcher.is_polling:
            return
        tick = POLLING_TICK if self._watcher.is_polling else TICK
        timeout = min(limit for limit in (at_most, self.monitor.look_again_in, tick) if limit is not None)
        is_streaming = False
        if self._changed.wait(timeout):
            # The longer a transcript goes on streaming, the more lines are read at a time.
            is_streaming = not self._urgent.wait(self._read_at + min(timeout, self._pause) - time.monotonic())
            time.sleep(COALESCE)
        self._pause = min(2 * self._pause, LONGEST_PAUSE) if is_streaming else SHORTEST_PAUSE
        self._changed.clear()
        self._urgent.clear()

    def close(self) -> None:
        self._watcher.close()
        self._git.close()
        if self._history:
            self._history.save()
