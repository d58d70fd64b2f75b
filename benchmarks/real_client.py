"""The mod against the keys, in the real Claude Code with the mock API. The floor is the client without it."""

import contextlib
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.sandbox import FLOOR, OURS, Results, program
from tests.lab.lab import Lab
from tests.support.terminal import wait

SENDS = 15
SETTLES_IN, IDLE_SECONDS = 20, 90


@contextlib.contextmanager
def _clients() -> Iterator[dict[str, Lab]]:
    with contextlib.ExitStack() as stack:
        labs = {}
        for name, channel, flags in ((OURS, "mod", ()), (FLOOR, "keys", ("--no-mod",))):
            lab = labs[name] = Lab()
            stack.callback(lab.stop)
            lab.start(channel=channel, connect=False, launch=False)
            assert lab.call("setup", "--yes", *flags).returncode == 0
            lab.launch()
            lab.turn("one")
        labs[OURS].await_mod()
        yield labs


def _cpu_seconds(lab: Lab) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in lab.pane.process().children(recursive=True))


def measure_idle(_: Path) -> Results:
    with _clients() as labs:
        time.sleep(SETTLES_IN)
        before = {name: _cpu_seconds(lab) for name, lab in labs.items()}
        time.sleep(IDLE_SECONDS)
        used = {name: 100 * (_cpu_seconds(lab) - before[name]) / IDLE_SECONDS for name, lab in labs.items()}
    return {"An idle client's CPU, % of a core": used}


def measure_sends(_: Path) -> Results:
    delays = defaultdict(list)
    with _clients() as labs:
        for _send in range(SENDS):
            for name, lab in labs.items():
                delays[name].append(_ms_until_heard(lab))
    return {"`send` to the model hearing it, ms": {name: median(it) for name, it in delays.items()}}


def _ms_until_heard(lab: Lab) -> float:
    time.sleep(0.5)
    before, environment = len(lab.requests()), lab.server.environment | lab.pane.environment()
    began = time.time()
    subprocess.run([program(OURS, OURS), "send", "status"], env=environment, check=True, capture_output=True)
    return 1000 * (wait(lambda: lab.requests()[before:])[0]["t"] - began)
