"""Keeps runs and turns for 30 days after the journal, whose size is bounded, has dropped their lines.

Each journal has a folder with one file for each run, one for the user's turns, and an index. The index
repeats the lines that say when a run started and ended and whether it was seen, so that listing the runs
reads little. A run with work on the shelf is kept for as long as it lies there, since that is the only copy.

Lines are found by searching for bytes, with the space that `json.dumps` puts after a colon. Quotes inside a
value are escaped, so a value never matches.
"""

import contextlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sessionwatch.journal import records
from sessionwatch.journal.entries import JournalEntry, parse_entry
from sessionwatch.state import MAX_AGE, files_by_age, make_folder, prune, state_file, state_folder
from sessionwatch.system.files import open_to_read, parse, replace_file

OF_A_RUN = b'"run": "'
OF_A_TURN = b'"turn": '
OF_TASKS = b'keys": ['
"""In each Change of a task, and in what the shelf and the user do with it."""
MILESTONE = b'"kind": "run-'
"""In the lines of RUN_STARTED, RUN_ENDED and RUN_SEEN."""
MAX_TURN_LINES = 5000
_MOST_READ = 64 << 20
"""Far more than a journal or one run ever holds."""
_SHELVED = b'"kind": "shelved"'
_RUN_ID = re.compile(OF_A_RUN + rb'([^"]+)"')


def index_file(journal: str) -> Path:
    return Path(state_folder("reports"), Path(journal).stem, "index")


def turns_file(journal: str) -> Path:
    return index_file(journal).with_name("turns")


def run_file(journal: str, run: str) -> Path:
    return index_file(journal).with_name(os.path.basename(state_file("reports", run, ".jsonl")))


def run_files(journal: str) -> list[Path]:
    return sorted(index_file(journal).parent.glob("*.jsonl"))


def run_of(line: bytes) -> str:
    found = _RUN_ID.search(line)
    return found[1].decode(errors="replace") if found else ""


def lines_in(path: Path | str, marker: bytes) -> list[bytes]:
    """The whole lines that hold the marker. None from a file that cannot be read."""
    try:
        with open_to_read(path) as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _MOST_READ, 0))
            content = file.read(_MOST_READ)
    except OSError:
        return []
    lines, end = [], 0
    while (hit := content.find(marker, end)) >= 0 and (end := content.find(b"\n", hit) + 1):
        lines.append(content[content.rfind(b"\n", 0, hit) + 1 : end])
    return lines


def kept_lines(journal: str, marker: bytes, archived: Iterable[Path]) -> list[bytes]:
    """Those in the journal's two files and in these files of its archive, oldest first."""
    lines: list[bytes] = []
    # Newest file first: a line that moves meanwhile goes to a file that is still to be read.
    for path in (Path(journal), Path(f"{journal}.1"), *archived):
        lines = merged(lines_in(path, marker), lines)
    return lines


def merged(older: list[bytes], newer: list[bytes]) -> list[bytes]:
    """A line that is in both is given once."""
    known = set(newer)
    return [line for line in older if line not in known] + newer


def entries_in(lines: Iterable[bytes]) -> list[JournalEntry]:
    return [entry for line in lines if (entry := parse_entry(parse(line)))]


def archive(journal: str) -> None:
    """Copies runs and turns out of the journal's older file, which is about to be replaced. Raises OSError.

    Doing it twice, as after a crash, adds nothing.
    """
    forget_old()
    lines, turns = lines_in(f"{journal}.1", OF_A_RUN), lines_in(f"{journal}.1", OF_A_TURN)
    by_run, index = defaultdict[str, list[bytes]](list), index_file(journal)
    for line in lines:
        by_run[run_of(line)].append(line)
    if lines or turns:
        make_folder(str(index.parent))
    for run, own in by_run.items():
        path = run_file(journal, run)
        replace_file(path, b"".join(merged(lines_in(path, OF_A_RUN), own)))
    if milestones := merged(lines_in(index, MILESTONE), [line for line in lines if MILESTONE in line]):
        replace_file(index, b"".join(it for it in milestones if run_file(journal, run_of(it)).exists()))
    if turns:
        path = turns_file(journal)
        replace_file(path, b"".join(merged(lines_in(path, OF_A_TURN), turns)[-MAX_TURN_LINES:]))


def forget_old() -> None:
    """Deletes every project's files that have not been written for 30 days, but for those of open shelves."""
    journals, archives = state_folder("journal"), [path for _, path in files_by_age(state_folder("reports"))]
    paths = archives + [path for _, path in files_by_age(journals)]
    for name in {Path(path).name.partition(".")[0] for path in paths}:
        _renew_what_is_needed(state_file("journal", name, ".jsonl"))
    prune(journals)
    for folder in archives:
        prune(folder)
        with contextlib.suppress(OSError):
            os.rmdir(folder)  # only if it is empty


def _renew_what_is_needed(journal: str) -> None:
    """Gives a new date to old files that must stay."""
    own = (Path(journal), Path(f"{journal}.1"), index_file(journal), turns_file(journal))
    old = {path for path in (*own, *run_files(journal)) if _is_old(path)}
    if not old:
        return
    # While a project is in use its turns stay, since the next one's number follows from the last.
    needed = {turns_file(journal)} if os.path.exists(journal) and own[0] not in old else set()
    if runs := _runs_with_open_shelves(journal):
        needed |= {*own, *(run_file(journal, run) for run in runs)}
    for path in needed & old:
        with contextlib.suppress(OSError):
            os.utime(path)


def _is_old(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > MAX_AGE - 60
    except OSError:
        return False


def _runs_with_open_shelves(journal: str) -> set[str]:
    lines = kept_lines(journal, OF_TASKS, run_files(journal))
    if not any(_SHELVED in line for line in lines):
        return set()
    shelved: dict[int, str] = {}
    for entry in sorted(entries_in(lines), key=lambda it: it.at):
        match entry.record:
            case records.Shelved(keys=keys):
                shelved |= dict.fromkeys(keys, entry.run or "")
            case (
                records.BroughtBack(keys=keys)
                | records.Redone(keys=keys)
                | records.Judged(keys=keys, verdict=records.Verdict.DROPPED)
            ):
                shelved = {key: run for key, run in shelved.items() if key not in keys}
    return set(shelved.values())
