"""All that autopilot remembers, grouped by concern. Times that end in `_at` are the monotonic clock's."""

from collections.abc import Mapping
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple, TypeAlias

from sessionwatch.autopilot.exchange import Chore, ChoreKind, Keys, Move, Note, Purpose
from sessionwatch.config.values import AutopilotSettings
from sessionwatch.journal.changes import OwnerKind
from sessionwatch.journal.entries import Record
from sessionwatch.journal.records import TaskName
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Place
from sessionwatch.model.progress import Document
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import Message
from sessionwatch.monitor.attention import Alert


class Rules(NamedTuple):
    """What the user chose at the start."""

    bounds: Bounds
    settings: AutopilotSettings
    check: str | None
    max_steps: int
    is_step_limit_fixed: bool
    """Else the steps are counted afresh whenever the list moves."""
    began_at: float
    began_on: float
    """The same moment by the wall clock."""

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
    purpose: Purpose | None = None
    """What it was briefed to do. None for any other turn, and for one that was cut short."""
    owner: OwnerKind = OwnerKind.OTHER
    task: int | None = None
    """The task that its changes belong to, if the owner is a task."""
    began: tuple[int, int, int] = (0, 0, -1)
    """The tree's work count, the lists' substance and the transcript's position before it."""
    ticked: Keys = ()
    has_closed_box: bool = False
    declined: Message | None = None
    """What it was refused at a dialog."""


class ParkedFor(StrEnum):
    """Why a task is set aside."""

    QUESTION = "question"
    WAITS = "waits"
    QUIET = "quiet"
    SKIPPED = "skipped"
    CHECK = "check"


class Account(NamedTuple):
    """What has become of the tasks in the run's list."""

    known: Mapping[int, Task] = {}
    """Each task that was open at the start or has come since, as it was first seen."""
    added: frozenset[int] = frozenset()
    heirs: Mapping[int, Keys] = {}
    """What a task was reworded or split into."""
    done: frozenset[int] = frozenset()
    """Ticked in this run, and not opened again."""
    just_done: Mapping[int, Task] = {}
    """Those of them that were ticked since the list was settled, as they read then."""
    withdrawn: frozenset[int] = frozenset()
    """Dropped, cancelled or deleted by the user."""
    lost: Keys = ()
    missing: tuple[Message, ...] = ()
    """How to name to the agent those that its last turn lost, until it has been asked for them."""
    finished: frozenset[int] = frozenset()
    """Every box that has ever been seen closed, so that closing it again is no progress."""
    stamp: int = 0
    """Of the reading whose ticks have been counted."""
    settled: Document | None = None
    """The list when the agent was last at rest."""
    settled_stamp: int = 0
    whole_in: str | None = None
    """The last restore point in which no task was lost."""


class Queue(NamedTuple):
    """What decides which task is next, apart from the list's own order."""

    parked: Mapping[int, tuple[ParkedFor, int]] = {}
    """Those that we remember as set aside, each with how many tasks were done by then."""
    blocked: frozenset[int] = frozenset()
    """Those that the list itself marks as blocked, once they are journaled."""
    wanted: Keys = ()
    """Those to take next, first to last."""
    answered: frozenset[int] = frozenset()
    sent_back: frozenset[int] = frozenset()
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


class Check(NamedTuple):
    """The user's check command. All but `shelved_in_a_row` begins afresh when it passes."""

    is_due: bool = False
    is_first: bool = False
    """The try before any prompt."""
    was_failing: bool = False
    """It fails through no task's fault, so it only has to pass at the end."""
    failures: int = 0
    status: int | None = None
    """Of the latest failure; None after a timeout."""
    unproven: Keys = ()
    """Ticked since it last passed."""
    suspects: Keys = ()
    """Those of them to blame first: all but the tasks that were done while it waited."""
    until: int | None = None
    """It waits for this task, which is to make an earlier one's test pass."""
    question: str | None = None
    """What the agent asked instead of mending it."""
    has_named_no_task: bool = False
    """The agent's last reply said that it fails until a task that is not an open one of this run."""
    taken_out: Keys = ()
    """Shelved because it failed. If it fails without them too, they are put back."""
    stuck_with: Keys = ()
    """Parked tasks whose work could not be shelved. If it fails now, they are the cause."""
    shelved_in_a_row: int = 0
    passed_on: tuple[str, ...] = ()
    """The tree that it passed on, and that tree with whatever the check itself wrote."""
    passed_at: Place | None = None
    """Until that second tree is known."""
    work_count: int = 0
    """That of the later of the two."""


