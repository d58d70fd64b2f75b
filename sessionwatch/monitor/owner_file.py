"""The lock that makes a process an agent's owner, and the file in which the owner says what it is doing.

The file is only ever shown, journaled or looked for in the transcript. Nothing in it is sent or run. Its
records are stored by position, so they stay tuples and gain fields only at the end.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sessionwatch.model.actions import Action
from sessionwatch.model.orders import CycleStep, Receipt
from sessionwatch.model.run import RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, cannot_write, msg
from sessionwatch.state import files_by_age, load, save, state_file, state_folder
from sessionwatch.system.files import Signature, signature
from sessionwatch.system.locks import Lock, is_running

T = TypeVar("T")


class OwnerStatus(NamedTuple):
    """What the owner has under way, for every monitor to show."""

    waiting: tuple[Action, str] | None = None
    """With its obstacle's name."""
    cycle: CycleStep | None = None
    run: RunStatus | None = None
    pause: Message | None = None
    is_note_under_way: bool = False


class Unfinished(NamedTuple):
    """A request that has no outcome yet, so that the next owner can tell its asker what became of it."""

    request: str
    action: Action
    project: str
    receipt: Receipt | None = None
    """Stored before the words go. With one, they may have gone."""


class OwnerFile:
    """One agent's lock and file. The file exists only while something is under way or unfinished."""

    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.path = state_file("owners", agent)
        self.lock = Lock(f"owner-{agent}", None)
        self.is_held = False
        self._signature: Signature = None
        self._content: dict[str, Any] = {}
        self._status = OwnerStatus()

    def acquire(self) -> bool:
        self.is_held = self.is_held or self.lock.acquire()
        return self.is_held

    def release(self) -> None:
        self.lock.release()
        self.is_held = False

    def has_other_owner(self) -> bool:
        if self.is_held:
            return False
        is_free = self.acquire()
        self.release()
        return not is_free

    def read(self) -> dict[str, Any]:
        """Empty when there is no file."""
        if (current := signature(self.path)) != self._signature:
            self._signature, self._content = current, load(self.path)
            self._status = from_json(self._content.get("doing"), OwnerStatus) or OwnerStatus()
        return self._content

    def status(self) -> OwnerStatus:
        self.read()
        return self._status

    def unfinished(self) -> list[Unfinished]:
        return from_json(self.read().get("unfinished"), list[Unfinished]) or []

    def write(
        self, status: OwnerStatus, unfinished: list[Unfinished], project: Path, has_left: bool
    ) -> Message | None:
        """Returns what is wrong with the state folder, if anything."""
        failure = None if self.lock.is_intact() else msg("the state folder was deleted")
        # A file with no lock behind it would tell every other process that we have died.
        if failure and not self.lock.renew():
            return failure
        content = {"owner": os.getpid(), "project": str(project), "has_run": status.run is not None}
        content |= {"doing": to_json(status), "unfinished": to_json(unfinished), "has_left": has_left}
        try:
            save(self.path, content)
        except OSError as error:
            self.delete()  # an outdated file would call a send waiting that has gone
            return cannot_write(self.path, error.strerror)
        return failure

    def delete(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self.path)


def agents_with_runs(project: Path) -> Iterator[str]:
    for _, path in files_by_age(state_folder("owners")):
        content = load(path) if path.endswith(".json") else {}
        if content.get("has_run") and content.get("project") == str(project):
            yield Path(path).stem


def agent_name(snapshot: Snapshot) -> str | None:
    """With no agent in sight, a run in this project may still be waiting for one that crashed."""
    if snapshot.agent or snapshot.choices:
        return snapshot.agent and snapshot.agent.name
    return next(agents_with_runs(snapshot.project), None)


def run_status(snapshot: Snapshot) -> RunStatus | None:
    """The run that is driving this snapshot's agent, in whichever process."""
    name = agent_name(snapshot)
    run = OwnerFile(name).status().run if name else None
    return run if run and is_running(run.id) else None


def to_json(value: object) -> Any:
    import msgspec  # only once something is sent

    return msgspec.to_builtins(value)


def from_json(content: object, kind: type[T]) -> T | None:
    """None if it does not fit the type, so that such a file reads as missing."""
    import msgspec

    try:
        return msgspec.convert(content, kind)
    except (msgspec.ValidationError, RecursionError):
        return None
