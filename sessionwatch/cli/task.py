"""`sessionwatch task`."""

import click

from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.cli.steering import steer, wait_option
from sessionwatch.config.settings import Settings
from sessionwatch.core.steering import Steer
from sessionwatch.monitor.scope import Scope


@click.group("task")
def command() -> None:
    """Choose the next task, skip one or add one.

    TASK is an id, or the number that the report shows.
    """


@command.command("next")
@click.argument("task")
@wait_option
@with_scope()
@with_settings()
def do_next(task: str, wait: float, scope: Scope, settings: Settings) -> None:
    """Have autopilot do TASK next. With no run, tell the agent now."""
    steer(Steer.NEXT, task, "", wait, scope, settings)


@command.command()
@click.argument("task")
@wait_option
@with_scope()
@with_settings()
def skip(task: str, wait: float, scope: Scope, settings: Settings) -> None:
    """Have this run, or the next one, pass TASK over."""
    steer(Steer.SKIP, task, "", wait, scope, settings)


@command.command()
@click.argument("text", nargs=-1, required=True)
@wait_option
@with_scope()
@with_settings()
def add(text: tuple[str, ...], wait: float, scope: Scope, settings: Settings) -> None:
    """Have the agent add a task to the list, in the list's own style."""
    steer(Steer.ADD, None, " ".join(text), wait, scope, settings)
