"""Works out what undoing a `Selection` would do, for the user to agree to. Nothing in the project changes.

`undo.py` and `shelf.py` decide whether it may be done, and do it. Everything here blocks, and raises a
Refusal that says why not.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.changes.selection import Selection, history, project_in
from sessionwatch.changes.undone import Subject
from sessionwatch.journal.changes import Certainty, Change
from sessionwatch.model.text import Message, Refusal, Words, msg
from sessionwatch.reports.net_change import is_tool_record
from sessionwatch.restore.process import FileStep
from sessionwatch.restore.reversal import Plan, Reversal

if TYPE_CHECKING:
    from sessionwatch.changes.undoing.reopening import Reopening

_MAY_BE_NOTES = re.compile(r"(?i)\.(?:md|markdown|mdx|txt|jsonl?|ya?ml)$|(?:^|/)[^./]*$")
_NEVER_NOTES = re.compile(
    r"(?i)readme|change(?:s|log)|news|package(?:-lock)?|requirements|(?:make|docker)file"
)
"""Without their endings. Many tasks touch these, and no save writes them."""


class FileOption(NamedTuple):
    """A file that the undo takes back, or could."""

    path: str
    is_taken: bool
    certainty: Certainty = Certainty.SURE
    """Unless it is SURE, the file is taken back whole only if it is named."""


class Choice(NamedTuple):
    """Which files to take back. A folder stands for all that is in it."""

    only: Sequence[str] = ()
    except_: Sequence[str] = ()
    also: Sequence[str] = ()
    """Taken even if mixed, doubtful or perhaps an only copy, as those in `only` are."""
    within: Collection[str] | None = None
    """What an earlier undo left."""

    def takes(self, path: str) -> bool:
        is_chosen = not self.only or self.names(path)
        return is_chosen and not is_under(path, self.except_) and (self.within is None or path in self.within)

    def names(self, path: str) -> bool:
        return is_under(path, (*self.only, *self.also))


class Part(NamedTuple):
    """The plan for one folder. There are several if the agent moved to a worktree in the middle of a task."""

    root: Path
    plan: Plan
    files: tuple[FileOption, ...] = ()
    lists: tuple[str, ...] = ()
    calls: Mapping[str, str] = {}
    """The shell command during which a file changed."""


class Proposal(NamedTuple):
    """An undo or a redo that is ready to be shown, and then carried out."""

    project: Path
    parts: tuple[Part, ...]
    subject: Subject
    titles: tuple[Words, ...] = ()
    remarks: tuple[Message, ...] = ()
    """What else the user should know before agreeing."""
    for_agent: tuple[int, ...] = ()
    """The tasks that the agent will be asked to open again or cancel, since only it can."""

    @property
    def is_redo(self) -> bool:
        return any(part.plan.redoes for part in self.parts)

    @property
    def files(self) -> tuple[FileOption, ...]:
        return tuple(file for part in self.parts for file in part.files)

    @property
    def question(self) -> Message:
        if self.is_redo:
            return msg("Bring this back?")
        return msg("Drop this?") if self.subject.is_dropped else msg("Undo this?")


class Conflict(Refusal):
    """Some files cannot be put back. Leaving `paths` out gets past it, and so may undoing `later` first."""

    def __init__(self, reason: Message, paths: Sequence[str], later: Sequence[Words] = ()) -> None:
        super().__init__(reason)
        self.paths, self.later = tuple(paths), tuple(later)


class Draft:
    """A selection's Changes in one folder, on their way to a `Part`."""

    def __init__(self, selection: Selection, root: Path) -> None:
        self.root, self._selection, self._reversal = root, selection, Reversal(root)
        own = [it for it in (*selection.changes, *selection.unsure) if it.root == root]
        self.history = [it for it in history(selection) if it.root == root]
        self._changes = [
            *(it for it in own if it not in self.history),
            *(it for it in self.history if it in own),
        ]
        self._steps = [(change, self._steps_of(change)) for change in self._changes]
        self._lists: set[str] = set()
        self._reopening: Reopening | None = None
        self._unticked: dict[str, bytes] = {}

    @property
    def paths(self) -> set[str]:
        return {step.path for _, steps in self._steps for step in steps} | self._lists

    @property
    def lists(self) -> tuple[str, ...]:
        """The progress files, once they have been found."""
        return tuple(sorted(self._lists))

    @property
    def sure_steps(self) -> list[FileStep]:
        return [step for change, steps in self._steps if change.is_sure for step in steps]

    def reopening(self) -> "Reopening":
        """Hands the progress files over to the result, whose `contents` the plan then takes."""
        from sessionwatch.changes.undoing.reopening import (
            Reopening,  # a turn is spared loading the readers of lists
        )

        project, points = project_in(self._selection, self.root), self._reversal.points
        self._reopening = Reopening(points, project, self._selection.keys, self._selection.list_file)
        self._lists = self._reopening.claims(self.sure_steps)
        return self._reopening

    def untick_plainly(self) -> int | None:
        """A shortcut for the commonest undo: the task ticked its own box, and touched no other file of notes.

        Loading the readers of lists takes longer than all the rest of an undo. Returns the task's line, or
        in any doubt None, and then `reopening` must do the work.
        """
        selection, points = self._selection, self._reversal.points
        notes = [it for it in self.sure_steps if _may_be_notes(it.path)]
        if len(selection.tasks) != 1 or len(notes) != 1 or not all(it.is_sure for it in self._changes):
            return None
        (path, old, new), file = notes[0], project_in(selection, self.root) / (selection.list_file or "")
        if not (old and new and file.is_file()) or path != points.name_of(os.path.realpath(file)):
            return None
        before, after, now = points.content(old), points.content(new), file.read_bytes()
        label = re.escape(selection.tasks[0].label.encode(errors="replace"))
        tick = re.compile(rb"(?m)^([-*] \[)[xX](\] " + label + rb"\r?)$")
        if tick.subn(rb"\1 \2", after) != (before, 1) or len(found := [*tick.finditer(now)]) != 1:
            return None
        self._lists, self._unticked = {path}, {path: tick.sub(rb"\1 \2", now)}
        return now.count(b"\n", 0, found[0].start()) + 1

    def part(self, choice: Choice) -> Part:
        contents = self._reopening.contents if self._reopening else self._unticked
        taken = [
            (change, step)
            for change, steps in self._steps
            for step in steps
            if step.path not in self._lists and choice.takes(step.path)
            if change.is_sure or choice.names(step.path)
        ]
        plan = self._reversal.plan(
            [change.span for change in self._changes],
            [step for _, step in taken],
            history=[tree for change in self.history for tree in change.span],
            contents={path: it for path, it in contents.items() if choice._replace(within=None).takes(path)},
            named=[step.path for _, step in taken if choice.names(step.path)],
            began=self._selection.began,
        )
        calls = {step.path: change.calls[step.path] for change, step in taken if step.path in change.calls}
        return Part(self.root, plan, (*self._options(choice, plan),), self.lists, calls)

    def is_freed_by(self, later: Collection[Change], paths: Collection[str]) -> bool:
        """Whether `paths` could be put back if the `later` Changes were taken back first."""
        changes = [it for it in self.history if it in later or (it in self._changes and it.is_sure)]
        trees = [tree for change in self.history for tree in change.span]
        return set(paths).isdisjoint(
            self._reversal.plan([it.span for it in changes], history=trees).conflicts
        )

    def paths_of(self, change: Change) -> list[str]:
        is_listed = len(change.files) == change.file_count
        return (
            [it.path for it in change.files]
            if is_listed
            else self._reversal.points.changed_paths(*change.span)
        )

    def _options(self, choice: Choice, plan: Plan) -> Iterable[FileOption]:
        owners: dict[str, set[Certainty]] = {}
        for change, steps in self._steps:
            for step in steps:
                owners.setdefault(step.path, set()).add(change.certainty)
        for path, found in sorted(owners.items()):
            if path in self._lists or (choice.within is not None and path not in choice.within):
                continue
            certainty = found.pop() if len(found) == 1 else Certainty.MIXED
            if path in plan.held and certainty is Certainty.SURE:
                certainty = Certainty.DOUBTFUL
            yield FileOption(
                path, choice.takes(path) and (certainty is Certainty.SURE or choice.names(path)), certainty
            )

    def _steps_of(self, change: Change) -> list[FileStep]:
        return [step for step in self._reversal.points.steps(*change.span) if not is_tool_record(step.path)]


