"""Includes each wrong answer that other monitors were seen to give."""

import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch import state
from sessionwatch.bridge.record import claude_home, mod_record_path, record_payload
from sessionwatch.bridge.statusline import default_line
from sessionwatch.cli.status_bar import bar_line
from sessionwatch.config.values import Settings
from sessionwatch.model.gauges import Gap, GaugeName, Reading, Threshold, gauge_of
from sessionwatch.tasks.locate import Scope
from tests.support.claude import Conversation, calls, compaction, limit, look, prompt, reply, turn_end
from tests.support.strategies import damaged


def five_hour(project):
    return look(project).five_hour.reading.percent


def test_an_idle_conversations_repeat_does_not_win(blog):
    idle = Conversation(blog, "idle").report(5, 12)
    Conversation(blog, "active").report(5, 88)
    idle.report(5, 12, repeat=True).run()
    assert five_hour(blog) == 88


def test_nor_does_its_first_report_just_after_setup(blog):
    Conversation(blog, "active").report(5, 88)
    idle = Conversation(blog, "idle").add(reply())
    os.utime(idle.transcript, (time.time() - 3000,) * 2)
    idle.report(5, 12).run()
    assert five_hour(blog) == 88


def test_a_lower_reading_with_newer_activity_wins(blog):
    Conversation(blog, "a").report(5, 88)
    Conversation(blog, "b").report(5, 3)
    assert five_hour(blog) == 3


def test_a_payload_with_no_limits_erases_nothing(blog):
    Conversation(blog, "a").report(5, 88).report(6)
    Conversation(blog, "new").report(None).run()
    assert (five_hour(blog), look(blog).ctx.reading.gap) == (88, Gap.AWAITING_REPLY)


def test_limits_inherited_through_clear_are_not_news(blog):
    Conversation(blog, "a").report(5, 88)
    Conversation(blog, "cleared").report(None, 12, repeat=True).run()
    assert five_hour(blog) == 88


def test_a_429_counts_although_it_took_no_api_time(blog):
    Conversation(blog).report(5, 97).report(5, 100, repeat=True)
    assert five_hour(blog) == 100


def test_an_ended_window_is_reset(blog):
    Conversation(blog).report(5, 97, resets_in=-600)
    assert (five_hour(blog), look(blog).five_hour.reading.gap) == (None, Gap.RESET)


def test_sleeping_across_a_reset(blog):
    Conversation(blog).report(5, 97)
    assert look(blog, time.time() + 7200).five_hour.reading.gap is Gap.RESET


def test_a_reading_from_before_the_clock_went_back_does_not_stick(blog):
    Conversation(blog, "a").report(5, 88, at=time.time() + 1800)
    Conversation(blog, "b").report(5, 90)
    assert five_hour(blog) == 90


@pytest.mark.parametrize("value", [1776950400, -1, 100.5, float("nan"), float("inf"), "50", True, [1]])
def test_an_impossible_value_is_unknown(blog, value):
    Conversation(blog).report(50, 50).report(value, value)
    seen = look(blog)
    assert [(it.band, it.reading.gap) for it in (seen.ctx, seen.five_hour)] == [
        ("unknown", Gap.IMPOSSIBLE)
    ] * 2


def test_accounts_are_kept_apart(blog, home, monkeypatch):
    Conversation(blog, "mine").report(5, 20).run()
    with monkeypatch.context() as other:
        other.setenv("CLAUDE_CONFIG_DIR", str(home / "work-account"))
        Conversation(blog, "theirs").report(90, 90)
    assert (five_hour(blog), look(blog).ctx.reading.percent) == (20, 5)


def test_a_gateway_does_not_borrow_a_subscriptions_windows(blog):
    Conversation(blog, "subscription").report(5, 88, 40)
    Conversation(blog, "gateway").report(5).run()
    assert [it.reading.gap for it in (look(blog).five_hour, look(blog).seven_day)] == [Gap.NOT_REPORTED] * 2


