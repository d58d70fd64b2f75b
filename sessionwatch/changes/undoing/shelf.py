"""The shelf: the work of a task that could not be finished, taken out of the tree and kept.

Shelving is an undo whose record never expires, and bringing back is its redo, so both are as safe against a
kill. Autopilot decides when. Everything here blocks and journals what it did, and none of it raises.
"""

import contextlib
import os
import time
from collections.abc import Collection, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.kept import KeptRequests
from sessionwatch.changes.patches import patch_of
from sessionwatch.changes.selection import Selection, of_shelf, of_task
from sessionwatch.changes.undoing.applying import apply, part_bringing_back
from sessionwatch.changes.undoing.conflicts import listed, why_not
from sessionwatch.changes.undoing.proposal import Choice, Part, drafts_of
from sessionwatch.changes.undone import Subject, Undone, names_for_agent, undone_in
from sessionwatch.changes.untold import add_untold
from sessionwatch.journal import records
from sessionwatch.journal.changes import Certainty, Change
from sessionwatch.journal.file import note
from sessionwatch.model.actions import Steer
from sessionwatch.model.progress import Document
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import Message, Refusal, cannot_write, msg
from sessionwatch.reports.lookup import with_rounds
from sessionwatch.reports.report import RunReader
from sessionwatch.reports.task_lines import short_names
from sessionwatch.restore.reversal import Reversal
from sessionwatch.system.files import replace_file

RELEASED_AFTER = 7 * 86400
"""A younger shelf is kept even if its task is ticked, since the agent may yet have to open it again."""


class Outcome(Enum):
    """What came of shelving some work, or of bringing it back."""

    SHELVED = auto()
    NOTHING = auto()
    """The tasks have changed no file but their list."""
    STAYS = auto()
    NO_SHELF = auto()
    BACK = auto()
    DOES_NOT_FIT = auto()


class Shelving(NamedTuple):
    """The result of `shelve`."""

    outcome: Outcome
    reason: Message | None = None
    """Why the work stays."""
    still_ticked: tuple[int, ...] = ()
    """The tasks that only the agent can open again."""


class Return(NamedTuple):
    """The result of bringing shelved work back."""

    outcome: Outcome
    keys: tuple[int, ...] = ()
    patch: Path | None = None
    """The file that holds the work, if it does not fit."""


def shelve(project: Path, run: str, keys: Sequence[int], work: Document | None, *, unticks: bool) -> Shelving:
    """Takes out all the work on these tasks, or none of it.

    Their steps are unticked, and with `unticks` the tasks too. A question in the list stays.
    """
    try:
        mend(project)
        _release_finished(project, work)
        return _shelve(_unfinished_work(project, run, keys, work), unticks)
    except (Refusal, OSError) as error:
        reason = error.reason if isinstance(error, Refusal) else cannot_write(error.filename, error.strerror)
    text = msg("Its work could not be shelved, and stays in the project: {reason}.", reason=reason)
    note(project, text, records.NotShelved(tuple(keys)), run)
    return Shelving(Outcome.STAYS, reason)


def _unfinished_work(project: Path, run: str, keys: Sequence[int], work: Document | None) -> Selection:
    """Without a round that was finished and then sent back: the user has chosen to keep that."""
    reader = RunReader(project)
    if not (report := reader.read(run)) or report.root is None:
        raise Refusal(msg("this run has no restore points"))
    report = with_rounds(project, report, keys)
    tasks = [it for it in report.tasks if it.key in keys]
    if not tasks:
        return Selection(project, "", run=run)
    selection = of_task(project, report, *tasks)
    if others := short_names(it for it in selection.tasks if it.key not in keys):
        raise Refusal(msg("it shares its change with {tasks}", tasks=others))

    def is_unfinished(change: Change) -> bool:
        if change.owner.run == run:
            return not any(change in it.earlier for it in tasks)
        earlier = reader.read(change.owner.run or "")
        return not (earlier and any(it.key in change.owner.keys for it in earlier.tasks_done))

    return selection._replace(
        changes=tuple(filter(is_unfinished, selection.changes)),
        unsure=tuple(filter(is_unfinished, selection.unsure)),
        list_file=work.file if work and not work.is_agents_own else selection.list_file,
    )


def _shelve(selection: Selection, unticks: bool) -> Shelving:
    if not selection.tasks or selection.is_shelved:
        return Shelving(Outcome.NOTHING)
    drafts = drafts_of(selection)
    reopening = drafts[-1].reopening()
    ticked = [*filter(reopening.is_ticked, selection.keys)]
    if unticks or not ticked:
        reopening.take_back(drafts[-1].sure_steps, only_ticks=True)
    still_ticked = tuple(reopening.mark(ticked, TaskState.OPEN)) if unticks else ()
    parts = [draft.part(Choice()) for draft in drafts]
    for part in parts:
        _require_exact(part, selection)
    has_work = any(step.path not in part.lists for part in parts for step in part.plan.steps)
    if not (has_work or (unticks and parts[-1].plan.steps)):
        return Shelving(Outcome.NOTHING, still_ticked=still_ticked)
    subject = Subject(
        selection.run or "",
        names_for_agent(selection.tasks, reopening.lines),
        parts[-1].lists,
        str(selection.project),
        os.urandom(8).hex(),
        [task.label for task in selection.tasks],
        is_shelf=True,
        was_ticked=bool(ticked),
        spans=[change.span for change in selection.changes],
    )
    apply(parts, subject)
    text = msg("shelved the work on {tasks}", tasks=selection.name)
    note(selection.project, text, records.Shelved(selection.keys), selection.run)
    if has_work:
        add_untold(selection.project, subject.names, is_undone=True, is_shelf=True)
    return Shelving(Outcome.SHELVED, still_ticked=still_ticked)


