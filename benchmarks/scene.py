"""One load in a scratch home and a private tmux server, with each contender measured on it."""

import json
import os
import random
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import loads
from benchmarks.loads import Load
from benchmarks.measures import cpu_ms, cpu_percent, cpu_percents, memory_mb, ms_until
from benchmarks.sandbox import FLOOR, OURS, SERVER, Results, program
from sessionwatch.bridge.record import record_payload
from tests.support.projects import write
from tests.support.terminal import Pane, Server

CALLS, STARTS, CHANGES, PEER_CHANGES = 21, 31, 21, 7
IDLE_SECONDS, STREAM_SECONDS = 20, 30
UPDATES = 3000
SLOW_PEER = "claude-monitor"
"""Its screen takes minutes to appear at the larger loads, so it is opened only at the usual one."""


class Contender(NamedTuple):
    status_line: list[str]
    screen: list[str]
    shows: Callable[[int], str]
    """What its screen says once it has this percentage."""


class Scene:
    def __init__(self, home: Path, load: Load) -> None:
        self.load, self.project = load, home / "project"
        self.results: Results = defaultdict(dict)
        self.server = Server(SERVER)
        self._chance = random.Random(0)
        self._todo = self.project / "docs/todolist.md"
        self._plan = write(home / "planned/SESSION_PROGRESS.md", loads.plan_text(load, 10))
        self._floors_todo = write(home / "floor/todolist.md", loads.todo_text(load, 10))
        loads.make_project(self.project, load)
        self.agent = self.server.agent(self.project)
        self.session_id = self.agent.status()["agent"]["session_id"]
        self.transcript = next((home / ".claude/projects").iterdir()) / f"{self.session_id}.jsonl"
        loads.make_transcript(self.transcript, load)
        os.sync()
        python, monitor = program(OURS, "python"), program(SLOW_PEER, SLOW_PEER)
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
            SLOW_PEER: Contender([monitor, "--statusline"], [monitor, "--theme", "dark"], "{}.0%".format),
        }

    def payload(self, percent: int) -> dict[str, object]:
        return loads.payload(self.session_id, self.project, self.transcript, percent)

    def measure_calls(self) -> None:
        """Interleaved, so that a noisy moment falls on everyone."""
        calls = {("Status line, CPU ms", name): it.status_line for name, it in self.contenders.items()}
        calls["Silent hook, CPU ms", OURS] = [program(OURS, "sessionwatch-hook")]
        bar = ("status", "--tmux", "-C", str(self.project))  # as the manual has it
        calls["`status --tmux`, CPU ms", OURS] = [program(OURS, OURS), *bar]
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
        is_usual, results = self.load is loads.LOADS["usual"], self.results
        panes = {}
        for name in [it for it in self.contenders if is_usual or it != SLOW_PEER]:
            panes[name], elapsed = self._open(name)
            results["First useful frame, ms"][name] = median(starts[name] or [elapsed])
        time.sleep(5)
        processes = {name: pane.process() for name, pane in panes.items()}
        results["Idle CPU, % of a core"] = cpu_percents(processes, lambda: time.sleep(IDLE_SECONDS))
        for name in reversed(panes):
            if name != FLOOR:
                self._measure_readings(name, panes[name])
            if name not in (OURS, FLOOR):
                results["Memory, MB"][name] = memory_mb(processes[name])
                self._close(panes[name])
        self._measure_ticks(panes[OURS], panes[FLOOR])
        results["CPU while streaming, %"][OURS] = cpu_percent(
            processes[OURS], lambda: loads.stream(self.transcript, STREAM_SECONDS)
        )
        results["Memory, MB"] |= {name: memory_mb(processes[name]) for name in (OURS, FLOOR)}
        if is_usual:
            self._soak(panes[OURS])

    def _open(self, name: str) -> tuple[Pane, float]:
        contender = self.contenders[name]
        cpu_ms(contender.status_line, json.dumps(self.payload(12)))
        start = time.perf_counter()
        pane = self.server.window("env", *contender.screen, folder=self.project, size=(100, 45))
        return pane, ms_until(pane, [contender.shows(12), *["Milestone"] * (name == OURS)], start)

    def _close(self, pane: Pane) -> None:
        pane.process().kill()
        time.sleep(0.1)

    def _measure_readings(self, name: str, pane: Pane) -> None:
        changes = CHANGES if name == OURS else 3 if name == SLOW_PEER else PEER_CHANGES
        first = 20 + 25 * list(self.contenders).index(name) % 70  # each sees the others' readings too
        delays = [
            self._reading_delay(self.contenders[name], pane, percent, is_peer=name != OURS)
            for percent in range(first, first + changes)
        ]
        self.results["New reading to screen, ms"][name] = median(delays)

    def _reading_delay(self, contender: Contender, pane: Pane, percent: int, *, is_peer: bool) -> float:
        """From the status line's start. The random pause keeps us out of step with anyone's polling."""
        time.sleep(self._chance.uniform(0.2, 2 if is_peer else 0.4))
        start = time.perf_counter()
        cpu_ms(contender.status_line, json.dumps(self.payload(percent)))
        return ms_until(pane, [contender.shows(percent)], start)

    def _measure_ticks(self, ours: Pane, floor: Pane) -> None:
        """In turn with the floor, each on a file of its own."""
        planned = self.server.window(program(OURS, OURS), folder=self._plan.parent, size=(100, 45))
        planned.sees(f"10/{self.load.tasks}")
        time.sleep(1)
        screens = {
            "list": (ours, self._todo, loads.todo_text),
            "plan": (planned, self._plan, loads.plan_text),
            FLOOR: (floor, self._floors_todo, loads.todo_text),
        }
        delays = defaultdict(list)
        for done in range(11, 11 + CHANGES):
            for name, (pane, file, text) in screens.items():
                delays[name].append(self._tick_delay(pane, file, text(self.load, done), done))
        self._close(planned)
        for kind in ("list", "plan"):
            self.results[f"Tick in a {kind} to screen, ms"] = {
                OURS: median(delays[kind]),
                FLOOR: median(delays[FLOOR]),
            }

    def _tick_delay(self, pane: Pane, file: Path, text: str, done: int) -> float:
        time.sleep(self._chance.uniform(0.15, 0.35))
        start = time.perf_counter()
        file.write_text(text)
        return ms_until(pane, [f"{done}/{self.load.tasks}"], start)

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


def measure(home: Path, load: Load) -> Results:
    scene = Scene(home, load)
    scene.measure_calls()
    scene.measure_screens()
    return scene.results
