"""What each kind of journal entry holds. The record of a `change` entry is in `changes.py`.

Write one with `Journal.write`, or from a command with `file.note`. Read one with `entry.read(Ticked)`, or
match on `entry.record`. Field names are stored, and `log --json` shows them, so never rename one. A `key` is
a task's, from `model.task_keys.identities`.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.journal.entries import EntryKind, stored_as
from sessionwatch.model.gauges import GaugeName
from sessionwatch.model.run import Bounds, EndReason

if TYPE_CHECKING:
    from sessionwatch.model.snapshot import Snapshot
    from sessionwatch.model.tasks import Task

MAX_LABEL = 200


class TaskName(NamedTuple):
    """Which task an entry is about. Empty if it is about none."""

    label: str = ""
    key: int | None = None
    id: str | None = None
    line: int | None = None

    @classmethod
    def of(cls, task: "Task | None", key: int | None) -> "TaskName":
        return cls(task.label[:MAX_LABEL], key, task.id, task.line) if task else cls()


class Usage(NamedTuple):
    """The gauges at that moment, in percent."""

    ctx: float | None = None
    five_hour: float | None = None
    seven_day: float | None = None

    @classmethod
    def of(cls, snapshot: "Snapshot") -> "Usage":
        return cls(*(snapshot.gauges[name].reading.percent for name in GaugeName))


class FileLines(NamedTuple):
    """A changed file, and its lines added and removed. A binary file has no counts."""

    path: str
    added: int | None = None
    removed: int | None = None


# Requests, and what is sent to the agent.


@stored_as(EntryKind.ASKED)
class Asked(NamedTuple):
    action: str
    request: str
    halts: bool = False


@stored_as(EntryKind.NOTICE, EntryKind.SENT, EntryKind.PROVEN, EntryKind.FAILED)
class Step(NamedTuple):
    """How a request is getting on, or a notice. `Journal.add` chooses the kind; otherwise it is a notice."""

    request: str | None = None
    action: str | None = None
    words: str | None = None
    channel: str | None = None
    is_refused: bool = False
    """It tells the asker that the request has failed."""
    may_ask_again: bool = False
    unsaved_at: int | None = None
    is_warning: bool = False
    is_pause: bool = False
    """A run begins to wait. `Waited` ends it."""
    task: TaskName = TaskName()
    """The task that a run hands over."""


# What the agent does, by day or in a run.


@stored_as(EntryKind.TICK)
class Ticked(NamedTuple):
    task: TaskName
    usage: Usage = Usage()


@stored_as(EntryKind.COMMIT)
class Commit(NamedTuple):
    hash: str
    subject: str


@stored_as(EntryKind.COMPACTION)
class Compacted(NamedTuple):
    ctx: float | None = None
    """How full the context was before."""
    saved: bool | None = None
    cleared: bool = False
    """A new conversation took its place."""


@stored_as(EntryKind.DIALOG)
class DialogOpened(NamedTuple):
    """The entry's text says what it asks."""


@stored_as(EntryKind.ERROR)
class AgentError(NamedTuple):
    error: str
    is_crash: bool = False


@stored_as(EntryKind.LIMIT)
class LimitMet(NamedTuple):
    resets_at: float | None = None
    limit: str | None = None
    """The limit's name."""


# A run.


@stored_as(EntryKind.RUN_STARTED)
class RunStarted(NamedTuple):
    pid: int | None
    """The agent's."""
    bounds: Bounds
    usage: Usage = Usage()


@stored_as(EntryKind.TERMS)
class Terms(NamedTuple):
    """The list that a run keeps to, and the tasks that were open in it. Written again if the list moves."""

    file: str
    tasks: tuple[TaskName, ...] = ()


@stored_as(EntryKind.RESTORE_POINT)
class FirstPoint(NamedTuple):
    """A run's first restore point of the folder `root`."""

    tree: str
    root: str
    head: str | None = None


@stored_as(EntryKind.TURN)
class TurnEnded(NamedTuple):
    last_message: str = ""
    task: TaskName = TaskName()
    usage: Usage = Usage()
    is_mending: bool = False
    """The agent had been asked to make the check pass."""
    files: tuple[str, ...] = ()
    """Those first changed in the turn. Only journals from before restore points have them."""


@stored_as(EntryKind.UNTICK)
class Unticked(NamedTuple):
    """A task that the run saw ticked is open again."""

    task: TaskName


@stored_as(EntryKind.REPLACED)
class Replaced(NamedTuple):
    """The agent reworded a task, or split it into several. Its Changes go to the first of them."""

    task: TaskName
    into: tuple[TaskName, ...]


@stored_as(EntryKind.QUESTION)
class Question(NamedTuple):
    """Only in journals from before questions belonged to tasks. See `Parked`."""

    question: str


@stored_as(EntryKind.CHECK)
class Checked(NamedTuple):
    command: str
    status: int | None
    """None after a timeout."""
    is_at_start: bool = False
    was_failing: bool = False
    """It has not passed since before the run."""
    tree: str | None = None
    output: str | None = None
    """The last lines of a failure, masked. They are for the user, and never go to the agent."""
    keys: tuple[int, ...] = ()
    """The tasks that it judges, beside those ticked since it last passed."""
    is_after_shelving: bool = False
    """It ran on the tree without a shelved task's work, so it says nothing of that task."""


