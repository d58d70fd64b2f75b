"""One interface for getting words to an agent. The tmux keys implement it, and so may an agent's package."""

from typing import NamedTuple, Protocol, runtime_checkable

from sessionwatch.core.orders import Clearance, Obstacle, Order


class Channel(Protocol):
    """A way to get words to one agent. The outbox calls it, through the router.

    Nothing that it sends may answer a dialog, spoil a draft or reach a shell. Where it cannot be sure of
    that, it sends nothing and returns the obstacle.
    """

    def look(self) -> Clearance:
        """Whether anything could go now. Read afresh."""

    def inspect(self, order: Order) -> Clearance:
        """Whether this order could go now."""

    def submit(self, order: Order) -> str | Obstacle:
        """The text that the client now holds, or why it holds none. Compacting is an order too."""

    def interrupt(self) -> Obstacle | None:
        """Ends the running turn, as Escape does. Returns None once that is asked, or else why it was not."""

    def last_key_at(self) -> float:
        """When the user last typed something that a send could spoil; 0 if it cannot."""


@runtime_checkable
class TurnControl(Protocol):
    """What a channel inside the client can also do. Neither call blocks."""

    def hold_compaction(self, is_held: bool) -> None:
        """Puts off an automatic compaction. The hold lapses unless it is renewed every few seconds."""

    def end_turn(self) -> None:
        """Ends the running turn at its next tool boundary, and no later turn."""


@runtime_checkable
class AddsContext(Protocol):
    """A channel that can give the model text without starting a turn."""

    def guide_compactions(self, instructions: str, afterwards: str) -> None:
        """Sets what every compaction is told to keep, and what the model reads straight after one.

        It is called at every step, so it must cost nothing while the words and the client are the same.
        """

    def tell_with_next_prompt(self, text: str) -> bool:
        """Has the model read `text` with its next prompt, whoever sends that. False if it could not."""


class ChannelFacts(NamedTuple):
    """What a channel inside the client tells, while it works."""

    name: str
    compacts_at: float | None = None
    """The ctx percentage at which the client compacts by itself."""
    commands: frozenset[str] | None = None
    """The names of the only slash commands that it may run; None if it has no such list."""


class ChannelProbe(Protocol):
    """Tells the monitor whether an agent's own channel works. It only reads, and sends nothing."""

    def facts(self) -> ChannelFacts | None:
        """None while the channel does not work. It must be cheap enough for every look at the agent."""
