import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.model.gauges import DEFAULT_THRESHOLDS, Threshold, span_text, tokens_text
from sessionwatch.model.text import clean, msg, typeable


@pytest.mark.parametrize(
    ("name", "percent", "band"),
    [
        *[("ctx", 49.4, "green"), ("ctx", 49.5, "yellow"), ("ctx", 70.49, "yellow"), ("ctx", 70.5, "red")],
        *[("5h", 69.4, "green"), ("5h", 69.5, "yellow"), ("7d", 85.4, "yellow"), ("7d", 85.5, "red")],
        ("ctx", None, "unknown"),
    ],
)
def test_the_band_follows_the_number_shown(name, percent, band):
    assert DEFAULT_THRESHOLDS[name].band(percent) == band


def test_a_threshold_in_tokens_needs_no_percentage():
    assert [Threshold(100, 200, True).band(None, tokens) for tokens in (99, 200, 201)] == [
        "green",
        "yellow",
        "red",
    ]


def test_units():
    assert list(map(span_text, (-5, 59, 60, 3600, 7800, 90_000))) == [
        "<1m",
        "<1m",
        "1m",
        "1h",
        "2h10m",
        "1d1h",
    ]
    assert list(map(tokens_text, (999, 288_400, 999_600))) == ["999", "288k", "1.0M"]


def test_escape_sequences_go_and_markup_stays():
    assert clean("\x1b[31mred\x1b[0m \x1b]2;title\x07[bold]\x9b\u202e ⚠️👍🏽") == "red [bold] ⚠👍"


def test_a_value_is_not_a_template():
    assert str(msg("{a} and {b}", a="{b}\x1b", b=msg("green"))) == "{b} and green"


@given(st.text())
def test_no_control_character_survives(text):
    assert not any(ord(it) < 32 or 127 <= ord(it) < 160 for it in clean(text) + typeable(text))
