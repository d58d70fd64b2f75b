"""The fold."""

import contextlib
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.changes import (
    ChangedFile,
    NetChange,
    Stretch,
    change_of,
    combined,
    stretch_of,
    whole,
)
from sessionwatch.journal.entries import EntryKind, JournalEntry, parse_entry
from sessionwatch.journal.file import append, journal_file
from sessionwatch.journal.history import RunHistory, RunSummary, ending
from sessionwatch.journal.records import Checked, Commit
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.gauges import plausible_time
from sessionwatch.model.run import EndReason
from sessionwatch.model.text import Message, msg
from sessionwatch.reports.tasks import CheckResult, RunTask, run_tasks
from sessionwatch.state import number, path_string, string
from sessionwatch.system.files import parse
from sessionwatch.system.locks import is_running

# SEAM What a run asked of the user or wants them to look at: questions, warnings, refusals and limits.


class RunWarning(NamedTuple):
    text: Message
    about: str
    file: str | None
    key: int | None


class DeclinedCall(NamedTuple):
    tool: str
    target: str | None
    rule: str | None
    """The permission rule that would allow it next time."""
    task: str | None


class LimitHit(NamedTuple):
    text: Message
    name: str | None
    resets_at: float | None


def warning_of(entry: JournalEntry) -> RunWarning:
    values = entry.values
    return RunWarning(
        entry.text, string(values.get("about")), string(values.get("file")) or None, whole(values.get("key"))
    )


def declined_of(entry: JournalEntry) -> DeclinedCall:
    tool, *rest = (string(entry.values.get(name)) for name in DeclinedCall._fields)
    return DeclinedCall(tool, *(it or None for it in rest))


def last_limit(limits: Sequence[JournalEntry], end: JournalEntry | None) -> LimitHit | None:
    """The limit that ended the run, else the last one that it met."""
    entry = end if end and end.values.get("limit") else limits[-1] if limits else None
    if entry is None:
        return None
    name, resets_at = string(entry.values.get("limit")), plausible_time(entry.values.get("resets_at"))
    return LimitHit(entry.text, name or None, resets_at)


def each_once(texts: Iterable[str], known: Iterable[str] = ()) -> tuple[str, ...]:
    """Earlier releases recorded three questions as "A", "A; B" and "A; B; C"."""
    found, known = dict[str, None](), list(known)
    for text in filter(None, texts):
        while first := next((it for it in (*found, *known) if text.startswith(f"{it}; ")), None):
            found[first], text = None, text[len(first) + 2 :]
        found[text] = None
    return tuple(filter(None, found))


# SEAM What an autopilot run did, folded from the journal.

# Most of a run's lines are the steps of each send, so lines are sifted before they are parsed.
_SENDING = re.compile(rb'"kind": "(?:asked|sent|proven|notice)"')
_KEPT_NOTICE = re.compile(rb'"is_pause"|"key": ')
_AFTERWARDS = (EntryKind.RUN_SEEN, EntryKind.ANSWERED, EntryKind.UNDO, EntryKind.REDO, EntryKind.VERDICT)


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
    tasks_done: tuple[RunTask, ...]
    commits: tuple[Commit, ...]
    last_check: CheckResult | None
    questions: tuple[str, ...]
    needs_you: tuple[str, ...]
    errors: tuple[str, ...]
    compactions: int
    unsaved_compactions: int
    waits: tuple[tuple[Message, float], ...]
    change: NetChange
    """From its first restore point to its last, so with any edits that the user made meanwhile."""
    last_message: str | None
    waiting: tuple[Message, float] | None = None
    """What a run that is under way waits for, and since when."""
    open_dialog: str | None = None
    """What the dialog asked that was open when it ended; empty if the client did not tell."""
    tasks: tuple[RunTask, ...] = ()
    """Every task that it worked on or set aside."""
    stretches: tuple[Stretch, ...] = ()
    check_at_start: CheckResult | None = None
    warnings: tuple[RunWarning, ...] = ()
    declined: tuple[DeclinedCall, ...] = ()
    limit: LimitHit | None = None
    root: Path | None = None
    """The folder that its restore points are of. None if it had none."""
    head: str | None = None
    """The commit that it left checked out."""
    lost_list: tuple[str, str] | None = None
    """After "tasks-lost": the list's path, and the last tree in which it had those tasks."""
    other_unread: tuple[RunSummary, ...] = ()
    """The project's other runs that have ended unread, newest first."""
    lost_tasks: tuple[str, ...] = ()
    """After "tasks-lost": their labels."""
    account: tuple[RunTask, ...] = ()
    """Every task that was open at the start, added or worked on, with its fate."""

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.change.files)

    @property
    def unread(self) -> RunSummary | None:
        """The newest of the project's runs that has ended and has not been read."""
        if self.reason and not self.is_seen:
            return RunSummary(self.run, self.agent, self.reason, self.text)
        return self.other_unread[0] if self.other_unread else None

    def task_named(self, name: str) -> RunTask | None:
        """By its number in the report, or its id in either case."""
        name = name.strip()
        return (
            next((it for it in self.tasks if str(it.number) == name), None)
            or next((it for it in self.tasks if it.id == name), None)
            or next((it for it in self.tasks if it.id and it.id.casefold() == name.casefold()), None)
        )

    @property
    def waited_seconds(self) -> float:
        return sum(seconds for _, seconds in self.waits)


