"""A note of each undo, written before the first file is touched, from which redo works.

A note is a line of JSON with the label, the time and the steps. After it a dot is appended as each step
is taken, and FINISHED after the last, so a process that is killed leaves word of how far it got.
"""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.restore.repository import Repository
from sessionwatch.restore.values import Step, Version
from sessionwatch.system.files import replace_file

STEP, FINISHED, REDOING = b".", b"!", b"<"


class Note(NamedTuple):
    file: Path
    label: str
    at: float
    steps: list[Step]
    marks: bytes

    @property
    def is_finished(self) -> bool:
        return self.marks.endswith(FINISHED)

    @property
    def steps_begun(self) -> int:
        """The step after the last dot may have been taken too."""
        return len(self.steps) if FINISHED in self.marks else self.marks.count(STEP) + 1

    def mark(self, mark: bytes) -> None:
        with self.file.open("ab") as file:
            file.write(mark)


def begin(repository: Repository, label: str, steps: Sequence[Step]) -> Note:
    folder, at = repository.folder / "undos", time.time()
    folder.mkdir(exist_ok=True)
    file = folder / str(max(_numbers(folder), default=0) + 1)
    replace_file(file, json.dumps({"label": label, "at": at, "steps": steps}).encode() + b"\n")
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    return Note(file, label, at, list(steps), b"")


def latest(repository: Repository) -> Note | None:
    """Of the undos that have not been redone. A note that cannot be read is passed over."""
    folder = repository.folder / "undos"
    for number in sorted(_numbers(folder), reverse=True):
        try:
            line, _, marks = (folder / str(number)).read_bytes().partition(b"\n")
            stored = json.loads(line)
            steps = [
                Step(path, old and Version(*old), new and Version(*new)) for path, old, new in stored["steps"]
            ]
            return Note(folder / str(number), stored["label"], stored["at"], steps, marks)
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            continue
    return None


def _numbers(folder: Path) -> list[int]:
    return [int(file.name) for file in folder.glob("*") if file.name.isdecimal()]
