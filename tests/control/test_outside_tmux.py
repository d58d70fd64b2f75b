"""What `doctor` and the overview say where there is no tmux."""

import queue

import pytest

from sessionwatch.config.values import Settings
from sessionwatch.control.diagnosis import diagnose
from sessionwatch.control.overview import LiveRoster
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.tasks.locate import Scope
from tests.support.snapshots import snapshot


@pytest.mark.parametrize(("channel", "words"), [("mod", "the mod does not need"), (None, "not inside tmux")])
def test_doctor_asks_for_tmux_only_without_the_mod(monkeypatch, home, channel, words):
    monkeypatch.setattr(Monitor, "snapshot", lambda *_: snapshot(direct_channel=channel))
    assert words in str(diagnose(Scope(home), Settings())[0].text)


def test_the_overview_says_how_to_reach_an_agent_in_another_terminal():
    told = queue.Queue()
    LiveRoster(Settings()).jump("4711:%0", told.put)
    assert "it runs in another terminal" in str(told.get(timeout=20))
