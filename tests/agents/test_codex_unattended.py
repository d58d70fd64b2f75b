"""What a rollout tells an unattended run: goals, rewinds, named limits, a full context and the mode."""

import time

import pytest

from sessionwatch.agents.codex import threads
from sessionwatch.agents.codex.digest import OUR_MESSAGE
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.codex.terminal import read_screen
from sessionwatch.model.agent import EventKind
from tests.support.claude import append, line
from tests.support.codex import (
    EMPTY,
    FOOTER,
    Followed,
    count,
    ends,
    event,
    item,
    load,
    response,
    screen,
    thread_id,
    window,
)

ID = thread_id(1)
GOAL_TURN = event("task_started", turn_attribution={"turn_trigger": "goal"})
CLEARED = '<codex_internal_context source="user_goal">\nUser cleared the goal.\n</codex_internal_context>'


@pytest.fixture
def codex(blog):
    return Followed(blog)


def goal(status):
    return event("thread_goal_updated", goal={"objective": "Build", "status": status})


def user_line(text):
    return response({"type": "message", "role": "user", "content": [{"text": text}]})


def prompt(text, **fields):
    return item("UserMessage", content=[{"text": text}], **fields)


def rewind(codex, number, base, taken, day="2026/12/26"):
    codex.path = codex_home() / f"sessions/{day}/rollout-{ID}_{thread_id(number)}.jsonl"
    history = {"thread_id": base, "end_byte_offset": taken} if taken else None
    append(codex.path, line("session_meta", payload={"id": ID, "cwd": "/blog", "history_base": history}))
    load(ID)
    (codex_home() / "history.jsonl").write_text("\n" * number)


def test_our_words_about_a_decline_are_no_prompt(codex):
    session = codex.after(prompt("Nobody is here", client_id=OUR_MESSAGE + "1"), prompt("hi", client_id="2"))
    assert [(it.kind, it.text) for it in session.conversation.events] == [(EventKind.PROMPT, "hi")]


@pytest.mark.parametrize(
    "error",
    [("no room", "context_window_exceeded"), ('{"error": {"code": "context_length_exceeded"}}', "other")],
)
def test_a_full_context_can_be_mended_and_its_count_is_no_reading(codex, error):
    overflow = count(0, 258_400)
    overflow["payload"]["info"]["last_token_usage"]["total_tokens"] = 58_400
    session = codex.after(count(200_000, 1), count(0, 2), overflow, ends(*error))
    failure = session.conversation.failure
    assert (failure.is_permanent, failure.is_context_full) == (False, True)
    assert session.readings["ctx"].tokens == 200_000


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([], ("Build", True)),
        ([goal("paused"), ends(), event("task_started"), prompt("hi")], ("Build", False)),
        ([goal("paused"), goal("active")], ("Build", True)),
        ([ends("usage limit", "usage_limit_exceeded")], ("Build", False)),
        ([ends("no room", "context_window_exceeded"), event("task_started")], ("Build", False)),
        ([ends("no room", "context_window_exceeded"), GOAL_TURN], ("Build", True)),
        ([event("turn_aborted", time.time() - 60)], ("Build", True)),
        ([ends(at=time.time() - 60)], ("Build", False)),
        ([user_line(CLEARED)], None),
        ([user_line("User cleared the goal.")], ("Build", True)),
        ([goal("complete")], None),
    ],
)
def test_a_goal(codex, lines, expected):
    assert codex.after(goal("active"), GOAL_TURN, *lines).goal == expected


def test_a_goal_between_two_of_its_turns_is_active_and_they_are_no_prompts(codex, monkeypatch):
    session = codex.after(goal("active"), GOAL_TURN, ends())
    assert [it.kind for it in session.conversation.events] == [EventKind.WAKE, EventKind.TURN_END]
    assert session.goal.is_active
    shown = read_screen(screen(EMPTY, footer=(FOOTER, "? for shortcuts   Pursuing goal (2s)")))
    monkeypatch.setattr(threads, "view_of", lambda _: threads.PaneView("", shown))
    assert codex.after(now=time.time() + 2 * 86_400).goal.is_active


def test_a_goal_that_was_set_long_ago(codex):
    filler = [response({"type": "reasoning", "text": "x" * 100_000})] * 50
    assert codex.after(goal("active"), *filler, GOAL_TURN, count(20_000, 1)).goal == ("Build", True)


def test_the_thread_is_followed_through_a_chain_of_rewinds(codex):
    codex.after(line("compacted"), count(40_000, 1), ends())
    taken = codex.path.stat().st_size
    before = codex.after(prompt("undone"), count(90_000, 2), goal("paused"), ends())
    rewind(codex, 2, ID, taken)
    assert codex.after().readings["ctx"].tokens == 40_000
    assert codex.after(prompt("a"), count(200_000, 3)).conversation.position > before.conversation.position
    taken = codex.path.stat().st_size
    codex.after(count(210_000, 4))
    rewind(codex, 3, thread_id(2), taken, day="2027/02/01")
    session = codex.after()
    assert (session.id, session.readings["ctx"].tokens) == (ID, 200_000)
    assert (session.compactions, session.goal) == (1, ("Build", False))
    rewind(codex, 4, "", 0, day="2027/02/01")
    assert codex.after().readings["ctx"].tokens is None


@pytest.mark.parametrize(("minutes", "length"), [(43_200, "30d"), (1439, "1d"), (60, "1h"), (90, "90m")])
def test_another_window_is_shown_under_its_own_length(codex, minutes, length):
    session = codex.after(count(20_000, 1, window(minutes, 61), window(10_080, 9)))
    assert [(name, it.percent) for name, it in session.other_windows] == [(length, 61)]
    assert (session.readings["5h"].percent, session.readings["7d"].percent) == (None, 9)
    assert codex.after(now=time.time() + 3700).other_windows[0][1].percent is None
    assert codex.after(count(20_000, 2, window(300, 1), window(10_080, 9))).other_windows == ()


@pytest.mark.parametrize(
    ("minutes", "quota", "name"),
    [
        (300, {}, "the 5h limit"),
        (10_080, {}, "the weekly limit"),
        (43_200, {}, "the 30d limit"),
        (10_080, {"limit_id": "codex_x", "limit_name": "Spark"}, "the 7d limit for Spark"),
    ],
)
def test_a_limit_is_named_with_its_reset(codex, minutes, quota, name):
    refusal = count(20_000, 1, window(60, 100, 100), full := window(minutes, 100, 9000))
    refusal["payload"]["rate_limits"] |= quota
    session = codex.after(count(20_000, 1), refusal, ends("usage limit", "usage_limit_exceeded"))
    limit = session.conversation.limit
    assert (session.state, str(limit.name), limit.resets_at) == ("limited", name, full["resets_at"])


@pytest.mark.parametrize(
    ("policy", "mode", "advice"),
    [
        ("on-request", "default", "`-a never`"),
        ("untrusted", "default", "policy: untrusted"),
        ("never", "plan", "Shift+Tab"),
        ("never", "default", None),
    ],
)
def test_a_mode_that_can_stop_the_night_is_warned_of(codex, policy, mode, advice):
    settings = {"approval_policy": policy, "collaboration_mode": {"mode": mode}}
    warning = codex.after(event("thread_settings_applied", thread_settings=settings)).mode_warning
    assert advice in str(warning) if advice else warning is None
