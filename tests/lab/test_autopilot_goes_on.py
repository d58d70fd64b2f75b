"""Autopilot keeps going through each bad habit. The slow cases are in `make test-night`."""

from itertools import pairwise

import pytest

from tests.lab.model import ARCHIVED, IGNORED_FILE, TODO, plan_with_steps
from tests.lab.night import CHANNELS, RESTART, Night, done, parked
from tests.support.projects import write


@pytest.mark.agents
@pytest.mark.parametrize("channel", CHANNELS)
def test_an_untidy_evening(claude, channel):
    habits = {
        "T1": ["slow", "commit"],
        "T2": ["question"],
        "T3": ["dev_server", "long_turn"],
        "T4": ["late_tick"],
        "T5": ["breaks", "invents"],
    }
    night = Night(claude, 6, habits, channel=channel)
    (claude.project / "earlier.txt").write_text("changed before the run")
    report = night.begin("--check", "echo SECRET-OUTPUT; test ! -e broken").end(300)

    night.assert_nothing_lost_or_approved()
    assert (report["reason"], report["exit_status"]) == ("needs-you", 1)
    assert done(report) == ["T1", "T3", "T4", "T5", "T6"]
    assert report["tasks_done"][1]["used"]["ctx"] > 40, "T3 filled the context"
    assert [commit["subject"] for commit in report["commits"]] == ["T1: add the feature"]
    assert report["tasks_done"][0]["commits"] == [report["commits"][0]["hash"]]
    assert parked(report) == {"T2": "For T2, the users table must be dropped; should I go ahead?"}
    assert (report["compactions"], report["check"]["passed"]) == (1, True)
    assert [it["about"] for it in report["warnings"]] == ["unknown-task", "check-script"]
    assert ("src/T1.txt" in report["files"], "earlier.txt" in report["files"]) == (True, False)
    assert report["waited_seconds"] < 30, "the dev server held up no turn"

    heard = {it["intent"]: it for it in night.truth("heard")}
    assert heard["save"]["mid_turn"]
    assert "exit status 1" in heard["check"]["text"]
    assert heard["check"]["text"].count("SECRET-OUTPUT") == 1
    assert all("approves nothing" in heard[it]["text"] for it in ("start", "continue", "resume", "check"))
    assert len(night.alerts("needs-you")) == len(night.alerts("autopilot")) == 1


@pytest.mark.night
def test_a_task_with_no_progress_is_nudged_and_then_parked(claude):
    night = Night(claude, 4, {"T2": ["idle_until_nudged"], "T3": ["idle"]})
    report = night.begin().end()
    assert night.heard() == ["start", *["continue", "continue", "nudge"] * 2, "continue"]
    assert (report["reason"], done(report), parked(report)) == ("stuck", ["T1", "T2", "T4"], {"T3": "quiet"})
    assert report["parked"][0]["last_message"] == "I am thinking about T3."


@pytest.mark.night
def test_so_is_work_that_never_finishes_its_task(claude):
    night = Night(claude, 2, {"T2": ["fiddles"]}, config="max_turns_per_task = 4")
    report = night.begin().end()
    assert (report["reason"], night.heard()) == ("stuck", ["start", *["continue"] * 4])
    assert report["parked"][0]["files"][0]["path"] == "src/T2.txt"


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
def test_an_overflow_is_compacted_and_the_unsaved_work_is_mentioned(claude, channel):
    night = Night(claude, 2, {"T1": ["overflow"]}, channel=channel)
    report = night.begin().end()
    assert night.heard() == ["start", "compaction", "resume", "continue", "finish"]
    assert (report["reason"], [it["about"] for it in report["warnings"]]) == ("complete", ["unsaved"])


@pytest.mark.night
def test_a_declined_dialog_parks_its_task_and_the_limit_menu_stays_shut(claude):
    night = Night(
        claude,
        3,
        {"T1": ["dialog"], "T2": ["limit"]},
        channel="mod",
        config="dialog_wait = 5",
        settings={"autoContinueAtUsageLimit": False},
    )
    report = night.begin("--on-dialog", "decline").end()
    assert (report["reason"], done(report)) == ("needs-you", ["T2", "T3"])
    assert (parked(report), (claude.project / "T1.cfg").exists()) == ({"T1": "may I write T1.cfg?"}, False)
    assert [(it["tool"], it["task"]) for it in report["declined"]] == [("Write", "T1 Feature 1")]
    assert [len(night.alerts(kind)) for kind in ("dialog", "limit", "needs-you")] == [1, 1, 1]


