import pytest

from sessionwatch.ui.keys import Burst, Press, TypingGuard


def verdicts(keys, gap=0.1):
    """A `|` is a pause of half a second."""
    guard, now, found = TypingGuard(), 0.0, []
    for key in [*keys, "|", "|"]:
        now += 0.5 if key == "|" else gap
        found.append(guard.settle(now, frozenset("fA")))
        if key != "|":
            guard.hold(key, now)
    return ["burst" if isinstance(it, Burst) else it for it in found if it is not None]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("s", [Press("s")]),
        ("s|x", [Press("s"), Press("x")]),
        ("xxx", [Press("x")]),
        ("x|" + "x" * 40, [Press("x")]),
        ("fy", [Press("f", True)]),
        ("Ay", [Press("A", True)]),
        ("sy", ["burst"]),
        ("fyi", ["burst"]),
        ("fix the sidebar", ["burst"]),
        ("x" * 20 + "s", ["burst"]),
        (["s", "enter"], ["burst"]),
        (["backspace", "s"], ["burst"]),
        ("oops|s", ["burst", Press("s")]),
    ],
)
def test_verdicts(keys, expected):
    assert verdicts(keys) == expected


def test_slow_typing_is_still_typing():
    assert verdicts("fix the sidebar", gap=0.3) == ["burst"]