def drafts_of(selection: Selection) -> list[Draft]:
    """The last is for the folder where the work ended, and so for the list that has the tick."""
    changes = (*selection.unsure, *selection.changes)
    roots = dict.fromkeys(it.root for it in changes if it.root != selection.root)
    if not selection.root.is_dir():
        raise Refusal(msg("the work was done in {folder}, which is gone", folder=selection.root))
    return [Draft(selection, root) for root in (*filter(Path.is_dir, roots), selection.root)]


def recorded_names(names: Sequence[str], drafts: Sequence[Draft], folder: Path | None) -> list[str]:
    """The restore points' names for paths that start from `folder`, or are as a preview shows them."""
    found = []
    for name in names:
        whole = os.path.normpath(os.path.realpath(folder) / Path(name)) if folder else None
        ways = (
            (way, draft)
            for draft in drafts
            for way in (whole and os.path.relpath(whole, draft.root), os.path.normpath(name))
        )
        if not (
            path := next(
                (it for it, draft in ways if it and any(is_under(p, [it]) for p in draft.paths)), None
            )
        ):
            raise Refusal(
                msg("{file} is no part of this change; sessionwatch diff --stat lists its files", file=name)
            )
        found.append(path)
    return found


def is_under(path: str, names: Iterable[str]) -> bool:
    return any(name in (path, ".") or path.startswith(f"{name}/") for name in names)


def _may_be_notes(path: str) -> bool:
    return bool(_MAY_BE_NOTES.search(path)) and not _NEVER_NOTES.fullmatch(Path(path).stem)
