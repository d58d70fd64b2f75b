"""What has been undone or shelved in a project, and can come back.

Each store logs its undos without knowing what they were about. The label of each is a `Subject`, which says.
The log, not the journal, is what redo and the shelf believe, so they outlast a crash and an expired report.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.history import history_of
from sessionwatch.reports.tasks import RunTask
from sessionwatch.restore.store import every_store
from sessionwatch.restore.undo_log import UndoRecord, records_in
from sessionwatch.system.files import parse


class Subject(NamedTuple):
    """What an undo was about. Field names are stored, and release 0.3 wrote only the first three."""

    run: str = ""
    names: Sequence[tuple[int, str]] = ()
    """Each task's key, and what the agent is told to call it."""
    lists: Sequence[str] = ()
    """The progress files."""
    project: str = ""
    id: str = ""
    """The same in each folder, if the work was done in several."""
    titles: Sequence[str] = ()
    """Each task's label, or the turn's prompt."""
    turn: int | None = None
    left: Sequence[str] = ()
    """The files that kept some of the change."""
    left_before: Sequence[str] = ()
    """The same before this undo, if it followed a partial one."""
    is_dropped: bool = False
    is_for_agent: bool = False
    """The list was left to the agent."""
    was_undone: bool = False
    was_shelved: bool = False
    is_shelf: bool = False
    was_ticked: bool = False
    """Of a shelf: shelving took the tick back too."""
    spans: Sequence[Sequence[str]] = ()
    """Of a shelf: the trees before and after each of its Changes."""

    @property
    def keys(self) -> tuple[int, ...]:
        return tuple(key for key, _ in self.names)

    @property
    def label(self) -> str:
        return json.dumps(self._asdict())


class Undone(NamedTuple):
    """One undo, or one shelf, in one folder."""

    root: Path
    record: UndoRecord
    subject: Subject


def names_for_agent(tasks: Sequence[RunTask], lines: Mapping[int, int]) -> list[tuple[int, str]]:
    """Each key with an id that is safe to type, or else with the end of its id or its line.

    A title is never typed.
    """
    from sessionwatch.tasks.workflows.wording import typed_hash, typed_id

    def described(task: RunTask) -> str:
        if ending := typed_hash(task.id):
            return f"the one whose id ends in `{ending}`"
        return f"the one on line {lines[task.key]} of the task list" if task.key in lines else ""

    return [(it.key, typed_id(it.id) or described(it)) for it in tasks]


def undone_in(project: Path) -> list[Undone]:
    """Newest first, in whichever folder or worktree the project's work was done."""
    runs = history_of(project).runs
    return [
        it
        for it in undone_anywhere()
        if it.subject.run in runs or project == Path(it.subject.project or it.root)
    ]


def undone_anywhere() -> list[Undone]:
    found = (
        Undone(root, record, _subject_of(record))
        for store, root in every_store().items()
        for record in records_in(store)
    )
    return sorted(found, key=lambda it: -it.record.at)


def _subject_of(record: UndoRecord) -> Subject:
    stored = parse(record.label.encode())
    return Subject(**{name: value for name, value in stored.items() if name in Subject._fields})
