"""A record of each undo, written before the first file is touched, from which redo works.

A record is a file in the store's `undos/`: a line of JSON with the label, the time and the steps. After it a
dot is appended as each step is taken, and FINISHED after the last, so a process that is killed leaves word of
how far it got. A record that has a namesake in `kept/` never expires, and nor do the trees listed there.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.restore.process import FileStep, Version
from sessionwatch.system.files import replace_file

STEP, FINISHED, REDOING = b".", b"!", b"<"


class UndoRecord(NamedTuple):
    file: Path
    label: str
    """The caller's own."""
    at: float
    steps: list[FileStep]
    staged: list[FileStep]
    """What it did to the project's git index."""
    marks: bytes = b""

    @property
    def store(self) -> Path:
        return self.file.parent.parent

    @property
    def is_finished(self) -> bool:
        """False if it, or its redo, was killed in the middle. Redo mends both."""
        return self.marks.endswith(FINISHED)

    @property
    def steps_begun(self) -> int:
        """The step after the last dot may have been taken too."""
        return len(self.steps) if FINISHED in self.marks else self.marks.count(STEP) + 1

    @property
    def is_kept(self) -> bool:
        return self._pin.exists()

    @property
    def patch_file(self) -> Path:
        """Where a caller may put the change as a patch. It goes when the record does."""
        return self.store / "patches" / f"{self.file.name}.patch"

    def mark(self, mark: bytes) -> None:
        with self.file.open("ab") as file:
            file.write(mark)

    def keep(self, trees: Iterable[str]) -> None:
        self._pin.parent.mkdir(exist_ok=True)
        replace_file(self._pin, "\n".join(trees).encode())

    def release(self) -> None:
        """Lets it expire like any other."""
        self._pin.unlink(missing_ok=True)

    def delete(self) -> None:
        for file in (self.file, self._pin, self.patch_file):
            file.unlink(missing_ok=True)

    @property
    def _pin(self) -> Path:
        return self.store / "kept" / self.file.name


def begin(store: Path, label: str, steps: Sequence[FileStep], staged: Sequence[FileStep]) -> UndoRecord:
    """The caller holds the store's lock."""
    folder, at = store / "undos", time.time()
    folder.mkdir(exist_ok=True)
    record = UndoRecord(folder / str(max(_numbers(folder), default=0) + 1), label, at, [*steps], [*staged])
    record.delete()  # whatever a killed redo left under this number
    stored = {"label": label, "at": at, "steps": steps, "staged": staged}
    replace_file(record.file, json.dumps(stored).encode() + b"\n")
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    return record


def records_in(store: Path) -> Iterator[UndoRecord]:
    """The undos that have not been redone, newest first. One that cannot be read is passed over."""
    folder = store / "undos"
    for number in sorted(_numbers(folder), reverse=True):
        try:
            line, _, marks = (folder / str(number)).read_bytes().partition(b"\n")
            stored = json.loads(line)
            steps, staged = _steps(stored["steps"]), _steps(stored.get("staged", ()))
            record = UndoRecord(folder / str(number), stored["label"], stored["at"], steps, staged, marks)
        except (OSError, ValueError, LookupError, TypeError):
            continue
        yield record


def kept_trees(store: Path) -> set[str]:
    return {tree for file in (store / "kept").glob("[!.]*") for tree in file.read_text().split()}


def _steps(rows: Iterable[Any]) -> list[FileStep]:
    return [FileStep(path, old and Version(*old), new and Version(*new)) for path, old, new in rows]


def _numbers(folder: Path) -> list[int]:
    return [int(file.name) for file in folder.glob("*") if file.name.isdecimal()]
