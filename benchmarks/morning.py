"""What the user runs on coming back, over journals that are as full as they get."""

import json
import math
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.measures import cpu_ms, ms_until, peak_mb, wall_ms
from benchmarks.sandbox import FLOOR, OURS, SERVER, Results, program
from benchmarks.unattended import AGENTS, TASKS, start_agents
from sessionwatch.journal.file import MAX_BYTES, journal_file
from tests.support.journals import RecordedRun
from tests.support.projects import commit_all, write
from tests.support.terminal import Server
from tests.support.worked import WorkedRun

CALLS, OPENINGS = 21, 7
SETTLES_IN = 3
WIDTHS = (44, 120)


def _fill_journal(project: Path) -> None:
    """Both of its files are full, and the last run in them did 100 tasks."""
    path, night = Path(journal_file(project)), 0
    while not (path.with_suffix(".jsonl.1").exists() and path.stat().st_size > 0.85 * MAX_BYTES):
        run = RecordedRun(project, f"run-{(night := night + 1)}").add("run-started", gauges=(20, 10, 30))
        for number in range(TASKS):
            run.add("notice").add("sent", action="continue").add("proven")
            run.add("tick", minutes=4, task=f"T{number} Build part {number}", gauges=(45, 70, 31))
            run.add("commit", hash=f"{number:040}", subject=f"T{number}: build it")
            run.add("turn", gauges=(45, 70, 31), files=[f"src/{number}.py"], last_message="It is done. " * 15)
        run.add("run-ended", "every task is done", reason="complete")


def measure_report(home: Path) -> Results:
    project = home / "project"
    project.mkdir()
    _fill_journal(project)
    report = [program(OURS, OURS), "report", "-C", str(project)]
    assert len(json.loads(subprocess.check_output([*report, "--json"]))["tasks_done"]) == TASKS
    calls = {OURS: report, FLOOR: [program(OURS, "python"), "-c", "import json, os"]}
    samples = [{name: cpu_ms(command) for name, command in calls.items()} for _ in range(CALLS)]
    return {"`report`, CPU ms": {name: median(it[name] for it in samples) for name in calls}}


def measure_report_screen(home: Path) -> Results:
    """Each opening is a monitor's first, which also has the screen's code to load."""
    project, server = home / "project", Server(SERVER)
    write(project / "TODO.md", "".join(f"- [ ] T{number} Build part {number}\n" for number in range(TASKS)))
    commit_all(project)
    run = WorkedRun(project, at=time.time() - TASKS * 300)
    for number in range(TASKS):
        for part in range(3):
            write(project / f"src/{number}/{part}.py", f"VALUE = {number}.{part}\n" * 40)
        run.tick(f"T{number}")
        run.turn(f"T{number}", said="It is done. " * 15)
    run.end()
    server.window("sh", folder=home)  # tmux ends with its last pane
    results = {}
    for width in WIDTHS:
        elapsed = median(_ms_to_open(server, project, width) for _ in range(OPENINGS))
        results[f"`R` to the report's screen at {width} columns, ms"] = {OURS: elapsed}
    return results


def _ms_to_open(server: Server, project: Path, width: int) -> float:
    pane = server.window(program(OURS, OURS), folder=project, size=(width, 45))
    pane.sees(f"{TASKS}/{TASKS}")
    time.sleep(SETTLES_IN)
    began = time.perf_counter()
    pane.keys("R")
    elapsed = ms_until(pane, ["Autopilot's report", "Build part 0", "+120"], began)
    assert math.isfinite(elapsed), pane.screen()
    pane.process().kill()
    return elapsed


def measure_status_all(home: Path) -> Results:
    server = Server(SERVER)
    projects = start_agents(server, home)
    for project in projects:
        _fill_journal(project)
    pane = server.window("sh", folder=home)
    plain, tmux = [program(OURS, OURS), "status", "--all"], pane.environment()
    assert len(json.loads(pane.call("status", "--all", "--json").stdout)["agents"]) == AGENTS
    results = {}
    for name, command in (("`status --all`", plain), ("With `--json`", [*plain, "--json"])):
        results[f"{name}, ms"] = {OURS: median(wall_ms(command, tmux) for _ in range(OPENINGS))}
        results[f"{name}, CPU ms"] = {OURS: median(cpu_ms(command, "", tmux) for _ in range(OPENINGS))}
        results[f"{name}, peak MB"] = {OURS: peak_mb(command, tmux)}
    return results
