"""What the overview and `status` say of an agent that has gone, and of a limit that is over."""

import time

import pytest

from sessionwatch.config.values import Settings
from sessionwatch.model.agent import Limit
from sessionwatch.monitor.roster import Crashes, Roster
from sessionwatch.monitor.status_json import as_json
from tests.support.snapshots import NOW, TALKED, snapshot
from tests.support.terminal import wait


@pytest.mark.parametrize("has_crashed", [True, False])
def test_only_an_agent_that_crashed_keeps_its_row(tmux, blog, has_crashed):
    agent = tmux.agent(blog, "status")
    agent.sees("Next: ")
    roster = Roster(Settings())
    assert len(roster.read(time.time())) == 1
    agent.process().children()[0].kill() if has_crashed else agent.type("/exit\r")
    wait(lambda: not roster.read(time.time()))
    assert len(Crashes(Settings()).rows(roster.take_crashed(), [])) == has_crashed


@pytest.mark.parametrize(("resets_in", "is_named"), [(60, True), (-60, False)])
def test_a_limit_is_named_until_it_resets(resets_in, is_named):
    seen = snapshot(conversation=TALKED._replace(limit=Limit(NOW + resets_in)), agent=None)
    assert bool(as_json(seen, "en")["limit"]) is is_named
