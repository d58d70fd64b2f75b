"""Requests between processes.

`Inbox` holds those that wait for an agent's owner. `OwnRequests` is the asker's side: it follows this
process's own requests until each has an outcome.
"""

import contextlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from sessionwatch.control.handler import refuse
from sessionwatch.journal.records import Asked, Step
from sessionwatch.journal.writer import Journal
from sessionwatch.model.orders import Request
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import msg
from sessionwatch.monitor.owner_file import from_json, to_json
from sessionwatch.state import load, number, path_string, save, state_file, state_folder

ANSWERED_WITHIN = 15.0
HALT_ANSWERED_WITHIN = 3.0
ASKS_AGAIN_WITHIN = 5.0
"""A process that learns of it later was suspended, and may have missed a stop."""


class Posted(NamedTuple):
    """A request in the inbox."""

    path: str
    at: float
    """By the monotonic clock, which all processes share."""
    request: Request
    project: Path | None
    """Whose journal the asker reads."""


class Inbox:
    """One file for each request, in the order that they were made.

    Whoever removes the file has the request, so it is either carried out or withdrawn, and never both.
    """

    def __init__(self, agent: str) -> None:
        self.folder = state_folder("requests")
        self._prefix = f"{agent}_"

    def post(self, request: Request, project: Path, clock: float) -> Posted:
        """Raises OSError when the state folder cannot be written."""
        path = state_file("requests", f"{self._prefix}{time.monotonic_ns():020}_{request.id}")
        fields = list(to_json(request))
        fields[Request._fields.index("bounds")] = []  # they can hold a command
        save(path, {"at": clock, "request": fields, "project": str(project)})
        return Posted(path, clock, request, project)

    def pending(self) -> list[Posted]:
        try:
            names = sorted(os.listdir(self.folder))
        except OSError:
            return []
        found = []
        for name in (it for it in names if it.startswith(self._prefix) and it.endswith(".json")):
            content = load(path := os.path.join(self.folder, name))
            if request := from_json(content.get("request"), Request):
                project = Path(named) if (named := path_string(content.get("project"))) else None
                found.append(Posted(path, number(content.get("at")) or 0, request, project))
        return found

    def remove(self, posted: Posted) -> bool:
        """False if another process got there first."""
        try:
            os.unlink(posted.path)
        except OSError:
            return False
        return True


class OwnRequests:
    """Remembers what this process asked for, so that it can withdraw a request or carry it on by itself."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._name = os.urandom(4).hex()
        self._count = 0
        self._open: dict[str, tuple[Request, float]] = {}
        self.posted: list[Posted] = []
        """Those that are in the inbox now."""

    def new_id(self) -> str:
        self._count += 1
        return f"{self._name}-{self._count}"

    def is_mine(self, request: Request) -> bool:
        return request.asker == self._name

    def remember(self, request: Request, snapshot: Snapshot) -> None:
        """Keeps a request until the journal shows an outcome, in case it has to be made again."""
        self._open[request.id] = request, snapshot.clock

    def as_made(self, posted: Posted) -> Request | None:
        """What this process put in that file, with the bounds that no file holds. None if it did not."""
        return next((it.request for it in self.posted if it.path == posted.path), None)

    def given_back(self, snapshot: Snapshot) -> Request | None:
        """A request that the last owner never sent, with what is left of its wait. A stop since ends it."""
        recent = self._journal.recent if self._open else ()
        for index, entry in enumerate(recent):
            if not (step := entry.read(Step)) or step.request not in self._open:
                continue
            request, asked_at = self._open.pop(step.request)
            if not step.may_ask_again or snapshot.now - entry.at >= ASKS_AGAIN_WITHIN:
                continue
            asked_since = (it.read(Asked) for it in recent[index:] if it.agent == entry.agent)
            if any(it and it.halts for it in asked_since):
                refuse(self._journal, request, msg("you stopped the agent"), can_wait=True)
                continue
            wait = request.wait and max(request.wait - (snapshot.clock - asked_at), 0)
            return request._replace(id=f"{request.id}+", wait=wait)
        return None

    def overdue(self, inbox: Inbox, snapshot: Snapshot) -> Request | None:
        """Withdraws a request that the owner has left lying, as a suspended one does."""
        for posted in self.posted:
            patience = HALT_ANSWERED_WITHIN if posted.request.halts else ANSWERED_WITHIN
            if snapshot.clock - posted.at >= patience and inbox.remove(posted):
                return posted.request
        return None

    def leave_halt(self, request: Request, inbox: Inbox, snapshot: Snapshot) -> None:
        """For a stop that goes round the owner. It cancels what the owner has under way when that wakes."""
        with contextlib.suppress(OSError):
            inbox.post(request._replace(only_halts=True, id=self.new_id()), snapshot.project, snapshot.clock)

    def withdraw_all(self, inbox: Inbox) -> None:
        """A stop stays, since it must work even if its asker does not wait."""
        for posted in self.posted:
            if not posted.request.halts:
                inbox.remove(posted)
