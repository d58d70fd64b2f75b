import pytest

from tests.lab.lab import bash, usage
from tests.support.terminal import SESSIONWATCH

pytestmark = pytest.mark.agents


def test_the_activity_line_and_the_overview_follow_the_real_client(claude):
    claude.start(allow=["Bash(sleep:*)"], channel="mod").set(usage=usage(30), text="Shall I go on?")
    claude.await_mod()
    monitor = claude.monitor()
    overview = claude.server.window("env", SESSIONWATCH, "overview", folder=claude.home, size=(44, 20))
    claude.queue(tools=bash("sleep 12"))
    claude.queue(tools=bash("touch asked"))
    claude.say("go")
    monitor.sees("▸ Bash sleep 12 5s", timeout=60)
    monitor.sees("? Bash touch asked", timeout=60)
    overview.sees("1 waiting", "? Bash touch asked")
    assert claude.status()["activity"]["kind"] == "asking"

    claude.pane.keys("Enter")
    monitor.sees("“Shall I go on?”")
    overview.sees("idle", "? Shall I go on?")
    monitor.keys("M-d")
    overview.keys("s")
    claude.hears("save")
    claude.await_state("idle")

    claude.set(status=529, limits=None)
    claude.say("again")
    monitor.sees("↻ Retry", timeout=60)
    assert "All is well" not in monitor.words()
    overview.sees("! Retry")
    assert claude.heard("done") == []
