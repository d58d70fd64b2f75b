"""What the architecture page promises: the abstract methods and one line in the registry are enough."""

import json
from pathlib import Path

import pytest

from sessionwatch.agents import registry
from sessionwatch.agents.driver import Driver, Follower, Observation
from sessionwatch.model.agent import Agent, AgentState, Session
from sessionwatch.model.gauges import GaugeName, Reading
from tests.support.projects import cli


class ParrotFollower(Follower):
    def __init__(self, session):
        self._session = session

    def observe(self, now):
        return Observation(self._session)

    def state_now(self, pane):
        return self._session.state


class Parrot(Driver):
    TITLE = "Parrot"
    PROCESS_NAMES = ("sh",)

    def find(self, in_panes, panes):
        return [Agent("parrot", it.pid, it.folder(), Path.home(), at.id, at.window) for it, at in in_panes]

    def follow(self, agent):
        return ParrotFollower(Session(AgentState.IDLE, "one", readings={GaugeName.CTX: Reading(42)}))

    def follow_project(self, project):
        return ParrotFollower(Session())

    def read_prompt(self, screen):
        last = screen.rstrip().rpartition("\n")[2]
        return last[1:].strip() if last.startswith(">") else None


@pytest.fixture
def pane(tmux, blog, monkeypatch):
    monkeypatch.setitem(registry.DRIVERS, "parrot", Parrot())
    monkeypatch.setattr(registry, "PROCESS_NAMES", registry.PROCESS_NAMES | {"sh"})
    pane = tmux.window("sh", "-c", 'while printf "> "; read -r it; do echo "heard $it"; done', folder=blog)
    pane.sees(">")
    for name, value in pane.environment().items():
        monkeypatch.setenv(name, value)
    return pane


def test_it_is_shown_listed_and_diagnosed(pane):
    status = json.loads(cli("status", "--json").stdout)
    assert (status["agent"]["kind"], status["gauges"]["ctx"]["percent"]) == ("parrot", 42)
    assert "Parrot" in cli("status", "--all").stdout
    assert f"its prompt is recognised in pane {pane.id}" in cli("doctor").stdout


def test_it_takes_keys(pane):
    assert cli("send", "save").exit_code == 0
    pane.sees("heard save")