def test_nor_before_its_first_reply(blog, monkeypatch):
    Conversation(blog, "subscription").report(5, 88)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "dummy")
    gateway = Conversation(blog, "gateway").report(None, repeat=True).run()
    assert five_hour(blog) is None
    gateway.report(5, 89)  # the client preferred its login after all
    assert five_hour(blog) == 89


def test_nor_its_own_from_before_it_was_resumed_on_an_api_key(blog, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", "1")
    conversation = Conversation(blog).report(5, 88).report(6).run()
    monkeypatch.setenv("CLAUDE_PID", "2")
    conversation.report(6, repeat=True)
    assert five_hour(blog) == 88
    conversation.report(7)
    assert five_hour(blog) is None


def test_a_fork_is_not_taken_for_a_gateway(blog):
    Conversation(blog, "parent").report(5, 88)
    record_payload(Conversation(blog, "fork").run().payload(5) | {"version": "2.1.358"}, time.time())
    assert five_hour(blog) == 88


@pytest.mark.parametrize(("tokens", "percent", "shown"), [(312_000, None, "--"), (3000, 0, "0%")])
def test_zero_percent_is_believed_only_beside_few_tokens(blog, tokens, percent, shown):
    payload = Conversation(blog).run().payload(0)
    payload["context_window"]["current_usage"]["input_tokens"] = tokens
    record_payload(payload, time.time())
    assert (look(blog).ctx.reading.percent, look(blog).ctx.reading.tokens) == (percent, tokens)
    assert f"ctx:{shown}" in default_line(payload, time.time())


@pytest.mark.parametrize(
    ("override", "compacts_at", "threshold"),
    [("50", 47.5, (25, 35)), ("95", 90.2, (50, 70)), ("10", 9.5, (5, 7)), ("nan", None, (50, 70))],
)
def test_red_comes_before_the_clients_own_compaction(blog, monkeypatch, override, compacts_at, threshold):
    monkeypatch.setenv("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", override)
    Conversation(blog).report(40).run()
    assert (look(blog).ctx.reading.compacts_at, look(blog).ctx.threshold[:2]) == (compacts_at, threshold)
    assert ("▲40%" in bar_line(Scope(blog), Settings())) == (threshold[1] < 40)


def test_so_does_a_red_that_is_given_in_tokens():
    reading = Reading(40, 80_000, compacts_at=45)
    assert gauge_of(GaugeName.CTX, reading, Threshold(100_000, 150_000, True)).threshold.red == 67_500


def test_ctx_is_unknown_from_a_compaction_until_the_next_reply(blog):
    conversation = Conversation(blog).add(prompt("go"), reply(340_000)).report(85).run()
    assert look(blog).ctx.band == "red"
    conversation.add(compaction())
    assert look(blog).ctx.band == "unknown"
    for stale in (85, 0, None):
        conversation.report(stale)
        assert look(blog).ctx.band == "unknown"
    conversation.add(prompt("resume"), reply(20_000)).report(5)
    assert look(blog).ctx.reading.percent == 5


def test_before_setup_there_are_tokens_and_no_percentage(blog):
    Conversation(blog).add(reply(123_000), reply(9, isSidechain=True), limit(time.time() + 60)).run()
    reading = look(blog).ctx.reading
    assert (reading.percent, reading.tokens, reading.gap) == (None, 123_000, Gap.NOT_CONNECTED)


def test_a_status_line_that_fell_silent_does_not_freeze_the_gauge(blog):
    now = time.time()
    Conversation(blog).report(10, at=now - 600).add(reply(300_000, now - 60)).run()
    assert (look(blog).ctx.reading.percent, look(blog).ctx.reading.tokens) == (None, 300_000)


@pytest.mark.parametrize("status", ["busy", "waiting"])
def test_a_reading_that_a_long_turn_has_outrun_is_unknown(blog, status):
    now = time.time()
    talk = Conversation(blog).report(10, at=now - 600).add(prompt("go", now - 600))
    talk.add(reply(200_000, now - 30), reply(300_000, now), calls("Bash")).run(status)
    assert (look(blog).ctx.reading.percent, look(blog).ctx.band) == (None, "unknown")


@pytest.mark.parametrize(
    ("age", "status", "status_age", "percent"),
    [(1, "busy", 60, 10), (60, "busy", 60, None), (60, "waiting", 60, 10), (60, "busy", 1, 10)],
)
def test_one_reply_may_be_recorded_a_moment_late_or_after_its_dialog(blog, age, status, status_age, percent):
    now = time.time()
    talk = Conversation(blog).report(10, at=now - 600).add(prompt("go", now - 600), reply(300_000, now - age))
    talk.run(status, statusUpdatedAt=(now - status_age) * 1000)
    assert look(blog).ctx.reading.percent == percent


@pytest.mark.parametrize(("other_age", "percent"), [(300, None), (30, 40)])
def test_so_are_the_windows_unless_another_conversation_has_read_them_since(blog, other_age, percent):
    now = time.time()
    Conversation(blog).report(10, 20, 30, at=now - 600).add(reply(300_000, now - 60)).run()
    window = {"percent": 40, "resets_at": now + 3600, "at": now - other_age}
    state.save(mod_record_path("two"), {"account": claude_home(), "5h": window})
    assert (look(blog).five_hour.reading.percent, look(blog).seven_day.reading.percent) == (percent, None)


def test_a_full_disk_is_named_as_the_reason(blog, monkeypatch):
    now = time.time()
    Conversation(blog).report(10, at=now - 600).add(reply(300_000, now - 60)).run()
    assert look(blog).warnings == ()
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result((4096, 4096, 100, 0, 0, 9, 9, 9, 0, 255)))
    assert "is full" in str(*look(blog).warnings)


