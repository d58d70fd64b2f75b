"""`Driver`, `Follower`, `Channel`."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from sessionwatch.model.agent import Agent, AgentState, Session
from sessionwatch.model.orders import Clearance, Obstacle, Order
from sessionwatch.system.processes import Process
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.extras import Connection

# SEAM What a package must provide to add a coding agent: a `Driver`, and the `Follower` that it makes.
# SEAM
# SEAM Optional extras are in `capabilities.py` and `unattended.py`. `tests/agents/test_a_new_agent.py` has
# SEAM the
# SEAM smallest driver that works.
# SEAM
# SEAM None of these methods raises for a file that is missing, damaged or half written, or for a process that
# SEAM has gone. They report what they cannot read as unknown, and they change nothing.


class Observation(NamedTuple):
    """What a follower found in one look, and what should make the monitor look again."""

    session: Session
    sources: frozenset[Path] = frozenset()
    """Files and folders to watch. A change in any of them brings another look."""
    transcript: Path | None = None
    """The conversation's log, which is watched as well."""
    look_again_in: float | None = None
    """Seconds until the next look, for changes that no file announces."""
    is_incomplete: bool = False
    """Older parts of the transcript are still being read, and the next look will read more."""
    folder: Path | None = None
    """Where the agent works now, which need not be where it started."""


class Follower(Protocol):
    """Reads one agent's state, from one conversation to the next.

    The monitor keeps a follower for as long as it shows that agent, and calls it from one thread. So a
    follower can remember how far it has read.
    """

    def observe(self, now: float) -> Observation:
        """Returns all that is known at `now`, in epoch seconds.

        The monitor calls it after each change of a source and every few seconds, so it must be cheap
        when nothing has changed. Once the agent has gone, `session.has_crashed` says whether it crashed.
        """

    def state_now(self, pane: Pane) -> AgentState:
        """Returns the agent's state, read afresh. `pane` is its pane as tmux has just described it.

        This is the last check before a key is pressed. It must return WAITING while a dialog is open, and
        UNKNOWN when in doubt. Nothing is typed in either state.
        """


class Driver(Protocol):
    """One kind of agent. It is a module with these names, listed in `registry.DRIVERS`.

    tmux's status bar imports every driver every few seconds, so import anything slow inside a function.
    """

    TITLE: str
    """The client's name as the user sees it, such as "Claude Code"."""
    PROCESS_NAMES: tuple[str, ...]
    """Shell patterns for the names that its process can have."""
    HAS_SKILLS: bool
    """Whether the user can install slash commands in it. If not, a sentence is sent in place of one."""

    def find(self, in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
        """Returns the running clients that a person can type into, each once. `registry` calls it.

        `panes` are all the panes of our tmux server, and none outside tmux. `in_panes` holds the processes
        in them that have one of PROCESS_NAMES. A client found elsewhere has no `pane`, and gets no keys.
        """

    def follow(self, agent: Agent) -> Follower:
        """Returns a new follower for an agent that `find` gave."""

    def follow_project(self, project: Path) -> Follower:
        """Returns a follower of the project's latest conversation, for when no agent is running in it."""

    def read_prompt(self, screen: str) -> str | None:
        """Returns the text in the prompt box, or "" if it is empty. `screen` is from `capture-pane -e`.

        It is called before a paste and again before Enter. It must return None for a dialog, a menu and
        any screen that it does not know, since Enter could approve something there.
        """


# SEAM One interface for getting words to an agent. The tmux keys implement it, and so may an agent's package.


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


# SEAM Optional features of a driver or a follower. Those for unattended runs are in `unattended.py`.
# SEAM
# SEAM To offer one, define its methods: there is nothing to inherit or register. Callers test for it with
# SEAM `isinstance`, and do without it otherwise. The rule on errors in `driver.py` holds here too.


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
