"""Stopwatches. CPU is user plus system time, children included."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

import psutil

from tests.support.terminal import Pane

GIVE_UP_AFTER = 120


def cpu_ms(
    command: Sequence[str],
    stdin: str = "",
    environment: dict[str, str] | None = None,
    *,
    is_checked: bool = True,
) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = os.environ | (environment or {})
    subprocess.run(command, input=stdin, text=True, capture_output=True, check=is_checked, env=env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def wall_ms(command: Sequence[str], environment: dict[str, str]) -> float:
    began = time.perf_counter()
    cpu_ms(command, "", environment)
    return 1000 * (time.perf_counter() - began)


def peak_mb(command: Sequence[str], environment: dict[str, str]) -> float:
    """Through a small go-between, because a child starts with its parent's peak, and ours is large."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = subprocess.check_output([sys.executable, "-c", script, *command], env=os.environ | environment)
    return int(peak) * 1024 / 1e6


def ms_until(pane: Pane, texts: Sequence[str], since: float) -> float:
    """Infinite if they never appear. One look takes a few milliseconds, which everyone pays."""
    while (elapsed := time.perf_counter() - since) < GIVE_UP_AFTER:
        screen = pane.screen()
        if all(text in screen for text in texts):
            return 1000 * (time.perf_counter() - since)
        time.sleep(min(0.002 + elapsed / 100, 0.05))
    return float("inf")


def cpu_percents(processes: Mapping[str, psutil.Process], meanwhile: Callable[[], None]) -> dict[str, float]:
    before, start = {name: sum(it.cpu_times()[:4]) for name, it in processes.items()}, time.perf_counter()
    meanwhile()
    seconds = time.perf_counter() - start
    return {name: 100 * (sum(it.cpu_times()[:4]) - before[name]) / seconds for name, it in processes.items()}


def cpu_percent(process: psutil.Process, meanwhile: Callable[[], None]) -> float:
    return cpu_percents({"": process}, meanwhile)[""]


def memory_mb(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6
