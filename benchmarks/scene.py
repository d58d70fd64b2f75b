"""One load in a scratch home and a private tmux server, with each contender measured on it."""

import json
import os
import random
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import loads
from benchmarks.loads import Load
from benchmarks.measures import cpu_ms, cpu_percent, memory_mb, ms_until
from sessionwatch.bridge.record import record_payload
from tests.support.projects import write
from tests.support.terminal import Pane, Server

ENVIRONMENTS = Path(__file__).resolve().parent.parent / ".cache/bench"
OURS, FLOOR = "sessionwatch", "floor"
CALLS, STARTS, CHANGES, PEER_CHANGES = 31, 41, 21, 9
IDLE_SECONDS = 30
LINES_A_SECOND = 20
UPDATES = 10_000


def program(environment: str, name: str) -> str:
    return str(ENVIRONMENTS / environment / "bin" / name)


class Contender(NamedTuple):
    status_line: list[str]
    screen: list[str]
    shows: Callable[[int], str]
    """What its screen says once it has this percentage."""


class Scene:
    def __init__(self, home: Path, load: Load) -> None:
        self.load, self.project = load, home / "project"
        self.results: dict[str, dict[str, float]] = defaultdict(dict)
        self.server = Server("bench")
        self._chance = random.Random(0)
        self._todo = self.project / "docs/todolist.md"
        self._floors_todo = write(home / "floor/todolist.md", loads.todo_text(load, 10))
        loads.make_project(self.project, load)
        self.agent = self.server.agent(self.project)
        self.session_id = self.agent.status()["agent"]["session_id"]
        self.transcript = next((home / ".claude/projects").iterdir()) / f"{self.session_id}.jsonl"
        loads.make_transcript(self.transcript, load)
        os.sync()
        python, monitor = program(OURS, "python"), program("claude-monitor", "claude-monitor")
        self.contenders = {
            OURS: Contender([program(OURS, "sessionwatch-statusline")], [program(OURS, OURS)], "{}%".format),
            FLOOR: Contender(
                [python, "-c", "import json, os"],
                [python, str(Path(__file__).with_name("minimal_app.py")), str(self._floors_todo)],
                lambda _: "Task 20",
            ),
            "cc-context-stats": Contender(
                [program("cc-context-stats", "claude-statusline")],
                [program("cc-context-stats", "context-stats"), self.session_id, "graph"],
                lambda percent: f"({100 - percent}",
            ),
            "claude-monitor": Contender(
                [monitor, "--statusline"], [monitor, "--theme", "dark"], "{}.0%".format
            ),
        }

    def payload(self, percent: int) -> dict[str, object]:
        return loads.payload(self.session_id, self.project, self.transcript, percent)

    def measure_calls(self) -> None:
        """Interleaved, so that a noisy moment falls on everyone."""
        calls = {("Status line, CPU ms", name): it.status_line for name, it in self.contenders.items()}
        calls["Silent hook, CPU ms", OURS] = [program(OURS, "sessionwatch-hook")]
        calls["`status --tmux`, CPU ms", OURS] = [program(OURS, OURS), "status", "--tmux"]
        samples, tmux = defaultdict(list), self.agent.environment()
        for call in range(CALLS):
            stdin = json.dumps(self.payload(10 + call % 2) | {"hook_event_name": "PostToolUse"})
            for key, command in calls.items():
                samples[key].append(cpu_ms(command, stdin, tmux))
        for (measure, name), values in samples.items():
            self.results[measure][name] = median(values)
            self.results[measure].setdefault(FLOOR, median(samples["Status line, CPU ms", FLOOR]))

    def measure_screens(self) -> None:
        starts = defaultdict(list)
        for _ in range(STARTS):
            for name in (OURS, FLOOR):
                pane, elapsed = self._open(name)
                starts[name].append(elapsed)
                self._close(pane)
        for name, contender in self.contenders.items():
            pane, elapsed = self._open(name)
            self.results["First useful frame, ms"][name] = median(starts[name] or [elapsed])
            if elapsed < float("inf"):
                self._measure_running(name, contender, pane)
            self._close(pane)

    def _open(self, name: str) -> tuple[Pane, float]:
        contender = self.contenders[name]
        cpu_ms(contender.status_line, json.dumps(self.payload(12)))
        start = time.perf_counter()
        pane = self.server.window("env", *contender.screen, folder=self.project, size=(100, 45))
        return pane, ms_until(pane, [contender.shows(12), *["Milestone"] * (name == OURS)], start)

    def _close(self, pane: Pane) -> None:
        pane.process().kill()
        time.sleep(0.3)

    def _measure_running(self, name: str, contender: Contender, pane: Pane) -> None:
        results, process = self.results, pane.process()
        time.sleep(5)
        results["Idle CPU, % of a core"][name] = cpu_percent(process, lambda: time.sleep(IDLE_SECONDS))
        if name != FLOOR:
            changes = range(20, 20 + (CHANGES if name == OURS else PEER_CHANGES))
            delays = [
                self._reading_delay(contender, pane, percent, is_peer=name != OURS) for percent in changes
            ]
            results["New reading to screen, ms"][name] = median(delays)
        if name == OURS:
            self._measure_ticks(pane)
            time.sleep(6)
            results["CPU while streaming, %"][name] = cpu_percent(process, self._stream)
        results["Memory, MB"][name] = memory_mb(process)
        if name == OURS and self.load is loads.LOADS["usual"]:
            self._soak(pane)

    def _reading_delay(self, contender: Contender, pane: Pane, percent: int, *, is_peer: bool) -> float:
        """From the status line's start. The random pause keeps us out of step with anyone's polling."""
        time.sleep(self._chance.uniform(0.2, 3 if is_peer else 0.5))
        start = time.perf_counter()
        cpu_ms(contender.status_line, json.dumps(self.payload(percent)))
        return ms_until(pane, [contender.shows(percent)], start)

    def _measure_ticks(self, ours: Pane) -> None:
        """In turn with the floor, each on a file of its own."""
        floor, _ = self._open(FLOOR)
        time.sleep(1)
        delays = defaultdict(list)
        for done in range(11, 11 + CHANGES):
            for name, pane, file in ((OURS, ours, self._todo), (FLOOR, floor, self._floors_todo)):
                delays[name].append(self._tick_delay(pane, file, done))
        self._close(floor)
        self.results["Ticked task to screen, ms"] = {name: median(it) for name, it in delays.items()}

    def _tick_delay(self, pane: Pane, file: Path, done: int) -> float:
        text = loads.todo_text(self.load, done)
        time.sleep(self._chance.uniform(0.3, 0.6))
        start = time.perf_counter()
        file.write_text(text)
        return ms_until(pane, [f"{done}/{self.load.tasks}"], start)

    def _stream(self) -> None:
        with self.transcript.open("a", buffering=1) as file:
            for number in range(IDLE_SECONDS * LINES_A_SECOND):
                file.write(loads.transcript_line(number, time.time()))
                time.sleep(1 / LINES_A_SECOND)

    def _soak(self, pane: Pane) -> None:
        """Readings, with a ticked task for every twentieth, as fast as the screen shows them."""
        for update in range(1, UPDATES + 1):
            percent = 11 + update % 80
            record_payload(self.payload(percent), time.time())
            if update % 20 == 0:
                self._todo.write_text(loads.todo_text(self.load, update // 20 % 90))
            ms_until(pane, [f"{percent}%"], time.perf_counter())
            if update in (UPDATES // 5, UPDATES):
                self.results[f"Memory after {update:,} updates, MB"][OURS] = memory_mb(pane.process())


def measure(home: Path, load: Load) -> dict[str, dict[str, float]]:
    """Takes over this process's environment."""
    path = f"{Path(sys.executable).parent}:{Path(shutil.which('tmux') or '').parent}:/usr/bin:/bin"
    os.environ.clear()
    os.environ.update(HOME=str(home), TMUX_TMPDIR=str(home), PATH=path, LANG="C.UTF-8", SHELL="/bin/sh")
    (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
    try:
        scene = Scene(home, load)
        scene.measure_calls()
        scene.measure_screens()
        return scene.results
    finally:
        Server("bench").stop()
