"""Read-only git."""

import os
import re
import select
import subprocess
import time
from pathlib import Path

from sessionwatch.model.run import Worktree
from sessionwatch.model.text import clean

# SEAM Runs git in a folder that nobody vouches for: it starts no other program, and takes no lock.

MAX_OUTPUT = 2 << 20

# A clone can hold a git folder as ordinary files. Gits before 2.38 accept one, and an unpacked
# archive can bring a whole `.git`, so each setting that names a program is also overridden.
_OVERRIDES = (
    "safe.bareRepository=explicit",
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "log.showSignature=false",
    "core.quotePath=false",
)
# A partial clone fetches a missing object, through a program that its config names.
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def git_command(folder: Path, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """The command line and the environment, for a caller that reads the output itself."""
    overrides = (part for setting in _OVERRIDES for part in ("-c", setting))
    command = ["git", "--no-pager", "--no-optional-locks", *overrides, "-C", str(folder), *arguments]
    return command, os.environ | _NO_FETCH


def run_git(folder: Path, *arguments: str, timeout: float) -> bytes | None:
    """What it prints, up to MAX_OUTPUT. None when git fails, hangs or is missing."""
    command, environment = git_command(folder, *arguments)
    quiet, deadline = subprocess.DEVNULL, time.monotonic() + timeout
    try:
        with subprocess.Popen(
            command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, env=environment
        ) as process:
            try:
                return _read_output(process, deadline)
            finally:
                process.kill()
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None


def run_status(folder: Path, *arguments: str, timeout: float) -> bytes | None:
    """`git status`, which would otherwise pass files through filters, here and in each submodule."""
    names = run_git(folder, "config", "--list", "--name-only", "-z", timeout=timeout)
    if names is None or len(names) >= MAX_OUTPUT:
        return None
    filters = {name.rpartition(".")[0] for name in os.fsdecode(names).split("\0") if name[:7] == "filter."}
    if any("=" in name for name in filters):
        return None  # `-c` could not name it
    blanks = (f"{name}.{key}=" for name in filters for key in ("clean", "smudge", "process", "required"))
    overrides = (part for blank in blanks for part in ("-c", blank))
    status = ("--literal-pathspecs", "status", "--ignore-submodules=dirty")
    return run_git(folder, *overrides, *status, *arguments, timeout=timeout)


def _read_output(process: "subprocess.Popen[bytes]", deadline: float) -> bytes | None:
    assert process.stdout
    output = bytearray()
    while len(output) < MAX_OUTPUT:
        if not select.select([process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
            return None
        if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            return None if process.wait(max(deadline - time.monotonic(), 0.1)) else bytes(output)
        output += chunk
    return bytes(output)


# SEAM Read-only questions to git.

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
