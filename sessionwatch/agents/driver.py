"""What an agent's package provides."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from sessionwatch.core.agent import Agent, AgentState, Session
from sessionwatch.core.orders import Obstacle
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


@runtime_checkable
class KnowsObstacles(Protocol):
    """A driver may also have this name."""

    def key_obstacles(self, agent: Agent, screen: str) -> list[Obstacle]:
        """All that its settings or its screen put in the way of keys. Asked at every look, so be quick."""


@runtime_checkable
class HasPlainHints(Protocol):
    """A driver has this name if its client can draw a placeholder or a suggestion just like typed text."""

    def may_be_hint(self, screen: str, cursor: tuple[int, int]) -> bool:
        """Whether the box's text may be one. Only true with the cursor (column, row) before all of it."""


@runtime_checkable
class HasBackgroundAgents(Protocol):
    def find_background(self, agents: Sequence[Agent]) -> list[Agent]:
        """Those with no terminal, which the overview lists and no monitor chooses. `agents` have one."""
