"""`sessionwatch autopilot`: starts a run with no screen, lets a paused one go on, or stops one."""

import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from sessionwatch.cli.options import echo, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.run import Bounds, parse_percent, parse_span, parse_time_of_day
from sessionwatch.model.text import Refusal, Words, msg
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.journal.entries import JournalEntry
    from sessionwatch.model.snapshot import Snapshot
    from sessionwatch.monitor.monitor import Monitor


def _parsed_by(
    parse: Callable[[str], float],
) -> Callable[[click.Context, click.Parameter, str | None], float | None]:
    def callback(_: click.Context, __: click.Parameter, value: str | None) -> float | None:
        try:
            return None if value is None else parse(value)
        except Refusal as refusal:
            raise click.BadParameter(str(refusal.reason)) from None

    return callback


@click.command("autopilot")
@click.option(
    "--until",
    metavar="HH:MM",
    callback=_parsed_by(lambda text: parse_time_of_day(text, time.time())),
    help="Wrap up when the clock next shows this time.",
)
@click.option(
    "--for",
    "seconds",
    metavar="SPAN",
    callback=_parsed_by(parse_span),
    help="Wrap up after 8h, 90m or 1h30m.",
)
@click.option(
    "--max-7d",
    "most",
    metavar="PERCENT",
    callback=_parsed_by(parse_percent),
    help="Wrap up when 7d reaches this.",
)
@click.option("--tasks", metavar="N", type=click.IntRange(1), help="End when this many tasks are done.")
@click.option(
    "--on-dialog",
    type=click.Choice(["wait", "decline"]),
    help="Wait for you at a dialog, or refuse it after a while and park the task.",
)
@click.option("--check", metavar="COMMAND", help="Must pass after each task.")
@click.option("--commit", "commits", is_flag=True, help="Commit each task as it passes.")
@click.option("--branch", metavar="NAME", help="With --commit: start this branch for the commits.")
@click.option("--fresh", is_flag=True, help="Clear and start, in place of compact and resume.")
@click.option(
    "--detach", "is_detached", is_flag=True, help="Run in the background, and outlive this terminal."
)
@click.option("--stop", is_flag=True, help="Stop the run that is under way, wherever it runs.")
@click.option("--after-task", is_flag=True, help="With --stop: let it finish the task in hand first.")
@with_scope()
@with_settings()
def autopilot_command(
    until: float | None,
    seconds: float | None,
    most: float | None,
    tasks: int | None,
    on_dialog: str | None,
    check: str | None,
    commits: bool,
    branch: str | None,
    fresh: bool,
    is_detached: bool,
    stop: bool,
    after_task: bool,
    scope: Scope,
    settings: Settings,
) -> None:
    """Keep the agent working through its list, with no screen.

    Exits 0 when the list is done or a bound is reached, else 1. `sessionwatch report` tells what happened.
    A run that your typing has paused goes on.
    """
    from sessionwatch.control.asking import NOT_RUNNING, send_and_wait, stop_run
    from sessionwatch.model.actions import Action
    from sessionwatch.model.orders import Request
    from sessionwatch.monitor.monitor import Monitor
    from sessionwatch.monitor.owner_file import run_status
    from sessionwatch.monitor.summary import several_agents

    percent = None if most is None else int(most)
    bounds = Bounds(until, seconds, percent, check, fresh, tasks, on_dialog, commits, branch)
    if (stop and (is_detached or bounds != Bounds())) or (after_task and not stop):
        raise click.UsageError("--stop takes no bounds" if stop else "--after-task goes with --stop")
    if branch is not None and not commits:
        raise click.UsageError("--branch goes with --commit")
    monitor = Monitor(scope, settings)
    snapshot = monitor.settled_snapshot(time.time())
    if snapshot.choices:
        raise Refusal(several_agents(snapshot))
    run = run_status(snapshot)
    if stop and not after_task:
        echo(stop_run(monitor, settings))
    elif after_task and not run:
        raise Refusal(NOT_RUNNING)
    elif after_task or (run and run.is_paused_by_user):
        request = Request(Action.AUTOPILOT, stops_after_task=after_task, resumes=not after_task)
        echo(send_and_wait(monitor, settings, request))
    else:
        _say_terms(snapshot, settings, bounds)
        if is_detached:
            _start_detached(scope, snapshot, settings, bounds)
        else:
            _run_here(monitor, settings, bounds)


def _say_terms(snapshot: "Snapshot", settings: Settings, bounds: Bounds) -> None:
    from sessionwatch.autopilot.terms import terms_of
    from sessionwatch.monitor.monitor import unreachable
    from sessionwatch.monitor.project import remember_save_file

    if reason := unreachable(snapshot):
        raise Refusal(msg("autopilot cannot start: {reason}", reason=reason))
    for problem in settings.problems:
        _warn(problem.located)
    for term in terms_of(snapshot, settings, bounds):
        (_warn if term.is_warning else echo)(term.text)
    if not (settings.autopilot.check_for(snapshot.project) if bounds.check is None else bounds.check):
        echo(msg("No check is set, so a tick is enough. --check COMMAND would test each task."))
    if snapshot.progress.asks_save_file and snapshot.progress.save_file:
        remember_save_file(snapshot.project, snapshot.progress.save_file)


def _warn(text: Words) -> None:
    echo(msg("Warning: {text}", text=text), err=True)


def _run_here(monitor: "Monitor", settings: Settings, bounds: Bounds) -> None:
    from sessionwatch.cli.log import event_line
    from sessionwatch.control.headless import run_headless
    from sessionwatch.journal.entries import EntryKind

    quiet = (EntryKind.ASKED, EntryKind.TERMS, EntryKind.TURN, EntryKind.RUN_SEEN, EntryKind.CHANGE)

    def print_event(entry: "JournalEntry") -> None:
        if entry.kind not in quiet:
            with contextlib.suppress(OSError):  # a closed pipe must not end the night
                click.echo(event_line(entry, settings))

    if not run_headless(monitor, settings, bounds, print_event).is_success:
        raise click.exceptions.Exit(1)


def _start_detached(scope: Scope, snapshot: "Snapshot", settings: Settings, bounds: Bounds) -> None:
    from sessionwatch.control.headless import detach
    from sessionwatch.journal.entries import EntryKind
    from sessionwatch.journal.records import Checked

    def tell_of_start(entry: "JournalEntry") -> None:
        check = entry.read(Checked)
        if (check and check.status != 0) or entry.kind is EntryKind.WARNING:
            _warn(entry.text)
        elif entry.kind is EntryKind.NOTICE:
            echo(entry.text, err=True)

    pid = detach(scope, snapshot, settings, bounds, tell_of_start)
    echo(msg("Autopilot runs as process {pid}. Stop it with: sessionwatch autopilot --stop", pid=pid))
