"""Finds a project's runs in its journal and archive, by a byte search that parses few lines.

A run in a git worktree is also written to the journal of the repository's first checkout, and every
worktree reads that one too. So they share their reports, and a report outlives its worktree.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.config.values import main_checkout
from sessionwatch.journal.archive import (
    MILESTONE,
    OF_A_RUN,
    OF_A_TURN,
    OF_TASKS,
    entries_in,
    index_file,
    kept_lines,
    lines_in,
    merged,
    run_file,
    run_files,
    run_of,
    turns_file,
)
from sessionwatch.journal.changes import Change, read_changes
from sessionwatch.journal.entries import JournalEntry, parse_entry
from sessionwatch.journal.file import journal_file
from sessionwatch.journal.records import RunEnded
from sessionwatch.model.run import EndReason
from sessionwatch.model.text import Message, msg
from sessionwatch.state import files_by_age, path_string, state_folder
from sessionwatch.system.files import Signature, parse, signature
from sessionwatch.system.locks import is_running

_SEEN = MILESTONE + b'seen"'
_CHANGE, _FIRST_POINT = b'"kind": "change"', b'"kind": "restore-point"'
_KEYS = re.compile(re.escape(OF_TASKS) + rb"([-0-9, ]*)\]")


class RunSummary(NamedTuple):
    """How a run ended, which is all that a flag or a row needs."""

    run: str
    agent: str | None
    reason: EndReason | None
    text: Message
    is_seen: bool = False
    is_latest: bool = True

    @property
    def headline(self) -> Message:
        """An earlier run's reason would pass for that of the latest, or of the one under way."""
        if self.is_latest:
            return msg("Autopilot ended: {reason}", reason=self.text)
        return msg("An earlier run's report is unread.")


def ending(end: JournalEntry | None, is_alive: bool) -> tuple[EndReason | None, Message]:
    """Why a run ended, or None while it runs. `end` is its RUN_ENDED entry, if it has one."""
    if end and (ended := end.read(RunEnded)):
        return ended.reason or EndReason.INTERRUPTED, end.text
    if is_alive:
        return None, msg("autopilot is running")
    return EndReason.INTERRUPTED, msg("autopilot's own process died, or the machine was shut down")


