"""What an autopilot run did: a `Report`, folded from the run's entries in the journal.

`fold_run` is pure, and `RunReader` feeds it from the files. The tasks are folded in `task_fold.py`,
and questions, warnings and waits in `incidents.py`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal import records
from sessionwatch.journal.changes import Change, ChangedFile, OwnerKind
from sessionwatch.journal.entries import EntryKind, JournalEntry, R, parse_entry
from sessionwatch.journal.file import note
from sessionwatch.journal.history import RunHistory, RunSummary, ending, history_of
from sessionwatch.journal.records import Fate
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.run import EndReason
from sessionwatch.model.text import Message, msg
from sessionwatch.reports import incidents
from sessionwatch.reports.net_change import NetChange, net_change
from sessionwatch.reports.task_fold import RunTasks, run_tasks
from sessionwatch.reports.tasks import CheckResult, RunTask
from sessionwatch.state import path_string
from sessionwatch.system.files import parse
from sessionwatch.system.locks import is_running

RUNS_ANSWERED = 3
"""An answer goes to this many runs, since a rerun that finds the task still blocked asks again."""
# Most of a run's lines are the steps of each send, so lines are sifted before they are parsed.
_SENDING = re.compile(rb'"kind": "(?:asked|sent|proven|notice)"')
_KEPT_NOTICE = re.compile(rb'"is_pause"|"key": ')
_STILL_LISTED = (Fate.OPEN, Fate.PARKED, Fate.SKIPPED)
_AFTERWARDS = (
    EntryKind.RUN_SEEN,
    EntryKind.ANSWERED,
    EntryKind.UNDO,
    EntryKind.REDO,
    EntryKind.VERDICT,
    EntryKind.BROUGHT_BACK,
)


class Report(NamedTuple):
    run: str
    agent: str | None
    started_at: float
    ended_at: float | None
    """None while it runs. For a run whose process died, when it was last heard of."""
    reason: EndReason | None
    text: Message
    is_seen: bool
    is_partial: bool
    """The journal no longer holds its beginning."""

    list_file: str | None
    """The list that it kept to."""
    tasks: tuple[RunTask, ...]
    """Every task that it worked on or set aside."""
    tasks_done: tuple[RunTask, ...]
    account: tuple[RunTask, ...]
    """Every task that was open at the start, added or worked on, with its fate."""
    lost_tasks: tuple[str, ...]
    """After "tasks-lost": their labels."""
    lost_list: tuple[str, str] | None
    """After "tasks-lost": the list's path, and the last tree in which it had those tasks."""

    root: Path | None
    """The folder of its first restore point. None if it had none."""
    changes: tuple[Change, ...]
    """Everyone's, in order."""
    change: NetChange
    """The files and counts of its tasks and saves, without what is shelved."""
    commits: tuple[records.Commit, ...]
    head: str | None
    """The commit that it left checked out."""
    check_at_start: CheckResult | None
    last_check: CheckResult | None
    blamed: int | None
    """After "check-failed": the key of the task whose work leaves the check failing."""

    questions: tuple[str, ...]
    needs_you: tuple[str, ...]
    open_dialog: str | None
    """What the dialog asked that was open when it ended; empty if the client did not tell."""
    warnings: tuple[incidents.RunWarning, ...]
    declined: tuple[records.DialogDeclined, ...]
    last_message: str | None

    errors: tuple[str, ...]
    compactions: int
    unsaved_compactions: int
    limit: incidents.LimitHit | None
    waits: tuple[tuple[Message, float], ...]
    waiting: tuple[Message, float] | None
    """What a run that is under way waits for, and since when."""

    project: Path | None = None
    """Where it started, which can be another worktree. A stored run may lack that."""
    other_unread: tuple[RunSummary, ...] = ()
    """The project's other runs that have ended unread, newest first."""

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.change.files)

    @property
    def tasks_not_done(self) -> tuple[RunTask, ...]:
        """Those that it set aside or left unfinished, and any that has left the list but has a change."""
        return tuple(
            it for it in self.tasks if it.fate in _STILL_LISTED or (it.every_change and not it.is_done)
        )

    @property
    def own_changes(self) -> tuple[Change, ...]:
        """What is surely the work of its tasks and saves, without what is shelved."""
        return _own_changes(self.changes, self.account)

    @property
    def whole_changes(self) -> tuple[Change, ...]:
        """Those that `change` adds up: `own_changes`, or in a run stored with no owners, all that changed."""
        own = self.own_changes
        if not self.root or net_change(own).spans == self.change.spans:
            return own
        return tuple(Change(self.root, *span) for span in self.change.spans)

    @property
    def waited_seconds(self) -> float:
        return sum(seconds for _, seconds in self.waits)

    @property
    def unread(self) -> RunSummary | None:
        """The newest of the project's runs that has ended and has not been read."""
        if self.reason and not self.is_seen:
            return RunSummary(self.run, self.agent, self.reason, self.text)
        return self.other_unread[0] if self.other_unread else None

    def tasks_with(self, keys: Sequence[int | None]) -> list[RunTask]:
        return [task for task in self.account if task.key in keys] if keys else []

    def is_list(self, path: str) -> bool:
        """Whether a changed file is the run's list, or lies in it if that is a folder."""
        if not (self.root and self.list_file):
            return False
        return (self.root / path).is_relative_to((self.project or self.root) / self.list_file)

    def task_with_id(self, name: str) -> RunTask | None:
        """By its id, or by a heading such as `Task 3`, in either case."""
        name = name.strip()
        alike = (it for it in self.tasks if it.name and it.name.casefold() == name.casefold())
        return next((it for it in self.tasks if it.name == name), None) or next(alike, None)

    def task_named(self, name: str) -> RunTask | None:
        """An id wins over a number in the report."""
        numbered = (it for it in self.tasks if str(it.number) == name.strip())
        return self.task_with_id(name) or next(numbered, None)

    def with_tasks(self, change: Callable[[RunTask], RunTask]) -> "Report":
        """With each of its tasks replaced by what `change` makes of it."""
        new = {id(it): it for it in (*self.account, *self.tasks_done)}
        new = {identity: change(task) for identity, task in new.items()}
        tasks, done, account = (
            tuple(new[id(it)] for it in group) for group in (self.tasks, self.tasks_done, self.account)
        )
        return self._replace(tasks=tasks, tasks_done=done, account=account)


