"""The commands that send words to the agent: `send`, `answer`, `task` and `revise`, and `undo --by-agent`."""

import sys
import time
from typing import TYPE_CHECKING

import click

from sessionwatch.cli.options import echo, in_words, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.actions import SENDABLE, Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.text import Refusal, clean_block, msg
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.changes.selection import Selection

DEFAULT_WAIT = 30
_ACTIONS = [action.value for action in SENDABLE]
_SPELLINGS = {"auto on": "auto-on", "auto off": "auto-off"}
_SAVES = (Action.SAVE, Action.CYCLE, Action.FINISH, Action.DONE)

_wait_option = click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=DEFAULT_WAIT,
    show_default=True,
    help="Wait this long if the agent cannot take it yet.",
)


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
    from sessionwatch.control.asking import UnsavedWork, send_and_wait
    from sessionwatch.monitor.monitor import Monitor
    from sessionwatch.monitor.project import remember_save_file

    action = Action(name)
    if action is Action.AUTO and words in (("on",), ("off",)):
        action, words = Action(f"auto-{words[0]}"), ()
    if bool(words) != (action is Action.NOTE):
        raise click.UsageError(f"{name} takes no words" if words else "a note needs its words")
    monitor = Monitor(scope, settings)
    if action in _SAVES:
        snapshot = monitor.snapshot(time.time())
        if snapshot.progress.save_file and snapshot.agent and (save_file or snapshot.progress.asks_save_file):
            chosen = remember_save_file(snapshot.project, save_file or snapshot.progress.save_file)
            echo(msg("Saves will go to {file}; --save-file chooses another.", file=chosen))
    request = Request(action, " ".join(words), is_forced=force and action is not Action.CYCLE)
    try:
        send_and_wait(monitor, settings, request, wait, echo)
    except UnsavedWork as unsaved:
        risk = msg("The save wrote nothing, so compacting may lose work. Compact anyway?")
        if not (sys.stdin.isatty() and click.confirm(in_words(risk), err=True)):
            raise
        forced = Request(Action.CYCLE, is_forced=True, unsaved_at=unsaved.place)
        send_and_wait(monitor, settings, forced, wait, echo)


@click.command("answer")
@click.argument("task")
@click.argument("text", nargs=-1, required=True)
@_wait_option
@with_scope()
@with_settings()
def answer_command(task: str, text: tuple[str, ...], wait: float, scope: Scope, settings: Settings) -> None:
    """Answer a parked task's question.

    TASK is an id, or else the number that the report shows. The agent records the answer and opens the task
    again, and a run under way takes it up. With no agent running, the answer is kept for the next.
    """
    _steer(Steer.ANSWER, task, " ".join(text), wait, scope, settings)


@click.group("task")
def task_command() -> None:
    """Choose the next task, skip one or add one.

    TASK is an id, or else the number that the report shows.
    """


@task_command.command("next")
@click.argument("task")
@_wait_option
@with_scope()
@with_settings()
def do_next(task: str, wait: float, scope: Scope, settings: Settings) -> None:
    """Have autopilot do TASK next. With no run, tell the agent now."""
    _steer(Steer.NEXT, task, "", wait, scope, settings)


@task_command.command()
@click.argument("task")
@_wait_option
@with_scope()
@with_settings()
def skip(task: str, wait: float, scope: Scope, settings: Settings) -> None:
    """Have this run, or the next one, pass TASK over."""
    _steer(Steer.SKIP, task, "", wait, scope, settings)


@task_command.command()
@click.argument("text", nargs=-1, required=True)
@_wait_option
@with_scope()
@with_settings()
def add(text: tuple[str, ...], wait: float, scope: Scope, settings: Settings) -> None:
    """Have the agent add a task to the list, in the list's own style."""
    _steer(Steer.ADD, None, " ".join(text), wait, scope, settings)


def _steer(how: Steer, name: str | None, text: str, wait: float, scope: Scope, settings: Settings) -> None:
    from sessionwatch.control.asking import send_and_wait
    from sessionwatch.monitor.monitor import Monitor
    from sessionwatch.sending.notes import task_named

    monitor, key = Monitor(scope, settings), None
    if name is not None:
        key, task = task_named(name, monitor.settled_snapshot(time.time()))
        echo(msg("Task: {task}", task=task.label))
    send_and_wait(monitor, settings, Request(Action.NOTE, text, steer=how, task=key), wait, echo)


@click.command("revise")
@click.argument("task")
@click.argument("text", nargs=-1, required=True)
@_wait_option
@with_scope()
@with_settings()
def revise_command(task: str, text: tuple[str, ...], wait: float, scope: Scope, settings: Settings) -> None:
    """Send a finished task back with a comment.

    TASK is an id, or else the number that the report shows. Its work stays, it is open again, and the next
    run takes it up. With no agent running, the comment is kept for the next.
    """
    from sessionwatch.changes.revising import revision, send_back
    from sessionwatch.changes.selection import select
    from sessionwatch.changes.verdicts import Comment
    from sessionwatch.cli.log import journal_project
    from sessionwatch.control.asking import is_under_agent, send_and_wait
    from sessionwatch.monitor.monitor import Monitor

    selection = select(journal_project(scope), task)
    monitor = Monitor(scope._replace(folder=selection.project), settings)
    snapshot = monitor.settled_snapshot(time.time())
    if is_under_agent(snapshot):
        raise Refusal(msg("only you can send a task back, and the agent ran this command"))
    message = revision(selection, [Comment(" ".join(text))], snapshot.progress, settings.language)
    echo(msg("Task: {task}", task=selection.title))
    echo(msg("Its work stays, and the list will show it as open again."))
    send_back(selection, message, snapshot.progress)
    send_and_wait(monitor, settings, message.request, wait, echo)


def take_out_by_agent(
    selection: "Selection", is_agreed: bool, scope: Scope, settings: Settings, *, drop: bool = False
) -> None:
    """`undo --by-agent`: shows the message, asks, sends it, and stays to record the agent's turn."""
    from sessionwatch.changes.revising import take_out
    from sessionwatch.changes.verdicts import set_verdict
    from sessionwatch.control.asking import send_and_watch
    from sessionwatch.journal.records import Verdict
    from sessionwatch.monitor.monitor import Monitor

    monitor = Monitor(scope._replace(folder=selection.project), settings)
    message = take_out(
        selection, monitor.settled_snapshot(time.time()).progress, settings.language, drop=drop
    )
    echo(f"{in_words(selection.title)}\n\n{clean_block(message.text)}\n")
    if not (is_agreed or click.confirm(in_words(msg("Send this to the agent?")))):
        raise Refusal(msg("nothing was sent"))
    turn = send_and_watch(monitor, settings, message.request, DEFAULT_WAIT, echo)
    if turn is None:
        raise Refusal(msg("no turn of the agent's was recorded; look at the agent, and at git diff"))
    if drop:
        set_verdict(selection, Verdict.DROPPED)
    echo(
        msg("The agent's turn has ended. To see what it changed: sessionwatch diff --turn {turn}", turn=turn)
    )
