"""What `sessionwatch answer` and `sessionwatch task` share: finding the task, and sending the note."""

import time

import click

from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.control.request import Request
from sessionwatch.control.send_and_wait import send_and_wait
from sessionwatch.core.actions import Action
from sessionwatch.core.ledger import keyed_tasks
from sessionwatch.core.message import Refusal, msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.steering import Steer
from sessionwatch.journal.report import task_key
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.scope import Scope

wait_option = click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=30,
    show_default=True,
    help="Wait this long if the agent cannot take it yet.",
)


def steer(how: Steer, task: str | None, text: str, wait: float, scope: Scope, settings: Settings) -> None:
    monitor = Monitor(scope, settings)
    key = None if task is None else _key_of(task, monitor.settled_snapshot(time.time()))
    request = Request(Action.NOTE, text, steer=how, task=key)
    send_and_wait(monitor, settings, request, wait, lambda it: click.echo(say(it, settings.language)))


def _key_of(name: str, snapshot: Snapshot) -> int:
    """A number is the latest report's, and anything else an id in the list."""
    key = task_key(snapshot.project, name) if name.isdigit() else None
    keys = [
        key
        for key, task in keyed_tasks(snapshot.progress.work).items()
        if (task.id or "").lower() == name.lower()
    ]
    if key is None and len(keys) > 1:
        raise Refusal(msg("several tasks have the id {task}; use its number in the report", task=name))
    if key is None and not keys:
        raise Refusal(msg("no task has the id or the number {task}", task=name))
    return keys[0] if key is None else key
