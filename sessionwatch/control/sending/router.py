"""The way to one agent: its own channel while that works, else the keys."""

from collections.abc import Callable

from sessionwatch.agents.channel import Channel, TurnControl
from sessionwatch.agents.driver import Follower
from sessionwatch.agents.registry import direct_channel
from sessionwatch.control.sending.guard import Guard
from sessionwatch.core.agent import Agent
from sessionwatch.core.orders import Clearance, Obstacle, Order
from sessionwatch.core.snapshot import Snapshot


class Router:
    """The channel is chosen before anything is sent. No order is tried on a second one."""

    def __init__(self, agent: Agent, follower: Follower, may_send: Callable[[Order], bool]) -> None:
        self.agent, self._may_send = agent, may_send
        self._keys = Guard(agent, agent.pane, follower) if agent.pane else None
        self._direct: Channel | None = None
        self._commands: frozenset[str] = frozenset()
        self._is_direct = False

    def follow(self, snapshot: Snapshot) -> None:
        self._is_direct = snapshot.direct_channel is not None
        commands = frozenset(it.idle.split()[0] for it in snapshot.phrases.values() if it.idle[:1] == "/")
        if commands != self._commands:
            self._commands, self._direct = commands, None

    def look(self) -> Clearance:
        channel = self._choose(is_automatic=False)
        return channel.look() if channel else Clearance(Obstacle.GONE)

    def inspect(self, order: Order) -> Clearance:
        channel = self._choose(is_automatic=order.is_automatic)
        return channel.inspect(order) if channel else Clearance(Obstacle.GONE)

    def submit(self, order: Order) -> str | Obstacle:
        channel = self._choose(is_automatic=order.is_automatic)
        if channel is None:
            return Obstacle.GONE
        return channel.submit(order) if self._may_send(order) else Obstacle.LOCKED

    def interrupt(self) -> Obstacle | None:
        channel = self._choose(is_automatic=False)
        obstacle = channel.interrupt() if channel else Obstacle.GONE
        # Nothing was sent: the client is busy with something that only Escape reaches, such as compacting.
        return self._keys.interrupt() if obstacle is Obstacle.NO_TURN and self._keys else obstacle

    def last_key_at(self) -> float:
        channel = self._own_channel() or self._keys
        return channel.last_key_at() if channel else 0

    def hold_compaction(self, is_held: bool) -> None:
        if isinstance(direct := self._own_channel(), TurnControl):
            direct.hold_compaction(is_held)

    def end_turn(self) -> None:
        if isinstance(direct := self._own_channel(), TurnControl):
            direct.end_turn()

    def _choose(self, *, is_automatic: bool) -> Channel | None:
        direct = self._own_channel()
        if direct is None:
            return self._keys
        # After the user's Escape the client takes only the user's words, and a pressed key is theirs.
        if self._keys and not is_automatic and direct.look().obstacle is Obstacle.STOPPED_BY_YOU:
            return self._keys
        return direct

    def _own_channel(self) -> Channel | None:
        if self._is_direct and self._direct is None:
            self._direct = direct_channel(self.agent, self._commands)
        return self._direct if self._is_direct else None
