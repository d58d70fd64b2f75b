"""Takes recorded changes back, keeping whatever was done since, and brings them back again."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.text import Refusal, cannot_write, msg
from sessionwatch.restore import hazards, left_out, undo_log
from sessionwatch.restore.comparing import (
    count_lines,
    describe,
    pair_up,
    read_blobs,
    steps_between,
    versions_in,
    write_edited,
)
from sessionwatch.restore.disk import Disk
from sessionwatch.restore.merging import MergedFiles, merge_steps
from sessionwatch.restore.process import LINK, FileChange, FileStep, LeftOut, StoreError, Version
from sessionwatch.restore.repository import Repository
from sessionwatch.restore.staging import Staging
from sessionwatch.restore.store import RestorePoints
from sessionwatch.restore.undo_log import UndoRecord
from sessionwatch.restore.writing import Stamp, WriteFailed, Writer, in_order

Span = tuple[str, str]


class Plan(NamedTuple):
    """What applying would do. Making one changes nothing in the project."""

    changes: tuple[FileChange, ...] = ()
    conflicts: tuple[str, ...] = ()
    """Files that cannot be put back without harm. A plan that has any is refused."""
    steps: tuple[FileStep, ...] = ()
    staged: tuple[FileStep, ...] = ()
    """The steps in git's index."""
    redoes: UndoRecord | None = None
    moved: Mapping[str, str] = {}
    """The conflicts whose lines have since gone to another file, each with that file."""
    databases: tuple[str, ...] = ()
    """The conflicts that are databases with writes in a side file."""
    held: tuple[str, ...] = ()
    """Files that stay as they are, because they may hold the only copy of something."""
    gone: tuple[str, ...] = ()
    """Files that hold nothing of the change any more."""
    still_staged: tuple[str, ...] = ()
    not_kept: tuple[LeftOut, ...] = ()
    """What changed too, but stays as it is because no copy was kept."""