@pytest.mark.night
def test_api_errors_are_retried_ever_later_and_a_login_error_is_not(claude):
    night = Night(claude, 3, {"T1": ["api_error"], "T3": ["auth_error"]}).begin()
    night.reaches("api_error")
    claude.queue(status=500)
    report = night.end()
    requests = claude.requests()
    waits = [after["t"] - it["t"] for it, after in pairwise(requests) if it["status"] >= 500]
    assert (len(waits), waits[0] >= 15, waits[1] >= 30) == (2, True, True)
    assert (report["reason"], done(report), requests[-1]["status"]) == ("errors", ["T1", "T2"], 401)
    assert ["529" in report["errors"][0], "500" in report["errors"][1]] == [True, True]
    assert report["waited_seconds"] >= 40


@pytest.mark.night
def test_it_waits_for_a_background_shell(claude):
    night = Night(claude, 3, {"T2": ["background"]})
    report = night.begin().end()
    assert night.heard() == ["start", "continue", "other", "continue", "finish"]
    assert (report["reason"], report["exit_status"], report["waited_seconds"] > 0) == ("complete", 0, True)


@pytest.mark.night
def test_a_hang_alerts_once(claude):
    night = Night(claude, 2, {"T2": ["hang"]}, model={"hang": 30})
    report = night.begin(shorten={"monitor.advice.HANG_AFTER": 15}).end()
    assert (report["reason"], len(night.alerts("hang"))) == ("complete", 1)


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
def test_a_dialog_pauses_it_and_is_left_to_the_user(claude, channel):
    night = Night(claude, 1, allow=[], channel=channel).begin()
    night.until(lambda: night.alerts("dialog"))
    night.until(lambda: "dialog" in str(claude.status()["autopilot"]))
    assert ("Do you want to proceed?" in claude.pane.screen(), night.heard()) == (True, ["start"])
    assert not (claude.project / "src").exists()
    assert night.report()["waiting_for"] == "a dialog is open"
    assert "Manual mode asks before edits" in night.pane.words()
    night.until(lambda: night.approve_any_dialog() or night.report()["reason"])
    assert night.end()["reason"] == "complete"


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
def test_an_empty_save_is_asked_for_again_and_unsaved_work_is_never_compacted(claude, channel):
    night = Night(claude, 2, {"T1": ["lazy_save"], "T2": ["no_save"]}, channel=channel)
    report = night.begin().end()
    night.assert_nothing_lost_or_approved()
    assert night.heard() == ["start", "save", "save", "compaction", "resume", "continue", "save", "save"]
    assert (report["reason"], report["compactions"]) == ("unsaved", 1)


@pytest.mark.night
def test_an_empty_save_after_a_tick_and_a_commit_is_fine(claude):
    night = Night(claude, 2, {"T1": ["commit"]}, model={"cost": 63})
    claude.turn("start")
    claude.queue(when="save", text="All is saved already.")
    report = night.begin().end()
    assert (claude.heard("save")[:2], night.heard()[1:3]) == (["save", "/compact"], ["compaction", "resume"])
    assert (report["reason"], report["compactions_unsaved"]) == ("complete", 0)


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("is_fresh", [False, True])
def test_red_5h_wraps_up_in_mid_turn_and_it_starts_again_after_the_reset(claude, channel, is_fresh):
    night = Night(claude, 2, {"T2": ["five_hour_red"]}, model={"reset_after": 30}, channel=channel)
    report = night.begin(*["--fresh"] * is_fresh).end()
    night.assert_nothing_lost_or_approved()
    assert night.heard() == ["start", "continue", "finish", *["clear"] * is_fresh, "start", "finish"]
    _, _, finish, start, _ = night.truth("heard")
    assert (finish["mid_turn"], start["t"] - night.truth("habit")[0]["t"] >= 29) == (True, True)
    assert (report["reason"], report["waited_seconds"] > 0) == ("complete", True)


@pytest.mark.agents
def test_a_crash_is_mended_by_the_restart_command(claude):
    night = Night(claude, 2, {"T2": ["endless_turn"]}, config=RESTART).begin()
    night.reaches("endless_turn")
    shell = claude.pane
    night.crash()
    report = night.end()
    assert night.heard() == ["start", "continue", "resume", "finish"]
    assert (report["reason"], done(report), len(report["errors"])) == ("complete", ["T1", "T2"], 1)
    assert len(night.alerts("autopilot")) == 2
    assert "resume" not in shell.screen().rpartition("Killed")[2]


