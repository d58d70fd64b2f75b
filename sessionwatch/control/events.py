"""What the controller does about things that nobody asked for: it journals them, and raises alerts.

`EventRecorder` journals ticks, commits, compactions, dialogs, errors and limits. `raise_alerts` rings the
bell, tells tmux and the desktop, and runs the user's own command. That command gets every alert. The others
stay quiet while the user is looking at the agent, unless the alert is urgent. Secrets are masked.
"""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sessionwatch.config.values import AlertSettings, Settings, say
from sessionwatch.journal import records
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import append
from sessionwatch.journal.writer import Journal
from sessionwatch.model.agent import AgentState, Event, EventKind
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.gauges import iso_time
from sessionwatch.model.progress import Document
from sessionwatch.model.saving import compacted_unsaved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import SeenTasks, compare
from sessionwatch.model.text import clean, msg
from sessionwatch.monitor.advice import limit_text
from sessionwatch.monitor.attention import Alert
from sessionwatch.system import desktop, git, tmux
from sessionwatch.system.locks import Lock

MAX_TICKS_AT_ONCE = 50
COMMAND_TIMEOUT = 15.0


class EventRecorder:
    """`Controller` shows it each snapshot. Of the processes that watch one agent, only one writes.

    During a run that is the run's own process, and the run journals its ticks and commits itself.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._before: Snapshot | None = None
        self._seen = SeenTasks()
        self._work: Document | None = None
        self._head: str | None = None
        self._lock: Lock | None = None
        self._lock_for: str | None = None
        self.is_writing = False

    def follow(self, snapshot: Snapshot, *, is_run_here: bool, is_run_elsewhere: bool) -> None:
        before, self._before = self._before, snapshot
        self.is_writing = is_run_here or (not is_run_elsewhere and self._holds_lock(snapshot))
        if before is None or before.project != snapshot.project:
            self._seen, self._work, self._head = SeenTasks(), None, None
        self._follow_tasks(snapshot, is_writing=self.is_writing and not is_run_here)
        self._follow_commits(snapshot, is_writing=self.is_writing and not is_run_here)
        if not (self.is_writing and before and before.agent and snapshot.agent):
            return
        if snapshot.state is AgentState.WAITING and before.state is not AgentState.WAITING:
            asked = snapshot.session.activity.text if snapshot.session.activity else ""
            text = msg("a dialog opened: {text}", text=asked) if asked else msg("a dialog is open")
            self._journal.write(text, records.DialogOpened())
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
        self._work, (self._seen, changes) = work, compare(self._seen, work)
        for task in changes.ticked[:MAX_TICKS_AT_ONCE] if is_writing else ():
            ticked = records.Ticked(
                records.TaskName(task.label[: records.MAX_LABEL]), records.Usage.of(snapshot)
            )
            self._journal.write(msg("done: {task}", task=ticked.task.label), ticked)

    def _follow_commits(self, snapshot: Snapshot, *, is_writing: bool) -> None:
        head = snapshot.worktree.head if snapshot.worktree else None
        if is_writing and head and self._head and head != self._head:
            known = {it.hash for entry in self._journal.recent if (it := entry.read(records.Commit))}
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
            self._journal.write(msg("the agent reported: {error}", error=error), records.AgentError(error))
        elif event.kind is EventKind.LIMIT:
            limit = snapshot.conversation.limit
            name = str(limit.name) if limit and limit.name else None
            self._journal.write(
                limit_text(snapshot), records.LimitMet(limit.resets_at if limit else None, name)
            )

    def close(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = self._lock_for = None


def raise_alerts(
    alerts: list[Alert],
    snapshot: Snapshot,
    settings: Settings,
    ring: Callable[[], None],
    runs_command: bool = True,
) -> None:
    """Alerts that come together ring once. Of the processes beside one agent, only one `runs_command`."""
    wanted = settings.alerts
    alerts = [alert for alert in alerts if alert.is_urgent or alert.kind in wanted.events]
    if not alerts:
        return
    texts = [mask_secrets(say(alert.text, settings.language))[0] for alert in alerts]
    # Whoever has gone to bed may have left the cursor anywhere, so the command does not ask where it is.
    if wanted.command and runs_command:
        for alert, text in zip(alerts, texts, strict=True):
            _run_command(wanted.command, alert, text, snapshot)
    agent = snapshot.agent
    try:
        clients = tmux.list_clients(agent.pane if agent else None)
    except tmux.TmuxError:
        clients = []
    is_looking = agent and any(client.pane == agent.pane and client.has_focus for client in clients)
    if is_looking and not any(alert.is_urgent for alert in alerts):
        return
    if wanted.bell:
        ring()
    _finish_before_exit(lambda: _show(f"{clean(snapshot.project.name)}: {' '.join(texts)}", clients, wanted))


def _show(text: str, clients: list[tmux.Client], wanted: AlertSettings) -> None:
    for client in clients if wanted.tmux else ():
        with contextlib.suppress(tmux.TmuxError):  # it has just detached
            tmux.show_message(client, text)
    if wanted.desktop:
        desktop.notify(text)


def _run_command(command: str, alert: Alert, text: str, snapshot: Snapshot) -> None:
    from sessionwatch.system.commands import UserCommand

    given = {"kind": alert.kind, "text": f"{clean(snapshot.project.name)}: {text}", "task": alert.task}
    given |= {"project": str(snapshot.project), "at": iso_time(snapshot.now)}
    line = json.dumps(given, ensure_ascii=False).encode(errors="replace") + b"\n"
    # Not in the project, where a cloned repository could supply the script that the command names.
    running = UserCommand(command, Path.home(), COMMAND_TIMEOUT, line)

    def record_a_failure() -> None:
        if (status := running.wait()) != 0:
            failure = (
                msg("the alert command failed (exit {status})", status=status)
                if status
                else msg("the alert command timed out")
            )
            with contextlib.suppress(OSError):
                append(snapshot.project, JournalEntry(time.time(), EntryKind.FAILED, failure))

    _finish_before_exit(record_a_failure)


def _finish_before_exit(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="alert", daemon=False).start()
