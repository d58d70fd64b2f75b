"""`send`, `answer`, `task`."""

import sys
import time

import click

from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.config.values import Settings, say
from sessionwatch.control.asking import UnsavedWork, send_and_wait
from sessionwatch.model.actions import SENDABLE, Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.project import remember_save_file
from sessionwatch.reports.report import task_key
from sessionwatch.tasks.locate import Scope

# SEAM `sessionwatch send`.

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
def send_command(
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


# SEAM What `sessionwatch answer` and `sessionwatch task` share: finding the task, and sending the note.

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


# SEAM `sessionwatch answer`.


@click.command("answer")
@click.argument("task")
@click.argument("text", nargs=-1, required=True)
@wait_option
@with_scope()
@with_settings()
def answer_command(task: str, text: tuple[str, ...], wait: float, scope: Scope, settings: Settings) -> None:
    """Answer a parked task's question.

    TASK is an id, or the number that the report shows. The agent records the answer and opens the task
    again, and a run under way takes it up. With no agent running, the answer is kept for the next.
    """
    steer(Steer.ANSWER, task, " ".join(text), wait, scope, settings)


# SEAM `sessionwatch task`.


@click.group("task")
def task_command() -> None:
    """Choose the next task, skip one or add one.

    TASK is an id, or the number that the report shows.
    """


@task_command.command("next")
@click.argument("task")
@wait_option
@with_scope()
@with_settings()
def do_next(task: str, wait: float, scope: Scope, settings: Settings) -> None:
    """Have autopilot do TASK next. With no run, tell the agent now."""
    steer(Steer.NEXT, task, "", wait, scope, settings)


@task_command.command()
@click.argument("task")
@wait_option
@with_scope()
@with_settings()
def skip(task: str, wait: float, scope: Scope, settings: Settings) -> None:
    """Have this run, or the next one, pass TASK over."""
    steer(Steer.SKIP, task, "", wait, scope, settings)


@task_command.command()
@click.argument("text", nargs=-1, required=True)
@wait_option
@with_scope()
@with_settings()
def add(text: tuple[str, ...], wait: float, scope: Scope, settings: Settings) -> None:
    """Have the agent add a task to the list, in the list's own style."""
    steer(Steer.ADD, None, " ".join(text), wait, scope, settings)
