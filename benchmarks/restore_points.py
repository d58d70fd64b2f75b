"""Restore points, in a committed project of 1,000 files and one of 100,000."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.sandbox import OURS, Results
from sessionwatch.restore.store import RestorePoints
from tests.support.projects import write

SIZES = (1000, 100_000)
TASKS = 11
SUFFIXES = map("".join, itertools.product("abcdefgh", "stuvwx"))
IGNORED = "__pycache__/\n/build/\n*.py[co]\n" + "".join(f"*.{it}\n.{it}_cache/\n" for it in SUFFIXES)
"""About a hundred rules, like the usual templates."""


def measure(home: Path) -> Results:
    results = {}
    for files in SIZES:
        project = home / f"project-{files}"
        make_project(project, files)
        points, began = RestorePoints(project), time.perf_counter()
        tree = points.record().tree
        results[f"The first at {files:,} files, s"] = {OURS: time.perf_counter() - began}
        delays: dict[bool, list[float]] = {False: [], True: []}
        for number, is_committed in enumerate([False, True] * TASKS):
            _do_a_task(project, number, is_committed)
            began = time.perf_counter()
            before, tree = tree, points.record().tree
            delays[is_committed].append(1000 * (time.perf_counter() - began))
            assert len(points.changed_paths(before, tree)) == 6
        results[f"After a task at {files:,} files, ms"] = {OURS: median(delays[False])}
        results[f"After a committed task at {files:,} files, ms"] = {OURS: median(delays[True])}
    return results


def _git(project: Path, *arguments: str) -> None:
    # Straight into one pack, which saves most of the time that making the project takes.
    subprocess.run(
        ["git", "-c", "core.bigFileThreshold=1", *arguments],
        cwd=project,
        check=True,
        stdout=sys.stderr,
        env=os.environ | {"MALLOC_TRIM_THRESHOLD_": "8000000"},
    )


def make_project(project: Path, files: int) -> None:
    write(project / ".gitignore", IGNORED)
    for number in range(files):
        write(project / f"src/{number // 2000}/{number // 20}/part_{number}.py", f"VALUE = {number}\n" * 50)
    _git(project, "init", "-q")
    _git(project, "add", "-A")
    _git(project, "commit", "-qm", "Begin")
    os.sync()


def _do_a_task(project: Path, number: int, is_committed: bool) -> None:
    """Edits four files, adds one, deletes one, and leaves something ignored."""
    folder = project / f"src/0/{number}"
    for part in range(4):
        write(folder / f"part_{20 * number + part}.py", f"VALUE = {number}.{part}\n" * 60)
    write(folder / "new.py", f"NEW = {number}\n")
    write(folder / "__pycache__/new.pyc", "")
    (folder / f"part_{20 * number + 19}.py").unlink()
    if is_committed:
        _git(project, "add", str(folder))
        _git(project, "commit", "-qm", f"Task {number}")
