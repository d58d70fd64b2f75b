import pytest

from tests.lab.lab import bash
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

SAVE = bash("echo '- saved' >> docs/project-status.md")
WORDS = ("start", "continue", "save", "resume", "finish")


@pytest.fixture(params=["keys", "mod"])
def monitor(claude, request):
    claude.start(allow=["Bash"], channel=request.param)
    claude.turn("one")
    claude.turn("two")
    return claude.monitor()


def test_the_cycle_arrives_in_order(claude, monitor):
    claude.queue(when="save", tools=SAVE, stall=2)
    monitor.keys("C")
    monitor.sees("cycle done", timeout=40)
    claude.hears("resume")
    assert claude.heard(*WORDS) == ["save", "/compact", "resume"]


def test_a_save_just_before_counts(claude, monitor):
    claude.queue(tools=SAVE)
    claude.turn("work, and save by yourself")
    assert claude.pane.call("send", "cycle").returncode == 0
    claude.hears("resume")
    assert claude.heard(*WORDS) == ["save", "/compact", "resume"]


def test_a_save_that_wrote_nothing_compacts_only_when_confirmed(claude, monitor):
    monitor.keys("C")
    monitor.sees("cycle stopped: the save wrote nothing")
    monitor.keys("C")
    monitor.sees("Compact anyway?")
    assert claude.heard(*WORDS) == ["save"]
    monitor.keys("y")
    claude.hears("resume")
    assert claude.heard(*WORDS) == ["save", "/compact", "resume"]


def test_a_failed_compaction_stops_the_cycle(claude, monitor):
    claude.queue(when="save", tools=SAVE)
    monitor.keys("C")
    monitor.sees("✓ save")
    claude.set(status=400)
    monitor.sees("cycle stopped", "Error during compaction")
    assert "resume" not in claude.heard(*WORDS)


def test_a_cancelled_compaction_stops_the_cycle(claude, monitor):
    claude.queue(when="save", tools=SAVE)
    monitor.keys("C")
    monitor.sees("✓ save")
    claude.set(stall=30)
    claude.hears("/compact")
    claude.pane.keys("Escape")
    monitor.sees("cycle stopped", "cancelled")
    assert "resume" not in claude.heard(*WORDS)


def test_a_limit_stops_the_cycle_and_refuses_keys(claude, monitor):
    claude.set(status=429, limits={"5h": [1.0, 7200], "7d": [0.2, 400000]})
    monitor.keys("C")
    monitor.sees("cycle stopped", "It resets at", "limited")
    assert "It resets at" in claude.pane.call("send", "save", "--wait", "5").stderr
    assert claude.heard(*WORDS) == ["save"]
    claude.pane.sees("Continuing automatically")


def test_a_typed_prompt_stops_the_cycle(claude, monitor):
    claude.queue(when="save", tools=SAVE, stall=4)
    monitor.keys("C")
    claude.hears("save")
    claude.say("wait, one more thing")
    monitor.sees("cycle stopped: another prompt came in between", "idle")
    assert claude.heard(*WORDS) == ["save"]


def test_an_exit_stops_the_cycle(claude, monitor):
    claude.queue(when="save", tools=SAVE, stall=30)
    monitor.keys("C")
    claude.hears("save")
    claude.pane.process().children()[0].kill()
    monitor.sees("cycle stopped: the agent has exited")


def test_a_dialog_only_pauses_the_cycle(claude):
    claude.start()
    claude.turn("one")
    monitor = claude.monitor()
    claude.queue(when="save", tools=SAVE)
    monitor.keys("C")
    claude.pane.sees("Do you want to proceed?")
    monitor.sees("Waiting: a dialog is open", "▶ save")
    assert claude.heard(*WORDS) == ["save"]
    # The client ignores a key that comes in the dialog's first moment.
    wait(lambda: claude.pane.keys("Enter") or "Do you want to proceed?" not in claude.pane.screen())
    claude.hears("resume")
    assert claude.heard(*WORDS) == ["save", "/compact", "resume"]


def test_a_cycle_runs_with_no_tmux_and_past_a_draft(claude):
    claude.start(allow=["Bash"], channel="mod", in_tmux=False)
    claude.turn("one")
    claude.queue(when="save", tools=SAVE)
    claude.pane.type("half typed")
    wait(lambda: claude.status()["agent"]["channel"] == "mod")
    result = claude.call("send", "cycle")
    assert result.returncode == 0, result.stderr
    claude.hears("resume")
    assert (claude.heard(*WORDS), claude.draft()) == (["save", "/compact", "resume"], "half typed")


def test_escape_cancels_a_waiting_cycle(claude, monitor):
    claude.queue(tools=bash("sleep 60"))
    claude.say("work")
    monitor.sees("busy")
    monitor.keys("C")
    monitor.sees("▶ save")
    claude.pane.keys("Escape")
    monitor.sees("cycle stopped:", "idle")
    # The mod can tell of the Escape before the transcript does.
    assert any(reason in monitor.words() for reason in ("the turn was interrupted", "stopped by you"))
    assert claude.heard(*WORDS) == []
