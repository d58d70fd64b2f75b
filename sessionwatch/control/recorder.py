"""Journals what happens without being asked for: ticks, commits, compactions, dialogs, errors and limits."""

from sessionwatch.control.journal import Journal
from sessionwatch.core.advice import limit_text
from sessionwatch.core.agent import AgentState
from sessionwatch.core.checkpoint import compacted_unsaved
from sessionwatch.core.conversation import Event, EventKind
from sessionwatch.core.ledger import Ledger, compare
from sessionwatch.core.masking import mask_secrets
from sessionwatch.core.message import msg
from sessionwatch.core.progress import Document
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.entries import EntryKind, usage_values
from sessionwatch.system import git
from sessionwatch.system.locks import Lock

MAX_TICKS_AT_ONCE = 50


class EventRecorder:
    """`Controller` shows it each snapshot. Of the processes that watch one agent, only one writes.

    During a run that is the run's own process, and the run journals its ticks and commits itself.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._before: Snapshot | None = None
        self._ledger = Ledger()
        self._work: Document | None = None
        self._head: str | None = None
        self._lock: Lock | None = None
        self._lock_for: str | None = None
        self.is_writing = False

    def follow(self, snapshot: Snapshot, *, is_run_here: bool, is_run_elsewhere: bool) -> None:
        before, self._before = self._before, snapshot
        self.is_writing = is_run_here or (not is_run_elsewhere and self._holds_lock(snapshot))
        if before is None or before.project != snapshot.project:
            self._ledger, self._work, self._head = Ledger(), None, None
        self._follow_tasks(snapshot, is_writing=self.is_writing and not is_run_here)
        self._follow_commits(snapshot, is_writing=self.is_writing and not is_run_here)
        if not (self.is_writing and before and before.agent and snapshot.agent):
            return
        if snapshot.state is AgentState.WAITING and before.state is not AgentState.WAITING:
            asked = snapshot.session.activity.text if snapshot.session.activity else ""
            text = msg("a dialog opened: {text}", text=asked) if asked else msg("a dialog is open")
            self._journal.record(EntryKind.DIALOG, text)
        if before.session.id == snapshot.session.id:
            for event in snapshot.conversation.after(before.conversation.position):
                self._record_event(event, snapshot)

    def _holds_lock(self, snapshot: Snapshot) -> bool:
        if snapshot.agent and self._lock_for != self._journal.agent:
            self.close()
            lock = Lock(f"witness-{self._journal.agent}", None)
            if lock.acquire():
                self._lock, self._lock_for = lock, self._journal.agent
        return self._lock is not None

    def _follow_tasks(self, snapshot: Snapshot, *, is_writing: bool) -> None:
        work = snapshot.progress.work
        if work is self._work:
            return
        self._work, (self._ledger, changes) = work, compare(self._ledger, work)
        for task in changes.ticked[:MAX_TICKS_AT_ONCE] if is_writing else ():
            text = msg("done: {task}", task=task.label[:200])
            self._journal.record(EntryKind.TICK, text, task=task.label[:200], **usage_values(snapshot))

    def _follow_commits(self, snapshot: Snapshot, *, is_writing: bool) -> None:
        head = snapshot.worktree.head if snapshot.worktree else None
        if is_writing and head and self._head and head != self._head:
            known = {entry.values.get("hash") for entry in self._journal.recent}
            for commit, subject in git.commits_between(snapshot.project, self._head, head):
                if commit not in known:
                    self._journal.record_commit(commit, subject)
        self._head = head or self._head

    def _record_event(self, event: Event, snapshot: Snapshot) -> None:
        if event.kind is EventKind.COMPACTION:
            is_saved = not compacted_unsaved(snapshot)
            text = msg("compacted") if is_saved else msg("compacted with no save before it")
            self._journal.record_compaction(text, saved=is_saved)
        elif event.kind is EventKind.ERROR:
            error = mask_secrets(event.text)[0][:300]
            self._journal.record(
                EntryKind.ERROR, msg("the agent reported: {error}", error=error), error=error
            )
        elif event.kind is EventKind.LIMIT:
            limit = snapshot.conversation.limit
            values = {"resets_at": limit.resets_at, "limit": limit.name and str(limit.name)} if limit else {}
            self._journal.record(EntryKind.LIMIT, limit_text(snapshot), **values)

    def close(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = self._lock_for = None
