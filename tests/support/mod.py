"""Driving the mod's channel from a test."""

import time

from sessionwatch.agents.capabilities import channel_probe, direct_channel
from sessionwatch.agents.registry import DRIVERS, find_agents
from sessionwatch.core.actions import Action
from sessionwatch.core.orders import Order
from sessionwatch.core.snapshot import Phrase
from tests.support.terminal import wait


def order(idle, mid_turn=None, needs_idle=False):
    return Order(Action.SAVE, Phrase(idle, mid_turn or idle), needs_idle)


def connect(lab, monkeypatch, *commands):
    """The lab's agent and its channel, once the mod answers."""
    for name in ("CLAUDE_CONFIG_DIR", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, lab.server.environment[name])
    (agent,) = find_agents([])
    wait(channel_probe(agent).facts, 60, lab.pane.screen)
    return agent, direct_channel(agent, DRIVERS[agent.kind].follow(agent), commands)


def deny(lab):
    """A new dialog takes no keys for a moment, and shows no sign of it. Escape would then stop the agent."""
    lab.pane.sees("Do you want to proceed?")
    time.sleep(1.5)
    lab.pane.keys("Escape")
    lab.pane.loses("Do you want to proceed?")
