"""The one record of a task in a run, from which the report, diff, undo and commit all start.

`task_fold.py` fills it from the journal, `task_lines.py` puts it in words, and `as_json.py` in JSON.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, final

from sessionwatch.journal import records
from sessionwatch.journal.changes import Certainty, Change
from sessionwatch.journal.records import Commit, Fate, TaskName, Verdict
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.gauges import GaugeName
from sessionwatch.model.tasks import heading_name
from sessionwatch.model.text import Message
from sessionwatch.reports.net_change import NetChange

UNFINISHED = "unfinished"
"""Beside the reasons for parking: the run ended, or is still at work, before the task was ticked."""


class CheckResult(NamedTuple):
    command: str
    status: int | None
    """None after a timeout."""
    output: str | None = None
    """The last lines of a failure."""
    tree: str | None = None
    """The restore point that it ran on."""
    was_failing: bool = False
    """It fails without the task's work too."""

    @classmethod
    def of(cls, check: records.Checked) -> "CheckResult":
        return cls(mask_command(check.command), check.status, check.output, check.tree, check.was_failing)

    @property
    def has_passed(self) -> bool:
        return self.status == 0


@final
@dataclass
class RunTask:
    """One task in one run. Only the fold changes it; others use `dataclasses.replace`."""

    key: int
    number: int = 0
    """Given in the order in which the run came to its tasks, so that it holds while the run goes on."""
    id: str | None = None
    label: str = ""
    run: str = ""

    fate: Fate = Fate.OPEN
    why: str | None = UNFINISHED
    """Why it was parked (see `records.Parked`), or UNFINISHED. None if it is done."""
    reason: Message | None = None
    """Autopilot's own words for why it was parked."""
    question: str | None = None
    answer: str | None = None
    """What the user has answered since it was last parked."""
    into: tuple[int, ...] = ()
    """The keys of the tasks that it was reworded or split into."""
    is_added: bool = False
    last_message: str | None = None

    done_at: float | None = None
    seconds: float | None = None
    """Spent on it, without waits. None if it was ticked with the one before, which has the figures."""
    used: dict[GaugeName, float] = field(default_factory=dict)
    """Percentage points, for each gauge that was read before and after."""
    commits: tuple[Commit, ...] = ()

    check: CheckResult | None = None
    failed_check: CheckResult | None = None
    """The last failure that the agent was asked to mend, and `mending_words`, what it said then."""
    mending_words: str | None = None
    checked_with: TaskName | None = None
    """The later task that its check waited for."""
    has_early_test: bool = False
    """The agent said that the check fails with its work until `checked_with` is done."""

    changes: tuple[Change, ...] = ()
    """What is surely its own, from its latest round."""
    earlier: tuple[Change, ...] = ()
    """The same from rounds before it was sent back, and, once `lookup` has added them, from earlier runs."""
    unsure: tuple[Change, ...] = ()
    """Mixed and doubtful ones, from every round."""
    finished: tuple[Change, ...] = ()
    """The part of `earlier` up to when it was last finished. It stays if a later round is shelved."""
    starts_afresh: bool = False
    """What earlier runs did for it is no part of its change."""
    change: NetChange = field(default_factory=NetChange)
    """The files and counts of `every_change`."""
    shared_with: tuple[int, ...] = ()
    """The keys of the other tasks that have a part in its change."""
    is_shelved: bool = False
    was_brought_back: bool = False
    shelf_patch: str | None = None
    """The file that holds its shelved work, if that no longer fitted."""
    not_shelved: Message | None = None
    """Why its unfinished work had to stay in the tree."""

    is_undone: bool = False
    left_by_undo: tuple[str, ...] = ()
    """The files that kept some of its change, if it was only partly undone."""
    verdict: Verdict | None = None
    comment: str | None = None
    """With which it was sent back."""
    commit: str | None = None
    """The hash of the commit that the user made of it."""
    later_run: str | None = None
    """The run that took it up again, and has its whole change. `lookup` adds it."""

    @property
    def name(self) -> str | None:
        """Its id, or for a heading words such as `Task 3`."""
        return self.id or heading_name(self.label)

    @property
    def every_change(self) -> tuple[Change, ...]:
        return self.earlier + self.changes

    @property
    def has_finished_round(self) -> bool:
        return bool(self.finished)

    @property
    def is_done(self) -> bool:
        return self.fate is Fate.DONE

    def unsure_files(self, certainty: Certainty) -> list[str]:
        return sorted({file.path for it in self.unsure if it.certainty is certainty for file in it.files})

    @property
    def passed_after_failing(self) -> bool:
        return bool(self.failed_check and self.check and self.check.has_passed and not self.checked_with)

    @property
    def was_mended(self) -> bool:
        """Not if the check failed and passed on the very same files."""
        before, after = (it and it.tree for it in (self.failed_check, self.check))
        return self.passed_after_failing and (before is None or before != after)
