"""The agents that we know, and what each of them offers."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from sessionwatch.agents.capabilities import HasBackgroundAgents, HasConfigVariable, HasOwnChannel, NeedsSetup
from sessionwatch.agents.channel import Channel, ChannelProbe
from sessionwatch.agents.claude import driver as claude
from sessionwatch.agents.codex import driver as codex
from sessionwatch.agents.driver import Driver
from sessionwatch.core.agent import Agent
from sessionwatch.system import processes
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.connection import Connection

DRIVERS: dict[str, Driver] = {"claude": claude, "codex": codex}
PROCESS_NAMES = frozenset(name for driver in DRIVERS.values() for name in driver.PROCESS_NAMES)


def find_agents(panes: Sequence[Pane]) -> list[Agent]:
    running = processes.running_in(panes, PROCESS_NAMES)
    return [
        agent
        for driver in DRIVERS.values()
        for agent in driver.find([pair for pair in running if pair[0].is_named(driver.PROCESS_NAMES)], panes)
    ]


def find_every_agent(panes: Sequence[Pane]) -> list[Agent]:
    agents = find_agents(panes)
    for kind, driver in DRIVERS.items():
        if isinstance(driver, HasBackgroundAgents):
            agents += driver.find_background([it for it in agents if it.kind == kind])
    return agents


def config_variables() -> dict[str, str]:
    return {kind: it.CONFIG_VARIABLE for kind, it in DRIVERS.items() if isinstance(it, HasConfigVariable)}


def config_variable(agent: Agent) -> dict[str, str]:
    """What a restart needs to find the conversation. The default folder is left unnamed."""
    name = config_variables().get(agent.kind)
    return {name: str(agent.home)} if name and processes.Process(agent.pid).variable(name) else {}


def direct_channel(agent: Agent, commands: Collection[str]) -> Channel | None:
    driver = DRIVERS[agent.kind]
    return driver.open_channel(agent, commands) if isinstance(driver, HasOwnChannel) else None


def channel_probe(agent: Agent) -> ChannelProbe | None:
    driver = DRIVERS[agent.kind]
    return driver.open_probe(agent) if isinstance(driver, HasOwnChannel) else None


def needs_setup(kind: str) -> bool:
    return isinstance(DRIVERS[kind], NeedsSetup)


def connections(agent: Agent | None) -> list["Connection"]:
    """The set-up and diagnosis of this agent's kind; with no agent, of every kind that has them."""
    drivers = [DRIVERS[agent.kind]] if agent else DRIVERS.values()
    return [driver.connection() for driver in drivers if isinstance(driver, NeedsSetup)]
