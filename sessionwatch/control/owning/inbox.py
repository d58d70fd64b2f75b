"""The requests that wait for an agent's owner."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge import store
from sessionwatch.control.owning.stored import from_json, to_json
from sessionwatch.control.request import Request


class Posted(NamedTuple):
    """A request in the inbox."""

    path: str
    at: float
    """By the monotonic clock, which all processes share."""
    request: Request
    project: Path | None
    """Whose journal the asker reads. An earlier release does not say."""


class Inbox:
    """One file for each request, in the order that they were made.

    Whoever removes the file has the request, so it is either carried out or withdrawn, and never both.
    """

    def __init__(self, agent: str) -> None:
        self.folder = store.state_folder("requests")
        self._prefix = f"{agent}_"

    def post(self, request: Request, project: Path, clock: float) -> Posted:
        """Raises OSError when the state folder cannot be written."""
        path = store.state_file("requests", f"{self._prefix}{time.monotonic_ns():020}_{request.id}")
        fields = list(to_json(request))
        fields[Request._fields.index("bounds")] = []  # they can hold a command
        # A run that an earlier release began can then still read our stop.
        while len(fields) > 1 and fields[-1] in (None, False):
            fields.pop()
        store.save(path, {"at": clock, "request": fields, "project": str(project)})
        return Posted(path, clock, request, project)

    def pending(self) -> list[Posted]:
        try:
            names = sorted(os.listdir(self.folder))
        except OSError:
            return []
        found = []
        for name in (it for it in names if it.startswith(self._prefix) and it.endswith(".json")):
            content = store.load(path := os.path.join(self.folder, name))
            if request := from_json(content.get("request"), Request):
                project = Path(named) if (named := store.path_string(content.get("project"))) else None
                found.append(Posted(path, store.number(content.get("at")) or 0, request, project))
        return found

    def remove(self, posted: Posted) -> bool:
        """False if another process got there first."""
        try:
            os.unlink(posted.path)
        except OSError:
            return False
        return True
