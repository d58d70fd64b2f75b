"""What an autopilot run did, folded from the journal."""

import contextlib
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge.store import number, string
from sessionwatch.core.message import Message, msg
from sessionwatch.core.run import EndReason
from sessionwatch.journal.entries import EntryKind, JournalEntry, parse_entry
from sessionwatch.journal.file import JournalReader, append
from sessionwatch.journal.runs import is_running
from sessionwatch.journal.tasks_done import CheckResult, Commit, TaskDone, check_of, commit_of, tasks_done
from sessionwatch.system.lines import parse

# Most of a journal is other runs and the steps of each send, so lines are sifted before they are parsed.
_RUN = re.compile(rb'"run": ?"([^"]+)"')
_SENDING = re.compile(rb'"kind": ?"(?:asked|sent|proven|notice)"')
_PAUSE = b'"is_pause"'
_STARTED = re.compile(rb'"kind": ?"run-started"')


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
    tasks_done: tuple[TaskDone, ...]
    commits: tuple[Commit, ...]
    last_check: CheckResult | None
    questions: tuple[str, ...]
    needs_you: tuple[str, ...]
    errors: tuple[str, ...]
    compactions: int
    unsaved_compactions: int
    waits: tuple[tuple[Message, float], ...]
    files: tuple[str, ...]
    last_message: str | None
    waiting: tuple[Message, float] | None = None
    """What a run that is under way waits for, and since when."""
    open_dialog: str | None = None
    """What the dialog asked that was open when it ended; empty if the client did not tell."""

    @property
    def waited_seconds(self) -> float:
        return sum(seconds for _, seconds in self.waits)


def fold_run(entries: Sequence[JournalEntry], *, is_alive: bool) -> Report:
    """`entries` are those of one run, and at least one."""
    of: dict[EntryKind, list[JournalEntry]] = {kind: [] for kind in EntryKind}
    for entry in entries:
        of[entry.kind].append(entry)
    events = [entry for entry in entries if entry.kind is not EntryKind.RUN_SEEN] or entries
    end = of[EntryKind.RUN_ENDED][-1] if of[EntryKind.RUN_ENDED] else None
    reason, text = _ending(end, is_alive)
    # Whoever finds a dead run may record its end much later.
    heard = [entry for entry in events if entry is not end] or events
    last = end if end and reason is not EndReason.INTERRUPTED else heard[-1]
    said = [it.values["last_message"] for it in events if string(it.values.get("last_message"))]
    questions = (string(entry.values.get("question")) for entry in of[EntryKind.QUESTION])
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
        tasks_done=tuple(tasks_done(entries)),
        commits=tuple(dict.fromkeys(map(commit_of, of[EntryKind.COMMIT]))),
        last_check=check_of(of[EntryKind.CHECK][-1]) if of[EntryKind.CHECK] else None,
        questions=tuple(dict.fromkeys(filter(None, questions))),
        needs_you=_strings([end] if end else [], "needs_you"),
        errors=tuple(string(entry.values.get("error")) or str(entry.text) for entry in of[EntryKind.ERROR]),
        compactions=len(of[EntryKind.COMPACTION]),
        unsaved_compactions=sum(entry.values.get("saved") is False for entry in of[EntryKind.COMPACTION]),
        waits=tuple(wait for wait in waits if wait[1] > 0),
        files=tuple(sorted(_strings(events, "files"))),
        last_message=said[-1] if said else None,
        waiting=None if reason else waiting,
        open_dialog=string(end.values.get("dialog")) if end and end.values.get("is_at_dialog") else None,
    )


def _ending(end: JournalEntry | None, is_alive: bool) -> tuple[EndReason | None, Message]:
    if end:
        reason = next((it for it in EndReason if it == end.values.get("reason")), EndReason.INTERRUPTED)
        return reason, end.text
    if is_alive:
        return None, msg("autopilot is running")
    return EndReason.INTERRUPTED, msg("autopilot's own process died, or the machine was shut down")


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
    """Follows a project's latest run. Asking again costs only what the journal has gained."""

    def __init__(self, project: Path) -> None:
        self._journal = JournalReader(project)
        self._run: bytes | None = None
        self._entries: list[JournalEntry] = []
        self._report: Report | None = None

    def latest(self) -> Report | None:
        has_news = self._read()
        if not self._entries:
            return None
        is_alive = is_running(string(self._entries[0].values.get("run")))
        if not is_alive:
            has_news |= self._read()  # it may have recorded its end just before it let go
        if has_news or self._report is None or is_alive == bool(self._report.reason):
            self._report = fold_run(self._entries, is_alive=is_alive)
        return self._report

    def _read(self) -> bool:
        lines = [(found[1], line) for line in self._journal.read_lines() if (found := _RUN.search(line))]
        starts = (run for run, line in reversed(lines) if _STARTED.search(line) and _parsed(line))
        any_run = (run for run, line in reversed(lines) if _parsed(line))
        run = next(starts, None) or self._run or next(any_run, None)
        if run != self._run:
            self._run, self._entries = run, []
        own = [line for its_run, line in lines if its_run == run]
        # The last line of any kind tells when the run was last heard of.
        wanted = [line for line in own if line is own[-1] or _PAUSE in line or not _SENDING.search(line)]
        self._entries += filter(None, map(_parsed, wanted))
        return bool(own)


def _parsed(line: bytes) -> JournalEntry | None:
    return parse_entry(parse(line))


def latest_run(project: Path) -> Report | None:
    """The run that started last."""
    return RunReader(project).latest()


def mark_seen(project: Path, run: str) -> None:
    """For a run that has ended."""
    with contextlib.suppress(OSError):  # then it goes on being offered
        append(
            project,
            JournalEntry(time.time(), EntryKind.RUN_SEEN, msg("you saw the report"), values={"run": run}),
        )
