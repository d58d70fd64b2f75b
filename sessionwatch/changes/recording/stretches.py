"""Takes a restore point, and works out the Changes since the one before. All of it blocks."""

import math
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.claude.windows import ClaudeCalls
from sessionwatch.agents.codex.windows import CodexCalls
from sessionwatch.agents.windows import CallLog, Window
from sessionwatch.changes.recording.attribution import Attribution, Stretch, change_between, changed_files
from sessionwatch.changes.recording.timeline import Party, Timeline, Writers
from sessionwatch.journal.changes import Certainty, Change
from sessionwatch.model.agent import Agent
from sessionwatch.model.saving import FILE_CLOCK_LAG
from sessionwatch.restore.process import TooLarge, folders_of
from sessionwatch.restore.store import RestorePoints, root_for
from sessionwatch.system import git
from sessionwatch.system.writes import WriteLog, changed_at, removed_at

CALL_LOGS: dict[str, type[CallLog]] = {"claude": ClaudeCalls, "codex": CodexCalls}
TRANSCRIPT_LAG = 0.25
"""A call is in the transcript this soon after it has begun."""
MAX_MISSED_FILES = 200


class Base(NamedTuple):
    """Where the next stretch begins."""

    root: Path
    tree: str
    since: float
    head: str | None = None


class Wanted(NamedTuple):
    """What the recorder knew when it asked for a point. The worker's thread has it to itself."""

    project: Path
    agent: Agent | None
    transcript: Path | None
    timeline: Timeline
    at: float
    """A prompt, a dialog or a new transcript may have come since, so later writes wait for the next point."""
    progress_files: Collection[Path] = ()
    ticked_at: float | None = None
    """In mid-turn: a task was ticked then, and it is not yet known whom the calls since are for."""
    known: Collection[str] = ()
    """The files whose changes another monitor has recorded, before it was closed in this turn."""


class Point(NamedTuple):
    """A new restore point, with the Changes that lead up to it."""

    tree: str
    base: Base
    changes: list[Change]
    writers: Writers
    worked_at: float | None = None
    """The last write of a changed file that is no progress file."""
    has_missed: bool = False
    """The agent has made calls whose changes no earlier point can show exactly."""