def fold_run(entries: Sequence[JournalEntry], *, is_alive: bool) -> Report:
    """`entries` are those of one run, and at least one."""
    tasks, events = run_tasks(entries), [it for it in entries if it.kind not in _AFTERWARDS] or entries
    end = next((it for it in reversed(entries) if it.kind is EntryKind.RUN_ENDED), None)
    ended = (end and end.read(records.RunEnded)) or records.RunEnded(None)
    reason, text = ending(end, is_alive)
    # Whoever finds a dead run may record its end much later.
    heard = [it for it in events if it is not end] or events
    last = end if end and reason is not EndReason.INTERRUPTED else heard[-1]

    turns, checks = _all(entries, records.TurnEnded), _all(entries, records.Checked)
    said = [*filter(None, [*(it.last_message for it in turns), ended.last_message])]
    first_point = next(iter(_all(entries, records.FirstPoint)), records.FirstPoint("", ""))
    compactions, questions = _all(entries, records.Compacted), incidents.questions_in(entries)
    waits = incidents.waits_in(entries)
    if (waiting := incidents.unfinished_wait(entries)) and reason:
        waits.append((waiting[0], round(last.at - waiting[1])))
    return Report(
        run=entries[0].run or "",
        agent=next((it.agent for it in reversed(events) if it.agent), None),
        started_at=entries[0].at,
        ended_at=last.at if reason else None,
        reason=reason,
        text=text,
        is_seen=bool(reason and _all(entries, records.RunSeen)),
        is_partial=not any(it.kind is EntryKind.RUN_STARTED for it in entries),
        list_file=next((it.file for it in reversed(_all(entries, records.Terms))), None),
        tasks=tasks.worked_on,
        tasks_done=tasks.done,
        account=tasks.account,
        lost_tasks=ended.lost,
        lost_list=(path, ended.list_tree) if (path := path_string(ended.list)) and ended.list_tree else None,
        root=Path(root) if (root := path_string(first_point.root)) else None,
        changes=tasks.changes,
        change=_whole_change(entries, tasks, first_point, ended),
        commits=tuple(dict.fromkeys(_all(entries, records.Commit))),
        head=ended.head,
        check_at_start=next((CheckResult.of(it) for it in checks if it.is_at_start), None),
        last_check=next((CheckResult.of(it) for it in reversed(checks) if not it.is_at_start), None),
        blamed=ended.blamed.key,
        questions=questions,
        needs_you=incidents.left_for_the_user(ended, tasks, questions),
        open_dialog=ended.dialog if ended.is_at_dialog else None,
        warnings=incidents.warnings_in(entries),
        declined=tuple(_all(entries, records.DialogDeclined)),
        last_message=said[-1] if said else None,
        errors=tuple(error.error or str(it.text) for it in entries if (error := it.read(records.AgentError))),
        compactions=len(compactions),
        unsaved_compactions=sum(it.saved is False for it in compactions),
        limit=incidents.last_limit(entries, text, ended),
        waits=tuple(wait for wait in waits if wait[1] > 0),
        waiting=None if reason else waiting,
    )


