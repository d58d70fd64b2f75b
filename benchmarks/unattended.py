"""What runs while nobody looks: detached autopilot, the overview, and the morning's report."""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from statistics import median

import psutil

from benchmarks import loads
from benchmarks.measures import cpu_ms, cpu_percent, memory_mb
from benchmarks.sandbox import FLOOR, OURS, SERVER, Results, program
from sessionwatch.config.settings import PROJECT_FILE, config_file
from sessionwatch.demo import sample
from sessionwatch.journal.file import MAX_BYTES, journal_file
from tests.support.journals import RecordedRun
from tests.support.projects import write
from tests.support.terminal import Server, wait

AGENTS, TASKS, CALLS = 20, 100, 21
SECONDS = 30
# The simulated agent would use up its week long before the hundredth task.
NO_QUOTA = "[thresholds.5h]\nred = 100\n[thresholds.7d]\nred = 100\n"


def _connect() -> None:
    subprocess.run([program(OURS, OURS), "setup", "--yes"], check=True, capture_output=True)


def measure_overview(home: Path) -> Results:
    _connect()
    server = Server(SERVER)
    for number in range(AGENTS):
        sample.create(project := home / f"project-{number:02}")
        server.agent(project, "status")
    pane = server.window(program(OURS, OURS), "overview", folder=home, size=(120, 60))
    pane.sees(*(f"project-{number:02}" for number in range(AGENTS)), timeout=60)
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
    environment = os.environ | server.agent(project, pace=pace).environment()
    command = [program(OURS, OURS), "autopilot", "--detach"]
    said = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout
    return psutil.Process(int(re.findall(r"\d+", said)[0]))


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
        results["CPU for each task, ms"] = {OURS: 1000 * sum(process.cpu_times()[:4]) / TASKS}
    finally:
        process.kill()
    return results


def measure_report(home: Path) -> Results:
    """Both files of the journal are full, and the last run in them did 100 tasks."""
    project, night = home / "project", 0
    project.mkdir()
    path = Path(journal_file(project))
    while not (path.with_suffix(".jsonl.1").exists() and path.stat().st_size > 0.85 * MAX_BYTES):
        run = RecordedRun(project, f"run-{(night := night + 1)}").add("run-started", gauges=(20, 10, 30))
        for number in range(TASKS):
            run.add("notice").add("sent", action="continue").add("proven")
            run.add("tick", minutes=4, task=f"T{number} Build part {number}", gauges=(45, 70, 31))
            run.add("commit", hash=f"{number:040}", subject=f"T{number}: build it")
            run.add("turn", gauges=(45, 70, 31), files=[f"src/{number}.py"], last_message="It is done. " * 15)
        run.add("run-ended", "every task is done", reason="complete")
    report = [program(OURS, OURS), "report", "-C", str(project)]
    assert len(json.loads(subprocess.check_output([*report, "--json"]))["tasks_done"]) == TASKS
    calls = {OURS: report, FLOOR: [program(OURS, "python"), "-c", "import json, os"]}
    samples = [{name: cpu_ms(command) for name, command in calls.items()} for _ in range(CALLS)]
    return {"`report`, CPU ms": {name: median(it[name] for it in samples) for name in calls}}
