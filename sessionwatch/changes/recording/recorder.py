"""Decides when to take a restore point, and journals what each one shows. Runs and turns both use it.

Each point is taken by a `PointJob`, which the recorder starts at one step and collects at a later one.
"""

import copy
import math
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.transcript import shown
from sessionwatch.agents.windows import Window
from sessionwatch.changes.recording.job import PointJob, RunSoFar
from sessionwatch.changes.recording.stretches import Base, Point, PointTaker, Wanted
from sessionwatch.changes.recording.timeline import Timeline
from sessionwatch.journal.changes import MAX_FILES, Change, Owner, OwnerKind, stored_change
from sessionwatch.journal.records import Commit, FileLines, FirstPoint, TaskName, Warned
from sessionwatch.journal.writer import Journal
from sessionwatch.model.agent import AgentState, Event, EventKind, Place
from sessionwatch.model.saving import FILE_CLOCK_LAG
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.text import Message, msg
from sessionwatch.restore.process import StoreError
from sessionwatch.restore.store import RestorePoints

MAX_WARNINGS = 20
"""Of each sort."""
QUICK = 0.05
"""Most points are ready this soon. A slower one is collected at a later step."""
LAST_POINT_WITHIN = 3.0
FRESH_FOR = 3.0
"""A turn that begins this soon after a point at rest needs no point of its own to start from."""


class Tree(NamedTuple):
    """The working tree as a restore point found it."""

    id: str | None = None
    """None when there are no restore points."""
    work_count: int = 0
    """Goes up whenever a point finds a change outside the progress files."""


class Moment(NamedTuple):
    """How things stood when a restore point was begun."""

    place: Place
    is_at_rest: bool
    now: float
    saved_at: float | None


@dataclass
class PointsSoFar:
    """What the points so far have shown. It moves with a run that is left in the background."""

    project: Path
    moment: Moment | None = None
    """Of the latest point."""
    tree: Tree = field(default_factory=Tree)
    first: tuple[str, float] | None = None
    """The first point's tree in the present root, and its time."""
    base: Base | None = None
    timeline: Timeline = field(default_factory=Timeline)
    changes: list[Change] = field(default_factory=list)
    """Those that were journaled, in order."""
    worked_at: float = 0.0
    head: str | None = None
    ignored: list[str] = field(default_factory=list)
    """The user's ignored files, as the first point found them."""
    warned: set[tuple[str, str | None, str]] = field(default_factory=set)

    @property
    def root(self) -> Path:
        """The folder that the trees show."""
        return self.base.root if self.base else self.project


