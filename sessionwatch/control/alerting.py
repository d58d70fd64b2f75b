"""Calls the user, unless they are already looking at the agent."""

from collections.abc import Callable

from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.alerts import Alert
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.text import clean
from sessionwatch.system import desktop, tmux


def raise_alerts(
    alerts: list[Alert],
    snapshot: Snapshot,
    settings: Settings,
    ring: Callable[[], None],
    runs_command: bool = True,
) -> None:
    """Alerts that come together ring once."""
    wanted = settings.alerts
    texts = [say(alert.text, settings.language) for alert in alerts if alert.kind in wanted.events]
    if not texts:
        return
    try:
        clients = tmux.list_clients()
    except tmux.TmuxError:
        clients = []
    agent = snapshot.agent
    if agent and any(client.pane == agent.pane and client.has_focus for client in clients):
        return
    text = f"{clean(snapshot.project.name)}: {' '.join(texts)}"
    if wanted.bell:
        ring()
    if wanted.desktop:
        desktop.notify(text)
    for client in clients if wanted.tmux else ():
        try:
            tmux.show_message(client, text)
        except tmux.TmuxError:
            continue  # it has just detached
