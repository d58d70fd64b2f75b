"""This process's access to the journal: it writes entries, and follows what every process has written."""

import time
from pathlib import Path

from sessionwatch.core.message import Message, cannot_write, msg
from sessionwatch.core.orders import Outcome, Status
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal import file
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.released_log import log_file as log_file
from sessionwatch.system.files import Signature, signature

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
        """Where the run has been. Each gets all of it, so that none shows half a report."""
        self._conversation: str | None = None
        self._askers: dict[object, Path] = {}
        self._ctx: float | None = None
        self._earlier_ctx: float | None = None
        self._news: list[JournalEntry] = []
        self._reader: file.JournalReader | None = None
        self._signature: Signature = None

    def follow(self, snapshot: Snapshot) -> None:
        """Call first at each step."""
        self.now, self._conversation = snapshot.now, snapshot.session.id
        percent = snapshot.ctx.reading.percent
        self._earlier_ctx, self._ctx = self._ctx, self._ctx if percent is None else percent
        if snapshot.agent:
            self.agent = snapshot.agent.name
        if self.run and self.project and snapshot.project not in self.run_projects:
            for entry in file.JournalReader(self.project).read():
                if entry.values.get("run") == self.run:
                    self._append(snapshot.project, entry)
            self.run_projects |= {snapshot.project}
        self.project = snapshot.project
        self._catch_up()

    def reply_in(self, project: Path, request: str) -> None:
        """Has a request's entries also written in its asker's project, which `-C` can make another one."""
        self._askers = dict([*self._askers.items(), (request, project)][-MAX_ENTRIES:])

    def project_of(self, request: str) -> Path | None:
        return self._askers.get(request, self.project)

    def add(self, status: Status, text: Message, **values: object) -> None:
        """Records an outcome. With `request` and `is_refused`, it tells an asker that its request failed."""
        self.record(_KINDS[status], text, **values)

    def record(self, kind: EntryKind, text: Message, **values: object) -> None:
        known = {name: it for name, it in {"run": self.run, **values}.items() if it not in (None, "")}
        entry = JournalEntry(self.now or time.time(), kind, text, self.agent, self._conversation, known)
        self._catch_up()
        for project in self.run_projects - {self.project}:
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
        self.run, self.run_projects = run_id, frozenset([self.project] if run_id and self.project else [])

    def take_news(self) -> list[JournalEntry]:
        """This agent's entries since the last call, whoever wrote them."""
        news, self._news = self._news, []
        return news

    def _append(self, project: Path, entry: JournalEntry) -> bool:
        try:
            file.append(project, entry)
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
