"""Read-only questions to git."""

import os
import re
from pathlib import Path

from sessionwatch.core.text import clean
from sessionwatch.core.worktree import Worktree
from sessionwatch.system.safe_git import run_git, run_status

TIMEOUT = 3.0
PATIENT_TIMEOUT = 10.0
"""For what autopilot asks once in a turn, where no answer could pass for no progress."""
MAX_COMMITS = 100

_ARRIVAL = r"checkout:|reset:|clone:|[^:]*\(start\):|pull[^:]*: Fast-forward"
"""Reflog entries that move HEAD to commits which were there already."""


def _text(output: bytes | None) -> str | None:
    return None if output is None else output.decode(errors="replace")


def _records(folder: Path, *arguments: str) -> list[str]:
    """Of a command given `-z`, without a last one that was cut short."""
    return os.fsdecode(run_git(folder, *arguments, timeout=PATIENT_TIMEOUT) or b"").split("\0")[:-1]


def read_worktree(folder: Path) -> Worktree | None:
    status = _text(run_status(folder, "--porcelain", "--branch", timeout=TIMEOUT))
    if not status:
        return None
    first, *changes = status.split("\n")[:-1]
    branch = first.removeprefix("## ").removeprefix("No commits yet on ").split("...")[0].split(" ")[0]
    commit = _text(run_git(folder, "log", "-1", "--format=%H %h %s", timeout=TIMEOUT)) or ""
    head, _, summary = commit.partition(" ")
    return Worktree(clean(branch), tuple(map(clean, changes)), clean(summary) or None, head or None)


def file_status(path: Path) -> str | None:
    """Its line of `git status`: empty when it is as committed, None outside a repository."""
    return _text(run_status(path.parent, "--porcelain", "--ignored", "--", path.name, timeout=TIMEOUT))


def is_ignored(folder: Path, name: str) -> bool:
    return run_git(folder, "check-ignore", "--no-index", "--", name, timeout=TIMEOUT) is not None


def git_folder(folder: Path) -> Path | None:
    """Where HEAD and the index live, also for a linked worktree or a subfolder."""
    found = run_git(folder, "rev-parse", "--absolute-git-dir", timeout=TIMEOUT)
    return Path(os.fsdecode(found).removesuffix("\n")) if found else None


def working_tree_of(folder: Path) -> Path:
    """The top of the checkout or worktree that holds `folder`; outside git, the folder itself."""
    return next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), folder)


def head_of(folder: Path) -> str | None:
    """None outside git, and before the first commit."""
    found = run_git(folder, "rev-parse", "--verify", "--quiet", "HEAD", timeout=PATIENT_TIMEOUT)
    return found.decode().strip() if found else None


def commits_between(folder: Path, old_head: str | None, new_head: str | None) -> list[tuple[str, str]]:
    """Hash and subject, oldest first, without those that a checkout, a reset or a pull only arrived at."""
    if not new_head or new_head == old_head:
        return []
    moves = _records(folder, "log", "-z", "--walk-reflogs", f"-{4 * MAX_COMMITS}", "--format=%H %gs", "HEAD")
    made, arrived_at = set(), set()
    for commit, _, how in (move.partition(" ") for move in moves):
        if commit == old_head:
            break
        if re.match(_ARRIVAL, how):
            arrived_at.add(commit)
        else:
            made.add(commit)
            if re.match("pull[^:]*: Merge", how):
                arrived_at.add(f"{commit}^2")
    else:
        # With no record of how HEAD got here, only a straight line of descent is trusted.
        descends = ("merge-base", "--is-ancestor", old_head or new_head, new_head)
        if run_git(folder, *descends, timeout=PATIENT_TIMEOUT) is None:
            return []
    known = [*(arrived_at - made), *filter(None, [old_head])]
    log = _records(folder, "log", "-z", f"-{MAX_COMMITS}", "--format=%H %s", new_head, "--not", *known, "--")
    return [(commit, clean(subject)) for commit, _, subject in (it.partition(" ") for it in reversed(log))]
