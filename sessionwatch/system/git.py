"""Read-only questions to git that never take the agent's locks."""

import subprocess
from pathlib import Path

from sessionwatch.core.text import clean
from sessionwatch.core.worktree import Worktree

TIMEOUT = 3.0


def _git(folder: Path, *arguments: str) -> str | None:
    """None when git fails, hangs or is missing."""
    # A repository's own config could name a program to run as its file monitor.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return result.stdout.decode(errors="replace") if result.returncode == 0 else None


def read_worktree(folder: Path) -> Worktree | None:
    status = _git(folder, "-c", "core.quotePath=false", "status", "--porcelain", "--branch")
    if not status:
        return None
    head, *changes = status.rstrip("\n").split("\n")
    branch = head.removeprefix("## ").removeprefix("No commits yet on ").split("...")[0].split(" ")[0]
    commit = _git(folder, "log", "-1", "--no-show-signature", "--format=%h %s")
    return Worktree(clean(branch), tuple(map(clean, changes)), clean(commit) if commit else None)


def file_status(path: Path) -> str | None:
    """Its line of `git status`: empty when it is as committed, None outside a repository."""
    return _git(path.parent, "--literal-pathspecs", "status", "--porcelain", "--ignored", "--", path.name)


def is_ignored(folder: Path, name: str) -> bool:
    return _git(folder, "check-ignore", "--no-index", "--", name) is not None


def git_folder(folder: Path) -> Path | None:
    """Where HEAD and the index live, also for a linked worktree or a subfolder."""
    found = _git(folder, "rev-parse", "--absolute-git-dir")
    return Path(found.rstrip("\n")) if found else None
