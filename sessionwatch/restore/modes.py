"""Permission bits, of which git keeps only one.

A list of modes has a record "600 path" for each file that is neither 644 nor 755, sorted by path.
With a umask of 002 that is every file, so lists are streamed and never held in memory.
"""

import heapq
import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from sessionwatch.restore.process import read_records

USUAL_MODES = (0o644, 0o755)


def update_modes(file: Path, modes: Mapping[str, int | None]) -> None:
    """Rewrites the list in `file`. None takes a path off it."""
    kept = (record for record in read_records(file) if _path(record) not in modes)
    new = (f"{mode:o} {path}" for path, mode in sorted(modes.items()) if mode is not None)
    with open(file.with_suffix(".new"), "wb") as merged:
        merged.writelines(os.fsencode(record) + b"\0" for record in heapq.merge(kept, new, key=_path))
    os.replace(merged.name, file)


def find_modes(records: Iterable[str], paths: Container[str]) -> dict[str, int]:
    return {path: int(record.partition(" ")[0], 8) for record in records if (path := _path(record)) in paths}


def differing_paths(old: Iterable[str], new: Iterable[str]) -> set[str]:
    """Those whose record is in only one of two lists."""
    unmatched: set[str] = set()
    for record in heapq.merge(old, new, key=_path):
        unmatched ^= {record}
    return set(map(_path, unmatched))


def _path(record: str) -> str:
    return record.partition(" ")[2]