@pytest.mark.parametrize(("age", "percent"), [(5, 30), (500, 10)])
def test_the_newer_of_the_mod_and_the_status_line_wins(blog, age, percent):
    now = time.time()
    Conversation(blog).report(10, at=now - 60).run()
    state.save(mod_record_path("one"), {"ctx": {"percent": 30, "tokens": 60_000, "at": now - age}})
    assert (look(blog).ctx.reading.percent, look(blog).session.model) == (percent, "Sonnet 4.6")


def test_with_no_agent_the_projects_newest_reading_shows(blog, tmp_path):
    Conversation(blog, "old").report(10)
    Conversation(blog / "docs", "new").report(30)
    Conversation(blog, "spare").report(None, repeat=True)
    Conversation(tmp_path / "blog-two", "elsewhere").report(70)
    assert (look(blog).agent, look(blog).ctx.reading.percent) == (None, 30)


def test_a_limit_lasts_until_it_resets(blog):
    resets_at = time.time() + 600
    conversation = Conversation(blog).add(prompt("go"), limit(resets_at)).run()
    assert (look(blog).state, look(blog, resets_at + 1).state) == ("limited", "idle")
    conversation.add(prompt("again"), reply(), turn_end())
    assert look(blog).state == "idle"


def test_an_undated_limit_does_not_outlast_a_clock_that_was_set_back(blog):
    Conversation(blog).add(prompt("go"), limit(None)).run()
    assert (look(blog).state, look(blog, time.time() - 7200).state) == ("limited", "idle")


def test_damaged_payloads_give_a_true_number_or_none(blog):
    conversation = Conversation(blog).run()

    @given(st.data())
    def check(data):
        payload = data.draw(damaged(conversation.payload(40, 50, 60)))
        record_payload(payload, time.time())
        assert default_line(payload, time.time()).startswith("[Claude")
        assert all(
            it.reading.percent is None or 0 <= it.reading.percent <= 100 for it in look(blog).gauges.values()
        )

    check()
