"""Raises alerts, for `Controller.announce`.

The user's own command gets every one. The bell, tmux and the desktop stay quiet while the user is looking at
the agent, unless the alert is urgent. Nothing here blocks the caller for long, and secrets are masked.
"""

import contextlib
import json
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sessionwatch.config.language import say
from sessionwatch.config.settings import AlertSettings, Settings
from sessionwatch.core.alerts import Alert
from sessionwatch.core.masking import mask_secrets
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.text import clean
from sessionwatch.core.units import iso_time
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import append
from sessionwatch.system import desktop, tmux

COMMAND_TIMEOUT = 15.0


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
    try:
        clients = tmux.list_clients()
    except tmux.TmuxError:
        clients = []
    agent = snapshot.agent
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