@stored_as(EntryKind.CHECK_DEFERRED)
class CheckDeferred(NamedTuple):
    """The agent said that the check fails until this task is done, so the check waits for it."""

    until: TaskName


@stored_as(EntryKind.WAITED)
class Waited(NamedTuple):
    """A wait has ended. The entry's text says what it was for."""

    seconds: float


@stored_as(EntryKind.PARKED)
class Parked(NamedTuple):
    why: str
    """One of "question", "waits", "quiet", "skipped" and "check"."""
    question: str | None = None
    task: TaskName = TaskName()


@stored_as(EntryKind.UNPARKED)
class Unparked(NamedTuple):
    key: int


@stored_as(EntryKind.SHELVED)
class Shelved(NamedTuple):
    """The work on these tasks was taken out of the tree, and kept."""

    keys: tuple[int, ...]


@stored_as(EntryKind.NOT_SHELVED)
class NotShelved(NamedTuple):
    """The work on these tasks had to stay in the tree. The entry's text says why, and the report shows it."""

    keys: tuple[int, ...]


@stored_as(EntryKind.BROUGHT_BACK)
class BroughtBack(NamedTuple):
    """The work on these tasks has left the shelf."""

    keys: tuple[int, ...]
    patch: str | None = None
    """If it no longer fitted: the file that holds it, of which the agent was told."""
    is_new_change: bool = False
    """Its return is journaled as a Change of these tasks, which stands for the shelved ones."""


@stored_as(EntryKind.WARNING)
class Warned(NamedTuple):
    """Something for the user to look at. The report shows the entry's text."""

    about: str
    """Its sort, for scripts: "check-script", "tests-deleted", "empty-tick" and so on."""
    file: str | None = None
    task: TaskName = TaskName()


@stored_as(EntryKind.DECLINED)
class DialogDeclined(NamedTuple):
    tool: str
    target: str | None = None
    rule: str | None = None
    """The permission rule that would allow it next time."""
    task: TaskName = TaskName()


class Fate(StrEnum):
    """What became of a task in a run."""

    DONE = "done"
    PARKED = "parked"
    SKIPPED = "skipped"
    REWORDED = "reworded"
    SPLIT = "split"
    CANCELLED = "cancelled"
    LOST = "lost"
    OPEN = "open"


class TaskFate(NamedTuple):
    label: str
    key: int
    id: str | None
    fate: Fate = Fate.OPEN
    into: tuple[int, ...] = ()
    """The keys of the tasks that it was reworded or split into. They have rows of their own."""
    is_added: bool = False
    """It was not in the list at the start."""


@stored_as(EntryKind.ACCOUNT)
class Account(NamedTuple):
    """Every task that was open at the start or added since, as the run leaves it. It overrules the ticks."""

    tasks: tuple[TaskFate, ...]


@stored_as(EntryKind.RUN_ENDED)
class RunEnded(NamedTuple):
    reason: EndReason | None
    last_message: str = ""
    needs_you: tuple[str, ...] | None = None
    """What the list leaves for the user, apart from its tasks."""
    is_at_dialog: bool = False
    dialog: str = ""
    limit: str | None = None
    resets_at: float | None = None
    usage: Usage = Usage()
    lost: tuple[str, ...] = ()
    """After "tasks-lost": their labels, the `list` that had them, and the last tree in which it did."""
    list: str | None = None
    list_tree: str | None = None
    tree: str | None = None
    head: str | None = None
    files: tuple[FileLines, ...] | None = None
    """The first few hundred of the `file_count` files that differ between the first tree and the last."""
    file_count: int | None = None
    blamed: TaskName = TaskName()
    """After "check-failed": the task whose work leaves the check failing."""


# What the user does with a run, or with a turn of their own. Pass `note` the id of the run that did the task.


@stored_as(EntryKind.RUN_SEEN)
class RunSeen(NamedTuple):
    """The user has opened the report."""


@stored_as(EntryKind.ANSWERED)
class Answered(NamedTuple):
    """An answer to a parked task has gone to the agent. It is masked."""

    key: int
    answer: str


@stored_as(EntryKind.UNDO)
class Undone(NamedTuple):
    keys: tuple[int, ...] = ()
    turn: int | None = None
    left: tuple[str, ...] = ()
    """The files that kept some of the change, if it was only partly undone."""


@stored_as(EntryKind.REDO)
class Redone(NamedTuple):
    keys: tuple[int, ...] = ()
    turn: int | None = None


class Verdict(StrEnum):
    KEPT = "kept"
    SENT_BACK = "sent-back"
    DROPPED = "dropped"
    COMMITTED = "committed"


@stored_as(EntryKind.VERDICT)
class Judged(NamedTuple):
    verdict: Verdict | None
    """None takes an earlier verdict back."""
    keys: tuple[int, ...] = ()
    turn: int | None = None
    comment: str | None = None
    """With which it was sent back, masked."""
    commit: str | None = None
    """The hash of the commit that holds it."""
    subject: str | None = None
    spans: tuple[tuple[str, ...], ...] = ()
    """The trees before and after each Change that the commit holds."""