class Shelf(NamedTuple):
    """Where the work on unfinished tasks is."""

    in_tree: Keys = ()
    """Handed over, and neither finished nor shelved."""
    kept: frozenset[int] = frozenset()
    """On the shelf, since this run or an earlier one."""
    came_back: Keys = ()
    """Those that last came back together. They stay while the run is on any of them."""
    is_back_untold: bool = False
    patch: str | None = None
    """Where the work lies that should have come back and did not fit, until the agent has been told."""
    still_ticked: Keys = ()
    """Shelved tasks in a list that only the agent may edit, until it has been asked to open them."""


class Commits(NamedTuple):
    """For `--commit`."""

    is_on: bool = False
    due: Keys = ()
    has_saves: bool = False
    """The agent has been told to save since saves were last committed."""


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


class WaitKind(Enum):
    """The waits that the machine has to tell apart."""

    CHORE = auto()
    UNKNOWN_STATE = auto()
    NO_CHANNEL = auto()
    OTHER = auto()


class Wait(NamedTuple):
    """What the run is waiting for."""

    reason: Message | None = None
    kind: WaitKind = WaitKind.OTHER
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
    blamed: TaskName = TaskName()


Group: TypeAlias = Steps | Turn | Account | Queue | Effort | Check | Shelf | Commits | Trouble | Wait


class Autopilot(NamedTuple):
    """The whole state. Every change makes a new one."""

    rules: Rules
    steps: Steps
    turn: Turn
    account: Account = Account()
    queue: Queue = Queue()
    effort: Effort = Effort()
    check: Check = Check()
    shelf: Shelf = Shelf()
    commits: Commits = Commits()
    trouble: Trouble = Trouble()
    wait: Wait = Wait()
    chore: Chore | None = None
    wrapping_up: Ending | None = None
    ended: Ending | None = None
    news: tuple[Note | Alert, ...] = ()
    """For `Run` to journal or raise, and then clear."""

    def change(self, *groups: Group) -> "Autopilot":
        """Puts each group in the field named after it, as in `change(pilot.turn._replace(is_open=True))`."""
        fields: dict[str, Any] = {type(it).__name__.lower(): it for it in groups}
        return self._replace(**fields)

    def end(self, reason: EndReason, text: Message) -> "Autopilot":
        return self if self.ended else self._replace(ended=Ending(reason, text))

    def wait_for(self, reason: Message, kind: WaitKind = WaitKind.OTHER) -> "Autopilot":
        return self.change(self.wait._replace(reason=reason, kind=kind))

    def note(self, text: Message, record: Record) -> "Autopilot":
        return self._replace(news=(*self.news, Note(text, record)))

    def alert(self, alert: Alert) -> "Autopilot":
        return self._replace(news=(*self.news, alert))

    def with_fresh_steps(self) -> "Autopilot":
        """The list has moved on. Only a limit that the user set is for the whole run."""
        left = self.steps.left if self.rules.is_step_limit_fixed else self.rules.max_steps
        return self.change(self.steps._replace(left=left))

    @property
    def is_writing(self) -> bool:
        """A chore is shelving, bringing back or committing, so the tree and the list may be half changed."""
        return self.chore is not None and self.chore.kind is not ChoreKind.CHECK

    @property
    def pause(self) -> Message | None:
        return self.wait.reason


Decision: TypeAlias = tuple[Autopilot, Move | None]
"""With no move, it is waiting or has ended, or gives late news a moment to arrive."""
