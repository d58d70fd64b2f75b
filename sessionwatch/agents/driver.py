"""What every agent's package provides. What it may add is in `capabilities.py`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from sessionwatch.core.agent import Agent, AgentState, Session
from sessionwatch.system.processes import Process
from sessionwatch.system.tmux import Pane


class Observation(NamedTuple):
    session: Session
    sources: frozenset[Path] = frozenset()
    """The files and folders whose change calls for another look."""
    transcript: Path | None = None
    look_again_in: float | None = None
    """For what no file announces."""
    is_incomplete: bool = False
    """Older parts of the transcript are still being searched."""
    folder: Path | None = None
    """Where the agent works now, which need not be where it started."""


class Follower(Protocol):
    """Follows one agent through its conversations, or shows what the last one left behind."""

    def observe(self, now: float) -> Observation: ...

    def state_now(self, pane: Pane) -> AgentState:
        """Read afresh and quickly: this is the last check before a key is pressed."""


class Driver(Protocol):
    """A module with these names."""

    TITLE: str
    PROCESS_NAMES: tuple[str, ...]
    """Shell patterns."""
    HAS_SKILLS: bool
    """Whether a protocol's slash commands can mean anything to it."""

    def find(self, in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
        """`in_panes` holds the processes that have one of PROCESS_NAMES."""

    def follow(self, agent: Agent) -> Follower: ...

    def follow_project(self, project: Path) -> Follower: ...

    def read_prompt(self, screen: str) -> str | None:
        """What is typed in the prompt box; None unless the screen is known to be safe to type into."""
