"""Takes points, names the owner."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.changes import Change, ChangedFile, Owner, OwnerKind, change_values
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.writer import Journal
from sessionwatch.model.agent import Place
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.restore.process import FileChange, StoreError
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system import git

# SEAM Changes that could make a check pass for the wrong reason. They go in the report, and decide nothing.

_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
"""Where the script is that these programs run."""
_TEST_FILE = r"(?i)(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_[^/]*$|[._-](?:test|spec)s?\.\w+$"


def suspect_changes(changes: Sequence[FileChange], check: str | None) -> Iterator[tuple[str, str, Message]]:
    """What each is about, its file, and its line for the report."""
    words = {os.path.normpath(word) for word in re.findall(r"[^\s;&|()<>'\"=]+", check or "")}
    scripts = words.union(*(_RECIPES.get(word, ()) for word in words))
    for change in changes:
        if change.path in scripts and change.kind != "added":
            yield (
                "check-script",
                change.path,
                msg("{file}, which the check uses, was changed", file=change.path),
            )
        elif change.kind == "deleted" and re.search(_TEST_FILE, change.path):
            yield "tests-deleted", change.path, msg("the test file {file} was deleted", file=change.path)


# SEAM A run's restore points: when they are taken, and what they prove.

MAX_FILES = 300
MAX_WARNINGS = 20
QUICK = 0.05
"""Most points are ready this soon. A slower one is collected at a later step."""
LAST_POINT_WITHIN = 3.0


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
    clock: float
    saved_at: float | None


@dataclass
class PointsSoFar:
    """What the points so far have shown. It moves with a run that is left in the background."""

    project: Path
    moment: Moment | None = None
    """Of the latest point."""
    tree: Tree = field(default_factory=Tree)
    first: tuple[str, float] | None = None
    """The first point's tree, and its time."""
    span_start: tuple[str, Moment] | None = None
    """The point since which no change has been put down to a task."""
    worked_at: float = 0.0
    head: str | None = None
    ticked: list[int] = field(default_factory=list)
    """Tasks ticked since the latest point was begun."""
    warned: set[str] = field(default_factory=set)
    owner: Owner = field(default_factory=Owner)
    changes: list[Change] = field(default_factory=list)


@dataclass
class _Job:
    """One restore point in the making. The worker thread fills in its results."""

    moment: Moment
    keys: list[int] | None
    """The tasks that the change since `span_start` belongs to. None leaves the span open."""
    tree: str | None = None
    changed_at: list[float] = field(default_factory=list)
    """For each changed file that is no progress file."""
    span: list[FileChange] = field(default_factory=list)
    head: str | None = None
    commits: list[tuple[str, str]] = field(default_factory=list)
    failure: Message | None = None


