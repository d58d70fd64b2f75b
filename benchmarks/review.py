"""The review screen on long diffs, beside lazygit."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.measures import GIVE_UP_AFTER
from benchmarks.sandbox import ENVIRONMENTS, FLOOR, OURS, SERVER, Results, program
from tests.support.projects import commit_all, write
from tests.support.terminal import Pane, Server
from tests.support.worked import WorkedRun

LAZYGIT = ENVIRONMENTS / "lazygit/bin/lazygit"
FILES, OPENINGS, KEYS = 15, 7, 21
SIZE = (140, 42)
SETTLES_IN = 3
_COLOURED = re.compile(r"def ?(\x1b\[[\d;]*m ?)+scaled_0_1\b")
_QUIET_LAZYGIT = "disableStartupPopups: true\nupdate:\n  method: never\ngit:\n  autoFetch: false\n"


def _module(file: int, functions: int, factor: int) -> str:
    return "".join(
        f'def scaled_{file}_{number}(rows, limit={factor}):\n    """Row {number}, scaled."""\n'
        f"    return [row * {factor} for row in rows if row > limit]\n\n"
        for number in range(functions)
    )


def _work_a_task(project: Path, lines: int) -> None:
    """Each function makes six lines of diff: two removed, two added and two unchanged."""
    functions = lines // FILES // 6 + 1
    write(project / "TODO.md", "- [ ] T1 Scale the rows\n")
    for file in range(FILES):
        write(project / f"part_{file:02}.py", _module(file, functions, 2))
    commit_all(project)
    run = WorkedRun(project, at=time.time() - 300)
    for file in range(FILES):
        write(project / f"part_{file:02}.py", _module(file, functions, 3))
    run.tick("T1")
    run.turn("T1").end()


def _ms_until(pane: Pane, shows: Callable[[str], object], since: float) -> float:
    while not shows(pane.screen("-e")):
        assert time.perf_counter() - since < GIVE_UP_AFTER, pane.screen()
        time.sleep(0.002)
    return 1000 * (time.perf_counter() - since)


def _open_review(server: Server, project: Path) -> tuple[Pane, float]:
    """A monitor's first diff, which a wide report shows beside the task, until the code has its colours."""
    pane = server.window(program(OURS, OURS), folder=project, size=SIZE)
    pane.sees("1/1")
    time.sleep(SETTLES_IN)
    began = time.perf_counter()
    pane.keys("R")
    return pane, _ms_until(pane, _COLOURED.search, began)


def _open_lazygit(server: Server, project: Path) -> tuple[Pane, float]:
    began = time.perf_counter()
    pane = server.window("env", str(LAZYGIT), folder=project, size=SIZE)
    return pane, _ms_until(pane, lambda screen: "scaled_0_1" in screen, began)


def _ms_to_redraw(pane: Pane, key: str) -> float:
    time.sleep(0.3)
    before, began = pane.screen("-e"), time.perf_counter()
    pane.keys(key)
    return _ms_until(pane, lambda screen: screen != before, began)


def measure(home: Path) -> Results:
    server = Server(SERVER)
    server.window("sh", folder=home)  # tmux ends with its last pane
    write(home / ".config/lazygit/config.yml", _QUIET_LAZYGIT)
    _work_a_task(long := home / "long", 5000)
    _work_a_task(longest := home / "longest", 50_000)
    openers = {OURS: _open_review, "lazygit": _open_lazygit} if LAZYGIT.exists() else {OURS: _open_review}
    openings: dict[str, list[float]] = {name: [] for name in openers}
    for _ in range(OPENINGS):
        for name, opener in openers.items():
            pane, elapsed = opener(server, long)
            openings[name].append(elapsed)
            pane.process().kill()
    results = {"Opening a diff of 5,000 lines, ms": {name: median(it) for name, it in openings.items()}}
    pane, elapsed = _open_review(server, longest)
    results["Opening a diff of 50,000 lines, ms"] = {OURS: elapsed}
    pane.keys("v")
    pane.sees("1 left", "scaled_0_1")
    echo = server.window("env", "cat", folder=home, size=SIZE)
    for name, key in {"line": "j", "page": "NPage"}.items():
        samples = [(_ms_to_redraw(pane, key), _ms_to_redraw(echo, "x")) for _ in range(KEYS)]
        ours, floor = map(median, zip(*samples, strict=True))
        results[f"The next {name} of 50,000 lines, ms"] = {OURS: ours, FLOOR: floor}
    return results
