"""Optional features of a driver or a follower. Those for unattended runs are in `unattended.py`.

To offer one, define its methods: there is nothing to inherit or register. Callers test for it with
`isinstance`, and do without it otherwise. The rule on errors in `driver.py` holds here too.
"""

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
    """A driver that knows reasons of its own why keys would not work, such as a rebound Enter key."""

    def key_obstacles(self, agent: Agent, screen: str) -> list[Obstacle]:
        """Returns each reason that the client's settings or screen give. With any, nothing is typed.

        It is called many times during one send, so it must be quick.
        """


@runtime_checkable
class HasPlainHints(Protocol):
    """A driver whose client can draw a placeholder or a suggestion just like typed text."""

    def may_be_hint(self, screen: str, cursor: tuple[int, int]) -> bool:
        """Returns whether the text that `read_prompt` found may be such a hint, and not the user's draft.

        It must be False unless the cursor (column, row) is before all of that text. On True, the sender
        finds out by pasting one space and erasing it.
        """


@runtime_checkable
class HasBackgroundAgents(Protocol):
    """A driver whose client can work with no terminal."""

    def find_background(self, agents: Sequence[Agent]) -> list[Agent]:
        """Returns the agents that have no terminal. `agents` are those that `find` gave.

        They are listed in the overview, and a monitor never chooses one by itself.
        """


@runtime_checkable
class HasConfigVariable(Protocol):
    """A driver whose client finds its config folder through an environment variable."""

    CONFIG_VARIABLE: str
    """The variable's name. It is passed on to the panes that we open, so that they use the same account."""


@runtime_checkable
class HasOwnChannel(Protocol):
    """A driver whose client can take words with no keystrokes. That way is preferred while it works."""

    def open_channel(self, agent: Agent, commands: Collection[str]) -> Channel:
        """Returns the way in, even if it does not work at the moment. It is called before sending.

        The channel must run no slash command other than `commands`.
        """

    def open_probe(self, agent: Agent) -> ChannelProbe:
        """Returns what the monitor asks, at every look, whether that channel works. It sends nothing."""


@runtime_checkable
class NeedsSetup(Protocol):
    """A driver whose client must have its settings changed before it tells us everything."""

    def connection(self) -> "Connection":
        """Returns what `setup` uses to make that change and `doctor` to check it. This changes nothing."""


@runtime_checkable
class AddsDetails(Protocol):
    """A follower that leaves slow reading, such as the client's own task list, out of `observe`."""

    def with_details(self, observation: Observation, now: float) -> Observation:
        """Returns the latest observation with those parts added.

        The monitor calls it after `observe`. tmux's status bar, which shows only gauges, never does.
        """


@runtime_checkable
class KnowsSkills(Protocol):
    """A follower whose client has slash commands that the user installs."""

    def has_skill(self, name: str, project: Path) -> bool:
        """Returns whether the client knows the command `/name` in this project.

        The monitor asks when it chooses the words for each key, and uses a sentence if the answer is no.
        """