class ChangeRecorder:
    """Records the tree at the start, at each save or tick, and whenever the agent comes to rest.

    Points are taken on a thread of their own, so a stop never waits for one. `Run` calls `step`, and gives
    autopilot `tree`. If the store fails, that is journaled once and the run goes on without proof.
    """

    def __init__(self, journal: Journal, trail: PointsSoFar, check: str | None, *, is_enabled: bool) -> None:
        self._journal, self._check, self._is_enabled = journal, check, is_enabled
        self.trail = trail
        self.copied: tuple[int, int] | None = None
        """How many files of how many the point in the making has copied."""
        self._work: tuple[_Job, threading.Thread] | None = None
        self._cancelled = threading.Event()
        self._command, self._is_outdated = "", False

    def own(self, owner: Owner, *, command: str = "") -> None:
        """From now on the agent's work is this owner's, and with `command`, all that changes."""
        if (owner, command) != (self.trail.owner, self._command):
            if self._command:
                self.look_again()
            self.trail.owner, self._command = owner, command

    def tick(self, key: int) -> None:
        self.trail.ticked.append(key)

    def look_again(self) -> None:
        self._is_outdated = True

    def changes_of(self, key: int) -> list[Change]:
        return [it for it in self.trail.changes if key in it.owner.keys]

    def tree(self, snapshot: Snapshot, not_before: float = 0.0) -> Tree | None:
        """The tree of an agent that is at rest, if a point shows it as it is now."""
        moment = None if self._is_outdated or self._work else self.trail.moment
        is_current = (
            moment and moment.is_at_rest and moment.place == snapshot.place and moment.clock >= not_before
        )
        is_current = is_current and moment and moment.saved_at == snapshot.progress.checkpoint_at
        return self.trail.tree if is_current and self.trail.project == snapshot.project else None

    def worked_at(self, snapshot: Snapshot) -> float | None:
        """For `Snapshot.worked_at`. None unless the points cover all the time since the last save."""
        trail, saved_at, calls = self.trail, snapshot.progress.checkpoint_at, snapshot.conversation.tools
        if not (trail.first and trail.tree.id and trail.moment and trail.moment.is_at_rest and saved_at):
            return None
        has_later_call = bool(calls) and calls[-1].position > trail.moment.place.position
        return None if has_later_call or saved_at < trail.first[1] else trail.worked_at

    def step(self, snapshot: Snapshot, task: int | None = None, not_before: float = 0.0) -> None:
        """`task` is the one that the agent was told to do."""
        self._collect(0)
        if self._work:
            return
        if snapshot.project != self.trail.project:  # the agent has moved to a worktree
            self.trail = PointsSoFar(snapshot.project, tree=Tree(None, self.trail.tree.work_count + 1))
        moment = self.trail.moment
        is_saved = moment is None or moment.saved_at != snapshot.progress.checkpoint_at
        if is_saved or self.trail.ticked or (snapshot.is_at_rest and not self.tree(snapshot, not_before)):
            self._begin(snapshot, task, ends_span=snapshot.is_at_rest)
            self._collect(QUICK)

    def finish(self, snapshot: Snapshot, task: int | None = None) -> dict[str, object]:
        """Takes the last point, and returns what the run's last entry says of the tree that it leaves."""
        if self.trail.first:
            self._collect(LAST_POINT_WITHIN)
        if self.trail.first and not self._work and not self.tree(snapshot, snapshot.clock - 1):
            self._begin(snapshot, task, ends_span=True)
            self._collect(LAST_POINT_WITHIN)
        self.close()
        trail = self.trail
        values: dict[str, object] = {"tree": trail.tree.id, "head": trail.head}
        try:
            if trail.first and trail.tree.id:
                values |= _file_values(RestorePoints(trail.project).changes(trail.first[0], trail.tree.id))
        except StoreError as error:
            self._warn_of_store(error.reason)
        return values

    def close(self) -> None:
        self._cancelled.set()
        if self._work:
            self._work[1].join(LAST_POINT_WITHIN)

    def _begin(self, snapshot: Snapshot, task: int | None, *, ends_span: bool) -> None:
        trail, progress = self.trail, snapshot.progress
        moment = Moment(
            snapshot.place, snapshot.is_at_rest, snapshot.now, snapshot.clock, progress.checkpoint_at
        )
        keys = trail.ticked or (([task] if task else list(trail.owner.keys)) if ends_span else None)
        self._is_outdated = False
        job, trail.ticked = _Job(moment, keys), []
        lists = [it for doc in progress.documents if not doc.is_agents_own for it in doc.parts or [doc.path]]
        thread = threading.Thread(
            target=self._take, args=(job, {*lists, *progress.checkpoint_files}), daemon=True
        )
        self._work = job, thread
        thread.start()

    def _take(self, job: _Job, progress_files: set[Path]) -> None:
        """On the worker thread, while nothing else changes the trail's trees."""
        trail, store = self.trail, RestorePoints(self.trail.project)
        job.head = git.head_of(trail.project)
        if trail.moment and job.head != trail.head:
            job.commits = git.commits_between(trail.project, trail.head, job.head)
        if not self._is_enabled:
            return
        try:
            tree = store.record(self._on_progress, self._cancelled.is_set, progress_files).tree
            before = trail.span_start and (trail.tree.id or trail.span_start[0])
            if trail.span_start and trail.moment and before and tree != before:
                own = {store.name_of(it) for path in progress_files for it in (path, path.resolve())}
                paths = (trail.project / it for it in store.changed_paths(before, tree) if it not in own)
                job.changed_at = [changed_at(path) or trail.moment.now for path in paths]
            if trail.span_start and job.keys is not None and tree != trail.span_start[0]:
                job.span = store.changes(trail.span_start[0], tree)
            job.tree = tree
        except StoreError as error:
            job.failure = error.reason

    def _on_progress(self, done: int, total: int) -> None:
        self.copied = done, total

    def _collect(self, patience: float) -> None:
        if self._work is None:
            return
        job, thread = self._work
        thread.join(patience)
        if thread.is_alive():
            return
        trail, self._work, self.copied = self.trail, None, None
        for commit, subject in job.commits:
            self._journal.record_commit(commit, subject)
        trail.moment, trail.head = job.moment, job.head
        trail.tree = Tree(job.tree, trail.tree.work_count + bool(job.changed_at))
        trail.worked_at = max([trail.worked_at, *job.changed_at])
        if job.tree is None:
            # A store that has never worked here is too slow or too full to try at every turn.
            self._is_enabled = self._is_enabled and trail.first is not None
            self._warn_of_store(job.failure or msg("they are switched off"))
        elif trail.span_start is None:
            trail.first, trail.span_start = (job.tree, job.moment.now), (job.tree, job.moment)
            values = {"tree": job.tree, "root": str(trail.project), "head": job.head}
            self._journal.record(EntryKind.RESTORE_POINT, msg("took the first restore point"), **values)
        elif job.keys is not None:
            self._journal_span(job, *trail.span_start)
            trail.span_start = job.tree, job.moment

    def _journal_span(self, job: _Job, before: str, began: Moment) -> None:
        """What changed while the agent was at rest is the user's or the check's, and belongs to no task."""
        if not job.span or (began.is_at_rest and job.moment.is_at_rest and began.place == job.moment.place):
            return
        text = msg("files changed: {count}", count=len(job.span))
        owner = Owner(OwnerKind.TASK, self._journal.run, tuple(job.keys)) if job.keys else self.trail.owner
        files = tuple(ChangedFile(it.path, it.added, it.removed) for it in job.span[:MAX_FILES])
        root = RestorePoints(self.trail.project).project
        change = Change(root, before, job.tree or before, owner, files=files, file_count=len(job.span))
        self.trail.changes.append(change)
        self._journal.record(EntryKind.CHANGE, text, **change_values(change))
        for about, file, text in suspect_changes(job.span, self._check):
            self._warn(about, text, file)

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
        self._warn("no-restore-points", text)

    def _warn(self, about: str, text: Message, file: str | None = None) -> None:
        warned = self.trail.warned
        if (file or about) not in warned and (about != "tests-deleted" or len(warned) < MAX_WARNINGS):
            warned.add(file or about)
            self._journal.record(EntryKind.WARNING, text, about=about, file=file)


def changed_at(path: Path) -> float | None:
    """None for a file that is gone. It is the inode's time, which a rename moves too."""
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return None


def _file_values(changes: list[FileChange]) -> dict[str, object]:
    return {
        "files": [[it.path, it.added, it.removed] for it in changes[:MAX_FILES]],
        "file_count": len(changes),
    }