class Reversal:
    """Undo and redo in one folder, for the commands and screens that offer them.

    Make a plan, show it, and apply it. Every method blocks, and raises a Refusal that says why not.
    The caller sees to it that no agent is working meanwhile.
    """

    def __init__(self, project: Path) -> None:
        self.points = RestorePoints(project)
        self._project = self.points.project

    def plan(
        self,
        spans: Sequence[Span],
        steps: Sequence[FileStep] | None = None,
        *,
        history: Sequence[str] = (),
        contents: Mapping[str, bytes] | None = None,
        named: Collection[str] = (),
        began: float = 0.0,
    ) -> Plan:
        """Takes back each (before, after) pair of points, or only these of their `steps`. Oldest come first.

        Lines are followed through the trees in `history`. A file in `contents` gets those bytes instead,
        whatever the spans did to it. A file that may be an only copy is held back unless it is `named`, and
        one that is older than the time `began` may be.
        """
        contents = contents or {}
        with self._locked(*(tree for span in spans for tree in span)) as repository:
            if steps is None:
                steps = [step for span in spans for step in steps_between(repository, *span)]
            back = [FileStep(path, new, old) for path, old, new in reversed(steps)]
            own, disk = [step for step in back if step.path not in contents], Disk(self._project)
            present = disk.copy(repository, {*contents, *(step.path for step in own)})
            merged = merge_steps(repository, own, present, history)
            moved = self._moved(repository, own, present, merged, spans[0][0]) if own else {}
            wanted = _steps_to(merged, present)
            gone = _changed_by(own) - merged.conflicts - {step.path for step in wanted}
            returns, held = hazards.only_copies(repository, disk, spans, wanted, began)
            held -= {*named}
            wanted = [*(step for step in wanted if step.path not in held), *returns]
            for path, content in contents.items():
                if not (now := present.get(path)) or now.mode == LINK:
                    merged.conflicts.add(path)
                elif (blob := repository.write_blob(content)) != now.blob:
                    wanted.append(FileStep(path, now, Version(blob, now.mode)))
            plan = _checked(repository, disk, wanted, {*merged.conflicts, *moved})
            taken = {step.path for step in plan.steps} | gone
            unstaging = [it for it in own if it.path in taken] + [
                it for it in plan.steps if it.path in contents
            ]
            staged, still_staged = Staging(repository, self._project).unstaging(unstaging, history)
            not_kept = {it for span in spans for it in left_out.changed_between(repository, *span)}
        return plan._replace(
            staged=tuple(staged),
            moved=moved,
            held=tuple(sorted(held)),
            gone=tuple(sorted(gone)),
            still_staged=tuple(sorted(still_staged - contents.keys())),
            not_kept=tuple(sorted(it for it in not_kept if not _is_among(it.path, contents, returns))),
        )

    def plan_file(self, tree: str, path: str | Path) -> Plan:
        """Puts one file back as it was at a point, whatever it holds now."""
        name = self.points.name_of(path) or str(path)
        with self._locked(tree) as repository:
            inside, disk = [name] if self.points.name_of(path) else [], Disk(self._project)
            if not (wanted := versions_in(repository, tree, inside).get(name)):
                raise Refusal(msg("that restore point has no copy of {file}", file=name))
            now = disk.copy(repository, inside).get(name)
            return _checked(repository, disk, [FileStep(name, now, wanted)] * (now != wanted), set())

    def committed(self, steps: Sequence[FileStep], since: float) -> list[str]:
        """The files of which `steps` would take back something that has been committed since that time."""
        with self._locked() as repository:
            return Staging(repository, self._project).committed(steps, since)

    def undos(self) -> Iterator[UndoRecord]:
        """Those that redo can take back, newest first."""
        return undo_log.records_in(self.points.folder)

    def plan_redo(
        self,
        record: UndoRecord | None = None,
        optional: Collection[str] = (),
        skipped: Collection[str] = (),
        history: Iterable[str] = (),
    ) -> Plan:
        """Takes back an undo, by default the last, or as much of it as was done. Edits made since stay.

        Files in `skipped` are left as they are, and so are those in `optional` if they conflict. Lines
        return to the places that they had in the trees of `history`, which is read only if need be.
        """
        with self._locked() as repository:
            if not (record := record or next(self.undos(), None)):
                raise Refusal(msg("there is no undo to take back"))
            disk = Disk(self._project)
            present = disk.copy(repository, {step.path for step in record.steps} - {*skipped})
            back = [
                FileStep(path, new, old)
                for number, (path, old, new) in enumerate(record.steps)
                if path not in skipped and (number < record.steps_begun or present.get(path) == new)
            ]
            merged = merge_steps(repository, back, present, history)
            plan = _checked(repository, disk, _steps_to(merged, present), merged.conflicts - {*optional})
            unstaged = [FileStep(path, new, old) for path, old, new in record.staged if path not in skipped]
            staged = Staging(repository, self._project).fitting(unstaged)
        return plan._replace(staged=tuple(staged), redoes=record)

    def apply(self, plan: Plan, label: str = "", keeps: Collection[str] | None = None) -> None:
        """Does all of the plan or none of it. `label` is the caller's own, and is stored for `undos`.

        With `keeps`, neither the undo nor these points expire before it is redone or released.
        """
        if plan.conflicts:
            files = ", ".join(plan.conflicts)
            raise Refusal(msg("nothing was changed, since later work would be lost in {files}", files=files))
        steps = in_order(plan.steps)
        with self._locked() as repository:
            writer, staging = Writer(repository, self._project), Staging(repository, self._project)
            stamps = {step.path: writer.stamp(step.path) if step.old else None for step in steps}
            self._check_unchanged(repository, steps, staging, plan.staged)
            trees = pair_up(repository, [*steps, *plan.staged])
            for tree in trees:
                repository.keep(tree)
            if not plan.redoes:
                record = undo_log.begin(repository.folder, label, steps, plan.staged)
                if keeps is not None:
                    record.keep([*trees, *keeps])
            elif any(it.at == plan.redoes.at for it in self.undos()):
                record = plan.redoes
                record.mark(undo_log.REDOING)
            else:
                raise Refusal(msg("there is no undo to take back"))
            _write(writer, steps, stamps, lambda: staging.write(plan.staged), record, bool(plan.redoes))

    def as_span(self, steps: Sequence[FileStep], base: str) -> Span:
        """Two points that differ by `steps`, and are otherwise like `base`."""
        old, new = {it.path: it.old for it in steps}, {it.path: it.new for it in steps}
        with self.points.reading(base) as repository, repository.locked():
            is_as_base = versions_in(repository, base, old) == {path: it for path, it in old.items() if it}
            before = base if is_as_base else write_edited(repository, base, old)
            for tree in (span := (before, write_edited(repository, base, new))):
                repository.keep(tree)
        return span

    @contextlib.contextmanager
    def _locked(self, *trees: str) -> Iterator[Repository]:
        """Also clears away the temporary files of an undo that was killed."""
        with self.points.reading(*trees) as repository, repository.locked():
            for record in self.undos():
                if not record.is_finished:
                    Writer(repository, self._project).clean_up(step.path for step in record.steps)
            repository.is_durable = True
            repository.name_project(self._project)
            yield repository

    def _moved(
        self,
        repository: Repository,
        back: Sequence[FileStep],
        present: Mapping[str, Version],
        merged: MergedFiles,
        first: str,
    ) -> dict[str, str]:
        """The files whose added lines are not where the change put them, but elsewhere in the project."""
        latest = {step.path: step.old for step in reversed(back)}
        deleted = {path: it for path, it in latest.items() if it and path not in present}
        sought = {path: lines for path, lines in merged.missing.items() if lines}
        contents = read_blobs(repository, deleted.values()) if deleted else ()
        sought |= {path: content.splitlines() for path, content in zip(deleted, contents, strict=True)}
        if not sought:
            return {}
        try:
            now = self.points.record_in(repository).tree
        except StoreError:
            return {}  # the preview still says which files have lost the change
        since = steps_between(repository, first, now)
        after_undo = (it._replace(new=merged.versions.get(it.path, it.new)) for it in since)
        return hazards.moved_away(repository, sought, after_undo)

    def _check_unchanged(
        self, repository: Repository, steps: Sequence[FileStep], staging: Staging, staged: Sequence[FileStep]
    ) -> None:
        disk = Disk(self._project)
        present = disk.copy(repository, {step.path for step in steps})
        changed = {step.path for step in steps if present.get(step.path) != step.old}
        changed |= {step.path for step in {*staged} - {*staging.fitting(staged)}}
        changed |= hazards.obstructed(disk, steps) | hazards.databases_in_use(self._project, steps)
        if changed := changed | disk.left_out.keys():
            raise _refusal(WriteFailed(min(changed), None))


