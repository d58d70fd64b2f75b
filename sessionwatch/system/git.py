"""Read-only questions to the project's git.

Nobody vouches for the folder, so git is run in a way that starts no other program and takes no lock.
"""

import contextlib
import os
import re
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.run import Worktree
from sessionwatch.model.text import clean
from sessionwatch.system.files import open_to_read, working_tree_of

MAX_OUTPUT = 2 << 20
MAX_LISTING = 64 << 20
"""For a list of files, where one that is cut short would mislead."""
TIMEOUT = 3.0
PATIENT_TIMEOUT = 10.0
"""For what autopilot asks once in a turn, where no answer could pass for no progress."""
MAX_COMMITS = 100

_ARRIVAL = r"checkout:|reset:|clone:|[^:]*\(start\):|pull[^:]*: Fast-forward|sessionwatch:"
"""Reflog entries that move HEAD to commits which were there already, or that are not the agent's."""
_BRINGS_FILES = r"checkout:|merge |pull|rebase|commit \(merge\)"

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


def run_git(folder: Path, *arguments: str, timeout: float, limit: int = MAX_OUTPUT) -> bytes | None:
    """What it prints, up to `limit`. None when git fails, hangs or is missing."""
    command, environment = git_command(folder, *arguments)
    quiet, deadline = subprocess.DEVNULL, time.monotonic() + timeout
    try:
        with subprocess.Popen(
            command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, env=environment
        ) as process:
            try:
                return _read_output(process, deadline, limit)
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


def _read_output(process: "subprocess.Popen[bytes]", deadline: float, limit: int) -> bytes | None:
    assert process.stdout
    output, waiting = bytearray(), select.poll()  # `select` takes no descriptor above 1,023
    waiting.register(process.stdout, select.POLLIN)
    while len(output) < limit:
        if not waiting.poll(1000 * max(deadline - time.monotonic(), 0)):
            return None
        if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            return None if process.wait(max(deadline - time.monotonic(), 0.1)) else bytes(output)
        output += chunk
    return bytes(output)


def _text(output: bytes | None) -> str | None:
    return None if output is None else output.decode(errors="replace")


def _records(folder: Path, *arguments: str) -> list[str]:
    """Of a command given `-z`, without a last one that was cut short."""
    return os.fsdecode(run_git(folder, *arguments, timeout=PATIENT_TIMEOUT, limit=MAX_LISTING) or b"").split(
        "\0"
    )[:-1]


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


def read_blob(folder: Path, name: str) -> bytes | None:
    """As committed, with no filter. None if it is missing or large."""
    content = run_git(folder, "cat-file", "blob", name, timeout=PATIENT_TIMEOUT)
    return content if content is not None and len(content) < MAX_OUTPUT else None


def uncommitted(folder: Path) -> list[str]:
    """The files below a folder that differ from the last commit or are new, relative to that folder."""
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--", ".")
    listed = os.fsdecode(run_status(folder, *options, timeout=PATIENT_TIMEOUT) or b"").split("\0")[:-1]
    top = working_tree_of(folder)
    return [os.path.relpath(top / line[3:], folder) for line in listed if not line.endswith("/")]


def committed_files(folder: Path, paths: Sequence[str], commit: str = "HEAD") -> dict[str, bytes | None]:
    """What a commit holds at these paths, or None for nothing. Links and large files are left out."""
    listing = ("--literal-pathspecs", "ls-tree", "-z", commit, "--", *paths)
    found = run_git(folder, *listing, timeout=PATIENT_TIMEOUT) if paths else None
    if found is None:
        return {}
    contents: dict[str, bytes | None] = dict.fromkeys(paths)
    for header, _, path in (row.partition("\t") for row in os.fsdecode(found).split("\0")[:-1]):
        contents.pop(path, None)
        if header.startswith("100") and (content := read_blob(folder, header.split()[2])) is not None:
            contents[path] = content
    return contents


class Arrival(NamedTuple):
    """A merge, a pull, a rebase or a switch of branches."""

    at: int
    files: Mapping[str, tuple[str | None, str | None]]
    """Each one's blob before and after, or None for no such file."""
    commit_times: tuple[int, ...]
    """Of the commits that it brought in or left behind."""
    is_complete: bool
    """False for a merge that stopped halfway. Its `files` are then the other side's changes alone."""


def arrivals(folder: Path, old_head: str | None, new_head: str | None) -> list[Arrival]:
    """Those on the way from one HEAD to the other, oldest first, and a merge that is still unfinished."""
    moves: list[tuple[int, str, str, bool]] = []
    log = ("log", "-z", "--walk-reflogs", f"-{4 * MAX_COMMITS}", "--date=unix", "--format=%H %gd %gs", "HEAD")
    rows = [it.split(" ", 2) for it in _records(folder, *log)] if new_head not in (None, old_head) else []
    for (new, when, how), (old, _, _) in pairwise(rows):
        if new == old_head:
            break
        at = int(re.sub(r"\D", "", when) or 0)
        if how.startswith("commit (merge)"):
            moves.insert(0, (at, old, f"{new}^2", False))
        elif re.match(_BRINGS_FILES, how):
            is_one_with_next = bool(moves) and moves[0][1] == new and moves[0][3] and "(" in how
            moves[:is_one_with_next] = [(at, old, moves[0][2] if is_one_with_next else new, True)]
    if new_head and (store := git_folder(folder)):
        with contextlib.suppress(OSError):
            moves.append((int(os.stat(store / "MERGE_HEAD").st_mtime), new_head, "MERGE_HEAD", False))
        with contextlib.suppress(OSError), open_to_read(store / "SQUASH_MSG") as note:
            if squashed := re.search(rb"\ncommit ([0-9a-f]{40,64})", note.read(4096)):
                moves.append((int(os.fstat(note.fileno()).st_mtime), new_head, squashed[1].decode(), False))
    return [_arrival(folder, *move) for move in moves]


def _arrival(folder: Path, at: int, old: str, new: str, is_complete: bool) -> Arrival:
    if not is_complete:
        old = (_text(run_git(folder, "merge-base", old, new, timeout=PATIENT_TIMEOUT)) or old).strip()
    rows = iter(_records(folder, "diff-tree", "-r", "-z", "--no-renames", "--relative", old, new, "--"))
    files = {}
    for header, path in zip(rows, rows, strict=False):
        before, after = (blob if blob.strip("0") else None for blob in header.split()[2:4])
        files[path] = before, after
    times = _records(folder, "log", "-z", f"-{MAX_COMMITS}", "--format=%ct", f"{old}...{new}", "--")
    return Arrival(at, files, tuple(int(it) for it in times if it.isdecimal()), is_complete)
