"""A running process's access to the journal: it writes entries, and follows what every process writes."""

import time
from pathlib import Path

from sessionwatch.config.values import main_checkout
from sessionwatch.journal import file
from sessionwatch.journal.archive import entries_in
from sessionwatch.journal.entries import EntryKind, JournalEntry, Record
from sessionwatch.journal.history import RunHistory
from sessionwatch.journal.records import Commit, Compacted, Step
from sessionwatch.model.orders import Outcome, Status
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, cannot_write, msg
from sessionwatch.system.files import Signature, signature

MAX_ENTRIES = 100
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
        self._write(JournalEntry.of(self.now or time.time(), text, record, run or self.run))

    def add(self, status: Status, text: Message, step: Step | None = None) -> None:
        """Writes the outcome of a request, or a notice. Its kind follows from `status`."""
        entry = JournalEntry.of(self.now or time.time(), text, step or Step(), self.run)
        self._write(entry._replace(kind=_KINDS[status]))

    def _write(self, entry: JournalEntry) -> None:
        entry = entry._replace(agent=self.agent, conversation=self._conversation)
        self._catch_up()
        # Whoever finds a dead run records its end without being in it.
        sharing = self.run_projects or (_sharing(self.project) if entry.run else frozenset())
        for project in sharing - {self.project}:
            self._append(project, entry)
        asker = self._askers.get(entry.values.get("request"))
        if asker and asker not in {self.project, *self.run_projects}:
            self._append(asker, entry._replace(values={**entry.values, "run": None}))
        if self.project and self._append(self.project, entry):
            self._catch_up()
        else:
            self._take([entry])

    def record_compaction(self, text: Message, *, saved: bool, cleared: bool = False) -> None:
        """With how full the context was, which the snapshot that shows a compaction cannot tell."""
        self.write(text, Compacted(self._earlier_ctx, saved, cleared))

    def record_commit(self, commit: str, subject: str) -> None:
        text = msg("commit {hash} {subject}", hash=commit[:7], subject=subject)
        self.write(text, Commit(commit, subject))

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
            if it.kind in _STATUSES and not (it.read(Step) or Step()).is_pause
        ]
        self.recent = (*self.recent, *entries)[-MAX_ENTRIES:]
        self.entries = (*self.entries, *outcomes)[-MAX_ENTRIES:]
        self._news = [*self._news, *ours][-10 * MAX_ENTRIES :]
