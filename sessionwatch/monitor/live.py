"""The monitor kept running: it sleeps until a file changes or a tick passes."""

import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.monitor.history import History
from sessionwatch.monitor.monitor import Monitor, with_worktree
from sessionwatch.monitor.stream import Stream
from sessionwatch.monitor.worktree import WorktreeReader
from sessionwatch.system.files import signature

if TYPE_CHECKING:
    from sessionwatch.system.watching import Watcher

TICK = 2.0
IDLE_TICK = 4.0
POLLING_TICK = 0.5
COALESCE = 0.001
STREAMING_TICK = 2.0


class LiveMonitor:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._changed = threading.Event()
        self._watcher: Watcher | None = None
        self._git = WorktreeReader(self.wake)
        self._history: History | None = None
        self._stream, self._state = Stream(), AgentState.UNKNOWN

    def wake(self) -> None:
        self._changed.set()

    def snapshot(self, now: float, *, asks_git: bool = True) -> Snapshot:
        snapshot = self.monitor.snapshot(now)
        self._state = snapshot.state
        if asks_git:
            self._git.follow(snapshot.project, self._activity(snapshot))
        snapshot = self._with_history(with_worktree(snapshot, self._git.worktree))
        if self._watcher and self._watcher.is_polling:
            warning = msg("Out of file watches, so polling instead.")
            return snapshot._replace(warnings=(*snapshot.warnings, warning))
        return snapshot

    def _activity(self, snapshot: Snapshot) -> object:
        return (
            snapshot.conversation.last(EventKind.TOOL, EventKind.TURN_END, EventKind.INTERRUPT),
            [document.modified for document in snapshot.progress.documents],
            signature(snapshot.project),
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

    def wait(self, at_most: float | None = None, also: frozenset[Path] = frozenset()) -> None:
        """Returns when there may be something new to see, or one of the paths in `also` has changed."""
        if self._history:
            self._history.save_if_due(time.monotonic())
        transcript = self.monitor.following.observation.transcript
        is_streaming = self._stream.is_streaming(transcript, self._state, time.monotonic())
        watched = self.monitor.sources | also | ({transcript} if transcript and not is_streaming else set())
        if self._watcher is None:
            from sessionwatch.system.watching import Watcher  # the first frame does not wait for it

            self._watcher = Watcher(self.wake)
        was_polling = self._watcher.is_polling
        if self._watcher.watch(watched) or was_polling != self._watcher.is_polling:
            return
        usual = IDLE_TICK if self._state is AgentState.IDLE else TICK
        tick = POLLING_TICK if self._watcher.is_polling else STREAMING_TICK if is_streaming else usual
        if self._changed.wait(
            min(it for it in (at_most, self.monitor.look_again_in, tick) if it is not None)
        ):
            time.sleep(COALESCE)
        self._changed.clear()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._git.close()
        if self._history:
            self._history.save()
