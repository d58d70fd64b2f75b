import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.agents.codex.digest import CodexDigest
from sessionwatch.agents.codex.follower import state_in_title
from sessionwatch.agents.codex.rollouts import Rollout, match_rollout
from sessionwatch.model.gauges import Gap
from tests.support.claude import append, line, look
from tests.support.codex import count, rollout, window
from tests.support.strategies import damaged


def test_ctx_is_the_percentage_that_codex_shows(blog):
    rollout(blog, "a", count(100_500, 1, window(300, 22), window(10_080, 9)))
    assert [round(gauge.reading.percent) for gauge in look(blog).gauges.values()] == [36, 22, 9]


def test_a_window_is_known_by_its_length(blog):
    rollout(blog, "a", count(20_000, 1, primary=window(10_080, 80)))
    assert (look(blog).five_hour.reading.gap, look(blog).seven_day.reading.percent) == (Gap.NOT_REPORTED, 80)


def test_the_estimate_after_a_compaction_is_not_a_reading(blog):
    path = rollout(blog, "a", count(200_000, 1), line("compacted"), count(11_000, 1))
    assert look(blog).ctx.band == "unknown"
    append(path, count(30_000, 2))
    assert look(blog).ctx.reading.tokens == 30_000


def test_the_accounts_newest_activity_wins_over_a_repeat(blog, tmp_path):
    now, old = time.time(), window(300, 12)
    rollout(tmp_path / "other", "b", count(20_000, 1, window(300, 88), at=now - 50))
    rollout(blog, "a", count(20_000, 1, old, at=now - 100), count(20_000, 1, old))
    assert look(blog).five_hour.reading.percent == 88


def test_a_conversation_on_an_api_key_borrows_no_windows(blog, tmp_path):
    rollout(tmp_path / "other", "b", count(20_000, 1, window(300, 88)))
    rollout(blog, "a", count(20_000, 1))
    assert look(blog).five_hour.reading.gap is Gap.NOT_REPORTED


@pytest.mark.parametrize(
    ("title", "state"),
    [("[ ! ] Action Required | a | p", "waiting"), ("⠙ a | p", "busy"), ("a | p", None), ("", None)],
)
def test_the_title_shows_what_the_rollout_does_not(title, state):
    assert state_in_title(title) == state


@pytest.mark.parametrize(
    ("title", "has_rival", "chosen"),
    [
        ("⠙ older | blog", True, "old"),
        ("new... | blog", True, "new"),
        ("blog", False, None),
        ("my own title", False, "new"),
        ("my own title", True, None),
    ],
)
def test_which_rollout(title, has_rival, chosen):
    candidates = [Rollout(Path(name), name, "/blog", True) for name in ("new", "old")]
    found = match_rollout(
        candidates, {"new": "newer", "old": "older"}, title, Path("/blog/docs"), has_rival=has_rival
    )
    assert (found and found.id) == chosen


LIMIT = line(
    "event_msg", payload={"type": "task_complete", "error": {"codex_error_info": "usage_limit_exceeded"}}
)


@given(st.lists(st.sampled_from([count(50_000, 1, window(300, 100)), LIMIT]).flatmap(damaged), max_size=4))
def test_damaged_lines_give_a_true_number_or_none(entries):
    digest = CodexDigest()
    for position, entry in enumerate(entries):
        digest.add(entry, position)
    assert all(
        it.percent is None or 0 <= it.percent <= 100 for it in (digest.context, *digest.windows.values())
    )
