import time

import pytest

from tests.lab.lab import bash, usage
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

SAVE = bash("echo '- saved' >> docs/project-status.md")
TICK = bash("sed -i '0,/\\[ \\]/s//[x]/' docs/todolist.md")
WORDS = ("start", "continue", "save", "resume", "finish")


@pytest.fixture
def monitor(claude):
    claude.start(allow=["Bash"])
    claude.turn("one")
    claude.turn("two")
    return claude.monitor()


def give_tasks(claude, count):
    (claude.project / "docs/todolist.md").write_text("".join(f"- [ ] Task {n}\n" for n in range(count)))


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


def test_autopilot_takes_ten_tasks_to_the_end_through_two_cycles(claude):
    give_tasks(claude, 10)
    claude.start(allow=["Bash"])
    claude.queue(when="start", usage=usage(10))
    for percent in (30, 45, 60, 75, 30, 45, 60, 75, 30, 45):
        claude.queue(when="continue", tools=TICK, usage=usage(percent))
    for _ in range(2):
        claude.queue(when="save", tools=SAVE)
        claude.queue(when="resume", usage=usage(10))
    monitor = claude.monitor()
    monitor.sees("after next reply")
    monitor.keys("A", "y")
    monitor.sees("autopilot off: every task is done", "10/10", timeout=180)
    climb = [*["continue"] * 4, "save", "/compact", "resume"]
    assert claude.heard(*WORDS) == ["start", *climb, *climb, "continue", "continue", "finish"]


def test_autopilot_finishes_at_5h_red_and_starts_again_after_the_reset(claude):
    give_tasks(claude, 2)
    claude.start(allow=["Bash"])
    monitor = claude.monitor()
    monitor.sees("after next reply")
    resets_at = int(time.time()) + 30
    claude.queue(when="start", tools=TICK, limits={"5h": [0.9, resets_at], "7d": [0.2, 400000]})
    claude.queue(when="start", limits={"5h": [0.02, 18000], "7d": [0.2, 400000]})
    claude.queue(when="continue", tools=TICK)
    monitor.keys("A", "y")
    monitor.sees("Waiting: 5h resets at")
    assert claude.heard(*WORDS) == ["start", "finish"]
    monitor.sees("autopilot off: every task is done", timeout=90)
    assert claude.heard(*WORDS) == ["start", "finish", "start", "continue", "finish"]
    assert [it["t"] for it in claude.requests() if "start" in it["texts"]][-1] >= resets_at


def test_autopilot_switches_off_when_a_turn_changes_nothing(claude, monitor):
    wait(lambda: claude.pane.status()["gauges"]["ctx"]["percent"])
    monitor.keys("A", "y")
    monitor.sees("autopilot off: no task changed")
    assert claude.heard(*WORDS) == ["continue"]
