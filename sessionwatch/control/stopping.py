"""Stops a run from another process: `sessionwatch autopilot --stop`, and `A` in the overview."""

import time

from sessionwatch.config.settings import Settings
from sessionwatch.control.controller import Controller
from sessionwatch.control.handler import SWITCHED_OFF
from sessionwatch.control.owning.owner_file import agent_name, agents_with_runs, run_status
from sessionwatch.control.request import Request
from sessionwatch.core.actions import Action
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.journal.runs import is_running
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.system.git import working_tree_of
from sessionwatch.system.locks import FolderLock

STOPS_WITHIN = 25.0
NOT_RUNNING = msg("autopilot is not running here")


def stop_run(monitor: Monitor, settings: Settings) -> Message:
    """Returns once the run has ended. Raises Refusal if there is none, or it does not answer.

    The working tree's lock shows a run whose state folder is full or gone. That one ends itself.
    """
    snapshot = monitor.settled_snapshot(time.time())
    run, tree = run_status(snapshot), FolderLock(working_tree_of(snapshot.project))
    if run is None and not tree.is_taken():
        raise Refusal(NOT_RUNNING)
    other = next(agents_with_runs(snapshot.project), None)
    if run is None and other not in (None, agent_name(snapshot)):
        raise Refusal(
            msg("the run here belongs to another agent ({agent}); name its pane with --pane", agent=other)
        )
    controller, deadline = Controller(settings, is_watching=False), time.monotonic() + STOPS_WITHIN
    controller.step(snapshot, monitor.following.follower, Request(Action.AUTOPILOT, only_halts=True))
    controller.close(SWITCHED_OFF)
    while is_running(run.id) if run else tree.is_taken():
        if time.monotonic() > deadline:
            raise Refusal(
                msg("process {pid} does not answer; it will stop when it wakes", pid=run.pid)
                if run
                else msg("a run in this working tree does not answer")
            )
        time.sleep(0.05)
    return msg("autopilot off: {reason}", reason=SWITCHED_OFF) if run else msg("the run has ended")
