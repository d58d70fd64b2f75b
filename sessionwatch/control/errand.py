"""One request from a command or a script, followed to its end, whichever process carries it out."""

import time
from collections.abc import Callable

from sessionwatch.config.settings import Settings
from sessionwatch.control.controller import Controller
from sessionwatch.control.owning.seat import Seat, seat_for
from sessionwatch.control.request import Request
from sessionwatch.control.sending.availability import unreachable
from sessionwatch.control.sending.outbox import not_sent
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.advice import mixup
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.summary import several_agents
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.monitor.monitor import Monitor

POLL = 0.1
ANSWER_POLL = 0.02
OWNER_ANSWERS_WITHIN = 60.0


class UnsavedWork(Refusal):
    """The cycle stopped before compacting. It can be forced on until the conversation moves."""


def run_errand(
    monitor: Monitor,
    settings: Settings,
    request: Request,
    wait: float = 0,
    tell: Callable[[Message], None] = lambda _: None,
) -> Message:
    """Returns the outcome once the words are submitted or the cycle is over. Raises Refusal otherwise."""
    snapshot = monitor.settled_snapshot(time.time())
    _check(request, snapshot)
    controller = Controller(settings, is_watching=False)
    request = request._replace(id=controller.ownership.new_id(), wait=wait)
    try:
        controller.step(snapshot, monitor.following.follower, request)
        return _follow(request, controller, monitor, snapshot, tell)
    except KeyboardInterrupt:
        if not controller.ownership.is_owner:
            controller.step(
                snapshot, monitor.following.follower, Request(Action.CANCEL, request.id, only_halts=True)
            )
        raise
    finally:
        controller.close(msg("you cancelled it"))


def _check(request: Request, snapshot: Snapshot) -> None:
    action = request.action
    if snapshot.choices:
        raise Refusal(not_sent(action, several_agents(snapshot)))
    # An owner may reach an agent that we cannot, and has intentions that a stop must cancel.
    is_owned = (
        (name := seat_for(snapshot)) and Seat(name).read() and (snapshot.agent or ACTIONS[action].halts)
    )
    if (reason := unreachable(snapshot)) and not is_owned:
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
    while True:
        for entry in controller.journal.take_news():
            if entry.values.get("request") != request.id or entry.kind is EntryKind.ASKED:
                continue
            if entry.values.get("is_refused"):
                raise (UnsavedWork if entry.values.get("is_unsaved") else Refusal)(entry.text)
            tell((last := entry).text)
        if last and _is_over(request, last, snapshot):
            return last.text
        if last is None and time.monotonic() > deadline:
            raise Refusal(not_sent(request.action, msg("the process that owns the agent did not answer")))
        time.sleep(ANSWER_POLL if controller.ownership.is_waiting else POLL)
        snapshot = monitor.snapshot(time.time())
        controller.step(snapshot, monitor.following.follower)


def _is_over(request: Request, last: JournalEntry, snapshot: Snapshot) -> bool:
    if last.kind is EntryKind.PROVEN or request.action is Action.CYCLE:
        return last.kind is EntryKind.PROVEN
    # Only a moment after Enter does the client say that it lacks a skill.
    return not str(last.values.get("words")).startswith("/") or snapshot.state is not AgentState.IDLE
