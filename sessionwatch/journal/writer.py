"""This process's access."""

import contextlib
import os
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from sessionwatch.config.values import main_checkout
from sessionwatch.journal import file
from sessionwatch.journal.archive import entries_in
from sessionwatch.journal.entries import EntryKind, JournalEntry, Record, stored_values
from sessionwatch.journal.file import project_key
from sessionwatch.journal.history import RunHistory
from sessionwatch.journal.records import Step
from sessionwatch.model.orders import Outcome, Status
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, cannot_write, msg
from sessionwatch.state import load, save, state_file, string, tables
from sessionwatch.system.files import Signature, signature

# SEAM This process's access to the journal: it writes entries, and follows what every process has written.

MAX_ENTRIES = 100
MAX_BYTES = file.MAX_BYTES
RECALLED_BYTES = 48 << 10
_KINDS = {
    Status.WAITING: EntryKind.NOTICE,
    Status.SENT: EntryKind.SENT,
    Status.DELIVERED: EntryKind.PROVEN,
    Status.FAILED: EntryKind.FAILED,
    Status.NOTICE: EntryKind.NOTICE,
}
_STATUSES = {kind: status for status, kind in _KINDS.items()} | dict.fromkeys(
    (EntryKind.RUN_STARTED, EntryKind.RUN_ENDED), Status.NOTICE
)


def _sharing(project: Path | None) -> frozenset[Path]:
    """The projects whose journals get a run in this one."""
    return frozenset({project, main_checkout(project)} if project else ())


class Journal:
    """Stamps each entry with the agent, the conversation and the run, and appends it to the project's file.

    It is also how an asker learns the outcome of a request that another process carried out. An entry that
    cannot be written is still shown by this process.
    """

    def __init__(self) -> None:
        self.entries: tuple[Outcome, ...] = ()
        """What has come of anyone's requests to this agent since we began to look."""
        self.recent: tuple[JournalEntry, ...] = ()
        """The project's latest entries of every kind, also from before we began."""
        self.failure: Message | None = None
        """Why the latest entry could not be written."""
        self.sources: frozenset[Path] = frozenset()
        self.project: Path | None = None
        self.now = 0.0
        self.agent: str | None = None
        self.run: str | None = None
        self.run_projects: frozenset[Path] = frozenset()
        """Where the run has been, and their first checkouts. Each gets all of its entries."""
        self._conversation: str | None = None
        self._askers: dict[object, Path] = {}
        self._ctx: float | None = None
        self._earlier_ctx: float | None = None
        self._news: list[JournalEntry] = []
        self._reader: file.JournalReader | None = None
        self._signature: Signature = None

    def follow(self, snapshot: Snapshot) -> None:
        """Call first at each step."""
        if snapshot.session.id and self._conversation not in (None, snapshot.session.id):
            # What was sent to an earlier conversation says nothing about this one.
            self.entries = tuple(
                it for it in self.entries if it.status not in (Status.SENT, Status.DELIVERED)
            )
        self.now, self._conversation = snapshot.now, snapshot.session.id
        percent = snapshot.ctx.reading.percent
        self._earlier_ctx, self._ctx = self._ctx, self._ctx if percent is None else percent
        if snapshot.agent:
            self.agent = snapshot.agent.name
        if self.run and self.project and snapshot.project not in self.run_projects:
            new = _sharing(snapshot.project) - self.run_projects
            for entry in entries_in(RunHistory.of(self.project).lines_of(self.run)):
                for project in new:
                    self._append(project, entry)
            self.run_projects |= new
        self.project = snapshot.project
        self._catch_up()

    def reply_in(self, project: Path, request: str) -> None:
        """Has a request's entries also written in its asker's project, which `-C` can make another one."""
        self._askers = dict([*self._askers.items(), (request, project)][-MAX_ENTRIES:])

    def project_of(self, request: str) -> Path | None:
        return self._askers.get(request, self.project)

    def write(self, text: Message, record: Record, run: str | None = None) -> None:
        """Appends a record of `records.py`, with the words that the log shows. `run` names another run."""
        entry = JournalEntry.of(self.now, text, record, run)
        self.record(entry.kind, text, **entry.values)

    def add(self, status: Status, text: Message, step: Step | None = None, /, **values: object) -> None:
        """Writes the outcome of a request, or a notice. Its kind follows from `status`."""
        self.record(_KINDS[status], text, **stored_values(step or Step()), **values)

    def record(self, kind: EntryKind, text: Message, **values: object) -> None:
        known = {name: it for name, it in {"run": self.run, **values}.items() if it not in (None, "")}
        entry = JournalEntry(self.now or time.time(), kind, text, self.agent, self._conversation, known)
        self._catch_up()
        # Whoever finds a dead run records its end without being in it.
        sharing = self.run_projects or (_sharing(self.project) if entry.run else frozenset())
        for project in sharing - {self.project}:
            self._append(project, entry)
        asker = self._askers.get(known.get("request"))
        if asker and asker not in {self.project, *self.run_projects}:
            self._append(asker, entry._replace(values={**known, "run": None}))
        if self.project and self._append(self.project, entry):
            self._catch_up()
        else:
            self._take([entry])

    def record_compaction(self, text: Message, **values: object) -> None:
        """With how full the context was, which the snapshot that shows a compaction cannot tell."""
        self.record(EntryKind.COMPACTION, text, ctx=self._earlier_ctx, **values)

    def record_commit(self, commit: str, subject: str) -> None:
        text = msg("commit {hash} {subject}", hash=commit[:7], subject=subject)
        self.record(EntryKind.COMMIT, text, hash=commit, subject=subject)

    def set_run(self, run_id: str | None) -> None:
        self.run, self.run_projects = run_id, _sharing(self.project if run_id else None)

    def take_news(self) -> list[JournalEntry]:
        """This agent's entries since the last call, whoever wrote them."""
        news, self._news = self._news, []
        return news

    def _append(self, project: Path, entry: JournalEntry) -> bool:
        try:
            file.append(project, entry, started_in=self.project)
        except OSError as error:
            self.failure = cannot_write(file.journal_file(project), error.strerror)
        else:
            self.failure = None
        return self.failure is None

    def _catch_up(self) -> None:
        if self.project is None:
            return
        path = file.journal_file(self.project)
        current = signature(path)
        if self._reader is None or self._reader.path != path:
            self._reader = file.JournalReader(self.project, RECALLED_BYTES)
            self.sources = frozenset({Path(path)})
            self.recent = tuple(self._reader.read())[-MAX_ENTRIES:]
        elif current != self._signature:
            self._take(self._reader.read())
        self._signature = current

    def _take(self, entries: list[JournalEntry]) -> None:
        ours = [it for it in entries if self.agent is None or it.agent in (self.agent, None)]
        outcomes = [
            Outcome(_STATUSES[it.kind], it.headline, it.at)
            for it in ours
            if it.kind in _STATUSES and not it.values.get("is_pause")
        ]
        self.recent = (*self.recent, *entries)[-MAX_ENTRIES:]
        self.entries = (*self.entries, *outcomes)[-MAX_ENTRIES:]
        self._news = [*self._news, *ours][-10 * MAX_ENTRIES :]


