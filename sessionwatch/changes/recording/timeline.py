"""Who could have written a file at a given moment.

A write is the agent's only if it falls inside one of the agent's calls, and it then belongs to whoever the
agent was working for. Any other write is someone else's.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.windows import Window
from sessionwatch.journal.changes import Certainty, Owner, OwnerKind
from sessionwatch.model.agent import AgentState, Job
from sessionwatch.model.saving import FILE_CLOCK_LAG
from sessionwatch.model.snapshot import Snapshot

MAX_OWNERS = 50
ROUNDING = 0.002
"""A transcript counts whole milliseconds."""
SCREEN_LAG = 1.0
"""A dialog that is known only from the screen may have been answered this long before we last saw it."""


class Party(NamedTuple):
    """Whose a write is, and how sure that is."""

    owner: Owner
    certainty: Certainty = Certainty.SURE

    @property
    def is_other(self) -> bool:
        return self.owner.kind is OwnerKind.OTHER


@dataclass
class Timeline:
    """What the recorder was told or saw as it happened, which no transcript would tell it later."""

    owners: list[tuple[float, Owner]] = field(default_factory=lambda: [(0.0, Owner())])
    """Whom the agent has worked for, and since when."""
    commands: list[Window] = field(default_factory=list)
    """Our own, such as the check."""
    dialogs: list[Window] = field(default_factory=list)
    jobs: dict[Job, float] = field(default_factory=dict)
    """Background commands, and when each had ended."""
    stops: list[float] = field(default_factory=list)
    """When we saw that the agent had gone. A call that it crashed in has no result, and ended then."""
    ticked_at: float = 0.0
    _has_agent: bool = True
    _waiting_at: float | None = None

    @property
    def owner(self) -> Owner:
        return self.owners[-1][1]

    def owner_at(self, at: float) -> Owner:
        return next((owner for since, owner in reversed(self.owners) if since <= at), Owner())

    def hand_to(self, owner: Owner, since: float) -> None:
        self.owners = [*self.owners[-MAX_OWNERS:], (max(since, self.owners[-1][0]), owner)]

    def tick(self, keys: tuple[int, ...], at: float) -> None:
        """The work since the last tick was for these tasks, whichever the agent had been told to do."""
        since, owner = self.owners[-1]
        if owner.kind is not OwnerKind.OTHER and (start := max(since, self.ticked_at)) <= at:
            self.hand_to(Owner(OwnerKind.TASK, owner.run, keys), start)
            self.ticked_at = at + FILE_CLOCK_LAG

    def observe(self, snapshot: Snapshot) -> None:
        session, now = snapshot.session, snapshot.now
        has_agent = snapshot.agent is not None and not session.has_crashed
        if self._has_agent and not has_agent:
            self.stops = [*self.stops[-MAX_OWNERS:], now]
        self._has_agent = has_agent
        if snapshot.state is AgentState.WAITING:
            opened = session.state_since or now
            if self._waiting_at is not None and session.state_since and opened > self._waiting_at:
                self.dialogs[-1].end, self._waiting_at = self._waiting_at, None  # this is the next one
            if self._waiting_at is None:
                self.dialogs.append(Window(opened))
            self._waiting_at = now
        elif self._waiting_at is not None:
            if session.state_since is None:
                self.dialogs[-1].end = self._waiting_at - SCREEN_LAG
            else:  # if it is idle again, we have missed the moment at which it went on
                is_busy = snapshot.state is AgentState.BUSY
                self.dialogs[-1].end = session.state_since if is_busy else self._waiting_at
            self._waiting_at = None
        running = dict.fromkeys((job for job in session.jobs if job.since and not job.is_subagent), math.inf)
        self.jobs = {job: min(end, now) for job, end in self.jobs.items()} | running

    def forget(self, before: float) -> None:
        self.commands = [it for it in self.commands if it.end >= before]
        self.dialogs = [it for it in self.dialogs if it.end >= before]
        self.jobs = {job: end for job, end in self.jobs.items() if end >= before}


class Writers:
    """Everything that is known of who was at work in `root`, for one stretch of time."""

    def __init__(
        self, root: Path, timeline: Timeline, own: Sequence[Window], rivals: Sequence[Window]
    ) -> None:
        """`rivals` are the windows of other agents in the same tree."""
        for window in own:
            if window.end == math.inf:
                window.end = next((at for at in timeline.stops if at > window.start), math.inf)
        self.root, self.timeline, self.own, self._rivals = root, timeline, own, rivals
        self.other = Party(Owner(run=timeline.owner.run))
        self._names = {path: self._names_of(path) for it in (*own, *rivals) for path in it.paths}

    def _names_of(self, path: str) -> set[str]:
        """A link's own and its target's. On macOS a tool may spell a name in another case."""
        own = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        return {os.path.relpath(it, self.root).casefold() for it in (own, os.path.realpath(path))}

    def names(self, window: Window, path: str) -> bool:
        return any(path.casefold() in self._names[it] for it in window.paths)

    def file_calls(self, path: str) -> list[Window]:
        """The agent's file tools that wrote this file, in order."""
        found = (it for it in self.own if it.has_written and self.names(it, path))
        return sorted(found, key=lambda it: it.start)

    def ran_a_command(self, start: float, end: float) -> bool:
        """Whether the agent had a call open at any moment between these that could write any file."""
        return any(not it.paths and it.start <= end and start <= it.end for it in self.own)

    def of(self, path: str, at: float) -> tuple[Party, str]:
        """Who wrote the file at that moment, and the command during which it happened, if any."""
        timeline, open_now = self.timeline, _open_at(self.own, at)
        ours, theirs = (
            [it for it in windows if not it.paths or self.names(it, path)]
            for windows in (open_now, _open_at(self._rivals, at))
        )
        is_at_dialog = any(it.start < at < it.end - FILE_CLOCK_LAG for it in timeline.dialogs)
        if is_at_dialog and len(open_now) == 1:
            ours = []  # the one call is waiting for its answer
        ours += _open_at(timeline.commands, at)
        named = [it for it in ours if it.paths]
        if any(it.paths for it in theirs) and not named:
            return self.other, ""
        if ours:
            window = (named or ours)[-1]
            is_contested = any(it.paths for it in theirs) if named else bool(theirs)
            certainty = Certainty.DOUBTFUL if is_contested or is_at_dialog else Certainty.SURE
            return self._party(timeline.owner_at(window.asked_at or window.start), certainty), window.label
        for job, end in timeline.jobs.items():
            # A server that was started hours ago must not cast doubt on all that the user writes.
            if (job.since or 0) <= at <= end and (owner := timeline.owner_at(at)) == timeline.owner_at(
                job.since or 0
            ):
                return self._party(owner, Certainty.DOUBTFUL), job.name
        return self.other, ""

    def _party(self, owner: Owner, certainty: Certainty) -> Party:
        return self.other if owner.kind is OwnerKind.OTHER else Party(owner, certainty)


def _open_at(windows: Sequence[Window], at: float) -> list[Window]:
    return [it for it in windows if it.start - FILE_CLOCK_LAG <= at <= it.end + ROUNDING]
