"""`sessionwatch answer`."""

import click

from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.cli.steering import steer, wait_option
from sessionwatch.config.settings import Settings
from sessionwatch.core.steering import Steer
from sessionwatch.monitor.scope import Scope


@click.command("answer")
@click.argument("task")
@click.argument("text", nargs=-1, required=True)
@wait_option
@with_scope()
@with_settings()
def command(task: str, text: tuple[str, ...], wait: float, scope: Scope, settings: Settings) -> None:
    """Answer a parked task's question.

    TASK is an id, or the number that the report shows. The agent records the answer and opens the task
    again, and a run under way takes it up. With no agent running, the answer is kept for the next.
    """
    steer(Steer.ANSWER, task, " ".join(text), wait, scope, settings)
