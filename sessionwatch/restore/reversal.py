"""Takes recorded changes back, keeping whatever was done since, and brings them back again."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.text import Refusal, cannot_write, msg
from sessionwatch.restore import planning, writing
from sessionwatch.restore.planning import Resolver
from sessionwatch.restore.process import LINK, FileChange, FileStep, LeftOut, Version
from sessionwatch.restore.repository import Repository
from sessionwatch.restore.scanning import Scan
from sessionwatch.restore.store import (
    RestorePoints,
    count_lines,
    describe,
    pair_up,
    read_blobs,
    record_point,
    steps_between,
    versions_in,
)
from sessionwatch.restore.upkeep import changed_between
from sessionwatch.restore.writing import Stamp, WriteFailed, Writer, in_order


class Plan(NamedTuple):
    """What applying would do. Making one changes nothing in the project."""

    changes: tuple[FileChange, ...]
    conflicts: tuple[str, ...]
    """Files that cannot be put back without losing later work. A plan that has any is refused."""
    not_kept: tuple[LeftOut, ...] = ()
    """What changed too, but stays as it is because no copy was kept."""
    steps: tuple[FileStep, ...] = ()
    redoes: "Undo | None" = None


class Undo(NamedTuple):
    label: str
    at: float
    is_finished: bool
    """False if it, or its redo, was killed in the middle. Redo mends both."""


class Reversal:
    """Undo and redo in one project, for the commands and screens that offer them.

    Make a plan, show it, and apply it. Every method blocks, and raises a Refusal that says why not.
    The caller sees to it that no agent is working meanwhile.
    """

    def __init__(self, project: Path) -> None:
        self._points = RestorePoints(project)
        self._project = self._points.project

    def plan(
        self,
        spans: Sequence[tuple[str, str]],
        resolvers: Mapping[str, Resolver] | None = None,
        contents: Mapping[str, bytes] | None = None,
    ) -> Plan:
        """Takes back each (before, after) pair of points. They are given oldest first.

        A file that has changed again since is merged: by its resolver if it has one, else by git.
        A file in `contents` gets those bytes instead, whatever the spans did to it, and keeps its mode.
        It is a conflict only if it is not a regular file now.
        """
        contents = contents or {}
        with self._locked(*(tree for span in spans for tree in span)) as repository:
            steps = [step for span in reversed(spans) for step in steps_between(repository, *span)]
            not_kept = {it.path: it for span in spans for it in changed_between(repository, *span)}
            steps = [step for step in steps if step.path not in contents]
            present, unfit = self._look(repository, {*contents, *(step.path for step in steps)})
            for path, content in contents.items():
                not_kept.pop(path, None)
                if (now := present.get(path)) and now.mode != LINK:
                    steps.append(FileStep(path, Version(repository.write_blob(content), now.mode), now))
                else:
                    unfit.add(path)
            plan = self._plan(repository, steps, present, unfit, resolvers)
        return plan._replace(not_kept=tuple(sorted(not_kept.values())))

    def plan_file(self, tree: str, path: str | Path) -> Plan:
        """Puts one file back as it was at a point, whatever it holds now."""
        name = self._points.name_of(path) or str(path)
        with self._locked(tree) as repository:
            inside = [name] if self._points.name_of(path) else []
            if not (wanted := versions_in(repository, tree, inside).get(name)):
                raise Refusal(msg("that restore point has no copy of {file}", file=name))
            present, uncopied = self._look(repository, inside)
            return self._plan(repository, [FileStep(name, wanted, present.get(name))], present, uncopied)

    def last_undo(self) -> Undo | None:
        """The one that redo would take back."""
        with self._points.reading() as repository:
            return _summary(writing.latest(repository))

    def plan_redo(self, resolvers: Mapping[str, Resolver] | None = None) -> Plan:
        """Takes back the last undo, or as much of it as was done, keeping edits made since."""
        with self._locked() as repository:
            if not (note := writing.latest(repository)):
                raise Refusal(msg("there is no undo to take back"))
            present, uncopied = self._look(repository, {step.path for step in note.steps})
            steps = [
                step
                for number, step in enumerate(note.steps)
                if number < note.steps_begun or present.get(step.path) == step.new
            ]
            return self._plan(repository, steps, present, uncopied, resolvers)._replace(redoes=_summary(note))

    def preview(self, plan: Plan, path: str) -> bytes | None:
        """What a file would hold. None if the plan deletes it or leaves it alone."""
        with self._points.reading() as repository:
            versions = [step.new for step in plan.steps if step.path == path and step.new]
            return b"".join(read_blobs(repository, versions)) if versions else None

    def apply(self, plan: Plan, label: str = "") -> None:
        """Does all of the plan or none of it. `label` is the caller's own, and `last_undo` returns it."""
        if plan.conflicts:
            files = ", ".join(plan.conflicts)
            raise Refusal(msg("nothing was changed, since later work would be lost in {files}", files=files))
        steps = in_order(plan.steps)
        with self._locked() as repository:
            writer = Writer(repository, self._project)
            stamps = {step.path: writer.stamp(step.path) for step in steps}
            self._check_unchanged(repository, steps)
            for tree in pair_up(repository, steps):
                repository.keep(tree)
            if not plan.redoes:
                note = writing.begin(repository, label, steps)
            elif (latest := writing.latest(repository)) and latest.at == plan.redoes.at:
                note = latest
                note.mark(writing.REDOING)
            else:
                raise Refusal(msg("there is no undo to take back"))
            _write(writer, steps, stamps, note, is_redo=bool(plan.redoes))

    @contextlib.contextmanager
    def _locked(self, *trees: str) -> Iterator[Repository]:
        """Also clears away the temporary files of an undo that was killed."""
        with self._points.reading(*trees) as repository, repository.locked():
            if (note := writing.latest(repository)) and not note.is_finished:
                Writer(repository, self._project).clean_up(step.path for step in note.steps)
            repository.is_durable = True
            yield repository

    def _look(self, repository: Repository, paths: Collection[str]) -> tuple[dict[str, Version], set[str]]:
        """Takes a restore point that has these files even if they are ignored, or the store is full.

        Returns their versions, and those of them that exist but could not be copied.
        """
        project = self._project
        now = record_point(
            repository, project, lambda: Scan(repository, project, once=paths, is_capped=False).record()
        )
        names = {entry.path for entry in now.left_out}
        folders = tuple(name for name in names if name.endswith("/"))
        uncopied = {path for path in paths if path in names or path.startswith(folders)}
        return versions_in(repository, now.tree, paths), uncopied

    def _plan(
        self,
        repository: Repository,
        taken: Iterable[FileStep],
        present: Mapping[str, Version],
        uncopied: set[str],
        resolvers: Mapping[str, Resolver] | None = None,
    ) -> Plan:
        steps, conflicts = planning.take_back(repository, taken, present, resolvers or {})
        conflicts |= uncopied | planning.obstructed(self._project, steps)
        steps = [step for step in steps if step.path not in conflicts]
        lines = count_lines(repository, *pair_up(repository, steps))
        changes = (describe(step, lines.get(str(number))) for number, step in enumerate(steps))
        return Plan(tuple(changes), tuple(sorted(conflicts)), steps=tuple(steps))

    def _check_unchanged(self, repository: Repository, steps: Sequence[FileStep]) -> None:
        present, uncopied = self._look(repository, {step.path for step in steps})
        changed = {step.path for step in steps if present.get(step.path) != step.old}
        if changed := changed | uncopied | planning.obstructed(self._project, steps):
            raise _refusal(WriteFailed(min(changed), None))


