"""`sessionwatch send`."""

import sys
import time

import click

from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.control.automating.cycle import CycleStep
from sessionwatch.control.controller import Controller, Request
from sessionwatch.control.sending.availability import unreachable
from sessionwatch.control.sending.outbox import not_sent
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.advice import mixup
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Refusal, msg
from sessionwatch.core.orders import Obstacle, Status
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.scope import Scope

POLL = 0.1
_ACTIONS = [
    action.value
    for action, spec in ACTIONS.items()
    if spec.sends and action not in (Action.COMPACT, Action.CLEAR)
]
_SPELLINGS = {"auto on": "auto-on", "auto off": "auto-off"}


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
@click.option("--force", is_flag=True, help="Skip the resume/continue check, and nothing else.")
@with_scope()
@with_settings()
def command(
    name: str, words: tuple[str, ...], wait: float, force: bool, scope: Scope, settings: Settings
) -> None:
    """Do what a key of the monitor does.

    Exits 0 once the text is submitted, and 1 if it was refused. A cycle runs to its end.
    """
    action = Action(name)
    if action is Action.AUTO and words in (("on",), ("off",)):
        action, words = Action(f"auto-{words[0]}"), ()
    if bool(words) != (action is Action.NOTE):
        raise click.UsageError(f"{name} takes no words" if words else "a note needs its words")
    run = _Run(Monitor(scope, settings), settings)
    _check(action, run.snapshot, force)
    run.step(Request(action, " ".join(words), is_forced=force and action is not Action.CYCLE))
    run.until_sent(action, wait)
    run.until_over()
    if run.cycle_step is CycleStep.UNSAVED and sys.stdin.isatty():
        risk = msg("The save wrote nothing, so compacting may lose work. Compact anyway?")
        if click.confirm(say(risk, settings.language), err=True):
            run.step(Request(Action.CYCLE, is_forced=True))
            run.until_over()
    run.conclude()


def _check(action: Action, snapshot: Snapshot, force: bool) -> None:
    if snapshot.choices:
        panes = ", ".join(agent.pane or str(agent.pid) for agent in snapshot.choices)
        raise Refusal(not_sent(action, msg("several agents ({panes}); name one with --pane", panes=panes)))
    if reason := unreachable(snapshot):
        raise Refusal(not_sent(action, snapshot.warnings[0] if snapshot.warnings else reason))
    if not force and (wrong := mixup(action, snapshot)):
        raise Refusal(
            msg("{why} Send {action} instead, or use --force.", why=wrong.why, action=wrong.instead)
        )


class _Run:
    """The monitor's own controller, driven until one request has run its course."""

    def __init__(self, monitor: Monitor, settings: Settings) -> None:
        self._monitor, self._settings = monitor, settings
        self._controller = Controller(settings)
        self._printed = 0
        self.snapshot = monitor.settled_snapshot(time.time())

    @property
    def cycle_step(self) -> CycleStep | None:
        cycle = self._controller.automation.cycle
        return cycle.step if cycle else None

    def step(self, request: Request | None = None) -> None:
        if request is None:
            time.sleep(POLL)
        self.snapshot = self._monitor.snapshot(time.time())
        self._controller.step(self.snapshot, self._monitor.following.follower, request)
        entries = self._controller.journal.entries
        for outcome in entries[self._printed :]:
            if outcome.status is not Status.FAILED:
                click.echo(say(outcome.text, self._settings.language))
        self._printed = len(entries)

    def until_sent(self, action: Action, wait: float) -> None:
        controller, deadline = self._controller, time.monotonic() + wait
        while controller.outbox.waiting or self.cycle_step is CycleStep.SAVE:
            courier = controller.outbox.waiting
            obstacle = courier.obstacle if courier else controller.automation.obstacle
            if self.snapshot.state is AgentState.WAITING:
                obstacle = Obstacle.DIALOG
            # The cycle's own courtesy pauses are no reason to refuse it.
            is_courtesy = not courier and obstacle in (Obstacle.SETTLING, Obstacle.TYPING)
            if obstacle and not is_courtesy and time.monotonic() >= deadline:
                raise Refusal(not_sent(action, obstacle.value))
            self.step()

    def until_over(self) -> None:
        """Only a moment after Enter does the client say that it lacks a skill."""
        controller = self._controller
        while controller.automation.is_cycling or (
            self.snapshot.state is AgentState.IDLE
            and any(delivery.receipt.text.startswith("/") for delivery in controller.outbox.deliveries)
        ):
            self.step()

    def conclude(self) -> None:
        last = self._controller.journal.entries[-1]
        if last.status is Status.FAILED:
            raise Refusal(last.text)
