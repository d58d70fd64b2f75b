"""What a package must provide to add a coding agent: a `Driver`, and the `Follower` that it makes.

Optional extras are in `capabilities.py` and `unattended.py`. `tests/agents/test_a_new_agent.py` has the
smallest driver that works.

None of these methods raises for a file that is missing, damaged or half written, or for a process that
has gone. They report what they cannot read as unknown, and they change nothing.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from sessionwatch.core.agent import Agent, AgentState, Session
from sessionwatch.system.processes import Process
from sessionwatch.system.tmux import Pane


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
