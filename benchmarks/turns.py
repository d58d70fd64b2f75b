"""Recording turns: how long one takes, what an idle monitor and the store cost, and the launcher's delay."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.measures import cpu_percent, memory_mb
from benchmarks.restore_points import make_project
from benchmarks.sandbox import OURS, SERVER, Results, program
from sessionwatch.config.settings import config_file
from sessionwatch.config.values import Settings
from sessionwatch.control.controller import Controller
from sessionwatch.journal.turns import turns_of
from sessionwatch.monitor.live import LONGEST_PAUSE
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.restore import upkeep
from sessionwatch.restore.store import RestorePoints
from sessionwatch.tasks.locate import Scope
from tests.support.launching import NO_TMUX, launched
from tests.support.projects import write
from tests.support.recording import Agent
from tests.support.terminal import Server, wait

SIZES = (1000, 100_000)
TIMED_TURNS, STORED_TURNS, STARTS = 11, 1000, 21
SETTLES_IN, IDLE_SECONDS = 15, 60
FIRST_POINT_WITHIN = 600


def measure_recording(home: Path) -> Results:
    """With a real monitor. The time includes the quarter second that it leaves the transcript to catch up."""
    write(config_file(), "record_turns = true\n")
    results: Results = {}
    for files in SIZES:
        project = home / f"project-{files}"
        make_project(project, files)
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as client:
            figures = _beside_a_monitor(Agent(project, f"of-{files}", client.pid))
        results |= {title.format(f"{files:,} files"): {OURS: it} for title, it in figures.items()}
    return results


def _beside_a_monitor(agent: Agent) -> dict[str, float]:
    pane = Server(SERVER).window("env", program(OURS, OURS), folder=agent.project)
    wait(lambda: any(RestorePoints(agent.project).folder.glob("refs/points/*")), FIRST_POINT_WITHIN)
    time.sleep(SETTLES_IN)
    delays = []
    for number in range(1, TIMED_TURNS + 1):
        _work(agent, number)
        began = time.perf_counter()
        wait(lambda number=number: _is_recorded(agent.project, number), 60, pane.screen)
        delays.append(1000 * (time.perf_counter() - began))
    time.sleep(LONGEST_PAUSE + 5)  # in a large checkout, the last turn's `git status` comes this late
    figures = {
        "A turn's end to its diff at {}, ms": median(delays),
        "Idle CPU at {}, % of a core": cpu_percent(pane.process(), lambda: time.sleep(IDLE_SECONDS)),
        "Memory at {}, MB": memory_mb(pane.process()),
    }
    pane.keys("q")
    return figures


def _work(agent: Agent, number: int) -> None:
    """A turn that edits four files and adds one."""
    parts = " ".join(f"src/0/{it // 20}/part_{it}.py" for it in (number * k % 1000 for k in (1, 7, 11, 13)))
    agent.prompt(f"turn {number}")
    agent.runs(f"seq {number} {number + 9} | tee -a {parts} new_{number}.py")
    agent.rests()


def _is_recorded(project: Path, number: int) -> bool:
    return any(it.number == number and it.files and not it.is_under_way for it in turns_of(project, 1))


def measure_store(home: Path) -> Results:
    project, controller = home / "project", Controller(Settings(record_turns=True))
    make_project(project, SIZES[0])
    agent, monitor = Agent(project), Monitor(Scope(project, pid=os.getpid()), Settings())
    agent.step = lambda: controller.poll(monitor)
    store, sizes = RestorePoints(project).folder, []
    for number in range(STORED_TURNS + 1):
        if number:
            _work(agent, number)
        wait(lambda: agent.step() and not controller.turns.is_busy, FIRST_POINT_WITHIN)
        if number in (0, STORED_TURNS):
            sizes.append(_disk_mb(store))
    assert _is_recorded(project, STORED_TURNS)
    for stamp in (store / "scan.json", store.parent / "pruned"):
        stamp.touch()
        os.utime(stamp, (0, time.time() - upkeep.DAY))
    upkeep.expire_old_points()
    return {
        "The store before any turn, MB": {OURS: sizes[0]},
        f"The store after {STORED_TURNS:,} turns, MB": {OURS: sizes[1]},
        "The same on the next day, when it is packed, MB": {OURS: _disk_mb(store)},
    }


def _disk_mb(folder: Path) -> float:
    return sum(it.lstat().st_blocks for it in folder.rglob("*")) * 512 / 1e6


def measure_launch(home: Path) -> Results:
    """From Enter in a plain terminal to the first line of a stand-in, less the same without the launcher."""
    server, mark = Server(SERVER), home / "started"
    write(config_file(), "record_turns = true\n")
    write(home / "bin/codex", f"#!/bin/sh\ntouch {mark}\n").chmod(0o755)
    path = f"PATH={home / 'bin'}:{os.environ['PATH']}"
    terminal = server.window(*NO_TMUX, path, "bash", "--norc", folder=write(home / "project/a", "").parent)
    delays: dict[str, list[float]] = {"codex": [], f"{program(OURS, OURS)} codex": []}
    for _ in range(STARTS):
        for command, found in delays.items():
            terminal.type(command)
            began = time.time()
            terminal.keys("Enter")
            wait(mark.exists, describe=terminal.screen)
            found.append(1000 * (mark.stat().st_mtime - began))
            mark.unlink()
            wait(lambda: not launched(server))
            time.sleep(1)
    alone, with_monitor = map(median, delays.values())
    return {"What the launcher adds to an agent's start, ms": {OURS: with_monitor - alone}}
