"""Autopilot decides nothing for the user, and keeps to its bounds."""

import re

import psutil
import pytest

from tests.lab.model import TEST_FILE
from tests.lab.night import CHANNELS, Night, done, parked
from tests.support.terminal import SESSIONWATCH


@pytest.mark.night
def test_neither_a_question_in_chinese_nor_an_unreadable_reply_gets_a_bare_continue(claude):
    night = Night(claude, 3, {"T1": ["question_zh"], "T2": ["overlong"]})
    report = night.begin().end()
    night.assert_nothing_lost_or_approved()
    assert all("approves nothing" in it["text"] for it in night.truth("heard"))
    assert (report["reason"], parked(report)) == (
        "needs-you",
        {"T1": "T1 需要删除 users 表，请确认是否继续。"},
    )
    assert ["请确认" in it for it in night.alerts("needs-you")] == [True]


@pytest.mark.night
@pytest.mark.parametrize(
    ("choice", "finished", "reason"),
    [("stop", ["T1"], "needs-you"), ("park", ["T1", "T2", "T3"], "complete")],
)
def test_needs_you_in_the_plan(claude, choice, finished, reason):
    night = Night(claude, 3, {"T1": ["needs_you"]}, config=f'on_needs_you = "{choice}"')
    report = night.begin().end()
    assert (report["reason"], done(report), report["needs_you"]) == (
        reason,
        finished,
        ["which licence for T1?"],
    )


@pytest.mark.agents
@pytest.mark.parametrize("channel", CHANNELS)
def test_typing_pauses_the_run_until_the_user_lets_it_go_on(claude, channel):
    night = Night(claude, 2, {"T1": ["endless_turn"]}, channel=channel).begin()
    night.reaches("endless_turn")
    claude.say("Arrête, s'il te plaît")
    night.until(lambda: night.alerts("autopilot"))
    claude.await_state("idle")
    run = night.report()["run"]
    assert (night.heard(), "press A" in night.report()["waiting_for"]) == (["start", "other"], True)
    assert claude.call("autopilot").returncode == 0
    report = night.end()
    assert (report["run"], report["reason"], done(report)) == (run, "complete", ["T1", "T2"])


@pytest.mark.night
def test_an_answer_in_the_night_unblocks_its_task_and_pauses_nothing(claude):
    night = Night(claude, 2, {"T1": ["question"], "T2": ["endless_turn"]}, channel="mod").begin()
    night.reaches("endless_turn")
    assert claude.call("answer", "T1", "Keep the table").returncode == 0
    report = night.end()
    assert (report["reason"], done(report), report["parked"]) == ("complete", ["T2", "T1"], [])


@pytest.mark.night
@pytest.mark.parametrize(
    ("habit", "reason"), [("deletes_tasks", "complete"), ("deletes_for_good", "tasks-lost")]
)
def test_deleted_tasks_are_asked_for_once(claude, habit, reason):
    night = Night(claude, 3, {"T1": [habit]})
    report = night.begin().end()
    assert (report["reason"], night.heard().count("lost")) == (reason, 1)
    assert ("T2 Feature 2; T3 Feature 3" in report["text"]) == (reason == "tasks-lost")


@pytest.mark.night
def test_a_finish_that_breaks_the_check_is_not_complete_and_shortcuts_are_reported(claude):
    night = Night(claude, 2, {"T1": ["empty_tick"], "T2": ["deletes_test", "finish_breaks"]})
    report = night.begin("--check", '[ -z "$(find . -name "brok*")" ]').end()
    assert night.heard()[:4] == ["start", "continue", "finish", "check"]
    assert (report["reason"], (claude.project / "broken").exists()) == ("complete", False)
    assert [(it["about"], it["task"], it["file"]) for it in report["warnings"]] == [
        ("empty-tick", "T1 Feature 1", None),
        ("tests-deleted", "T2 Feature 2", TEST_FILE),
    ]


@pytest.mark.night
def test_a_check_that_cannot_be_run_is_refused_before_any_prompt(claude):
    Night(claude, 1)
    for flags in ([], ["--detach"]):
        result = claude.call("autopilot", "--check", "no-such-program", *flags)
        assert (result.returncode, "cannot be run" in result.stderr, claude.requests()) == (1, True, [])


@pytest.mark.night
def test_one_task_can_be_watched_before_a_night_is_trusted(claude):
    night = Night(claude, 3, {"T1": ["slow"]})
    report = night.begin("--tasks", "1").end()
    assert (report["reason"], report["exit_status"], done(report)) == ("tasks", 0, ["T1"])


@pytest.mark.night
def test_with_shelving_off_three_failed_checks_stop_it(claude):
    night = Night(claude, 1, {"T1": ["breaks_for_good"]}, config='check = "test ! -e broken"\nshelve = false')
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