def _all(entries: Iterable[JournalEntry], record: type[R]) -> list[R]:
    return [found for it in entries if (found := it.read(record)) is not None]


def _own_changes(changes: Sequence[Change], tasks: Sequence[RunTask]) -> tuple[Change, ...]:
    in_tree = {id(it) for task in tasks if not task.is_shelved for it in task.every_change}
    here = {id(it) for it in changes}
    in_tree |= here & {id(it) for task in tasks for it in task.finished}
    # Work that came off the shelf is new to the tree, though an earlier run did it.
    back = (it for task in tasks if task.was_brought_back for it in task.earlier if id(it) in in_tree - here)
    return tuple({id(it): it for it in back}.values()) + tuple(
        it for it in changes if id(it) in in_tree or (it.owner.kind is OwnerKind.SAVE and it.is_sure)
    )


def _whole_change(
    entries: Sequence[JournalEntry], tasks: RunTasks, first: records.FirstPoint, ended: records.RunEnded
) -> NetChange:
    if not first.tree:
        names = sorted({name for turn in _all(entries, records.TurnEnded) for name in turn.files})
        return NetChange((), tuple(map(ChangedFile, names)), len(names))
    # In a run that was stored with no owners, all that changed counts.
    has_owners = any("owner" in it.values for it in entries if it.kind is EntryKind.CHANGE)
    own = net_change(_own_changes(tasks.changes, tasks.account) if has_owners else tasks.changes)
    span = first.tree, ended.tree or ""
    if ended.files is None or not ended.tree or (has_owners and own.spans != (span,)):
        return own
    files = tuple(ChangedFile(*it) for it in ended.files)
    whole = Change(Path(first.root), *span, files=files, file_count=max(ended.file_count or 0, len(files)))
    return net_change([whole] if files else [])


class RunReader:
    """Reads the reports of one project. Asking again parses only what the journal has gained."""

    def __init__(self, project: Path | RunHistory) -> None:
        self.history = project if isinstance(project, RunHistory) else RunHistory.of(project)
        self._parsed: dict[bytes, JournalEntry | None] = {}
        self._report: Report | None = None

    def latest(self) -> Report | None:
        """Of the run that started last."""
        self._refresh()
        return self.read(run) if (run := self.history.latest) else None

    def read(self, run: str) -> Report | None:
        """None if no such run is kept."""
        is_alive = is_running(run)
        self._refresh()  # only now: it may have recorded its end just before it let go
        report = self._report
        if not report or report.run != run or is_alive == bool(report.reason):
            report = self._fold(run, is_alive)
        others = tuple(it for it in self.history.unread() if it.run != run)
        if report and report.other_unread != others:
            report = report._replace(other_unread=others)
        self._report = report
        return report

    def _refresh(self) -> None:
        if self.history.refresh():
            self._report = None

    def _fold(self, run: str, is_alive: bool) -> Report | None:
        lines, known = self.history.lines_of(run), self._parsed
        wanted = [not _SENDING.search(line) or bool(_KEPT_NOTICE.search(line)) for line in lines] + [True]
        # The last step of a send may be when the run was last heard of.
        lines = [line for at, line in enumerate(lines) if wanted[at] or wanted[at + 1]]
        self._parsed = {line: known.get(line) or parse_entry(parse(line)) for line in lines}
        if entries := [entry for line in lines if (entry := self._parsed[line])]:
            return fold_run(entries, is_alive=is_alive)._replace(project=self.history.project_of(run))
        return None


def latest_run(project: Path) -> Report | None:
    """The run that started last."""
    return RunReader(project).latest()


def task_key(project: Path, name: str) -> int | None:
    """The key of a task of the latest run, from its id or its number in the report."""
    report = latest_run(project)
    task = report and report.task_named(name)
    return task.key if task else None


def mark_seen(project: Path, run: str) -> None:
    """For a run that has ended. If that cannot be written, it goes on being offered."""
    note(history_of(project).project_of(run) or project, msg("you saw the report"), records.RunSeen(), run)


def record_answer(project: Path, key: int, text: str) -> None:
    """Stops the runs that parked this task from asking. Call once the answer has gone to the agent."""
    reader, answer = RunReader(history_of(project)), mask_command(text)
    for report in filter(None, map(reader.read, reader.history.runs[-RUNS_ANSWERED:])):
        if any(task.key == key and task.why and not task.answer for task in report.tasks):
            said = msg("You answered: {answer}", answer=answer)
            note(project, said, records.Answered(key, answer), report.run)
