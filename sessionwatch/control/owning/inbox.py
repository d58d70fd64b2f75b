"""The requests that wait for an agent's owner, one file each, in the order that they were made."""

import contextlib
import os
import time
from typing import NamedTuple

from sessionwatch.bridge import store
from sessionwatch.control.owning.stored import from_json, to_json
from sessionwatch.control.request import Request

_TAKEN = ".taken"


class Posted(NamedTuple):
    path: str
    at: float
    """By the monotonic clock, which all processes share."""
    request: Request


class Inbox:
    def __init__(self, agent: str) -> None:
        self.folder = store.state_folder("requests")
        self._prefix = f"{agent}_"

    def post(self, request: Request) -> Posted:
        """Raises OSError when the state folder cannot be written."""
        at = time.monotonic_ns()
        path = store.state_file("requests", f"{self._prefix}{at:020}_{request.id}")
        store.save(path, {"at": at / 1e9, "request": to_json(request)})
        return Posted(path, at / 1e9, request)

    def pending(self) -> list[Posted]:
        return self._list(".json")

    def take(self, posted: Posted) -> bool:
        """False if its maker has withdrawn it. The file stays until `settle`, in case we die before that."""
        try:
            os.rename(posted.path, posted.path + _TAKEN)
        except OSError:
            return False
        return True

    def settle(self, posted: Posted) -> None:
        with contextlib.suppress(OSError):
            os.unlink(posted.path + _TAKEN)

    def withdraw(self, posted: Posted) -> bool:
        """False if the owner has taken it."""
        try:
            os.unlink(posted.path)
        except OSError:
            return False
        return True

    def put_back(self, handled: str) -> None:
        """What a dead owner had taken, unless its stored state shows that it acted on it."""
        for taken in self._list(_TAKEN):
            with contextlib.suppress(OSError):
                if taken.request.id == handled:
                    os.unlink(taken.path)
                else:
                    os.rename(taken.path, taken.path.removesuffix(_TAKEN))

    def _list(self, suffix: str) -> list[Posted]:
        try:
            names = sorted(
                it for it in os.listdir(self.folder) if it.startswith(self._prefix) and it.endswith(suffix)
            )
        except OSError:
            return []
        found = []
        for path in (os.path.join(self.folder, name) for name in names):
            content = store.load(path)
            if request := from_json(content.get("request"), Request):
                found.append(Posted(path, store.number(content.get("at")) or 0, request))
        return found
