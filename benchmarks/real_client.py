"""The mod in the real Claude Code with the mock API, against the keys and against a peer's status line."""

import contextlib
import json
import random
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measures import ms_until
from benchmarks.sandbox import FLOOR, OURS, Results, program
from tests.lab.lab import Lab, bash, usage
from tests.support.projects import write
from tests.support.terminal import Pane, wait

SENDS = 15
SETTLES_IN, IDLE_SECONDS = 20, 90
READINGS, REPLY_TAKES = 21, 1
PEER = "cc-context-stats"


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


def measure_readings(_: Path) -> Results:
    """The peer has the project's status line, so ours comes from the mod. Both see the same replies."""
    lab, chance = Lab(), random.Random(0)
    delays: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    try:
        screens = _start_beside_the_peer(lab)
        for percent in range(23, 23 + 2 * READINGS):  # 5h shows 22%
            time.sleep(chance.uniform(0.2, 2))  # out of step with anyone's polling
            is_mid_turn, gate = percent % 2, lab.run / f"gate-{percent}"
            tools = bash(f"until [ -e {gate} ]; do sleep 0.2; done") if is_mid_turn else []
            lab.set(usage=usage(5 * percent))  # the model's window is five times the lab's usual one
            lab.queue(tools=tools, stall=REPLY_TAKES)
            before = len(lab.requests())
            lab.say(f"grow to {percent}")
            reply = "A reply in mid-turn" if is_mid_turn else "A turn's last reply"
            # Ours is never the later, so it is looked at first and alone.
            for name, text in {OURS: f"{percent}%", PEER: f"({100 - percent}"}.items():
                at = _when_shown(screens[name], text)
                delays["New reading to screen, ms"][name].append(1000 * (at - _when_taken(lab, name)))
                replied_at = lab.requests()[before]["t"] + REPLY_TAKES
                delays[f"{reply} to screen, ms"][name].append(1000 * (at - replied_at))
            gate.touch()
            lab.await_state("idle")
    finally:
        lab.stop()
    return {title: {name: median(it) for name, it in row.items()} for title, row in delays.items()}


def _start_beside_the_peer(lab: Lab) -> dict[str, Pane]:
    line = f"touch {lab.run}/line-began; exec {program(PEER, 'claude-statusline')}"
    settings = {"statusLine": {"type": "command", "command": line}}
    write(lab.project / ".claude/settings.json", json.dumps(settings))
    lab.start(channel="mod", allow=["Bash"], environment={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "1000000"})
    lab.await_mod()
    for percent in (1, 2):  # the peer draws nothing until it has two readings
        lab.set(usage=usage(5 * percent))
        lab.turn(f"grow to {percent}")
        time.sleep(2)  # the client runs the status line once for changes that come close together
    peer = (program(PEER, "context-stats"), lab.status()["agent"]["session_id"], "graph")
    screens = {
        OURS: lab.pane.split(program(OURS, OURS)),
        PEER: lab.server.window("env", *peer, folder=lab.project, size=(100, 45)),
    }
    screens[OURS].sees("2%", "Usage", timeout=60)
    screens[PEER].sees("(98", timeout=60)
    return screens


def _when_shown(screen: Pane, text: str) -> float:
    began = time.time()
    return began + ms_until(screen, [text], time.perf_counter()) / 1000


def _when_taken(lab: Lab, name: str) -> float:
    """When the client started the peer's status line, or when the mod asked the client for the figure."""
    if name == PEER:
        return (lab.run / "line-began").stat().st_mtime
    (record,) = lab.home.glob(".local/state/sessionwatch/v1/readings/*.mod.json")
    return float(json.loads(record.read_text())["ctx"]["at"])
