"""Deletes what is stored about a project: its restore points, notes and journal."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.kept import note_files
from sessionwatch.changes.undone import Undone, undone_anywhere
from sessionwatch.changes.untold import untold_file
from sessionwatch.changes.verdicts import review_file
from sessionwatch.journal.archive import index_file
from sessionwatch.journal.file import journal_file, log_file
from sessionwatch.journal.history import every_history, history_of
from sessionwatch.model.text import Refusal, msg
from sessionwatch.restore.repository import Repository, folder_for, stores_folder
from sessionwatch.restore.store import every_store, root_for
from sessionwatch.state import state_folder
from sessionwatch.system.locks import is_running

_KINDS = ("journal", "reports", "logs", "notes", "untold")
"""The parts of the state folder that hold a project's words, beside its restore points."""


class Forgetting(NamedTuple):
    """What would be deleted."""

    stores: dict[Path, Path]
    """Each store, with the folder that it has copies of."""
    files: list[Path]
    shelves: list[Undone]
    """The shelved work in those stores, of which there is no other copy."""


def propose_forgetting(project: Path | None) -> Forgetting:
    """With None, of every project. Raises Refusal while a run is under way there."""
    roots = _roots(project) if project else set()
    for history in every_history():
        for run in filter(is_running, history.runs):
            folder = history.project_of(run) or project or Path.cwd()
            # Projects in one repository share a store, so a neighbour's run needs it too.
            if not project or run in history_of(project).runs or root_for(folder) in roots:
                raise Refusal(msg("autopilot is running in {folder}; stop it first", folder=folder))
    if project:
        stores = {folder_for(root): root for root in roots}
        files = [*map(Path, _files(project))]
    else:
        stores = {it: it for it in stores_folder().glob("*")} | every_store()
        files = [Path(state_folder(kind)) for kind in _KINDS]
    stores = {store: root for store, root in stores.items() if store.is_dir()}
    shelves = [it for it in undone_anywhere() if it.subject.is_shelf and it.record.store in stores]
    return Forgetting(stores, [it for it in files if it.exists()], shelves)


def forget(forgetting: Forgetting) -> None:
    try:
        for store in forgetting.stores:
            with Repository(store).locked():  # a point that is being taken is waited for
                shutil.rmtree(store)
        for path in forgetting.files:
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(path) if path.is_dir() else os.unlink(path)
    except OSError as error:
        raise Refusal(
            msg("cannot delete {path}: {cause}", path=error.filename, cause=error.strerror)
        ) from None


def _roots(project: Path) -> set[Path]:
    """Also the repository around it, and the worktrees that its runs moved to."""
    return {project, root_for(project), *(change.root for change in history_of(project).changes())}


def _files(project: Path) -> Iterator[str | Path]:
    """Worktrees share their reports, so the journals that hold those go together."""
    history = history_of(project)
    yield from _journal_files(history.journals)
    for folder in {project, *filter(None, map(history.project_of, history.runs))}:
        yield from _journal_files([journal_file(folder)])
        yield from (log_file(folder), f"{log_file(folder)}.1", untold_file(folder), review_file(folder))
        yield from note_files(folder)


def _journal_files(journals: Iterable[str]) -> Iterator[str | Path]:
    for journal in journals:
        yield from (journal, f"{journal}.1", index_file(journal).parent)
