"""Autopilot with no screen: in the terminal that started it, or in a process of its own."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sessionwatch.config.settings import Settings, load_settings
from sessionwatch.control.controller import Controller
from sessionwatch.control.owning.stored import from_json, to_json
from sessionwatch.control.request import Request
from sessionwatch.core.actions import Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.message import Message, Refusal, internal_error, msg
from sessionwatch.core.run import Bounds, EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.scope import Scope

WORKING_TICK, TICK, SLOW_TICK = 0.2, 0.5, 1.0
LONG_TURN = 10.0


class Departure(NamedTuple):
    """What a detached process needs to know."""

    pid: int
    folder: str | None
    files: tuple[str | None, str | None, str | None]
    language: str
    bounds: Bounds | None
    """None takes over the run that is under way."""


def run_headless(
    monitor: Monitor,
    settings: Settings,
    bounds: Bounds | None,
    tell: Callable[[JournalEntry], None],
    on_start: Callable[[], None] = lambda: None,
) -> EndReason:
    """Returns when the run has ended. Raises Refusal if it cannot begin."""
    controller = Controller(settings, is_headless=True)
    request = Request(Action.AUTOPILOT, is_forced=bounds is None, bounds=bounds or Bounds())
    request = request._replace(id=controller.ownership.new_id())
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: signals.append(number))
    before = snapshot = monitor.settled_snapshot(time.time())
    run_id, first, ended = None, True, None
    while ended is None:
        try:
            controller.step(snapshot, monitor.following.follower, request if first else None)
        except Exception as error:
            controller.close(internal_error(error), EndReason.INTERRUPTED)
            controller.announce(before, snapshot, lambda: None)
            raise
        if run_id is None and controller.automation.run:
            run_id = controller.automation.run.id
            on_start()
        if signals:
            _close_for(signals[0], controller)
        for entry in controller.journal.take_news():
            if entry.values.get("request") == request.id and entry.values.get("is_refused"):
                controller.close(entry.text)
                raise Refusal(entry.text)
            tell(entry)
            if entry.kind is EntryKind.RUN_ENDED and entry.values.get("run") == run_id:
                ended = EndReason(entry.values["reason"])
        controller.announce(before, snapshot, _ring)
        if signals:
            return ended or EndReason.USER
        if ended is None:
            time.sleep(_tick(controller, snapshot))
            before, snapshot, first = snapshot, monitor.snapshot(time.time()), False
    controller.close(msg("the run has ended"))
    return ended


def _close_for(number: int, controller: Controller) -> None:
    if number == signal.SIGINT:
        controller.close(msg("you switched it off"))
    else:
        text = msg("its process got {signal}", signal=signal.Signals(number).name)
        controller.close(text, EndReason.INTERRUPTED)


def _tick(controller: Controller, snapshot: Snapshot) -> float:
    pilot, prompt = controller.automation.pilot, snapshot.conversation.last(EventKind.PROMPT)
    is_long_turn = snapshot.state is AgentState.BUSY and not (
        prompt and 0 <= snapshot.now - prompt.at < LONG_TURN
    )
    return (
        WORKING_TICK
        if controller.is_working
        else SLOW_TICK
        if is_long_turn or (pilot and pilot.pause)
        else TICK
    )


def _ring() -> None:
    with contextlib.suppress(OSError):
        if os.isatty(2):
            os.write(2, b"\a")


def detach(scope: Scope, snapshot: Snapshot, settings: Settings, bounds: Bounds | None) -> int:
    """Starts a process that outlives the terminal, and returns its pid once the run is its own."""
    if snapshot.agent is None:
        raise Refusal(msg("no agent was found"))
    protocol, plan, todo = scope.files
    files = protocol, str(plan) if plan else None, str(todo) if todo else None
    folder = str(scope.folder.resolve()) if scope.folder else None
    departure = Departure(snapshot.agent.pid, folder, files, settings.language, bounds)
    # -P: a cloned repository's own `json.py` must not be imported.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        cwd=snapshot.project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    with process.stdin, process.stdout:
        process.stdin.write(json.dumps(to_json(departure)).encode() + b"\n")
        process.stdin.flush()
        answer = json.loads(process.stdout.readline() or "{}")
    if not answer.get("has_begun"):
        process.wait()
        raise Refusal(from_json(answer.get("refusal"), Message) or msg("its process died"))
    return process.pid


def main() -> None:
    departure = from_json(json.loads(sys.stdin.readline()), Departure)
    assert departure
    protocol, *paths = departure.files
    files = FileChoice(protocol, *(Path(path) if path else None for path in paths))
    scope = Scope(Path(departure.folder) if departure.folder else None, None, files, departure.pid)
    settings = load_settings()._replace(language=departure.language)

    def answer(**content: object) -> None:
        with contextlib.suppress(OSError):  # whoever started us may be gone
            os.write(1, json.dumps(to_json(content)).encode() + b"\n")

    try:
        run_headless(
            Monitor(scope, settings),
            settings,
            departure.bounds,
            lambda _: None,
            lambda: answer(has_begun=True),
        )
    except Refusal as refusal:
        answer(refusal=refusal.reason)


if __name__ == "__main__":
    main()
