"""One restore point in the making, on a thread of its own so that neither a key nor a stop waits for it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.recording.stretches import Base, Point, PointTaker, Wanted
from sessionwatch.changes.recording.warnings import Concern, Inspection, ignored_files, overwritten
from sessionwatch.journal.changes import Change, OwnerKind
from sessionwatch.journal.records import TaskName
from sessionwatch.model.tasks import heading_name
from sessionwatch.model.text import Message, internal_error
from sessionwatch.restore.process import StoreError
from sessionwatch.restore.store import RestorePoints, root_for
from sessionwatch.system import git


class RunSoFar(NamedTuple):
    """What a run's points are compared with, to find its commits and its warnings."""

    head: str | None
    is_same_folder: bool
    """False for the first point, and after a move to a worktree."""
    changes: list[Change]
    ignored: list[str]
    names: dict[int, TaskName]
    check: str | None


@dataclass
class PointJob:
    """The recorder starts it, and reads its results once `thread` has ended."""

    taker: PointTaker | None
    """None when restore points are off. A run's commits are still found."""
    wanted: Wanted
    base: Base | None
    last_project: Path
    run: RunSoFar | None
    """None by day."""
    points: list[Point] = field(default_factory=list)
    """Two if the agent has moved: the last of one root, and the first of another."""
    concerns: list[Concern] = field(default_factory=list)
    ignored: list[str] | None = None
    head: str | None = None
    commits: list[tuple[str, str]] = field(default_factory=list)
    failure: Message | None = None

    def __post_init__(self) -> None:
        self.thread = threading.Thread(target=self._work, daemon=True)

    def _work(self) -> None:
        if run := self.run:
            self.head = git.head_of(self.wanted.project)
            if run.is_same_folder:
                self.commits = git.commits_between(self.wanted.project, run.head, self.head)
        try:
            if self.taker:
                self._take_points(self.taker)
        except StoreError as error:
            self.failure = error.reason
        except Exception as error:  # on this thread it would be printed over the screen, and lost
            self.failure = internal_error(error)

    def _take_points(self, taker: PointTaker) -> None:
        base, wanted, (since, owner) = self.base, self.wanted, self.wanted.timeline.owners[-1]
        has_moved = base and wanted.project != self.last_project and root_for(wanted.project) != base.root
        if base and (not has_moved or base.root.is_dir()):
            # The new project's lists may lie inside the old root, and must not be added to it.
            last = wanted._replace(ticked_at=None, progress_files=())
            point = taker.next(base, last if has_moved else wanted)
            self.points.append(point)
            self.concerns += self._concerns(self.run, base, point) if self.run else ()
        if not base or has_moved:
            point = taker.first(wanted, None if owner.kind is OwnerKind.OTHER else since)
            self.points.append(point)
            self.ignored = ignored_files(RestorePoints(point.base.root), point.tree) if self.run else []

    def _concerns(self, run: RunSoFar, base: Base, point: Point) -> Iterator[Concern]:
        project, earlier = self.last_project.resolve(), list(run.changes)
        yield from overwritten(run.ignored, point.writers, project, base.since)
        for change in point.changes:
            if change.owner.kind is OwnerKind.TASK:
                task = run.names.get(change.owner.keys[0], TaskName())
                name = task.id or heading_name(task.label) or "TASK"
                inspection = Inspection(change, project, name, self.wanted.progress_files)
                yield from inspection.weakened_checks(run.check)
                yield from inspection.wiped_work(earlier, base.head) if change.is_sure else ()
            earlier.append(change)
