"""Asks git on its own thread, and only after activity."""

import resource
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sessionwatch.core.worktree import Worktree
from sessionwatch.system import git
from sessionwatch.system.files import Signature, signature

PAUSE, LONGEST_PAUSE = 5.0, 60.0
QUIET = 0.3
REST_FOR_EACH_SECOND = 400
"""In a large checkout git is asked less often, so that it takes a quarter of a percent of a core."""


class WorktreeReader:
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
