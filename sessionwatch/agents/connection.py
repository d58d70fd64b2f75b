"""What an agent's package says about its own set-up: the change that would connect it, and what is wrong."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from sessionwatch.config.settings import Settings
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import Message
from sessionwatch.core.snapshot import Snapshot

OK, NOTE, FAIL = ("ok", "green"), ("note", "yellow"), ("FAIL", "red")


class Finding(NamedTuple):
    level: tuple[str, str]
    text: Message
    remedy: Message | None = None


class SetupEdit(NamedTuple):
    """One part of a set-up, to be shown before it is made."""

    title: Message
    diff: Sequence[str]
    apply: Callable[[], Sequence[Path]]
    """Returns the backups that it made. Raises Refusal."""
    next_step: Message | None = None
    """What the user must then do for it to take effect."""


class SetupPlan(NamedTuple):
    edits: Sequence[SetupEdit]
    warnings: Sequence[Message]


class Connection(Protocol):
    """A module with these names. With no agent, it acts on the config folder that a new client would use."""

    def plan_setup(
        self, agent: Agent | None, project: Path, *, hooks: bool = False, mod: bool = True, undo: bool = False
    ) -> SetupPlan: ...

    def diagnose(self, snapshot: Snapshot, settings: Settings) -> Iterator[Finding]: ...
