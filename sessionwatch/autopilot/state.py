"""All that autopilot remembers, grouped by concern. Times that end in `_at` are the monotonic clock's."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sessionwatch.changes.recording import Tree
from sessionwatch.config.values import AutopilotSettings
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Place
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import KnownList, KnownTask, SeenTasks
from sessionwatch.model.text import Message
from sessionwatch.monitor.attention import Alert
from sessionwatch.sending.send import Send


class Inputs(NamedTuple):
    """What autopilot needs at each step besides the snapshot."""

    tree: Tree | None = Tree()
    """None until there is a restore point of the tree as it is now."""
    sends: Sequence[Send] = ()
    """The outbox's, from which it knows our prompts from the user's."""
    is_occupied: bool = False
    """A cycle or another send is under way."""
    slept: float = 0.0
    """Seconds that the machine has slept during the run."""
    state_failure: Message | None = None
    """Why the state folder cannot be relied on."""


class Move(NamedTuple):
    """What autopilot wants sent."""

    action: Action
    why: Message
    brief: Message | None = None
    """Follows the action's own words."""
    task: int | None = None
    """The key of the task that the brief names."""
    is_saved: bool = False
    """For a cycle: it may compact with no save."""


class Rules(NamedTuple):
    """What the user chose at the start."""

    bounds: Bounds
    settings: AutopilotSettings
    check: str | None
    max_steps: int
    is_step_limit_fixed: bool
    """Else the steps are counted afresh whenever the list moves."""
    began_at: float

    @property
    def declines(self) -> bool:
        return (self.bounds.on_dialog or self.settings.on_dialog) == "decline"


class Steps(NamedTuple):
    """What it has sent."""

    left: int
    last: Action | None = None
    was_blind: bool = False
    """The last step was taken on unknown ctx."""
    owed: Action | None = None
    """A start or resume that an error or a crash has undone."""
    cycled_on: float | None = None
    """The time of the ctx reading behind the last cycle, until ctx has been seen to fall."""
    has_rested: bool = False
    has_finished_list: bool = False
    """It has sent finish for a complete list."""


class Turn(NamedTuple):
    """The agent's turn that is under way, or the last one."""

    place: Place
    """The transcript has been read up to here."""
    active_at: float
    is_open: bool = False
    """Something has happened that has not been reviewed yet."""
    is_briefed: bool = False
    """It was told to work, so making no progress counts against it."""
    task: int | None = None
    """The task that its changes belong to, unless it ticks another."""
    began: tuple[int, int, int] = (0, 0, -1)
    """The tree's work count, the lists' substance and the transcript's position before it."""
    ticked: tuple[int, ...] = ()
    has_closed_task: bool = False
    declined: Message | None = None
    """What it was refused at a dialog."""


class ParkedFor(StrEnum):
    """Why a task is set aside."""

    QUESTION = "question"
    WAITS = "waits"
    QUIET = "quiet"
    SKIPPED = "skipped"


class Tasks(NamedTuple):
    """How the list stands. Tasks are known by their keys in `model.task_keys.identities`."""

    ledger: SeenTasks = SeenTasks()
    stamp: int = 0
    """Of the list as the ledger has it."""
    done: int = 0
    parked: Mapping[int, tuple[ParkedFor, int]] = {}
    """Those that we remember as set aside, each with how many tasks were done by then."""
    blocked: frozenset[int] = frozenset()
    """Those that the list itself marks as blocked, once they are journaled."""
    wanted: tuple[int, ...] = ()
    """Those that the user wants next, first to last."""
    answered: frozenset[int] = frozenset()
    stops_after_current: bool = False


class Effort(NamedTuple):
    """The turns spent on the task in hand."""

    task: int | None = None
    turns: int = 0
    quiet_turns: int = 0
    """In a row, with no progress."""
    has_changed_files: bool = False
    given_up_in_a_row: int = 0
    """Tasks before this one that were parked for getting nowhere."""


