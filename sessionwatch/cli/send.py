"""`sessionwatch send`."""

import sys
import time

import click

from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.control.request import Request
from sessionwatch.control.send_and_wait import UnsavedWork, send_and_wait
from sessionwatch.core.actions import SENDABLE, Action
from sessionwatch.core.message import Message, msg
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.remembered import remember_save_file
from sessionwatch.monitor.scope import Scope

_ACTIONS = [action.value for action in SENDABLE]
_SPELLINGS = {"auto on": "auto-on", "auto off": "auto-off"}
_SAVES = (Action.SAVE, Action.CYCLE, Action.FINISH, Action.DONE)


@click.command(
    "send",
    epilog=f"ACTION is one of {', '.join(_ACTIONS)}. A note's words follow it: send note 'use the new API'.",
    context_settings={"token_normalize_func": lambda token: _SPELLINGS.get(token, token)},
)
@click.argument("name", metavar="ACTION", type=click.Choice(_ACTIONS))
@click.argument("words", nargs=-1)
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=0,
    help="Wait this long for the way to clear.",
)
@click.option("--force", is_flag=True, help="Skip the resume/continue check, or compact unsaved work.")
@click.option("--save-file", metavar="FILE", help="Where saves go, in a project with no progress file yet.")
@with_scope()
@with_settings()
def command(
    name: str,
    words: tuple[str, ...],
    wait: float,
    force: bool,
    save_file: str | None,
    scope: Scope,
    settings: Settings,
) -> None:
    """Do what a key of the monitor does.

    Exits 0 once the text is submitted, and 1 if it was refused. A cycle runs to its end.
    """
    action = Action(name)
    if action is Action.AUTO and words in (("on",), ("off",)):
        action, words = Action(f"auto-{words[0]}"), ()
    if bool(words) != (action is Action.NOTE):
        raise click.UsageError(f"{name} takes no words" if words else "a note needs its words")

    def tell(text: Message) -> None:
        click.echo(say(text, settings.language))

    monitor = Monitor(scope, settings)
    if action in _SAVES:
        snapshot = monitor.snapshot(time.time())
        if snapshot.progress.save_file and snapshot.agent and (save_file or snapshot.progress.asks_save_file):
            chosen = remember_save_file(snapshot.project, save_file or snapshot.progress.save_file)
            tell(msg("Saves will go to {file}; --save-file chooses another.", file=chosen))
    request = Request(action, " ".join(words), is_forced=force and action is not Action.CYCLE)
    try:
        send_and_wait(monitor, settings, request, wait, tell)
    except UnsavedWork as unsaved:
        risk = msg("The save wrote nothing, so compacting may lose work. Compact anyway?")
        if not (sys.stdin.isatty() and click.confirm(say(risk, settings.language), err=True)):
            raise
        send_and_wait(
            monitor, settings, Request(Action.CYCLE, is_forced=True, unsaved_at=unsaved.place), wait, tell
        )
