"""Autopilot with no screen: how it is refused, and how it ends."""

import os
import signal

import pytest

from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.control.headless import TICK, WORKING_TICK, detach, run_headless
from sessionwatch.model.actions import Action
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.text import Refusal
from sessionwatch.tasks.locate import Scope
from tests.support.desk import DeskMonitor
from tests.support.snapshots import AGENT

SETTINGS = Settings(autopilot=AutopilotSettings(restore_points=False))


@pytest.fixture(autouse=True)
def in_this_process(desk, monkeypatch):
    monkeypatch.setattr(DeskMonitor, "keep_to", lambda *_: None, raising=False)
    monkeypatch.setattr("sessionwatch.control.headless.time", desk.clock())
    handlers = {it: signal.getsignal(it) for it in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


def fly(desk, meanwhile, **bounds):
    return run_headless(DeskMonitor(desk, meanwhile), SETTINGS, Bounds(**bounds), lambda _: None)


def test_it_returns_the_reason_for_the_end(desk):
    assert fly(desk, desk.cooperate) is EndReason.COMPLETE


def test_a_run_that_cannot_begin_is_refused(desk):
    desk.exit()
    with pytest.raises(Refusal, match="autopilot cannot start"):
        fly(desk, desk.cooperate)


def test_a_check_that_cannot_be_run_is_refused_before_any_prompt(desk):
    def wait_for_the_check():
        desk.now -= 0.5

    with pytest.raises(Refusal, match="autopilot cannot start"):
        run_headless(
            DeskMonitor(desk, wait_for_the_check, most=10**6), SETTINGS, Bounds(check="no-such"), print
        )
    assert desk.sent == []


@pytest.mark.parametrize(("number", "reason"), [(signal.SIGINT, "user"), (signal.SIGTERM, "interrupted")])
def test_a_signal_ends_it_between_two_steps(desk, number, reason):
    assert fly(desk, lambda: os.kill(os.getpid(), number)) == reason
    assert desk.values("run-ended", "reason") == [reason]


def test_a_signal_ends_its_wait_for_another_process(desk):
    desk.user_types()
    desk.open().ask(Action.CONTINUE)
    assert fly(desk, lambda: os.kill(os.getpid(), signal.SIGINT)) is EndReason.USER
    assert desk.values("run-started", "run") == []


@pytest.mark.parametrize("agent", [None, AGENT._replace(pid=os.getpid())])
def test_a_background_process_that_finds_no_agent_says_so(desk, agent):
    desk.agent = agent
    with pytest.raises(Refusal, match=r"no agent was found|not inside tmux"):
        detach(Scope(desk.folder), desk.snapshot(), SETTINGS, Bounds())


def test_it_looks_more_often_while_a_send_waits(desk, monkeypatch):
    naps = []
    monkeypatch.setattr("sessionwatch.control.headless.time", desk.clock(naps.append))
    fly(desk, desk.cooperate, tasks=1)
    assert {WORKING_TICK, TICK} <= set(naps)
