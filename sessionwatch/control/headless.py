"""Autopilot with no screen: in the terminal that started it, or detached in a process of its own."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import Settings
from sessionwatch.control.automation import Handover
from sessionwatch.control.controller import Controller
from sessionwatch.control.handler import SWITCHED_OFF
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.records import RunEnded, Step
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import AgentState, EventKind
from sessionwatch.model.orders import Request
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, internal_error, msg
from sessionwatch.monitor.monitor import Monitor, unreachable
from sessionwatch.tasks.locate import Scope

WORKING_TICK, TICK, SLOW_TICK = 0.2, 0.5, 1.0
LONG_TURN = 10.0


class Departure(NamedTuple):
    """What a detached process is told, through a pipe from its parent."""

    scope: Scope
    language: str
    start: Bounds | tuple[Handover, int | None]
    """The bounds of a new run; or a run to go on with, and the descriptor of the owner's lock."""


def run_headless(
    monitor: Monitor,
    settings: Settings,
    start: Bounds | tuple[Handover, int | None],
    tell: Callable[[JournalEntry], None],
    on_start: Callable[[], None] = lambda: None,
) -> EndReason:
    """Returns when the run has ended. Raises Refusal if it cannot begin.

    `tell` hears of each event, and `on_start` of the moment from which nothing can refuse the run.
    """
    controller, signals = Controller(settings, is_headless=True), _catch_signals()
    monitor.keep_to(None if isinstance(start, Bounds) else start[0].pin)
    snapshot = monitor.settled_snapshot(time.time())
    request_id, request, is_starting = controller.ownership.own.new_id(), None, isinstance(start, Bounds)
    if isinstance(start, Bounds):
        request = Request(Action.AUTOPILOT, bounds=start, wait=0, id=request_id)
    else:
        controller.take_over(*start, snapshot, monitor.following.follower)
        on_start()
    run_id, shown = controller.journal.run, None
    try:
        while True:
            snapshot, news = controller.poll(monitor, request, snapshot=snapshot, ring=_ring)
            run, request = controller.automation.run, None
            run_id = run_id or controller.journal.run
            if signals:
                _close_for(signals[0], controller)
                controller.announce(snapshot, snapshot, _ring)
            for entry in news + controller.journal.take_news():
                step, end = entry.read(Step), entry.read(RunEnded) if entry.run == run_id else None
                if step and step.request == request_id and step.is_refused:
                    raise Refusal(entry.text)
                if end and is_starting and end.reason is EndReason.CHECK_FAILED:
                    raise Refusal(msg("autopilot cannot start: {reason}", reason=entry.text))
                tell(entry)
                if end:
                    return end.reason or EndReason.INTERRUPTED
            if signals:
                return EndReason.USER
            if run and is_starting and (progress := run.first_point_progress) not in (None, shown):
                tell(JournalEntry(snapshot.now, EntryKind.NOTICE, shown := progress))
            if run and is_starting and not (is_starting := run.is_starting):
                on_start()
            monitor.keep_to(controller.automation.pin)
            time.sleep(_tick(controller, snapshot))
            snapshot = monitor.snapshot(time.time())
    except Exception as error:
        controller.close(internal_error(error), EndReason.INTERRUPTED)
        controller.announce(snapshot, snapshot, lambda: None)
        raise
    finally:
        controller.close(msg("the run has ended"))


def _catch_signals() -> list[int]:
    """So that a send is never cut off between its paste and its Enter."""
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: caught.append(number))
    return caught


def _close_for(number: int, controller: Controller) -> None:
    if number == signal.SIGINT:
        controller.close(SWITCHED_OFF)
    else:
        text = msg("its process was ended by {signal}", signal=signal.Signals(number).name)
        controller.close(text, EndReason.INTERRUPTED)


def _tick(controller: Controller, snapshot: Snapshot) -> float:
    if controller.is_working:
        return WORKING_TICK
    pilot, prompt = controller.automation.pilot, snapshot.conversation.last(EventKind.PROMPT)
    is_long_turn = snapshot.state is AgentState.BUSY and not (
        prompt and 0 <= snapshot.now - prompt.at < LONG_TURN
    )
    return SLOW_TICK if is_long_turn or (pilot and pilot.pause) else TICK


def _ring() -> None:
    with contextlib.suppress(OSError):
        if os.isatty(2):
            os.write(2, b"\a")


def detach(
    scope: Scope,
    snapshot: Snapshot,
    settings: Settings,
    start: Bounds | tuple[Handover, int | None],
    tell: Callable[[JournalEntry], None] = lambda _: None,
) -> int:
    """Starts a process that outlives the terminal, and returns its pid once the run is under way there.

    `tell` hears of what happens until then. Raises Refusal if the run cannot begin.
    """
    if snapshot.agent is None:
        raise Refusal(unreachable(snapshot) or msg("no agent was found"))
    scope = scope._replace(folder=scope.folder and scope.folder.resolve(), pane=None, pid=snapshot.agent.pid)
    process = subprocess.Popen(
        # -P: a cloned repository's own `json.py` must not be imported.
        [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
        cwd=snapshot.project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=[] if isinstance(start, Bounds) else [*filter(None, [start[1]])],
    )
    assert process.stdin and process.stdout
    try:
        with process.stdin, process.stdout:
            pickle.dump(Departure(scope, settings.language, start), process.stdin)
            process.stdin.flush()
            while isinstance(answer := pickle.load(process.stdout), JournalEntry):
                tell(answer)
    except (EOFError, OSError):
        answer = msg("its process died")
    except KeyboardInterrupt:
        process.send_signal(signal.SIGINT)
        raise
    if isinstance(answer, Message):
        process.wait()
        raise Refusal(answer)
    return process.pid


def main() -> None:
    """The detached process. It sends its parent each event, and last None or the reason for a refusal."""
    scope, language, start = pickle.load(sys.stdin.buffer)
    settings, is_awaited = load_settings()._replace(language=language), True

    def answer(content: Any = None) -> None:
        nonlocal is_awaited
        if is_awaited:
            is_awaited = isinstance(content, JournalEntry)
            with contextlib.suppress(OSError):  # whoever started us may be gone
                os.write(1, pickle.dumps(content))

    try:
        run_headless(Monitor(scope, settings), settings, start, answer, answer)
        answer()
    except Refusal as refusal:
        answer(refusal.reason)