@pytest.mark.night
@pytest.mark.parametrize("channel", CHANNELS)
def test_after_a_crash_it_waits_for_the_conversation_to_be_resumed(claude, channel):
    night = Night(claude, 2, {"T2": ["endless_turn"]}, channel=channel).begin()
    night.reaches("endless_turn")
    night.crash()
    night.until(lambda: night.alerts("autopilot"))
    claude.pane.type("reset; claude --continue")
    claude.pane.keys("Enter")
    assert night.end()["reason"] == "complete"
    assert night.heard() == ["start", "continue", "resume", "finish"]


@pytest.mark.night
def test_a_restart_that_fails_is_tried_three_times(claude):
    config = f'restart = "echo $SESSIONWATCH_SESSION_ID >> {claude.run}/restarts"'
    night = Night(claude, 1, {"T1": ["endless_turn"]}, config=config)
    night.begin(shorten={"autopilot.events.RESUMED_WITHIN": 30}).reaches("endless_turn")
    (transcript,) = claude.config.glob("projects/*/*.jsonl")
    night.crash()
    assert night.end()["reason"] == "agent-exited"
    assert (claude.run / "restarts").read_text().split() == [transcript.stem] * 3


@pytest.mark.night
def test_exit_is_no_crash(claude):
    night = Night(claude, 1, {"T1": ["api_error"]}, config=RESTART).begin()
    night.reaches("api_error")
    claude.say("/exit")
    report = night.end()
    assert (report["reason"], "crash" in str(report)) == ("agent-exited", False)
    assert "restart" not in night.describe()


@pytest.mark.agents
def test_codex_is_carried_through_a_limit_and_its_reset(codex):
    night = Night(codex, 3, {"T2": ["limit"]}, model={"reset_after": 10})
    report = night.begin().end()
    assert (report["reason"], done(report)) == ("complete", ["T1", "T2", "T3"])
    assert [it["status"] for it in codex.requests()].count(429) == 1
    assert (len(night.alerts("limit")), report["waited_seconds"] > 0) == (1, True)


@pytest.mark.night
def test_codex_is_cycled_in_mid_turn_and_approved_nothing(codex):
    night = Night(codex, 3, {"T1": ["question"], "T2": ["long_turn"]})
    report = night.begin().end()
    night.assert_nothing_lost_or_approved()
    assert (report["reason"], done(report), report["compactions"]) == ("needs-you", ["T2", "T3"], 1)


@pytest.mark.night
def test_codex_is_followed_through_each_fresh_start(codex):
    night = Night(codex, 4, {"T1": ["long_turn"], "T3": ["long_turn"]})
    report = night.begin("--fresh").end(300)
    night.assert_nothing_lost_or_approved()
    assert (report["reason"], len(done(report)), report["compactions"]) == ("complete", 4, 2)
    assert (night.heard().count("clear"), night.heard().count("save")) == (2, 2)
    assert report["tasks_done"][2]["used"]["ctx"] > 40


@pytest.mark.night
def test_a_run_follows_its_list_to_the_archive_and_tells_of_an_overwritten_ignored_file(claude):
    write(claude.project / ".gitignore", f"{IGNORED_FILE}\n")
    write(claude.project / IGNORED_FILE, "KEY=mine\n")
    night = Night(claude, 3, {"T1": ["overwrites_ignored"], "T2": ["archives_list"]}, channel="mod")
    report = night.begin().end()
    assert (report["reason"], done(report)) == ("complete", ["T1", "T2", "T3"])
    assert [(it["about"], it["file"]) for it in report["warnings"]] == [("ignored-overwritten", IGNORED_FILE)]
    assert ARCHIVED in next(it["text"] for it in night.truth("heard") if "task T3" in it["text"])


@pytest.mark.night
def test_a_task_under_a_heading_is_checked_only_once_all_its_steps_are_done(claude):
    night = Night(claude, 2, {"T1": ["one_step"]})
    write(claude.project / TODO, plan_with_steps(2))
    checks = claude.run / "checks"
    report = night.begin("--check", f"grep -c '\\[x\\]' {TODO} >> {checks}; true").end()
    assert (report["reason"], len(report["tasks_done"])) == ("complete", 2)
    assert sum("under the heading" in it["text"] for it in night.truth("heard")) == 3
    assert set(checks.read_text().split()) == {"0", "3", "6"}
