"""An agent's one seat: the lock that makes a process its owner, and the state that the owner keeps there."""

import contextlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.bridge import store
from sessionwatch.control.automating.cycle import CycleStep
from sessionwatch.control.owning.stored import from_json, to_json
from sessionwatch.core.actions import Action
from sessionwatch.core.message import Message
from sessionwatch.core.run import RunStatus
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.runs import is_running
from sessionwatch.system.files import Signature, signature
from sessionwatch.system.locks import Lock


class Doing(NamedTuple):
    """What the owner has under way, for every monitor to show."""

    waiting: tuple[Action, str] | None = None
    """With its obstacle's name."""
    cycle: CycleStep | None = None
    run: RunStatus | None = None
    pause: Message | None = None
    is_note_under_way: bool = False


class Seat:
    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.path = store.state_file("owners", agent)
        self.is_held = False
        self._lock = Lock(f"owner-{agent}", None)
        self._signature: Signature = None
        self._content: dict[str, Any] = {}
        self._doing = Doing()

    def take(self) -> bool:
        self.is_held = self.is_held or self._lock.acquire()
        return self.is_held

    def leave(self) -> None:
        self._lock.release()
        self.is_held = False

    def has_other_owner(self) -> bool:
        if self.is_held:
            return False
        is_free = self.take()
        self.leave()
        return not is_free

    def read(self) -> dict[str, Any]:
        """Empty when nothing is under way."""
        if (current := signature(self.path)) != self._signature:
            self._signature, self._content = current, store.load(self.path)
            self._doing = from_json(self._content.get("doing"), Doing) or Doing()
        return self._content

    def doing(self) -> Doing:
        self.read()
        return self._doing

    def write(self, doing: Doing, **content: object) -> None:
        with contextlib.suppress(OSError):  # then nobody can take over, as nobody can ask
            store.save(self.path, to_json({"owner": os.getpid(), "doing": doing, **content}))

    def clear(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self.path)


def seat_for(snapshot: Snapshot) -> str | None:
    """With no agent in sight, a run in this project may still be waiting for one."""
    if snapshot.agent or snapshot.choices:
        return snapshot.agent and snapshot.agent.name
    for _, path in store.files_by_age(store.state_folder("owners")):
        content = store.load(path)
        if (
            path.endswith(".json")
            and content.get("has_run")
            and content.get("project") == str(snapshot.project)
        ):
            return Path(path).stem
    return None


def run_status(snapshot: Snapshot) -> RunStatus | None:
    """The run that is driving this snapshot's agent, in whichever process."""
    name = seat_for(snapshot)
    run = Seat(name).doing().run if name else None
    return run if run and is_running(run.id) else None
