"""Finds a project's runs in its journal and archive, by a byte search that parses few lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.journal.entries import EntryKind, JournalEntry, parse_entry
from sessionwatch.journal.file import (
    MILESTONE,
    OF_A_RUN,
    OF_A_TURN,
    index_file,
    journal_file,
    lines_in,
    merged,
    run_file,
    run_of,
    turns_file,
)
from sessionwatch.model.run import EndReason
from sessionwatch.model.text import Message, msg
from sessionwatch.state import files_by_age, path_string, state_folder
from sessionwatch.system.files import Signature, parse, signature
from sessionwatch.system.locks import is_running

_SEEN = MILESTONE + b'seen"'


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
    """`end` is the run's RUN_ENDED entry, if it has one."""
    if end:
        reason = next((it for it in EndReason if it == end.values.get("reason")), EndReason.INTERRUPTED)
        return reason, end.text
    if is_alive:
        return None, msg("autopilot is running")
    return EndReason.INTERRUPTED, msg("autopilot's own process died, or the machine was shut down")


class RunHistory:
    """The runs of one journal file. Asking again costs a stat, unless the journal has changed."""

    def __init__(self, journal: str) -> None:
        self.journal = journal
        self._signature: Signature | bool = False
        self._milestones: dict[str, list[bytes]] = {}
        self._ends: dict[bytes, JournalEntry | None] = {}

    def refresh(self) -> bool:
        """Whether the journal has changed since the last call."""
        if (current := signature(self.journal)) == self._signature:
            return False
        self._signature, found = current, dict[str, list[bytes]]()
        for line in self._lines(MILESTONE, index_file(self.journal)):
            found.setdefault(run_of(line), []).append(line)
        self._milestones = {run: lines for run, lines in found.items() if run and _shows_a_run(lines)}
        if not self._milestones and (last := lines_in(self.journal, OF_A_RUN)[-1:]):
            # An earlier release dropped the start of a long run.
            self._milestones = {run_of(last[0]): found.get(run_of(last[0]), last)}
        return True

    @property
    def runs(self) -> list[str]:
        """Their ids as of the last `refresh`, in the order in which they started."""
        return list(self._milestones)

    def lines_of(self, run: str) -> list[bytes]:
        return self._lines(OF_A_RUN + run.encode(errors="replace") + b'"', run_file(self.journal, run))

    def unread(self) -> Iterator[RunSummary]:
        """The runs that have ended and whose report nobody has opened, newest first."""
        for run, lines in reversed(self._milestones.items()):
            if any(_SEEN in line for line in lines):
                continue
            if lines[-1] not in self._ends:
                last = parse_entry(parse(lines[-1]))
                self._ends[lines[-1]] = last and last._replace(values={"reason": last.values.get("reason")})
            if last := self._ends[lines[-1]]:
                end = last if last.kind is EntryKind.RUN_ENDED else None
                # A run records its end just before it lets go of its lock, so we may not have read that yet.
                if end or not (is_running(run) or signature(self.journal) != self._signature):
                    yield RunSummary(
                        run, last.agent, *ending(end, is_alive=False), is_latest=run == self.runs[-1]
                    )

    @property
    def project(self) -> Path | None:
        """As its latest run recorded it. Earlier releases did not."""
        named = (parse(lines[0]).get("project") for lines in reversed(self._milestones.values()))
        return next((Path(path) for path in map(path_string, named) if path), None)

    def _lines(self, marker: bytes, archived: Path) -> list[bytes]:
        """Newest file first: a line that moves meanwhile goes to a file that is still to be read."""
        lines: list[bytes] = []
        for path in (self.journal, f"{self.journal}.1", archived):
            lines = merged(lines_in(path, marker), lines)
        return lines


def _shows_a_run(lines: Sequence[bytes]) -> bool:
    return any(_SEEN not in line and line.endswith(b"}\n") for line in lines)


def history_of(project: Path) -> RunHistory:
    history = RunHistory(journal_file(project))
    history.refresh()
    return history


def turn_lines(project: Path) -> list[bytes]:
    """The lines that belong to one of the user's turns, oldest first."""
    journal = journal_file(project)
    return RunHistory(journal)._lines(OF_A_TURN, turns_file(journal))


def every_history() -> Iterator[RunHistory]:
    """Of each project that has had a run, the latest active first."""
    for _, path in files_by_age(state_folder("journal")):
        if path.endswith(".jsonl") and (history := RunHistory(path)).refresh() and history.runs:
            yield history


def unread_run(project: Path) -> RunSummary | None:
    """The newest run that has ended unread, even if a later one has started."""
    return next(history_of(project).unread(), None)