# SEAM What the agent has still to be told about undos and redos. Whoever sends its next prompt adds it.

MOST_NAMED = 4


def _path(project: Path) -> str:
    return state_file("untold", project_key(project))


def _load(project: Path) -> list[dict[str, Any]]:
    return tables(load(_path(project)).get("tasks"))


def _save(project: Path, tasks: list[dict[str, Any]]) -> None:
    with contextlib.suppress(OSError):  # the agent can still read the files
        if tasks:
            save(_path(project), {"tasks": tasks})
        else:
            os.unlink(_path(project))


def add_untold(project: Path, names: Iterable[tuple[int, str]], *, is_undone: bool) -> None:
    """`names` are each task's key, with an id that is safe to type, or its line, or nothing.

    An undo and a redo of which the agent has heard neither cancel out.
    """
    tasks = _load(project)
    for key, name in names:
        opposite = [it for it in tasks if it.get("key") == key and it.get("is_undone") != is_undone]
        tasks = [it for it in tasks if it.get("key") != key]
        tasks += [] if opposite else [{"key": key, "name": name, "is_undone": is_undone}]
    _save(project, tasks)


def untold(project: Path) -> tuple[Message, ...]:
    """At most two sentences. They hold no title, since a cloned repository chooses those."""
    tasks = _load(project)
    return tuple(filter(None, (_sentence(tasks, is_undone) for is_undone in (True, False))))


def mark_told(project: Path, sentences: Collection[Message]) -> None:
    """`sentences` are from `untold`. What has happened since they were made stays untold."""
    if sentences and (tasks := _load(project)):
        _save(project, [it for it in tasks if _sentence(tasks, bool(it.get("is_undone"))) not in sentences])


def _sentence(tasks: list[dict[str, Any]], is_undone: bool) -> Message | None:
    names = [string(it.get("name")) or "?" for it in tasks if bool(it.get("is_undone")) == is_undone]
    if not names:
        return None
    listed = ", ".join(names[:MOST_NAMED] + ["..."] * (len(names) > MOST_NAMED))
    if is_undone:
        return msg("The user undid the work on these tasks, so reread the files: {tasks}.", tasks=listed)
    return msg("The user brought back the undone work on these tasks: {tasks}.", tasks=listed)
