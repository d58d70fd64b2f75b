"""Read-only questions to git."""

import os
import re
import stat
import zlib
from pathlib import Path

from sessionwatch.core.text import clean
from sessionwatch.core.worktree import TreeState, Worktree
from sessionwatch.system.safe_git import run_git, run_status

TIMEOUT = 3.0
PATIENT_TIMEOUT = 10.0
"""For what autopilot asks once in a turn, where no answer could pass for no progress."""
MAX_FILES = 2000
MAX_DIGESTED_BYTES = 256 << 10
MAX_COMMITS = 100

_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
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


def tree_state(folder: Path) -> TreeState | None:
    """Of the files under `folder`. None outside git, or when git fails."""
    options = ("--porcelain=v2", "-z", "--branch", "--untracked-files=all", "--no-renames")
    status = run_status(folder, *options, "--", ".", timeout=PATIENT_TIMEOUT)
    prefix = run_git(folder, "rev-parse", "--show-prefix", timeout=PATIENT_TIMEOUT) if status else None
    if status is None or prefix is None:
        return None
    head, names, inside = None, [], os.fsdecode(prefix).removesuffix("\n")
    for record in os.fsdecode(status).split("\0")[:-1]:
        if record.startswith("# branch.oid ") and not record.endswith("(initial)"):
            head = record.rpartition(" ")[2]
        elif fields := _FIELDS_BEFORE_PATH.get(record[:1]):
            names.append(record.split(" ", fields)[-1].removeprefix(inside))
    if len(names) > MAX_FILES:
        names = sorted(names, key=lambda name: _changed_at(os.path.join(folder, name)))[-MAX_FILES:]
    return TreeState(head, {name: _digest(folder / name) for name in names})


def _changed_at(path: str) -> float:
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return 0.0


def _digest(path: Path) -> str:
    """A large file goes by its size and time. A link is never followed, and a pipe never opened."""
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISDIR(status.st_mode):  # a repository of its own
            return f"folder {_text(run_git(path, 'rev-parse', 'HEAD', timeout=TIMEOUT))}"
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_DIGESTED_BYTES:
            return f"{status.st_size} at {status.st_mtime_ns}"
        return f"{status.st_size} {zlib.crc32(path.read_bytes()):08x}"
    except OSError:
        return "gone"


def files_between(folder: Path, before: TreeState, after: TreeState) -> list[str]:
    """Those whose content differs, committed or not. `after` is the state of the folder now."""
    committed: list[str] = []
    if after.head and after.head != before.head:
        compare = ("diff-tree", "--relative", before.head) if before.head else ("ls-tree",)
        committed = _records(folder, compare[0], "-r", "-z", "--name-only", *compare[1:], after.head)
    return sorted(
        name
        for name in {*committed[:MAX_FILES], *before.contents, *after.contents}
        # An earlier change that has only been committed since is no new one.
        if name not in before.contents
        or before.contents[name] != (after.contents.get(name) or _digest(folder / name))
    )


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
