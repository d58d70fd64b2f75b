import pytest

from sessionwatch.model.agent import Failure
from sessionwatch.model.gauges import brief_span_text
from sessionwatch.monitor.summary import cache_warning
from tests.support.snapshots import NOW, TALKED, snapshot


@pytest.mark.parametrize(
    ("ctx", "state", "lifetime", "left", "is_warned"),
    [
        (50, "idle", 3600, 280, True),
        (50, "waiting", 300, 100, True),
        (50, "idle", 300, 280, False),
        (50, "idle", 3600, 900, False),
        (50, "idle", 300, -1, False),
        (50, "busy", 300, 100, False),
        (10, "idle", 300, 100, False),
    ],
)
def test_only_a_large_context_that_is_about_to_go_cold_is_warned_of(ctx, state, lifetime, left, is_warned):
    seen = snapshot(ctx, state=state, conversation=TALKED._replace(replied_at=NOW + left - lifetime))
    seen = seen._replace(session=seen.session._replace(cache_cold_at=NOW + left))
    assert (cache_warning(seen) is not None) == is_warned


def test_a_brief_span():
    assert [brief_span_text(it) for it in (-3, 4, 5, 59.9, 60, 3700)] == [
        "<5s",
        "<5s",
        "5s",
        "55s",
        "1m",
        "1h01m",
    ]


@pytest.mark.parametrize(
    ("failure", "gist"),
    [
        (Failure("API Error: 529 Overloaded. This is a server-side issue."), "API Error: 529 Overloaded"),
        (Failure("No route to api.example.com, e.g. DNS"), "No route to api.example.com, e.g. DNS"),
        (Failure("Token expired. Run /login.", is_permanent=True), "Token expired. Run /login."),
        (Failure("x" * 150), "x" * 119 + "…"),
    ],
)
def test_an_error_is_given_by_its_name_unless_the_rest_says_how_to_mend_it(failure, gist):
    assert failure.gist == gist