def fold_run(entries: Sequence[JournalEntry], *, is_alive: bool) -> Report:
    """`entries` are those of one run, and at least one."""
    of: dict[EntryKind, list[JournalEntry]] = {kind: [] for kind in EntryKind}
    for entry in entries:
        of[entry.kind].append(entry)
    events = [entry for entry in entries if entry.kind not in _AFTERWARDS] or entries
    end = of[EntryKind.RUN_ENDED][-1] if of[EntryKind.RUN_ENDED] else None
    reason, text = ending(end, is_alive)
    # Whoever finds a dead run may record its end much later.
    heard = [entry for entry in events if entry is not end] or events
    last = end if end and reason is not EndReason.INTERRUPTED else heard[-1]
    said = [it.values["last_message"] for it in events if string(it.values.get("last_message"))]
    asking = (EntryKind.QUESTION, EntryKind.PARKED)
    asked = (it.values for it in entries if it.kind in asking and it.values.get("why") in (None, "question"))
    questions = each_once(string(values.get("question")) for values in asked)
    (tasks, done, account), ended = run_tasks(entries), end.values if end else {}
    left = each_once(_strings([end] if end else [], "needs_you"), questions)
    still_asked = [it.question for it in tasks if it.why == "question" and it.question and not it.answer]
    every_check = [check for it in of[EntryKind.CHECK] if (check := it.read(Checked))]
    checks = [it for it in every_check if not it.is_at_start]
    first_checks = [it for it in every_check if it.is_at_start]
    start = of[EntryKind.RESTORE_POINT][0].values if of[EntryKind.RESTORE_POINT] else {}
    lost_list = path_string(ended.get("list")), string(ended.get("list_tree"))
    waits = [(_cause(entry), number(entry.values.get("seconds")) or 0) for entry in of[EntryKind.WAITED]]
    if (waiting := _unfinished_wait(entries)) and reason:
        waits.append((waiting[0], round(last.at - waiting[1])))
    return Report(
        run=string(entries[0].values.get("run")),
        agent=events[-1].agent,
        started_at=entries[0].at,
        ended_at=last.at if reason else None,
        reason=reason,
        text=text,
        is_seen=bool(reason and of[EntryKind.RUN_SEEN]),
        is_partial=not of[EntryKind.RUN_STARTED],
        tasks_done=tuple(done),
        commits=tuple(dict.fromkeys(commit for it in entries if (commit := it.read(Commit)))),
        last_check=CheckResult.of(checks[-1]) if checks else None,
        questions=questions,
        needs_you=each_once((*left, *(it for it in still_asked if not any(it in text for text in left)))),
        errors=tuple(string(entry.values.get("error")) or str(entry.text) for entry in of[EntryKind.ERROR]),
        compactions=len(of[EntryKind.COMPACTION]),
        unsaved_compactions=sum(entry.values.get("saved") is False for entry in of[EntryKind.COMPACTION]),
        waits=tuple(wait for wait in waits if wait[1] > 0),
        change=_whole_change(events, string(start.get("tree")), end),
        last_message=said[-1] if said else None,
        waiting=None if reason else waiting,
        open_dialog=string(end.values.get("dialog")) if end and end.values.get("is_at_dialog") else None,
        tasks=tasks,
        account=account,
        stretches=tuple(map(stretch_of, of[EntryKind.CHANGE])),
        check_at_start=CheckResult.of(first_checks[0]) if first_checks else None,
        warnings=tuple(dict.fromkeys(map(warning_of, of[EntryKind.WARNING]))),
        declined=tuple(map(declined_of, of[EntryKind.DECLINED])),
        limit=last_limit(of[EntryKind.LIMIT], end),
        root=Path(root) if (root := path_string(start.get("root"))) else None,
        head=string(ended.get("head")) or None,
        lost_list=lost_list if all(lost_list) else None,
        lost_tasks=_strings([end] if end else [], "lost"),
    )


