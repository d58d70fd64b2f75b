"""The agents that we know."""

from collections.abc import Sequence

from sessionwatch.agents.claude import driver as claude
from sessionwatch.agents.codex import driver as codex
from sessionwatch.agents.driver import Driver, HasBackgroundAgents
from sessionwatch.core.agent import Agent
from sessionwatch.system import processes
from sessionwatch.system.tmux import Pane

DRIVERS: dict[str, Driver] = {"claude": claude, "codex": codex}
PROCESS_NAMES = frozenset(name for driver in DRIVERS.values() for name in driver.PROCESS_NAMES)
CONFIG_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}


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


def config_variable(agent: Agent) -> dict[str, str]:
    """What a restart needs to find the conversation. The default folder is left unnamed."""
    name = CONFIG_VARIABLES.get(agent.kind)
    return {name: str(agent.home)} if name and processes.Process(agent.pid).variable(name) else {}
