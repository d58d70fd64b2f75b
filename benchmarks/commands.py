"""Every command that reads or changes a night's work, in a small project and a tenfold one."""

import contextlib
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.measures import cpu_ms, wall_ms
from benchmarks.sandbox import FLOOR, OURS, Results, program
from tests.support.projects import commit_all, write
from tests.support.worked import WorkedRun

SIZES = {"usual": (20, 1000), "tenfold": (200, 10_000)}
"""Tasks in the night, and files in the project."""
CALLS, COMMIT_RUNS, COMMITTED = 11, 3, 20
COMMANDS = (
    *("--help", "status", "status --json", "check", "config", "doctor", "log", "turns"),
    *("report", "report --json", "diff", "diff T7", "undo T7 --yes", "undo --redo --yes"),
)


def _do_task(project: Path, number: int) -> None:
    write(project / f"src/new/{number}.py", f"VALUE = {number}\n" * 40)
    write(project / f"src/{number // 100}/{number}.py", "CHANGED = True\n" + f"VALUE = {number}\n" * 49)
    with (project / "CHANGES.md").open("a") as file:
        print(f"- Part {number}", file=file)


def _begin(project: Path, tasks: int, files: int) -> None:
    write(project / "TODO.md", "".join(f"- [ ] T{number} Build part {number}\n" for number in range(tasks)))
    write(project / "CHANGES.md", "# Changes\n")
    for number in range(files):
        write(project / f"src/{number // 100}/{number}.py", f"VALUE = {number}\n" * 50)
    commit_all(project)


def _work_a_night(project: Path, tasks: int, files: int) -> None:
    _begin(project, tasks, files)
    run = WorkedRun(project, at=time.time() - 5)
    for number in range(tasks):
        _do_task(project, number)
        run.tick(f"T{number}")
        run.turn(f"T{number}", said="It is done. " * 15)
    run.end()


def measure(home: Path) -> Results:
    results = {}
    subprocess.run([program(OURS, OURS), "setup", "--yes"], check=True, capture_output=True)
    for size, (tasks, files) in SIZES.items():
        _work_a_night(project := home / size, tasks, files)
        calls = {name: [program(OURS, OURS), *name.split()] for name in COMMANDS}
        calls[FLOOR] = [program(OURS, "python"), "-c", "import json, os"]
        samples = defaultdict(list)
        with contextlib.chdir(project):
            for _ in range(CALLS):
                for name, command in calls.items():
                    samples[name].append(cpu_ms(command, is_checked=name != "doctor"))
        for name in COMMANDS:
            results[f"`{name}`, {size}, CPU ms"] = {
                OURS: median(samples[name]),
                FLOOR: median(samples[FLOOR]),
            }
    return results


def measure_commit(home: Path) -> Results:
    """The floor is `git add -A` and `git commit` after each task, without the time that the tasks take."""
    ours, plain = [], []
    for attempt in range(COMMIT_RUNS):
        _work_a_night(project := home / f"ours-{attempt}", COMMITTED, 1000)
        ours.append(wall_ms([program(OURS, OURS), "commit", "--yes", "-C", str(project)], {}))
        count = subprocess.check_output(["git", "-C", project, "rev-list", "--count", "HEAD"])
        assert int(count) == COMMITTED + 1
        _begin(project := home / f"plain-{attempt}", COMMITTED, 1000)
        plain.append(0.0)
        for number in range(COMMITTED):
            _do_task(project, number)
            for words in (("add", "-A"), ("commit", "-qm", f"Part {number}")):
                plain[-1] += wall_ms(["git", "-C", str(project), *words], {})
    return {f"`commit` of {COMMITTED} tasks, ms": {OURS: median(ours), FLOOR: median(plain)}}
