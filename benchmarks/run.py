"""`make bench [SCENES="usual overview"]`: prints one Markdown table. Linux only."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import morning, real_client, restore_points, scene, unattended
from benchmarks.loads import LOADS
from benchmarks.sandbox import ENVIRONMENTS, FLOOR, OURS, Results, program, sandbox

CHECKOUT = Path(__file__).resolve().parent.parent
PEERS = {"cc-context-stats": "1.17.0", "claude-monitor": "4.0.0"}
ONE_SCENE = "--scene"
SCENES = {
    **{name: partial(scene.measure, load=load) for name, load in LOADS.items()},
    "overview": unattended.measure_overview,
    "autopilot": unattended.measure_autopilot,
    "mod-idle": real_client.measure_idle,
    "report": morning.measure_report,
    "report-screen": morning.measure_report_screen,
    "status-all": morning.measure_status_all,
    "restore": restore_points.measure,
    "mod-reading": real_client.measure_readings,
    "send": real_client.measure_sends,
}
MOSTLY_ASLEEP = ("overview", "autopilot", "mod-idle")
"""These measure CPU time and memory, not delays, so they run beside the loads."""


def install() -> None:
    """Each in an environment of its own, as a user would have it."""
    packages = {name: [f"{name}=={version}"] for name, version in PEERS.items()}
    packages[OURS] = ["-c", str(CHECKOUT / "constraints.txt"), str(CHECKOUT)]
    for name, arguments in packages.items():
        if not (ENVIRONMENTS / name).exists():
            subprocess.run([sys.executable, "-m", "venv", ENVIRONMENTS / name], check=True)
        subprocess.run([program(name, "pip"), "install", "--quiet", *arguments], check=True)


def cell(value: float | None) -> str:
    if value is None:
        return ""
    if value == float("inf"):
        return "over 2 min"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 3 else 2}f}"


class Scenes:
    """Each in a process of its own, with no network: some peers would reach for it."""

    def __init__(self) -> None:
        self.results: dict[str, Results] = {}
        self.failed: list[str] = []
        self._running: list[subprocess.Popen[str]] = []
        self._is_ending = False

    def play(self, names: list[str]) -> None:
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        for name in names:
            if self._is_ending:
                return
            began = time.monotonic()
            command = [*unshare, sys.executable, "-m", "benchmarks.run", ONE_SCENE, name]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
            self._running.append(process)
            output, _ = process.communicate()
            if process.returncode:
                self.failed.append(name)
            else:
                self.results[name] = json.loads(output)
            print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr)

    def end(self, *_: object) -> None:
        self._is_ending = True
        for process in self._running:
            with contextlib.suppress(OSError):
                process.terminate()


def play_one(name: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with sandbox() as home:
        print(json.dumps(SCENES[name](home)))


def main() -> None:
    if sys.argv[1:2] == [ONE_SCENE]:
        return play_one(sys.argv[2])
    names = sys.argv[1:] or list(SCENES)
    if unknown := set(names) - set(SCENES):
        sys.exit(f"{', '.join(unknown)}: the scenes are {', '.join(SCENES)}")
    began, scenes = time.monotonic(), Scenes()
    install()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, scenes.end)
    with ThreadPoolExecutor() as pool:
        pool.submit(scenes.play, [name for name in names if name in MOSTLY_ASLEEP])
        scenes.play([name for name in names if name not in MOSTLY_ASLEEP])
    columns = (OURS, FLOOR, *PEERS)
    print(f"| Scene | Measure | {' | '.join(columns)} |\n|---|---|{'--:|' * len(columns)}")
    for name in names:
        for title, values in scenes.results.get(name, {}).items():
            print(f"| {name} | {title} | {' | '.join(cell(values.get(column)) for column in columns)} |")
    print(f"\nThe run took {(time.monotonic() - began) / 60:.1f} minutes.")
    sys.exit(f"not measured: {', '.join(scenes.failed)}" if scenes.failed else 0)


if __name__ == "__main__":
    main()
