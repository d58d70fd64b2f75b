"""What a command or a script does to reach an agent, whichever process owns it.

`send_and_wait` carries one request to its outcome, and `stop_run` stops a run that lives in another process.
"""

import os
import time
from collections.abc import Callable

import psutil

from sessionwatch.config.values import Settings
from sessionwatch.control.controller import Controller
from sessionwatch.control.handler import SWITCHED_OFF
from sessionwatch.control.inbox import ASKS_AGAIN_WITHIN
from sessionwatch.control.ownership import UNANSWERED
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.records import Step
from sessionwatch.journal.turns import turns_of
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.agent import AgentState, Place
from sessionwatch.model.orders import Request
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.monitor.advice import mixup
from sessionwatch.monitor.monitor import Monitor, unreachable
from sessionwatch.monitor.owner_file import OwnerFile, agent_name, agents_with_runs, run_status
from sessionwatch.monitor.summary import several_agents
from sessionwatch.sending.outbox import not_sent
from sessionwatch.system.files import working_tree_of
from sessionwatch.system.locks import FolderLock, is_running

POLL = 0.1
ANSWER_POLL = 0.02
OWNER_ANSWERS_WITHIN = 60.0
WATCH_POLL = 0.25
RECORDED_WITHIN = 15.0
STOPS_WITHIN = 25.0
NOT_RUNNING = msg("autopilot is not running here")


class UnsavedWork(Refusal):
    """The cycle stopped before compacting. It can be forced on while the conversation stays at `place`."""

    def __init__(self, reason: Message, place: Place) -> None:
        super().__init__(reason)
        self.place = place


def send_and_wait(
    monitor: Monitor,
    settings: Settings,
    request: Request,
    wait: float = 0,
    tell: Callable[[Message], None] = lambda _: None,
) -> Message:
    """Returns the outcome once the words are submitted or the cycle is over. Raises Refusal otherwise.

    `tell` hears of each step on the way.
    """
    snapshot = monitor.settled_snapshot(time.time())
    _check(request, snapshot)
    controller = Controller(settings, is_watching=False)
    request = request._replace(
        id=controller.ownership.own.new_id(), wait=wait, is_from_agent=is_under_agent(snapshot)
    )
    try:
        return _follow(request, controller, monitor, snapshot, tell)
    except KeyboardInterrupt:
        if not controller.ownership.is_owner:
            cancel = Request(Action.CANCEL, request.id, only_halts=True)
            controller.poll(monitor, cancel, snapshot=snapshot)
        controller.automation.cancel_cycle(msg("you cancelled it"))
        raise
    finally:
        while controller.automation.is_cycling:  # somebody else's, which came to us as the owner
            time.sleep(POLL)
            controller.poll(monitor)
        controller.close(msg("you cancelled it"))


def send_and_watch(
    monitor: Monitor, settings: Settings, request: Request, wait: float, tell: Callable[[Message], None]
) -> int | None:
    """Sends a note whose turn is recorded, and watches until that is done, since no monitor may be open.

    Returns the turn's number. None if the agent came to rest, or exited, and no turn was recorded.
    """
    began, watcher = time.time(), Controller(settings)
    try:
        watcher.poll(monitor)
        send_and_wait(monitor, settings, request, wait, tell)
        active_at = time.monotonic()
        while time.monotonic() - active_at < RECORDED_WITHIN:
            snapshot, _ = watcher.poll(monitor)
            turns = (it for it in turns_of(snapshot.project, 5) if it.at >= began)
            if turn := next((it for it in turns if not it.is_under_way), None):
                return turn.number
            if watcher.turns.is_busy or snapshot.state in (AgentState.BUSY, AgentState.WAITING):
                active_at = time.monotonic()
            time.sleep(WATCH_POLL)
    finally:
        watcher.close(msg("you cancelled it"))
    return None


def is_under_agent(snapshot: Snapshot) -> bool:
    """Whether the agent started this process.

    One that has lost its parent, or that a client's server started, has the conversation's id in a variable.
    """
    is_descendant = snapshot.agent and any(it.pid == snapshot.agent.pid for it in psutil.Process().parents())
    return bool(is_descendant) or snapshot.session.id in os.environ.values()


def _check(request: Request, snapshot: Snapshot) -> None:
    action = request.action
    if snapshot.choices and request.steer is not Steer.REVISE:  # that one is then kept
        raise Refusal(not_sent(action, several_agents(snapshot)))
    # An owner may reach an agent that we cannot, and a stop must reach a run whose agent has crashed.
    is_owned = (name := agent_name(snapshot)) and OwnerFile(name).read() and (snapshot.agent or request.halts)
    if (reason := unreachable(snapshot)) and not is_owned and not request.steer:
        raise Refusal(not_sent(action, snapshot.warnings[0] if snapshot.warnings else reason))
    if not request.is_forced and (wrong := mixup(action, snapshot)):
        raise Refusal(
            msg("{why} Send {action} instead, or use --force.", why=wrong.why, action=wrong.instead)
        )


def _follow(
    request: Request,
    controller: Controller,
    monitor: Monitor,
    snapshot: Snapshot,
    tell: Callable[[Message], None],
) -> Message:
    deadline, last = time.monotonic() + (request.wait or 0) + OWNER_ANSWERS_WITHIN, None
    _, news = controller.poll(monitor, request, snapshot=snapshot)
    while True:
        for entry in news:
            step = entry.read(Step) or Step()
            if step.is_warning:
                tell(entry.text)
            elif _is_outcome(step, snapshot.now - entry.at, request):
                _raise_if_refused(step, entry)
                tell((last := entry).text)
        if last and _is_over(request, last, snapshot):
            return last.text
        if last is None and time.monotonic() > deadline:
            raise Refusal(not_sent(request.action, UNANSWERED))
        time.sleep(ANSWER_POLL if controller.ownership.is_waiting else POLL)
        snapshot, news = controller.poll(monitor)


def _is_outcome(step: Step, age: float, request: Request) -> bool:
    """A request that an owner gave back is asked for again, under its id with a `+`."""
    is_asked_again = step.may_ask_again and age < ASKS_AGAIN_WITHIN
    return (step.request or "").rstrip("+") == request.id and not is_asked_again


def _raise_if_refused(step: Step, entry: JournalEntry) -> None:
    if step.unsaved_at is not None:
        raise UnsavedWork(entry.text, Place(entry.conversation, step.unsaved_at))
    if step.is_refused:
        raise Refusal(entry.text)


def _is_over(request: Request, last: JournalEntry, snapshot: Snapshot) -> bool:
    if last.kind is EntryKind.PROVEN or request.action is Action.CYCLE:
        return last.kind is EntryKind.PROVEN
    # Only a moment after Enter does the client say that it lacks a skill.
    words = (last.read(Step) or Step()).words or ""
    return not words.startswith("/") or snapshot.state is not AgentState.IDLE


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
    controller.poll(monitor, Request(Action.AUTOPILOT, only_halts=True), snapshot=snapshot)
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
