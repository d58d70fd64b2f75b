"""Autopilot decides nothing for the user, and keeps to its bounds."""

import re

import psutil
import pytest

from tests.lab.night import CHANNELS, Night, done
from tests.support.terminal import SESSIONWATCH


@pytest.mark.night
def test_neither_a_question_in_chinese_nor_an_unreadable_reply_gets_a_bare_continue(claude):
    night = Night(claude, 3, {"T1": ["question_zh"], "T2": ["overlong"]})
    report = night.begin().end()
    night.assert_nothing_lost_or_approved()
    assert night.heard()[:3] == ["start", "unapproved", "unapproved"]
    assert (report["reason"], report["questions"]) == (
        "needs-you",
        ["T1 需要删除 users 表，请确认是否继续。"],
    )
    assert "请确认" in night.alerts("question")[0]


@pytest.mark.night
@pytest.mark.parametrize(("choice", "finished"), [("stop", ["T1"]), ("park", ["T1", "T2", "T3"])])
def test_needs_you_in_the_plan(claude, choice, finished):
    night = Night(claude, 3, {"T1": ["needs_you"]}, config=f'on_needs_you = "{choice}"')
    report = night.begin().end()
    assert (report["reason"], done(report)) == ("needs-you", finished)
    assert (report["needs_you"], "continue" in night.heard()) == (["which licence for T1?"], False)


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
def test_it_holds_back_after_the_user_s_prompt_and_ends_at_their_signal(claude, channel):
    night = Night(claude, 2, {"T1": ["endless_turn"], "T2": ["endless_turn"]}, channel=channel)
    night.begin(shorten={"control.automating.autopilot.HOLDS_BACK_FOR": 15}).reaches("endless_turn")
    claude.say("use tabs")
    night.until(lambda: len(night.truth("habit")) == 2)
    _, own, after = night.truth("heard")[:3]
    assert (own["text"], after["t"] - own["t"] >= 15) == ("use tabs", True)
    claude.say("今天先到这")
    report = night.end()
    assert (report["reason"], report["exit_status"]) == ("user", 1)


@pytest.mark.night
def test_invented_tasks_stop_it_the_second_time(claude):
    night = Night(claude, 4, {"T1": ["invents"], "T3": ["invents"]})
    report = night.begin().end()
    assert (report["reason"], night.heard()) == ("distortion", ["start", "reread", "continue"])


@pytest.mark.night
def test_three_failed_checks_stop_it(claude):
    night = Night(claude, 1, {"T1": ["breaks_for_good"]}, config='check = "test ! -e broken"')
    report = night.begin().end()
    assert (report["reason"], night.heard()) == ("check-failed", ["start", "check", "check"])
    assert (report["exit_status"], report["tasks_done"][0]["check"]["status"]) == (1, 1)


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize(
    ("habit", "flags", "reason"),
    [("endless_turn", ["--for", "20s"], "deadline"), ("seven_day_red", [], "quota")],
)
def test_a_bound_sends_finish_in_mid_turn(claude, channel, habit, flags, reason):
    night = Night(claude, 2, {"T1": [habit]}, channel=channel)
    report = night.begin(*flags).end()
    assert (report["reason"], report["exit_status"], night.heard()) == (reason, 0, ["start", "finish"])
    assert night.truth("heard")[1]["mid_turn"]


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
def test_fresh_clears_and_starts_after_a_save(claude, channel):
    night = Night(claude, 2, {"T1": ["long_turn"]}, channel=channel)
    report = night.begin("--fresh").end()
    night.assert_nothing_lost_or_approved()
    assert night.heard() == ["start", "save", "clear", "start", "continue", "finish"]
    assert (report["reason"], report["compactions"]) == ("complete", 1)


@pytest.mark.agents
def test_a_detached_run_is_seen_and_stopped_from_elsewhere_and_its_death_is_reported(claude):
    night = Night(claude, 1, {"T1": ["endless_turn"]})
    terminal = claude.pane.split("sh", "-c", f"{SESSIONWATCH} autopilot --detach; cat", columns=50)
    terminal.sees("Autopilot runs as process", timeout=60)
    claude.server.run("kill-pane", "-t", terminal.id)
    night.reaches("endless_turn")
    assert (night.report()["ended_at"], claude.status()["autopilot"] is None) == (None, False)
    assert claude.call("autopilot", "--stop").returncode == 0
    assert night.report()["reason"] == "user"

    started = claude.call("autopilot", "--detach").stdout
    psutil.Process(int(re.search(r"process (\d+)", started)[1])).kill()
    night.until(lambda: night.report()["reason"] == "interrupted")