class RunHistory:
    """The runs in a journal, and in the one that it shares. Asking again costs a stat of each."""

    def __init__(self, journal: str, shared: str | None = None) -> None:
        self.journal = journal
        self.journals = (journal,) if shared in (None, journal) else (journal, str(shared))
        self._signatures: list[Signature] | None = None
        self._milestones: dict[str, list[bytes]] = {}
        self._latest_here: str | None = None
        self._endings: dict[bytes, tuple[str | None, EndReason | None, Message] | None] = {}

    @classmethod
    def of(cls, project: Path) -> "RunHistory":
        """Not yet read: call `refresh`."""
        return cls(journal_file(project), journal_file(main_checkout(project)))

    def refresh(self) -> bool:
        """Whether anything was written since the last call."""
        if not self._has_changed():
            return False
        self._signatures, found = list(map(signature, self.journals)), dict[str, list[bytes]]()
        own, *shared = (kept_lines(it, MILESTONE, [index_file(it)]) for it in self.journals)
        for line in merged(own, shared[0]) if shared else own:
            found.setdefault(run_of(line), []).append(line)
        self._milestones = {run: lines for run, lines in found.items() if run and _shows_a_run(lines)}
        if not self._milestones and (last := lines_in(self.journal, OF_A_RUN)[-1:]):
            # An early release dropped the start of a long run.
            self._milestones = {run_of(last[0]): found.get(run_of(last[0]), last)}
        here = {run_of(line) for line in own if _SEEN not in line}
        self._latest_here = next((run for run in reversed(self._milestones) if run in here), None)
        return True

    def _has_changed(self) -> bool:
        return self._signatures != list(map(signature, self.journals))

    @property
    def runs(self) -> list[str]:
        """Their ids as of the last `refresh`, in the order in which they started."""
        return list(self._milestones)

    @property
    def latest(self) -> str | None:
        """The run that started last. A worktree prefers its own, since others may run beside it."""
        return self._latest_here or next(reversed(self._milestones), None)

    def project_of(self, run: str) -> Path | None:
        """Where it started. A stored run may lack that."""
        named = path_string(parse(self._milestones[run][0]).get("project")) if run in self._milestones else ""
        return Path(named) if named else None

    @property
    def project(self) -> Path | None:
        """The folder whose journal this is, or else the worktree of its latest run."""
        known = [*filter(None, map(self.project_of, reversed(self._milestones)))]
        return next((it for it in known if journal_file(it) == self.journal), known[0] if known else None)

    def lines_of(self, run: str) -> list[bytes]:
        marker = OF_A_RUN + run.encode(errors="replace") + b'"'
        return self._lines(marker, lambda journal: [run_file(journal, run)])

    def runs_with(self, keys: Collection[int]) -> list[str]:
        """Those in which any of these tasks had a Change, was shelved or brought back, oldest first."""
        wanted = {str(key).encode() for key in keys}
        lines = self._lines(OF_TASKS, run_files) if wanted and len(self._milestones) > 1 else ()
        named = ((line, _KEYS.search(line)) for line in lines)
        runs = {run_of(line) for line, it in named if it and not wanted.isdisjoint(it[1].split(b", "))}
        return [run for run in self._milestones if run in runs]

    def changes(self) -> list[Change]:
        """Every Change that is kept, by day and by night, oldest first."""
        return sorted(read_changes(entries_in(self.change_lines())), key=lambda it: it.at)

    def change_lines(self) -> list[bytes]:
        """The lines of `changes`, and of the runs' first points. In no order."""
        points = self._lines(_FIRST_POINT, run_files)
        return points + self._lines(_CHANGE, lambda journal: [turns_file(journal), *run_files(journal)])

    def _lines(self, marker: bytes, archived: Callable[[str], Iterable[Path]]) -> list[bytes]:
        lines: list[bytes] = []
        for journal in self.journals:
            lines = merged(lines, kept_lines(journal, marker, archived(journal)))
        return lines

    def unread(self) -> Iterator[RunSummary]:
        """The runs that have ended and whose report nobody has opened, newest first."""
        for run, lines in reversed(self._milestones.items()):
            if any(_SEEN in line for line in lines):
                continue
            if lines[-1] not in self._endings:
                last = parse_entry(parse(lines[-1]))
                self._endings[lines[-1]] = last and (last.agent, *ending(last, is_alive=True))
            if (ended := self._endings[lines[-1]]) is None:
                continue
            agent, reason, text = ended
            if reason is None:
                # A run records its end just before it lets go of its lock, so we may not have read that yet.
                if is_running(run) or self._has_changed():
                    continue
                reason, text = ending(None, is_alive=False)
            yield RunSummary(run, agent, reason, text, is_latest=run == self.latest)


def _shows_a_run(lines: Sequence[bytes]) -> bool:
    return any(_SEEN not in line and line.endswith(b"}\n") for line in lines)


def history_of(project: Path) -> RunHistory:
    history = RunHistory.of(project)
    history.refresh()
    return history


def every_history() -> Iterator[RunHistory]:
    """Of each project that has had a run, the latest active first. A worktree's runs are in two."""
    for _, path in files_by_age(state_folder("journal")):
        if path.endswith(".jsonl") and (history := RunHistory(path)).refresh() and history.runs:
            yield history


def unread_run(project: Path) -> RunSummary | None:
    """The newest run that has ended unread, even if a later one has started."""
    return next(history_of(project).unread(), None)


def turn_lines(project: Path) -> list[bytes]:
    """The lines that belong to one of the user's turns, oldest first. Each worktree has its own turns."""
    journal = journal_file(project)
    return kept_lines(journal, OF_A_TURN, [turns_file(journal)])