class PointTaker:
    """Keeps what lasts from one point to the next in this process: the file watches and the call logs."""

    def __init__(self, on_progress: Callable[[int, int], None], is_cancelled: Callable[[], bool]) -> None:
        self._on_progress, self._is_cancelled = on_progress, is_cancelled
        self._writes: WriteLog | None = None
        self._own: dict[str, CallLog] = {}
        self._rivals: dict[str, CallLog] = {}

    def first(self, wanted: Wanted, missed_since: float | None) -> Point:
        """The first point of a folder, with the Changes of an agent at work since `missed_since`."""
        began = time.time()
        try:
            tree = self._record(points := RestorePoints(root_for(wanted.project)), wanted)
        except TooLarge:
            if root_for(wanted.project) == points.project:
                raise
            tree = self._record(points := RestorePoints(root_for(wanted.project)), wanted)
        ready_at = time.time()
        base = Base(points.project, tree, began, git.head_of(points.project))
        self._watch(points, tree, has_new_folders=True)
        time.sleep(TRANSCRIPT_LAG if missed_since else 0)
        writers = self._writers(points.project, wanted, missed_since or began)
        missed = _missed(points, base, missed_since, writers, wanted.known) if missed_since else []
        is_late = any((missed_since or math.inf) <= it.start <= ready_at for it in writers.own)
        has_missed = is_late and not (missed and missed[0].is_sure)
        return Point(tree, base, missed, writers, began if missed else None, has_missed)

    def next(self, base: Base, wanted: Wanted) -> Point:
        points, began = RestorePoints(base.root), time.time()
        head, tree = git.head_of(base.root), self._record(points, wanted)
        stretch = Stretch(base.tree, tree, base.since, began, time.time(), wanted.at)
        if is_lost := not points.has(base.tree):  # it was forgotten or evicted, so we can only start again
            stretch = stretch._replace(before=tree)
        steps = changed_files(points, stretch.before, tree)
        times = {it.path: changed_at(base.root / it.path) or began for it in steps}
        writes = self._watch(points, tree, has_new_folders=any(not (it.old and it.new) for it in steps))
        time.sleep(min(max(max(times.values(), default=0) + TRANSCRIPT_LAG - time.time(), 0), TRANSCRIPT_LAG))
        writers = self._writers(base.root, wanted, base.since)
        if wanted.ticked_at:
            later = (it.start for it in writers.own if it.start > wanted.ticked_at + FILE_CLOCK_LAG)
            stretch = stretch._replace(until=min(wanted.at, min(later, default=math.inf) - FILE_CLOCK_LAG))
        arrivals = _arrivals(base, head, writers) if steps else []
        seen = writes.writes()
        changes, reached = Attribution(points, stretch, writers, seen).changes(steps, arrivals)
        if seen.keys() - times.keys():
            names = {*seen, *(f"{folder}/" for path in seen for folder in folders_of(path))}
            writes.mute(it.path.removesuffix("/") for it in points.left_out(tree) if it.path in names)
        following = Base(base.root, tree, began, head)
        if reached != tree:
            following = Base(base.root, reached, stretch.until, base.head)
        writes.forget(following.since - FILE_CLOCK_LAG)
        lists = {points.name_of(it) for path in wanted.progress_files for it in (path, path.resolve())}
        worked_at = max((at for path, at in times.items() if path not in lists), default=None)
        has_missed = is_lost and any(it.end >= base.since for it in writers.own)
        return Point(tree, following, changes, writers, worked_at, has_missed)

    def _record(self, points: RestorePoints, wanted: Wanted) -> str:
        return points.record(self._on_progress, self._is_cancelled, wanted.progress_files).tree

    def _watch(self, points: RestorePoints, tree: str, *, has_new_folders: bool) -> WriteLog:
        if self._writes is None or self._writes.root != points.project:
            self.close()
            self._writes, has_new_folders = WriteLog(points.project), True
        writes = self._writes
        if not self._is_cancelled():
            writes.watch(points.folders(tree) if has_new_folders else None)
        return writes

    def _writers(self, root: Path, wanted: Wanted, since: float) -> Writers:
        """Logs go by their file's name, since a transcript moves with its agent."""
        agent, path, since = wanted.agent, wanted.transcript, since - 1
        if agent and path and agent.kind in CALL_LOGS:
            self._own.setdefault(path.name, CALL_LOGS[agent.kind](path, agent.home)).path = path
        own = {name: log.windows(since) for name, log in self._own.items()}
        # After /clear the last conversation's calls still count, until they are all in the past.
        self._own = {name: it for name, it in self._own.items() if own[name] or it.path == path}
        found = (
            log
            for kind, reader in CALL_LOGS.items()
            for log in reader.conversations_in(
                root, agent.home if agent and agent.kind == kind else None, since
            )
        )
        self._rivals = {
            it.path.name: self._rivals.get(it.path.name, it) for it in found if it.path.name not in own
        }
        rivals: list[Window] = [it for log in self._rivals.values() for it in log.windows(since)]
        return Writers(root, wanted.timeline, [it for windows in own.values() for it in windows], rivals)

    def close(self) -> None:
        if self._writes:
            self._writes.close()


def _arrivals(base: Base, head: str | None, writers: Writers) -> list[git.Arrival]:
    """What the agent's merges, pulls and branch switches brought in. Git's clock counts whole seconds."""

    def is_agents(at: int) -> bool:
        return writers.ran_a_command(at, at + 1)

    return [
        it
        for it in git.arrivals(base.root, base.head, head)
        if it.at + 1 > base.since
        and is_agents(it.at)
        and not all(at >= base.since and is_agents(at) for at in it.commit_times)
    ]


def _missed(
    points: RestorePoints, base: Base, since: float, writers: Writers, known: Collection[str]
) -> list[Change]:
    """What the agent wrote before the first point, which only the last commit can show.

    That is exact in a worktree that is as new as the work. Elsewhere a file may also hold uncommitted
    lines of the user's.
    """
    link, writes = base.root / ".git", dict[str, tuple[Party, str]]()
    is_fresh = link.is_file() and (changed_at(link) or 0) >= since
    for path in git.uncommitted(base.root) if base.head else ():
        at = changed_at(base.root / path) or removed_at(base.root / path)
        if at >= since and path not in known and not (found := writers.of(path, at))[0].is_other:
            writes[path] = found
    committed = git.committed_files(base.root, list(writes)[:MAX_MISSED_FILES])
    if not (paths := list(committed)):
        return []
    before = points.compose(base.tree, committed)
    certainty = Certainty.SURE if is_fresh else Certainty.MIXED
    party = Party(writes[paths[-1]][0].owner, certainty)
    change = change_between(points, before, base.tree, party, {path: writes[path][1] for path in paths})
    return [change] if change else []