class ChangeRecorder:
    """Records the tree at the start, at each save or tick, when its owner changes, and when the agent rests.

    Say with `own` whom the agent works for, and call `step` with each snapshot. What changes outside the
    agent's calls is someone else's, so a wait or a pause needs no word. If the store fails, a run journals
    that once and goes on without proof.
    """

    def __init__(
        self,
        journal: Journal,
        trail: PointsSoFar,
        check: str | None,
        *,
        is_enabled: bool,
        is_run: bool = True,
    ) -> None:
        self._journal, self._check, self._is_enabled = journal, check, is_enabled
        self.trail = trail
        self.copied: tuple[int, int] | None = None
        """How many files of how many the point in the making has copied."""
        self.failure: Message | None = None
        """Why the latest point could not be taken."""
        self.missed_until = 0.0
        """Up to this moment, some of what the agent changed may not have been recorded."""
        self._is_run = is_run
        self._work: tuple[PointJob, Moment] | None = None
        self._cancelled = threading.Event()
        self._taker = PointTaker(self._on_progress, self._cancelled.is_set)
        self._next_owner: Owner | None = None
        self._told, self._command = trail.timeline.owner, ""
        self._prompt: Event | None = None
        self._ticks: list[int] = []
        self._is_due = trail.moment is not None  # what another process was watching, we must watch again
        self._transcript: Path | None = None

    @property
    def is_busy(self) -> bool:
        return self._work is not None

    def own(self, owner: Owner, *, command: str = "", since: float | None = None) -> None:
        """From now on the agent works for this owner. Saying it again changes nothing.

        With `command`, we are about to run that for the owner, and all that changes until the next call
        without it is the owner's. A prompt that has just come is already the new owner's.
        """
        timeline, now = self.trail.timeline, time.time()
        if owner != self._told:
            self._told, self._next_owner = owner, owner
        if command != self._command:
            for window in timeline.commands:
                window.end = min(window.end, now)
            timeline.commands += [Window(now, label=shown(command))] if command else []
            self._is_due |= bool(self._command)
            self._command = command
        if self._next_owner and (since or command):
            timeline.hand_to(self._next_owner, since or now)
            moment = self.trail.moment
            is_fresh = moment and moment.is_at_rest and abs((since or now) - moment.now) < FRESH_FOR
            self._next_owner, self._is_due = None, self._is_due or not (command or is_fresh)

    def tick(self, key: int) -> None:
        """A task was ticked. The agent's work since the last tick, or its prompt, was for that task."""
        self._ticks.append(key)

    def look_again(self) -> None:
        """The tree may have changed while the agent was at rest. `tree` gives None until a new point."""
        self._is_due = True

    def tree(self, snapshot: Snapshot) -> Tree | None:
        """The tree of an agent that is at rest, if a point shows it as it is now."""
        moment, is_pending = self.trail.moment, self._work or self._is_due or self._ticks
        if is_pending or not (moment and moment.is_at_rest) or self.trail.project != snapshot.project:
            return None
        is_current = (moment.place, moment.saved_at) == (snapshot.place, snapshot.progress.checkpoint_at)
        return self.trail.tree if is_current else None

    def worked_at(self, snapshot: Snapshot) -> float | None:
        """For `Snapshot.worked_at`. None unless the points cover all the time since the last save."""
        trail, saved_at, calls = self.trail, snapshot.progress.checkpoint_at, snapshot.conversation.tools
        if not (trail.first and trail.tree.id and trail.moment and trail.moment.is_at_rest and saved_at):
            return None
        has_later_call = bool(calls) and calls[-1].position > trail.moment.place.position
        return None if has_later_call or saved_at < trail.first[1] else trail.worked_at

    def step(self, snapshot: Snapshot) -> None:
        self._collect(0)
        self._observe(snapshot)
        if self._work or self._command:
            return
        moment, is_resting = self.trail.moment, _is_resting(snapshot)
        is_saved = self._is_run and moment and moment.saved_at != snapshot.progress.checkpoint_at
        has_moved = snapshot.project != self.trail.project
        if not moment or self._is_due or is_saved or has_moved or (is_resting and not self.tree(snapshot)):
            self._begin(snapshot, is_last=is_resting)
            self._collect(QUICK if self._is_run else 0)

    def finish(self, snapshot: Snapshot) -> dict[str, Any]:
        """Takes the last point, and returns what the run's last entry says of the tree that it leaves."""
        trail = self.trail
        self.own(self._told)
        self._observe(snapshot)
        if trail.first:
            self._collect(LAST_POINT_WITHIN)
        is_fresh = self.tree(snapshot) and trail.moment and snapshot.now - trail.moment.now < 1
        if trail.first and not self._work and not is_fresh:
            self._begin(snapshot, is_last=True)
            self._collect(LAST_POINT_WITHIN)
        self.close()
        values: dict[str, Any] = {"tree": trail.tree.id, "head": trail.head}
        try:
            if self._is_run and trail.first and trail.tree.id:
                changes = RestorePoints(trail.root).changes(trail.first[0], trail.tree.id)
                files = tuple(FileLines(it.path, it.added, it.removed) for it in changes[:MAX_FILES])
                values |= {"files": files, "file_count": len(changes)}
        except StoreError as error:
            self._warn_of_store(error.reason)
        return values

    def close(self) -> None:
        self._cancelled.set()
        if self._work:
            self._work[0].thread.join(LAST_POINT_WITHIN)
        self._taker.close()

    def _observe(self, snapshot: Snapshot) -> None:
        timeline, prompt = self.trail.timeline, snapshot.conversation.last(EventKind.PROMPT)
        timeline.observe(snapshot)
        self._transcript = snapshot.session.transcript or self._transcript
        new_prompt = prompt if prompt != self._prompt and self.trail.moment else None
        # A late look can bring a prompt and a tick at once, in either order.
        handovers: list[tuple[float, Owner | None]] = []
        if self._ticks:
            work = snapshot.progress.work
            handovers.append((min((work and work.modified) or math.inf, snapshot.now), None))
        if new_prompt:  # also when it had ticked another task, and is asked again for the same
            handovers.append((new_prompt.at, self._told))
        elif self._next_owner:
            handovers.append((handovers[0][0] + FILE_CLOCK_LAG if handovers else snapshot.now, self._told))
        for at, owner in sorted(handovers, key=lambda it: it[0]):
            if owner is None:
                timeline.tick(tuple(self._ticks), at)
            elif owner != timeline.owner:
                timeline.hand_to(owner, at)
        self._is_due |= bool(self._ticks or (self._next_owner and not _is_resting(snapshot)))
        self._prompt, self._ticks, self._next_owner = prompt, [], None

    def _begin(self, snapshot: Snapshot, *, is_last: bool) -> None:
        progress, timeline = snapshot.progress, copy.deepcopy(self.trail.timeline)
        lists = [it for doc in progress.documents if not doc.is_agents_own for it in doc.parts or [doc.path]]
        # Whatever a turn does after a tick or a save may yet turn out to be for the next task.
        is_open = not is_last and timeline.owner.kind is OwnerKind.TASK
        wanted = Wanted(
            snapshot.project,
            snapshot.agent,
            self._transcript,
            timeline,
            time.time(),
            {*lists, *progress.checkpoint_files},
            max(timeline.ticked_at, timeline.owners[-1][0]) if is_open else None,
            () if self.trail.base else {file.path for it in self.trail.changes for file in it.files},
        )
        trail, run = self.trail, None
        if self._is_run:
            is_same_folder = trail.moment is not None and snapshot.project == trail.project
            names = {key: TaskName.of(task, key) for key, task in keyed_tasks(progress.work).items()}
            run = RunSoFar(trail.head, is_same_folder, trail.changes, trail.ignored, names, self._check)
        job = PointJob(self._taker if self._is_enabled else None, wanted, trail.base, trail.project, run)
        moment = Moment(snapshot.place, _is_resting(snapshot), snapshot.now, progress.checkpoint_at)
        self._work, self._is_due = (job, moment), False
        job.thread.start()

    def _on_progress(self, done: int, total: int) -> None:
        self.copied = done, total

    def _collect(self, patience: float) -> None:
        if self._work is None:
            return
        job, moment = self._work
        job.thread.join(patience)
        if job.thread.is_alive():
            return
        trail, self._work, self.copied = self.trail, None, None
        self.failure = job.failure if self._is_enabled else self.failure
        for commit, subject in job.commits:
            self._journal.write(
                msg("commit {hash} {subject}", hash=commit[:7], subject=subject), Commit(commit, subject)
            )
        has_moved = job.wanted.project != trail.project
        trail.project, trail.moment, trail.head = job.wanted.project, moment, job.head
        for point in job.points:
            self._journal_point(point, moment.now)
        worked = [point.worked_at for point in job.points if point.worked_at]
        is_taken = self._is_enabled and not job.failure
        tree = job.points[-1].tree if is_taken else None
        trail.tree = Tree(tree, trail.tree.work_count + bool(worked or has_moved))
        trail.worked_at = max([trail.worked_at, *worked])
        trail.ignored = trail.ignored if job.ignored is None else job.ignored
        for about, file, text, owner in job.concerns:
            task = job.run.names.get(owner.keys[0]) if job.run and owner.keys else None
            self._warn(Warned(about, file, task or TaskName()), text)
        if not is_taken:
            self._warn_of_store(job.failure or msg("they are switched off"))
            # A store that has never worked here is too slow or too full to try at every turn.
            self._is_enabled = self._is_enabled and trail.first is not None
            trail.base = None if has_moved else trail.base

    def _journal_point(self, point: Point, at: float) -> None:
        trail = self.trail
        if trail.first is None or trail.root != point.base.root or trail.base is None:
            tree = point.changes[0].before if point.changes else point.tree
            trail.first = tree, at
            if self._is_run:
                first = FirstPoint(tree, str(point.base.root), point.base.head)
                self._journal.write(msg("took the first restore point"), first)
        trail.base = point.base
        self.missed_until = point.base.since if point.has_missed else self.missed_until
        trail.timeline.forget(point.base.since)
        for change in point.changes:
            # By day, what is someone else's may be another agent's turn, which that one's monitor records.
            if self._is_run or change.owner.kind is not OwnerKind.OTHER:
                trail.changes.append(change._replace(at=at))
                self._journal.write(
                    msg("files changed: {count}", count=change.file_count), stored_change(change)
                )

    def _warn_of_store(self, reason: Message) -> None:
        text = msg(
            "no restore points, so progress and saves are not proven, and nothing can be undone: {reason}",
            reason=reason,
        )
        if self.trail.first:
            text = msg(
                "a restore point failed, so some changes may be put down to the wrong task: {reason}",
                reason=reason,
            )
        if self._is_run and not any(it[0] == "no-restore-points" for it in self.trail.warned):
            self._warn(Warned("no-restore-points"), text)

    def _warn(self, warning: Warned, text: Message) -> None:
        warned, key = self.trail.warned, (warning.about, warning.file, str(text))
        if key not in warned and sum(it[0] == warning.about for it in warned) < MAX_WARNINGS:
            warned.add(key)
            self._journal.write(text, warning)


def _is_resting(snapshot: Snapshot) -> bool:
    return snapshot.is_at_rest or snapshot.state is AgentState.LIMITED
