"""What a package must provide to add a coding agent: a `Driver`, and the `Follower` that it makes.

Inherit from each and write the abstract methods. The others are optional, and by default do without.
`tests/agents/test_a_new_agent.py` has the smallest driver that works.

No method raises for a file that is missing, damaged or half written, or for a process that has gone.
It reports what it cannot read as unknown.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sessionwatch.model.agent import Agent, AgentState, Session
from sessionwatch.model.orders import Clearance, Obstacle, Order
from sessionwatch.model.text import Message, msg
from sessionwatch.system.processes import Process
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.extras import Connection, RunSupport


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


class Follower(ABC):
    """Reads one agent's state, from one conversation to the next.

    The monitor keeps a follower for as long as it shows that agent, and calls it from one thread. So a
    follower can remember how far it has read.
    """

    @abstractmethod
    def observe(self, now: float) -> Observation:
        """Returns all that is known at `now`, in epoch seconds.

        The monitor calls it after each change of a source and every few seconds, so it must be cheap
        when nothing has changed. Once the agent has gone, `session.has_crashed` says whether it crashed.
        """

    @abstractmethod
    def state_now(self, pane: Pane) -> AgentState:
        """Returns the agent's state, read afresh. `pane` is its pane as tmux has just described it.

        This is the last check before a key is pressed. It must return WAITING while a dialog is open, and
        UNKNOWN when in doubt. Nothing is typed in either state.
        """

    def with_details(self, observation: Observation, now: float) -> Observation:
        """Returns the latest observation with its slow parts added, such as the client's own task list.

        The monitor calls it after `observe`. tmux's status bar, which shows only gauges, never does.
        """
        return observation

    def has_skill(self, name: str, project: Path) -> bool:
        """Returns whether the client knows the command `/name` in this project.

        The monitor asks when it chooses the words for each key, and uses a sentence if the answer is no.
        """
        return False


class Channel(ABC):
    """A way to get words to one agent: tmux's keys, or a way of the client's own. The outbox calls it.

    Nothing that it sends may answer a dialog, spoil a draft or reach a shell. Where it cannot be sure of
    that, it sends nothing and returns the obstacle.
    """

    @abstractmethod
    def look(self) -> Clearance:
        """Whether anything could go now. Read afresh."""

    @abstractmethod
    def inspect(self, order: Order) -> Clearance:
        """Whether this order could go now."""

    @abstractmethod
    def submit(self, order: Order) -> str | Obstacle:
        """The text that the client now holds, or why it holds none. Compacting is an order too."""

    @abstractmethod
    def interrupt(self) -> Obstacle | None:
        """Ends the running turn, as Escape does. Returns None once that is asked, or else why it was not."""

    def last_key_at(self) -> float:
        """When the user last typed something that a send could spoil; 0 if it cannot."""
        return 0

    def hold_compaction(self, is_held: bool) -> None:
        """Puts off an automatic compaction, if it can. A hold lapses unless renewed every few seconds."""
        return

    def end_turn(self) -> None:
        """Ends the running turn at its next tool boundary, if it can. It does not block."""
        return

    def guide_compactions(self, instructions: str, afterwards: str) -> None:
        """Sets what every compaction is told to keep, and what the model reads straight after one.

        It is called at every step, so it must cost nothing while the words and the client are the same.
        """
        return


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


class Driver(ABC):
    """One kind of agent, listed in `registry.DRIVERS`.

    tmux's status bar imports every driver every few seconds, so import anything slow inside a method.
    """

    TITLE: str
    """The client's name as the user sees it, such as "Claude Code"."""
    PROCESS_NAMES: tuple[str, ...]
    """Shell patterns for the names that its process can have."""
    HAS_SKILLS = False
    """Whether the user can install slash commands in it. If not, a sentence is sent in place of one."""
    CONFIG_VARIABLE: str | None = None
    """The variable that names its config folder. The panes that we open get it, and so the same account."""
    GOAL_PAUSED = msg("The /goal is paused.")
    """What the user is told after `pause_goal`, with how to take the goal up again."""

    @abstractmethod
    def find(self, in_panes: Sequence[tuple[Process, Pane]], panes: Sequence[Pane]) -> list[Agent]:
        """Returns the running clients that a person can type into, each once. `registry` calls it.

        `panes` are all the panes that we can reach. `in_panes` holds the processes in them that have one
        of PROCESS_NAMES. A client found elsewhere has no `pane`, and gets no keys.
        """

    @abstractmethod
    def follow(self, agent: Agent) -> Follower:
        """Returns a new follower for an agent that `find` gave."""

    @abstractmethod
    def follow_project(self, project: Path) -> Follower:
        """Returns a follower of the project's latest conversation, for when no agent is running in it."""

    @abstractmethod
    def read_prompt(self, screen: str) -> str | None:
        """Returns the text in the prompt box, or "" if it is empty. `screen` is from `capture-pane -e`.

        It is called before a paste and again before Enter. It must return None for a dialog, a menu and
        any screen that it does not know, since Enter could approve something there.
        """

    def key_obstacles(self, agent: Agent, screen: str) -> list[Obstacle]:
        """Returns the client's own reasons why keys would not work, such as a rebound Enter key.

        With any, nothing is typed. It is called many times during one send, so it must be quick.
        """
        return []

    def may_be_hint(self, screen: str, cursor: tuple[int, int]) -> bool:
        """Returns whether the text that `read_prompt` found may be a suggestion, and not the user's draft.

        It must be False unless the cursor (column, row) is before all of that text. On True, the sender
        finds out by pasting one space and erasing it.
        """
        return False

    def find_background(self, agents: Sequence[Agent]) -> list[Agent]:
        """Returns the agents that have no terminal. `agents` are those that `find` gave.

        They are listed in the overview, and a monitor never chooses one by itself.
        """
        return []

    def opens_conversation(self, arguments: Sequence[str]) -> bool:
        """Returns False for a command line that only does a job and exits, and so needs no monitor."""
        return True

    def only_resumes(self, arguments: Sequence[str]) -> bool:
        """Returns whether a command line asks for nothing but to go on with the latest conversation."""
        return False

    def open_channel(self, agent: Agent, commands: Collection[str]) -> Channel | None:
        """Returns the way to send with no keystrokes, even if it does not work at the moment.

        That way is preferred while it works. It must run no slash command other than `commands`.
        """
        return None

    def open_probe(self, agent: Agent) -> ChannelProbe | None:
        """Returns what the monitor asks, at every look, whether that channel works. It sends nothing."""
        return None

    def open_run_support(self, agent: Agent) -> "RunSupport | None":
        """Returns the client's help for an unattended run. It arranges nothing until its first `step`."""
        return None

    def pause_goal(self, agent: Agent, session: Session) -> Message | None:
        """Returns None once the client's `/goal` is paused, or else why it could not be."""
        return msg("this agent does not support that")

    def home_to_set_up(self) -> Path | None:
        """Returns the config folder that a new client would use. None if this kind needs no `setup`."""
        return None

    def connection(self) -> "Connection | None":
        """Returns what `setup` uses to connect the client, and `doctor` to check it. It changes nothing."""
        return None