def _write(
    writer: Writer, steps: list[FileStep], stamps: dict[str, Stamp], note: writing.UndoRecord, is_redo: bool
) -> None:
    """On a failure the steps already taken are reversed. Ctrl+C is like a kill: it leaves them to redo."""
    way_back: list[FileStep] = []

    def on_done(step: FileStep) -> None:
        way_back.append(FileStep(step.path, step.new, step.old))
        stamps[step.path] = writer.stamp(step.path)
        if not is_redo:
            note.mark(writing.STEP)

    try:
        writer.write(steps, stamps, on_done)
    except (WriteFailed, Refusal, OSError) as error:
        try:
            writer.write(in_order(way_back), stamps, lambda step: None)
        except (WriteFailed, Refusal, OSError):
            raise Refusal(
                msg("it stopped half way; `sessionwatch undo --redo` brings everything back")
            ) from error
        if not is_redo:
            note.file.unlink()
        elif note.is_finished:
            note.mark(writing.FINISHED)
        if isinstance(error, WriteFailed):
            raise _refusal(error) from error
        raise
    if is_redo:
        note.file.unlink()
    else:
        note.mark(writing.FINISHED)


def _refusal(failure: WriteFailed) -> Refusal:
    if failure.cause is None:
        return Refusal(msg("nothing was changed, since {file} was edited meanwhile", file=failure.path))
    return Refusal(msg("nothing was changed: {reason}", reason=cannot_write(failure.path, failure.cause)))


def _summary(note: writing.UndoRecord | None) -> Undo | None:
    return Undo(note.label, note.at, note.is_finished) if note else None
