"""Runs one scene where it cannot harm the machine.

The scene gets a network and a process table of its own. So it cannot signal anything outside, and when it
ends, or we do, the kernel ends all that it started and frees its network. Its memory, disk, processes and
time are bounded, and its files are in a folder that goes with it.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

import psutil

LOOK_EVERY = 1.0
GB = 1e9


class Used(NamedTuple):
    """The most that a scene has needed so far."""

    seconds: float = 0
    memory_gb: float = 0
    disk_gb: float = 0
    processes: int = 0

    def __str__(self) -> str:
        return "{:.0f} s, {:.1f} GB of memory, {:.1f} GB of disk, {} processes".format(*self)


class Overrun(Exception):
    """A scene needed more than it may have, and was ended."""


def limits_here() -> Used:
    """No more than half of the memory and disk that are free."""
    memory, disk = psutil.virtual_memory().available / GB, shutil.disk_usage("/tmp").free / GB
    return Used(seconds=1200, memory_gb=min(6, memory / 2), disk_gb=min(8, disk / 2), processes=300)


def run_confined(command: Sequence[str], limits: Used | None = None) -> tuple[str, Used]:
    """Returns what it printed. Raises Overrun, or CalledProcessError if it fails."""
    limits, began, used = limits or limits_here(), time.monotonic(), Used()
    free_before = shutil.disk_usage("/tmp").free
    unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "--pid", "--mount-proc", "--kill-child"]
    # A shell comes first, because the first process inherits the orphans and must reap them.
    confined = ["setpriv", "--pdeathsig", "KILL", *unshare, "sh", "-c", '"$@"; exit', "sh", *command]
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile("w+") as output,
    ):
        process = psutil.Popen(confined, stdout=output, env=os.environ | {"TMPDIR": scratch})
        try:
            while not _has_ended(process):
                family = process.children(recursive=True)
                disk = (free_before - shutil.disk_usage("/tmp").free) / GB
                now = Used(time.monotonic() - began, _memory_gb(family), disk, len(family))
                used = Used(*map(max, used, now))
                if any(it > limit for it, limit in zip(used, limits, strict=True)):
                    raise Overrun(f"ended at {used}; it may have {limits}")
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
            status = process.wait()
        if status:
            raise subprocess.CalledProcessError(status, command)
        output.seek(0)
        return output.read(), used


def _has_ended(process: psutil.Popen) -> bool:
    time.sleep(LOOK_EVERY)
    return process.poll() is not None


def _memory_gb(family: Sequence[psutil.Process]) -> float:
    total = 0
    for process in family:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total / GB
