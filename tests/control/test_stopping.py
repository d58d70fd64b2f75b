"""Stopping a run from another process."""

import shutil

import pytest

from sessionwatch import state
from sessionwatch.config.values import Settings
from sessionwatch.control.asking import stop_run
from sessionwatch.model.actions import Action
from sessionwatch.model.text import Refusal
from tests.support.desk import DeskMonitor
from tests.support.snapshots import AGENT


@pytest.fixture
def owner(desk, monkeypatch):
    """It has a run, and takes a step whenever the stopping process sleeps."""
    owner = desk.open()
    owner.ask(Action.AUTOPILOT)
    monkeypatch.setattr("sessionwatch.control.asking.time", desk.clock(lambda _: desk.step()))
    return owner


def stop(desk, **seen):
    return str(stop_run(DeskMonitor(desk, seen=seen), Settings()))


def test_it_returns_once_the_run_has_ended_and_then_finds_none(desk, owner):
    assert (stop(desk), desk.values("run-ended", "reason")) == (
        "autopilot off: you switched it off",
        ["user"],
    )
    with pytest.raises(Refusal, match="not running here"):
        stop(desk)


def test_it_finds_a_run_whose_state_folder_was_deleted(desk, owner):
    shutil.rmtree(state.state_root())
    assert (stop(desk), owner.controller.automation.run) == ("the run has ended", None)


def test_another_agents_run_is_named_and_left_alone(desk, owner):
    with pytest.raises(Refusal, match=AGENT.name):
        stop(desk, agent=AGENT._replace(pid=2))
    assert owner.controller.automation.run


def test_a_suspended_run_stops_when_it_wakes(desk, owner):
    desk.processes.remove(owner)
    with pytest.raises(Refusal, match="it will stop when it wakes"):
        stop(desk)
    desk.processes.append(owner)
    desk.step(3600)
    assert (desk.values("run-ended", "reason"), desk.sent) == (["user"], [])
