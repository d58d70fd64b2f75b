"""All that autopilot remembers. Durations and the times ending in `_at` are the monotonic clock's."""

from typing import NamedTuple

from sessionwatch.config.settings import AutopilotSettings
from sessionwatch.core.actions import Action
from sessionwatch.core.ledger import Ledger
from sessionwatch.core.message import Message
from sessionwatch.core.run import Bounds, EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.worktree import TreeState
from sessionwatch.journal.entries import EntryKind, JournalEntry


class Move(NamedTuple):
    action: Action
    text: str
    task_states: tuple[int, ...]
    was_blind: bool
    """Made on unknown ctx."""


class Headway(NamedTuple):
    """How the work stood after the last turn, and for how many turns it has not moved."""

    project: str = ""
    ledger: Ledger = Ledger()
    substance: int = 0
    tree: TreeState | None = None
    position: int = -1
    is_turn_open: bool = False
    """Something has happened that has not been looked at yet."""
    counts: bool = False
    """The open turn was told to work, so making no progress counts against it."""
    quiet_turns: int = 0
    turns_without_task: int = 0
    was_quiet: bool = False
    tasks_done: int = 0
    jobs_since: float | None = None
    outlasting_jobs: tuple[str, ...] = ()
    """Those that did not end within a wait, such as a dev server."""


class Errors(NamedTuple):
    """API errors with no good turn between them."""

    text: str
    first_at: float
    last_at: float
    times: int = 1


class Check(NamedTuple):
    is_due: bool = False
    has_passed: bool = False
    failures: int = 0
    status: int | None = None
    """Of the latest failure; None after a timeout."""


class Crash(NamedTuple):
    at: float
    session_id: str | None
    is_restart_due: bool = False


class Ending(NamedTuple):
    """The run is wrapping up."""

    reason: EndReason
    text: Message
    at: float
    is_finish_sent: bool = False


class Autopilot(NamedTuple):
    steps_left: int
    session_id: str | None
    position: int
    active_at: float
    last: Move | None = None
    cycled_on: float | None = None
    """The time of the ctx reading behind the last cycle, until ctx has been seen to fall."""
    pause: Message | None = None
    off: Message | None = None
    """Why it has switched off."""
    reason: EndReason | None = None
    bounds: Bounds = Bounds()
    rules: AutopilotSettings = AutopilotSettings()
    began_at: float = 0.0
    news: tuple[JournalEntry, ...] = ()
    """For the journal, from the latest `advance`."""
    paused_at: float = 0.0
    unheard: tuple[str, ...] = ()
    """What we sent that the transcript does not show yet."""
    mishaps: int = 0
    """Sends and cycles in a row that came to nothing."""
    typed_at: float | None = None
    """When the user last sent a prompt."""
    holds_from: float | None = None
    """The same, or the end of the turn that it began."""
    owed: Action | None = None
    """A step that an error or a crash has undone."""
    is_unapproved: bool = False
    """The agent has asked something, or could not be read, and has not yet been told that nobody is here."""
    has_disclaimed: bool = False
    last_message: str | None = None
    questions: tuple[str, ...] = ()
    unknown_ids: tuple[str, ...] = ()
    has_reread: bool = False
    headway: Headway = Headway()
    errors: Errors | None = None
    check: Check = Check()
    crash: Crash | None = None
    restarts: int = 0
    has_rested: bool = False
    ending: Ending | None = None

    def end(self, reason: EndReason, text: Message) -> "Autopilot":
        return self if self.off else self._replace(reason=reason, off=text)

    def wait(self, text: Message) -> "Autopilot":
        return self._replace(pause=text)

    def note(self, snapshot: Snapshot, kind: EntryKind, text: Message, **values: object) -> "Autopilot":
        return self._replace(news=(*self.news, JournalEntry(snapshot.now, kind, text, values=values)))

    @property
    def check_command(self) -> str | None:
        return self.rules.check if self.bounds.check is None else self.bounds.check or None

    def seconds_left(self, snapshot: Snapshot) -> float | None:
        until, seconds = self.bounds.until, self.bounds.seconds
        left = [] if until is None else [until - snapshot.now]
        left += [] if seconds is None else [self.began_at + seconds - snapshot.clock]
        return min(left, default=None)


class StoredRun(NamedTuple):
    id: str
    started_at: float
    pilot: Autopilot
    projects: tuple[str, ...] = ()
