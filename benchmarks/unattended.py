"""What runs while nobody looks: detached autopilot and the overview."""

import os
import re
import subprocess
import time
from pathlib import Path

import psutil

from benchmarks import loads
from benchmarks.measures import cpu_percent, memory_mb
from benchmarks.sandbox import OURS, SERVER, Results, program
from sessionwatch.config.settings import config_file
from sessionwatch.config.values import PROJECT_FILE
from sessionwatch.demo import sample
from sessionwatch.restore.store import RestorePoints
from tests.support.projects import write
from tests.support.terminal import Server, wait

AGENTS, TASKS, FILES = 20, 100, 1000
SECONDS = 30
# The simulated agent would use up its week long before the hundredth task.
NO_QUOTA = "[thresholds.5h]\nred = 100\n[thresholds.7d]\nred = 100\n"


def _connect() -> None:
    subprocess.run([program(OURS, OURS), "setup", "--yes"], check=True, capture_output=True)


def start_agents(server: Server, home: Path) -> list[Path]:
    """Each in a project of its own, and idle after one turn."""
    _connect()
    projects = [home / f"project-{number:02}" for number in range(AGENTS)]
    for project in projects:
        sample.create(project)
        server.agent(project, "status")
    return projects


def measure_overview(home: Path) -> Results:
    server = Server(SERVER)
    projects = start_agents(server, home)
    pane = server.window(program(OURS, OURS), "overview", folder=home, size=(120, 60))
    pane.sees(*(project.name for project in projects), timeout=60)
    time.sleep(10)
    percent = cpu_percent(pane.process(), lambda: time.sleep(SECONDS))
    return {"Idle CPU, % of a core": {OURS: percent}, "Memory, MB": {OURS: memory_mb(pane.process())}}


def measure_autopilot(home: Path) -> Results:
    _connect()
    write(config_file(), "[autopilot]\nmax_steps = 1000\n")
    server = Server(SERVER)
    return {**_beside_a_long_turn(server, home), **_through_a_list(server, home)}


def _detach(server: Server, project: Path, pace: float) -> psutil.Process:
    sample.create(project)
    write(project / PROJECT_FILE, NO_QUOTA)
    write(project / sample.TODO, "".join(f"- ⏳ T{number} Part {number}\n" for number in range(1, TASKS + 1)))
    for number in range(FILES):
        write(project / f"lib/{number // 100}/{number}.py", f"VALUE = {number}\n" * 50)
    environment = os.environ | server.agent(project, pace=pace).environment()
    command = [program(OURS, OURS), "autopilot", "--detach"]
    said = subprocess.check_output(command, env=environment, text=True)
    return psutil.Process(int(re.findall(r"process (\d+)", said)[0]))


def _beside_a_long_turn(server: Server, home: Path) -> Results:
    process = _detach(server, home / "long-turn", pace=1000)
    try:
        transcript = wait(lambda: next(home.glob(".claude/projects/*long-turn/*.jsonl"), None))
        time.sleep(5)
        percent = cpu_percent(process, lambda: loads.stream(transcript, SECONDS, has_turns=False))
    finally:
        process.kill()
    return {"CPU beside a streaming turn, % of a core": {OURS: percent}}


def _through_a_list(server: Server, home: Path) -> Results:
    project, results = home / "list", {}
    process = _detach(server, project, pace=0.05)
    try:
        for done in (TASKS // 10, TASKS):
            wait(lambda done=done: (project / sample.TODO).read_text().count("✅") >= done, 900)
            results[f"Memory after {done} tasks, MB"] = {OURS: memory_mb(process)}
        points = list((RestorePoints(project).folder / "refs/points").iterdir())
        assert len(points) >= TASKS - 1, "the run was to be measured with restore points on"
        results["CPU for each task, ms"] = {OURS: 1000 * sum(process.cpu_times()[:4]) / TASKS}
    finally:
        process.kill()
    return results
