"""The table of supported agents, and the questions that other layers ask about them.

To add an agent, write its driver (see `driver.py`) and add it to `DRIVERS`.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from sessionwatch.agents.claude.driver import ClaudeDriver
from sessionwatch.agents.codex.driver import CodexDriver
from sessionwatch.agents.driver import Channel, Driver
from sessionwatch.model.agent import Agent
from sessionwatch.system import processes
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.extras import Connection

DRIVERS: dict[str, Driver] = {"claude": ClaudeDriver(), "codex": CodexDriver()}
"""By `Agent.kind`. A kind is stored in the journal and shown in JSON, so it must never change."""
PROCESS_NAMES = frozenset(name for driver in DRIVERS.values() for name in driver.PROCESS_NAMES)


def find_agents(panes: Sequence[Pane]) -> list[Agent]:
    """The running agents that a person can type into, of every kind."""
    running = processes.running_in(panes, PROCESS_NAMES)
    return [
        agent
        for driver in DRIVERS.values()
        for agent in driver.find([pair for pair in running if pair[0].is_named(driver.PROCESS_NAMES)], panes)
    ]


def find_every_agent(panes: Sequence[Pane]) -> list[Agent]:
    """Those, and also the agents that work with no terminal. The overview lists these."""
    agents = find_agents(panes)
    for kind, driver in DRIVERS.items():
        agents += driver.find_background([it for it in agents if it.kind == kind])
    return agents


def config_variables() -> dict[str, str]:
    """By kind of agent, the name of the variable that chooses its config folder."""
    return {kind: it.CONFIG_VARIABLE for kind, it in DRIVERS.items() if it.CONFIG_VARIABLE}


def config_variable(agent: Agent) -> dict[str, str]:
    """The variable that a restart of this agent needs, with its value. Empty if it uses the default."""
    name = config_variables().get(agent.kind)
    return {name: str(agent.home)} if name and processes.Process(agent.pid).variable(name) else {}


def direct_channel(agent: Agent, commands: Collection[str]) -> Channel | None:
    """The way to send words to this agent with no keystrokes. None if its kind has no such way."""
    return DRIVERS[agent.kind].open_channel(agent, commands)


def needs_setup(kind: str) -> bool:
    """Whether `setup` has anything to do for this kind of agent, done already or not."""
    return DRIVERS[kind].home_to_set_up() is not None


def connections(agent: Agent | None) -> list["Connection"]:
    """What `setup` and `doctor` work through: for this agent's kind, or with no agent for every kind."""
    drivers = [DRIVERS[agent.kind]] if agent else DRIVERS.values()
    return [connection for driver in drivers if (connection := driver.connection())]
