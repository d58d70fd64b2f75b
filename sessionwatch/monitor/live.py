"""The monitor kept running: it sleeps until a file changes or a tick passes.

Two things would cost too much at every change, and are paced: a transcript that is streaming, and git.
"""

import resource
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.model.agent import AgentState, EventKind
from sessionwatch.model.run import Worktree
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import msg
from sessionwatch.monitor.history import History
from sessionwatch.monitor.monitor import Monitor, with_worktree
from sessionwatch.system import git
from sessionwatch.system.files import Signature, signature

if TYPE_CHECKING:
    from sessionwatch.system.watching import Watcher

TICK = 2.0
IDLE_TICK = 4.0
POLLING_TICK = 0.5
COALESCE = 0.001
STREAMING_TICK = 2.0
CHANGES_IN_A_STREAM = 6
STREAM_ENDS_AFTER = 3.0
PAUSE, LONGEST_PAUSE = 5.0, 60.0
QUIET = 0.3
REST_FOR_EACH_SECOND = 400
"""In a large checkout git is asked less often, so that it takes a quarter of a percent of a core."""


class LiveMonitor:
    """Call `snapshot` and `wait` in turn. Any thread may `wake` it."""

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


class Stream:
    """Tells when a transcript grows so fast that looking now and then beats waking for each line."""

    def __init__(self) -> None:
        self._signature: Signature = None
        self._state = AgentState.UNKNOWN
        self._changes, self._changed_at = 0, 0.0

    def is_streaming(self, transcript: Path | None, state: AgentState, now: float) -> bool:
        # The lines around the start and the end of a turn are wanted at once.
        if state is not self._state or now - self._changed_at > STREAM_ENDS_AFTER:
            self._changes, self._state = 0, state
        if (current := signature(transcript) if transcript else None) != self._signature:
            self._signature, self._changes, self._changed_at = current, self._changes + 1, now
        return self._changes >= CHANGES_IN_A_STREAM


class WorktreeReader:
    """Asks git for the branch and changed files, on its own thread and only after activity."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._wanted = threading.Event()
        self._hurried = threading.Event()
        self._is_closed = False
        self._project = Path()
        self._activity: object = None
        self.worktree: Worktree | None = None
        self._read_at: dict[Path, Signature] = {}
        """What a commit, a checkout or `git add` changes, as it was when git was last asked."""
        threading.Thread(target=self._run, name="git", daemon=True).start()

    def follow(self, project: Path, activity: object) -> None:
        """`activity` is any value that changes when the working tree may have."""
        moved = [path.name for path, was in self._read_at.items() if signature(path) != was]
        if project != self._project:
            self.worktree = None
        if moved or (project, activity) != (self._project, self._activity):
            is_on_another_branch = project != self._project or "HEAD" in moved
            self._project, self._activity = project, activity
            self._wanted.set()
            if is_on_another_branch:
                self._hurried.set()

    def close(self) -> None:
        self._is_closed = True
        self._wanted.set()
        self._hurried.set()

    def _run(self) -> None:
        pause, folder, folder_of = 0.0, None, Path()
        while self._wanted.wait():
            self._hurried.wait(pause)
            self._wanted.clear()
            self._hurried.clear()
            if self._is_closed:
                return
            project, began, spent = self._project, time.monotonic(), _cpu_of_children()
            if folder is None or folder_of != project:
                folder, folder_of = git.git_folder(project), project
            sources = (folder / "HEAD", folder / "index") if folder else ()
            self._read_at = {path: signature(path) for path in sources}
            worktree = git.read_worktree(project) if folder else None
            if project == self._project and worktree != self.worktree:
                self.worktree = worktree
                self._on_change()
            # A busy machine makes git slow but not dear, and another child's end can add to the CPU time.
            rest = min(time.monotonic() - began, _cpu_of_children() - spent) * REST_FOR_EACH_SECOND
            # A stream of activity is answered every few seconds; a single change almost at once.
            pause = min(max(PAUSE, rest), LONGEST_PAUSE) if self._wanted.wait(2) else QUIET


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