class Losses(NamedTuple):
    """Open tasks that have gone from the list."""

    known: KnownList = KnownList()
    """The list when it was last whole."""
    stamp: int = 0
    tree: str | None = None
    """The restore point that has that list."""
    missing: tuple[KnownTask, ...] = ()
    """Gone in a turn of the agent's."""
    is_told: bool = False
    removed: tuple[KnownTask, ...] = ()
    """Gone while the agent was idle, so not for it to put back."""


class Check(NamedTuple):
    """The user's check command."""

    is_due: bool = False
    is_running: bool = False
    is_first: bool = False
    """The try before any prompt."""
    was_failing: bool = False
    """It has failed ever since that try."""
    failures: int = 0
    status: int | None = None
    """Of the latest failure; None after a timeout."""
    passed_on: tuple[str, ...] = ()
    """The tree that it passed on, and that tree with whatever the check itself wrote."""
    passed_at: Place | None = None
    """Until that second tree is known."""
    work_count: int = 0
    """That of the later of the two."""


class Errors(NamedTuple):
    """API errors with no good turn between them."""

    text: str
    first_at: float
    last_at: float
    times: int = 1


class Crash(NamedTuple):
    """The agent has gone, and its conversation may be resumed."""

    at: float
    session_id: str | None


class Trouble(NamedTuple):
    """What has gone wrong lately."""

    errors: Errors | None = None
    failed_sends: int = 0
    """Sends and cycles in a row that came to nothing."""
    crash: Crash | None = None
    overflows: int = 0
    """Times that the context was too long, with no good turn between them."""
    is_overflow_mended: bool = True


class Wait(NamedTuple):
    """What the run is waiting for."""

    reason: Message | None = None
    since: float = 0.0
    ended_at: float = 0.0
    """Files can change during a wait, so an earlier restore point is out of date."""
    user_typed_at: float | None = None
    """Set while the run is paused for the user."""
    jobs_since: float | None = None
    outlasting_jobs: tuple[str, ...] = ()
    """Background jobs that did not end within a wait, such as a dev server."""


class Ending(NamedTuple):
    """Why the run is wrapping up, or has ended."""

    reason: EndReason
    text: Message
    at: float = 0.0
    is_finish_sent: bool = False


class Autopilot(NamedTuple):
    """The whole state. Every change makes a new one."""

    rules: Rules
    steps: Steps
    turn: Turn
    tasks: Tasks = Tasks()
    effort: Effort = Effort()
    losses: Losses = Losses()
    check: Check = Check()
    trouble: Trouble = Trouble()
    wait: Wait = Wait()
    wrapping_up: Ending | None = None
    ended: Ending | None = None
    news: tuple[JournalEntry | Alert, ...] = ()
    """For `Run` to journal or raise, and then clear."""

    def change(self, **groups: Mapping[str, Any]) -> "Autopilot":
        """Sets fields within groups, as in `change(turn={"is_open": True})`."""
        return self._replace(**{name: getattr(self, name)._replace(**it) for name, it in groups.items()})

    def end(self, reason: EndReason, text: Message) -> "Autopilot":
        return self if self.ended else self._replace(ended=Ending(reason, text))

    def wait_for(self, reason: Message) -> "Autopilot":
        return self.change(wait={"reason": reason})

    def note(self, snapshot: Snapshot, kind: EntryKind, text: Message, **values: object) -> "Autopilot":
        return self._replace(news=(*self.news, JournalEntry(snapshot.now, kind, text, values=values)))

    def alert(self, alert: Alert) -> "Autopilot":
        return self._replace(news=(*self.news, alert))

    @property
    def pause(self) -> Message | None:
        return self.wait.reason

    @property
    def off(self) -> Message | None:
        """Why it has ended."""
        return self.ended and self.ended.text


Decision = tuple[Autopilot, Move | None]
"""With no move, it is waiting or has ended, or gives late news a moment to arrive."""