def _whole_change(entries: Sequence[JournalEntry], first_tree: str, end: JournalEntry | None) -> NetChange:
    if not first_tree:
        names = sorted(_strings(entries, "files"))
        return NetChange((), tuple(map(ChangedFile, names)), len(names))
    if end and (last_tree := string(end.values.get("tree"))):
        return change_of(end, first_tree, last_tree)
    steps = [it for it in entries if it.kind is EntryKind.CHANGE]
    parts = [change_of(it, string(it.values.get("before")), string(it.values.get("after"))) for it in steps]
    change = combined(parts)
    spans = ((first_tree, change.spans[-1][1]),) if change.spans else ()
    return change._replace(spans=spans, is_exact=change.is_exact and change.spans == spans)


def _unfinished_wait(entries: Sequence[JournalEntry]) -> tuple[Message, float] | None:
    for entry in reversed(entries):
        if entry.kind in (EntryKind.WAITED, EntryKind.CHECK):
            break
        if entry.values.get("is_pause"):
            return _cause(entry), entry.at
    return None


def _cause(entry: JournalEntry) -> Message:
    """The log says "waited: X"; under the report's own heading, X is enough."""
    match entry.text.values:
        case (("reason", Message() as reason),):
            return reason
    return entry.text


def _strings(entries: Sequence[JournalEntry], name: str) -> tuple[str, ...]:
    lists = (found for entry in entries if isinstance(found := entry.values.get(name), list))
    return tuple(dict.fromkeys(item for items in lists for item in items if string(item)))


class RunReader:
    """Reads the reports of one project. Asking again parses only what the journal has gained."""

    def __init__(self, project: Path | RunHistory) -> None:
        self.history = project if isinstance(project, RunHistory) else RunHistory(journal_file(project))
        self._parsed: dict[bytes, JournalEntry | None] = {}
        self._report: Report | None = None

    def latest(self) -> Report | None:
        """Of the run that started last."""
        self._refresh()
        return self.read(self.history.runs[-1]) if self.history.runs else None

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
        entries = [entry for line in lines if (entry := self._parsed[line])]
        return fold_run(entries, is_alive=is_alive) if entries else None


def latest_run(project: Path) -> Report | None:
    """The run that started last."""
    return RunReader(project).latest()


def task_key(project: Path, name: str) -> int | None:
    """The key of a task of the latest run, from its id or its number in the report."""
    report = latest_run(project)
    task = report and report.task_named(name)
    return task.key if task else None


def mark_seen(project: Path, run: str) -> None:
    """For a run that has ended."""
    with contextlib.suppress(OSError):  # then it goes on being offered
        append(
            project,
            JournalEntry(time.time(), EntryKind.RUN_SEEN, msg("you saw the report"), values={"run": run}),
        )


# SEAM Ties the user's answer to the run that parked the task, so that its report stops asking.

RUNS_SEARCHED = 3
"""A rerun that finds the task still blocked asks the same question again."""


def record_answer(project: Path, key: int, text: str) -> None:
    """Call once the answer has gone to the agent. `key` is the task's."""
    reader, answer = RunReader(project), mask_secrets(text)[0]
    reader.history.refresh()
    for report in filter(None, map(reader.read, reader.history.runs[-RUNS_SEARCHED:])):
        if any(task.key == key and task.why and not task.answer for task in report.tasks):
            values = {"run": report.run, "key": key, "answer": answer}
            said = msg("You answered: {answer}", answer=answer)
            with contextlib.suppress(OSError):  # the agent has it all the same
                append(project, JournalEntry(time.time(), EntryKind.ANSWERED, said, values=values))
