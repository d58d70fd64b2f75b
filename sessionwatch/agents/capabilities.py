"""What an agent's package may offer beyond its driver. Each is a module, imported only when it is used."""

import importlib
from collections.abc import Collection
from typing import TYPE_CHECKING, Protocol, cast

from sessionwatch.agents.channel import Channel, ChannelProbe
from sessionwatch.agents.driver import Follower
from sessionwatch.core.agent import Agent

if TYPE_CHECKING:
    from sessionwatch.agents.connection import Connection

_CHANNELS = {"claude": "sessionwatch.agents.claude.mod.channel"}
_CONNECTIONS = {"claude": "sessionwatch.agents.claude.connection"}


class OwnChannel(Protocol):
    """A module with these names."""

    def open_channel(self, agent: Agent, follower: Follower, commands: Collection[str]) -> Channel: ...

    def open_probe(self, agent: Agent) -> ChannelProbe: ...


def direct_channel(agent: Agent, follower: Follower, commands: Collection[str]) -> Channel | None:
    """The agent's own channel, whether or not it works now. It runs no other slash commands than these."""
    own = _own_channel(agent.kind)
    return own.open_channel(agent, follower, commands) if own else None


def channel_probe(agent: Agent) -> ChannelProbe | None:
    own = _own_channel(agent.kind)
    return own.open_probe(agent) if own else None


def has_setup(kind: str) -> bool:
    return kind in _CONNECTIONS


def connections(agent: Agent | None) -> list["Connection"]:
    """The set-up and diagnosis of this agent's kind; with no agent, of every kind that has them."""
    paths = (path for kind, path in _CONNECTIONS.items() if agent is None or agent.kind == kind)
    return [cast("Connection", importlib.import_module(path)) for path in paths]


def _own_channel(kind: str) -> OwnChannel | None:
    return cast(OwnChannel, importlib.import_module(_CHANNELS[kind])) if kind in _CHANNELS else None
