"""What a driver or a follower may offer beyond `driver.py`. To offer one, have its names."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from sessionwatch.agents.channel import Channel, ChannelProbe
from sessionwatch.agents.driver import Observation
from sessionwatch.core.agent import Agent
from sessionwatch.core.orders import Obstacle

if TYPE_CHECKING:
    from sessionwatch.agents.connection import Connection


@runtime_checkable
class KnowsObstacles(Protocol):
    """A driver that can tell why keys would not work."""

    def key_obstacles(self, agent: Agent, screen: str) -> list[Obstacle]:
        """All that its settings or its screen put in the way of keys. Asked at every look, so be quick."""


@runtime_checkable
class HasPlainHints(Protocol):
    """A driver whose client can draw a placeholder or a suggestion just like typed text."""

    def may_be_hint(self, screen: str, cursor: tuple[int, int]) -> bool:
        """Whether the box's text may be one. Only true with the cursor (column, row) before all of it."""


@runtime_checkable
class HasBackgroundAgents(Protocol):
    """A driver whose client can work with no terminal."""

    def find_background(self, agents: Sequence[Agent]) -> list[Agent]:
        """The overview lists these, and no monitor chooses one. `agents` are those with a terminal."""


@runtime_checkable
class HasConfigVariable(Protocol):
    """A driver whose client finds its config folder by a variable, which new panes must be given."""

    CONFIG_VARIABLE: str


@runtime_checkable
class HasOwnChannel(Protocol):
    """A driver whose client takes words with no keystrokes."""

    def open_channel(self, agent: Agent, commands: Collection[str]) -> Channel:
        """Whether or not it works now. It runs no other slash commands than these."""

    def open_probe(self, agent: Agent) -> ChannelProbe: ...


@runtime_checkable
class NeedsSetup(Protocol):
    """A driver whose client must be connected, which `setup` does and `doctor` checks."""

    def connection(self) -> "Connection": ...


@runtime_checkable
class AddsDetails(Protocol):
    """A follower that keeps what is dear to read out of `observe`."""

    def with_details(self, observation: Observation, now: float) -> Observation:
        """The latest observation, completed. tmux's status bar never asks for it."""


@runtime_checkable
class KnowsSkills(Protocol):
    """A follower whose client has slash commands that the user installs."""

    def has_skill(self, name: str, project: Path) -> bool:
        """Whether the client knows the command `/name` in this project."""