def _steps_to(merged: MergedFiles, present: Mapping[str, Version]) -> list[FileStep]:
    wanted = (FileStep(path, present.get(path), version) for path, version in merged.versions.items())
    return [step for step in wanted if step.old != step.new]


def _changed_by(steps: Sequence[FileStep]) -> set[str]:
    """Not a file that one step makes and another deletes."""
    first, last = {it.path: it.old for it in reversed(steps)}, {it.path: it.new for it in steps}
    return {path for path in first if first[path] != last[path]}


def _is_among(path: str, contents: Collection[str], returns: Sequence[FileStep]) -> bool:
    return path in contents or any(
        it.path == path or it.path.startswith(os.path.join(path, "")) for it in returns
    )


def _checked(repository: Repository, disk: Disk, steps: Sequence[FileStep], conflicts: set[str]) -> Plan:
    """A plan of those steps that do no harm. `disk` has been asked for all their files."""
    databases = hazards.databases_in_use(disk.project, steps)
    conflicts = conflicts | disk.left_out.keys() | databases | hazards.obstructed(disk, steps)
    steps = sorted((step for step in steps if step.path not in conflicts), key=lambda step: step.path)
    lines = count_lines(repository, *pair_up(repository, steps))
    changes = (describe(step, lines.get(str(number))) for number, step in enumerate(steps))
    return Plan(tuple(changes), tuple(sorted(conflicts)), tuple(steps), databases=tuple(sorted(databases)))


def _write(
    writer: Writer,
    steps: list[FileStep],
    stamps: dict[str, Stamp],
    write_index: Callable[[], None],
    record: UndoRecord,
    is_redo: bool,
) -> None:
    """On a failure the steps already taken are reversed. Ctrl+C is like a kill: it leaves them to redo."""
    way_back: list[FileStep] = []

    def on_done(step: FileStep) -> None:
        way_back.append(FileStep(step.path, step.new, step.old))
        stamps[step.path] = writer.stamp(step.path) if step.new else None
        if not is_redo:
            record.mark(undo_log.STEP)

    try:
        writer.write(steps, stamps, on_done)
        write_index()
    except (WriteFailed, Refusal, OSError) as error:
        try:
            writer.write(in_order(way_back), stamps, lambda step: None)
        except (WriteFailed, Refusal, OSError):
            raise Refusal(
                msg("it stopped half way; `sessionwatch undo --redo` brings everything back")
            ) from error
        if not is_redo:
            record.delete()
        elif record.is_finished:
            record.mark(undo_log.FINISHED)
        if isinstance(error, WriteFailed):
            raise _refusal(error) from error
        raise
    if is_redo:
        record.delete()
    else:
        record.mark(undo_log.FINISHED)


def _refusal(failure: WriteFailed) -> Refusal:
    if failure.cause is None:
        return Refusal(msg("nothing was changed, since {file} was edited meanwhile", file=failure.path))
    return Refusal(msg("nothing was changed: {reason}", reason=cannot_write(failure.path, failure.cause)))
