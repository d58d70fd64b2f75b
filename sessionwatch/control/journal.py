"""One process's hand on the journal: it writes entries, and follows what everyone has written."""

import time
from collections.abc import Iterable
from pathlib import Path

from sessionwatch.core.message import Message, msg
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
_STATUSES = {kind: status for status, kind in _KINDS.items()} | {
    EntryKind.RUN_STARTED: Status.NOTICE,
    EntryKind.RUN_ENDED: Status.NOTICE,
}


class Journal:
    def __init__(self) -> None:
        self.entries: tuple[Outcome, ...] = ()
        """What has come of anyone's requests to this agent since we began to look."""
        self.recent: tuple[JournalEntry, ...] = ()
        """The project's latest entries of every kind, also from before we began."""
        self.project: Path | None = None
        self.now = 0.0
        self.agent: str | None = None
        self.conversation: str | None = None
        self.run: str | None = None
        self.run_projects: frozenset[Path] = frozenset()
        """Where the run has been. Each gets all of it, so that none shows half a report."""
        self._ctx: float | None = None
        self._earlier_ctx: float | None = None
        """The last that was known before the present snapshot."""
        self._news: list[JournalEntry] = []
        self._reader: file.JournalReader | None = None
        self._read_project: Path | None = None
        self._signature: Signature = None
        self.sources: frozenset[Path] = frozenset()

    def follow(self, snapshot: Snapshot) -> None:
        self.now, self.conversation = snapshot.now, snapshot.session.id
        percent = snapshot.ctx.reading.percent
        self._earlier_ctx, self._ctx = self._ctx, self._ctx if percent is None else percent
        if snapshot.agent:
            self.agent = snapshot.agent.name
        if self.run and self.project and snapshot.project not in self.run_projects:
            for entry in file.JournalReader(self.project).read():
                if entry.values.get("run") == self.run:
                    _try_append(snapshot.project, entry)
            self.run_projects |= {snapshot.project}
        self.project = snapshot.project
        self._catch_up()

    def add(self, status: Status, text: Message, **values: object) -> None:
        self.record(_KINDS[status], text, **values)

    def record(self, kind: EntryKind, text: Message, **values: object) -> None:
        known = {
            name: value for name, value in {"run": self.run, **values}.items() if value not in (None, "")
        }
        entry = JournalEntry(self.now or time.time(), kind, text, self.agent, self.conversation, known)
        self._catch_up()
        for project in self.run_projects - {self.project}:
            _try_append(project, entry)
        if self.project and _try_append(self.project, entry):
            self._catch_up()
        else:
            self._take([entry])

    def record_commit(self, commit: str, subject: str) -> None:
        text = msg("commit {hash} {subject}", hash=commit[:7], subject=subject)
        self.record(EntryKind.COMMIT, text, hash=commit, subject=subject)

    def record_compaction(self, text: Message, **values: object) -> None:
        """With how full the context was, which the snapshot that shows a compaction cannot tell."""
        self.record(EntryKind.COMPACTION, text, ctx=self._earlier_ctx, **values)

    def begin_run(self, run_id: str, projects: Iterable[str] = ()) -> None:
        self.run, self.run_projects = run_id, frozenset(filter(None, (self.project, *map(Path, projects))))

    def end_run(self) -> None:
        self.run, self.run_projects = None, frozenset()

    def take_news(self) -> list[JournalEntry]:
        """This agent's entries since the last call, whoever wrote them."""
        news, self._news = self._news, []
        return news

    def _catch_up(self) -> None:
        if self.project is None:
            return
        is_new = self._reader is None or self._read_project != self.project
        if self._reader is None or is_new:
            self._reader, self._read_project = file.JournalReader(self.project, RECALLED_BYTES), self.project
            self.sources = frozenset({Path(self._reader.path)})
        current = signature(self._reader.path)
        if is_new:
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


def _try_append(project: Path, entry: JournalEntry) -> bool:
    try:
        file.append(project, entry)
    except OSError:
        return False  # then only this process knows
    return True