def _require_exact(part: Part, selection: Selection) -> None:
    """A file that only a background job may have changed counts as someone else's, and is no hindrance."""
    plan = part.plan
    if plan.conflicts:
        raise Refusal(why_not(plan))
    if mixed := [it.path for it in part.files if it.certainty is Certainty.MIXED]:
        raise Refusal(msg("it is mixed with someone else's in {files}", files=listed(mixed)))
    if plan.held:
        raise Refusal(msg("{files} may hold the only copy of something", files=listed(plan.held)))
    work = [step for step in plan.steps if step.path not in part.lists]
    if committed := Reversal(part.root).committed(work, selection.began):
        raise Refusal(msg("it has been committed in {files}", files=listed(committed)))


def bring_back(project: Path, run: str, key: int, work: Document | None, *, reticks: bool = False) -> Return:
    """Puts a task's shelf, from whichever run, back in the tree. `reticks` also restores its tick."""
    mend(project)
    shelves = [it for it in _waiting(project) if _is_for(it.subject, key, work)]
    if not shelves:
        return Return(Outcome.NO_SHELF)
    subject = shelves[0].subject
    same, patch = [it for it in shelves if it.subject.id == subject.id], None
    try:
        parts = [part_bringing_back(it, reticks=reticks) for it in same]
        if Path(subject.project) != project or any(part.plan.conflicts for part in parts):
            raise Refusal(msg("nothing was changed"))
        apply(parts, subject)
        text = msg("brought back the work on {tasks} from the shelf", tasks=", ".join(subject.titles))
    except (Refusal, OSError):
        if not (patch := _write_patches(project, same)):
            return Return(Outcome.NO_SHELF)
        text = msg(
            "the shelved work on {tasks} no longer fits; it is in {file}",
            tasks=", ".join(subject.titles),
            file=patch,
        )
    add_untold(project, subject.names, is_undone=False, is_shelf=True)
    for each in dict.fromkeys((subject.run, run)):
        note(project, text, records.BroughtBack(subject.keys, str(patch) if patch else None), each)
    return Return(Outcome.DOES_NOT_FIT if patch else Outcome.BACK, subject.keys, patch)


def _write_patches(project: Path, shelves: Sequence[Undone]) -> Path | None:
    """The shelf stays, as the only copy, but is not offered to a run again. None if that fails too."""
    try:
        patch = b"".join(
            patch_of(of_shelf(project, it), without=it.subject.lists) for it in reversed(shelves)
        )
        for shelf in shelves:
            shelf.record.patch_file.parent.mkdir(exist_ok=True)
            replace_file(shelf.record.patch_file, patch)
    except (Refusal, OSError):
        return None
    return shelves[0].record.patch_file


def mend(project: Path) -> None:
    """Puts back whatever a run that was killed had half shelved, or half brought back."""
    for shelf in undone_in(project):
        if shelf.subject.is_shelf and not shelf.record.is_finished and Path(shelf.subject.project) == project:
            with contextlib.suppress(Refusal, OSError):
                apply([part_bringing_back(shelf)], shelf.subject)
                text = msg(
                    "brought back the work on {tasks} from the shelf", tasks=", ".join(shelf.subject.titles)
                )
                note(project, text, records.BroughtBack(shelf.subject.keys), shelf.subject.run)


def shelved_keys(project: Path) -> frozenset[int]:
    return frozenset(key for it in _waiting(project) for key in it.subject.keys)


def dropped_keys(project: Path) -> frozenset[int]:
    """The tasks that the user has dropped, and that the agent has yet to be asked to cancel in its list."""
    return KeptRequests(project).waiting(Steer.DROP)


def _waiting(project: Path) -> list[Undone]:
    return [it for it in undone_in(project) if it.subject.is_shelf and not it.record.patch_file.exists()]


def _is_for(subject: Subject, key: int, work: Document | None) -> bool:
    """Another list may use the same id, so the list or the title must agree too."""
    if key not in subject.keys or not (work and (task := keyed_tasks(work).get(key))):
        return key in subject.keys
    is_same_list = any(f"/{work.file}/" in f"/{name}/" for name in subject.lists)
    return is_same_list or any(task.label.startswith(title) for title in subject.titles)


def _release_finished(project: Path, work: Document | None) -> None:
    """A shelf whose tasks have been finished without it expires like any undo."""
    finished: Collection[int] = {key for key, task in keyed_tasks(work).items() if task.state.finished}
    for _, record, subject in undone_in(project):
        is_over = all(key in finished and _is_for(subject, key, work) for key in subject.keys)
        if subject.is_shelf and is_over and record.at < time.time() - RELEASED_AFTER:
            record.release()
