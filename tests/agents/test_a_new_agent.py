"""What the architecture page promises: the required names and one line in the registry are enough."""

import json
from types import SimpleNamespace

import pytest

from sessionwatch.agents import registry
from sessionwatch.agents.driver import Observation
from sessionwatch.model.agent import Agent, AgentState, Session
from sessionwatch.model.gauges import GaugeName, Reading
from tests.support.projects import cli


class Follower:
    def __init__(self, session):
        self._session = session

    def observe(self, now):
        return Observation(self._session)

    def state_now(self, pane):
        return self._session.state


def read_prompt(screen):
    last = screen.rstrip().rpartition("\n")[2]
    return last[1:].strip() if last.startswith(">") else None


@pytest.fixture
def pane(tmux, blog, home, monkeypatch):
    session = Session(AgentState.IDLE, "one", readings={GaugeName.CTX: Reading(42)})
    driver = SimpleNamespace(
        TITLE="Parrot",
        PROCESS_NAMES=("sh",),
        HAS_SKILLS=False,
        find=lambda found, _: [Agent("parrot", it.pid, blog, home, at.id, at.window) for it, at in found],
        follow=lambda agent: Follower(session),
        follow_project=lambda project: Follower(Session()),
        read_prompt=read_prompt,
    )
    monkeypatch.setitem(registry.DRIVERS, "parrot", driver)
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
