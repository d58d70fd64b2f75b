import pytest

from sessionwatch.agents.terminal import UNSEEN
from sessionwatch.model.text import clean, typeable
from sessionwatch.sending.guard import shows_all


@pytest.mark.parametrize(
    ("draft", "text", "is_ours"),
    [
        ("save", "save", True),
        ("one two\n  three", "one two three", True),
        ("two\n  three", "one two three", True),
        ("café", "cafe\u0301", True),
        ("a    b", "a \U0001fae9 b", True),
        ("a od b", "a \U0001fae9 b", True),
        ("/track  [save|resume]", "/track", True),
        ("/track me", "/track", False),
        ("three", "one two three", False),
        ("one\n  two", "one two three", False),
        ("my\n  save", "save", False),
        ("save me", "save", False),
        ("save" + UNSEEN, "save", False),
        (UNSEEN, "👍", False),
        ("a word b", "a \U0001fae9 b", False),
        ("保有", "保存", False),
        ("", "save", False),
        ("save", "", False),
    ],
)
def test_whether_a_box_shows_our_words(draft, text, is_ours):
    assert shows_all(draft, text) is is_ours


@pytest.mark.parametrize(
    "text", ["می\u200cخواهم", "क्\u200dष", "👨\u200d👩", "❤\ufe0f", "👍🏽", "1\ufe0f\u20e3"]
)
def test_joiners_are_typed_but_not_drawn(text):
    assert typeable(text) == text != clean(text)


def test_what_is_invisible_and_joins_nothing_is_not_typed():
    assert typeable("\u200d!a\u200cb\u3164 \ufe0f\u202ec\u0301\r\n") == "!ab ć"
