"""Keeps runs for 30 days after the journal, whose size is bounded, has dropped their lines.

Each journal has a folder, with one file for each run and an index. The index repeats the lines that say
when a run started and ended and whether it was seen, so that listing the runs reads little.
"""

import contextlib
import os
import re
from collections import defaultdict
from pathlib import Path

from sessionwatch.bridge import store
from sessionwatch.system.files import open_to_read, replace_file
from sessionwatch.system.lines import lines_with

OF_A_RUN = b'"run": "'
MILESTONE = b'"kind": "run-'
"""In the lines of RUN_STARTED, RUN_ENDED and RUN_SEEN. Quotes inside a value are escaped, and never match."""
_RUN_ID = re.compile(OF_A_RUN + rb'([^"]+)"')


def index_file(journal: str) -> Path:
    return Path(store.state_folder("reports"), Path(journal).stem, "index")


def run_file(journal: str, run: str) -> Path:
    return index_file(journal).with_name(os.path.basename(store.state_file("reports", run, ".jsonl")))


def run_of(line: bytes) -> str:
    found = _RUN_ID.search(line)
    return found[1].decode(errors="replace") if found else ""


def lines_in(path: Path | str, marker: bytes) -> list[bytes]:
    """The whole lines that hold the marker. None from a file that cannot be read."""
    try:
        with open_to_read(path) as file:
            return [
                line for _, line in lines_with(file, [marker], 0, os.fstat(file.fileno()).st_size) if line
            ]
    except OSError:
        return []


def keep_runs(journal: str) -> None:
    """Copies the runs out of the journal's older file, which is about to be replaced. Raises OSError.

    Doing it twice, as after a crash, adds nothing.
    """
    lines, by_run = lines_in(f"{journal}.1", OF_A_RUN), defaultdict[str, list[bytes]](list)
    for line in lines:
        by_run[run_of(line)].append(line)
    index = index_file(journal)
    for _, folder in store.files_by_age(str(index.parent.parent)):
        store.prune(folder)
        with contextlib.suppress(OSError):
            os.rmdir(folder)  # of a project that has had no run for 30 days
    if lines:
        store.make_folder(str(index.parent))
    for run, own in by_run.items():
        replace_file(
            run_file(journal, run), b"".join(merged(lines_in(run_file(journal, run), OF_A_RUN), own))
        )
    if milestones := merged(lines_in(index, MILESTONE), [line for line in lines if MILESTONE in line]):
        replace_file(index, b"".join(it for it in milestones if run_file(journal, run_of(it)).exists()))


def merged(older: list[bytes], newer: list[bytes]) -> list[bytes]:
    """A line that is in both was moved between the two readings."""
    known = set(newer)
    return [line for line in older if line not in known] + newer
