"""Runs git in a folder that nobody vouches for: it starts no other program, and takes no lock."""

import os
import select
import subprocess
import time
from pathlib import Path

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
