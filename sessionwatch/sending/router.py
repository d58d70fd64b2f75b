"""Chooses how words reach one agent: through its own channel while that works, else through the keys."""

from sessionwatch.agents.driver import Channel, Follower
from sessionwatch.agents.registry import direct_channel
from sessionwatch.changes.untold import Listener, mark_told, untold, words_for
from sessionwatch.config.values import say
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Agent
from sessionwatch.model.orders import Clearance, Obstacle, Order
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import msg
from sessionwatch.sending.guard import Guard
from sessionwatch.tasks.workflows.wording import typed_paths


class Router(Channel):
    """The `Channel` that the outbox sends through.

    The channel is chosen before anything is sent, and no order is tried on a second one. It also sees to it
    that the agent hears of an undo with its next prompt.
    """

    def __init__(self, agent: Agent, follower: Follower, snapshot: Snapshot, language: str) -> None:
        self.agent, self._snapshot, self._language = agent, snapshot, language
        self._keys = Guard(agent, agent.pane, follower) if agent.pane else None
        self._direct: Channel | None = None
        self._commands: frozenset[str] = frozenset()
        self._avoids_state_folder = False

    def follow(self, snapshot: Snapshot, *, is_state_lost: bool = False) -> None:
        """Call at each step. The agent's own channel needs the state folder, and the keys do not."""
        self._snapshot, self._avoids_state_folder = snapshot, is_state_lost and self._keys is not None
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
        channel, project = self._choose(is_automatic=order.is_automatic), self._snapshot.project
        if channel is None:
            return Obstacle.GONE
        listener = Listener.of(self._snapshot)
        news = () if order.action in (Action.COMPACT, Action.CLEAR) else untold(project, listener)
        result = channel.submit(
            order._replace(phrase=order.phrase.followed_by(words_for(news, self._language)))
        )
        if news and isinstance(result, str):
            mark_told(project, news, listener)
        return result

    def interrupt(self) -> Obstacle | None:
        channel = self._choose(is_automatic=False)
        obstacle = channel.interrupt() if channel else Obstacle.GONE
        # Nothing was sent: the client is busy with something that only Escape reaches, such as compacting.
        return self._keys.interrupt() if obstacle is Obstacle.NO_TURN and self._keys else obstacle

    def last_key_at(self) -> float:
        channel = self._own_channel() or self._keys
        return channel.last_key_at() if channel else 0

    def hold_compaction(self, is_held: bool) -> None:
        if direct := self._own_channel():
            direct.hold_compaction(is_held)

    def end_turn(self) -> None:
        if direct := self._own_channel():
            direct.end_turn()

    def add_context(self) -> None:
        """Tells a client that can take it what its own compactions must keep."""
        direct, project, progress = self._own_channel(), self._snapshot.project, self._snapshot.progress
        if direct is None:
            return
        if names := typed_paths([*progress.checkpoint_files, *filter(None, [progress.rule_file])], project):
            keep = msg("Keep in the summary: the task in hand, how far it has got, and every open question.")
            reread = msg(
                "The conversation was compacted. Reread {files} before you go on.", files=", ".join(names)
            )
            direct.guide_compactions(say(keep, self._language), say(reread, self._language))

    def _choose(self, *, is_automatic: bool) -> Channel | None:
        direct = self._own_channel()
        if direct is None:
            return self._keys
        # After the user's Escape the client takes only the user's words, and a pressed key is theirs.
        if self._keys and not is_automatic and direct.look().obstacle is Obstacle.STOPPED_BY_YOU:
            return self._keys
        return direct

    def _own_channel(self) -> Channel | None:
        if self._snapshot.direct_channel is None or self._avoids_state_folder:
            return None
        self._direct = self._direct or direct_channel(self.agent, self._commands)
        return self._direct
