from itertools import pairwise

import pytest

from sessionwatch.model.agent import Conversation, Event, EventKind
from sessionwatch.monitor.attention import alerts_between
from tests.support.snapshots import NOW, snapshot


def silent_for(minutes, state="busy"):
    made = snapshot(state=state)
    return made._replace(now=NOW + minutes * 60, session=made.session._replace(heard_at=NOW))


def kinds(*snapshots, **keywords):
    return [alert.kind for pair in pairwise(snapshots) for alert in alerts_between(*pair, **keywords)]


def test_a_hang_alerts_once():
    assert kinds(*map(silent_for, (0, 14))) == []
    assert kinds(*map(silent_for, (0, 14, 15, 16, 45))) == ["hang"]


def test_a_rest_before_a_prompt_is_no_hang():
    assert kinds(silent_for(14, "idle"), silent_for(16, "idle"), silent_for(17), silent_for(18)) == []
    assert kinds(silent_for(14, "idle"), silent_for(16)) == []


def as_it_happens(*moments):
    events = [
        Event(EventKind[kind], index, NOW + minute * 60) for index, (kind, minute) in enumerate(moments)
    ]
    return [snapshot(conversation=Conversation(tuple(events[:count]))) for count in range(len(events) + 1)]


@pytest.mark.parametrize(
    ("moments", "expected"),
    [
        ([("PROMPT", 0), ("TOOL", 3), ("PROMPT", 5), ("TURN_END", 6), ("QUEUED", 7)], ["long-turn"]),
        ([("PROMPT", 0), ("ERROR", 6)], ["long-turn"]),
        ([("PROMPT", 0), ("TURN_END", 1), ("COMPACTION", 2), ("PROMPT", 60), ("TURN_END", 61)], []),
        ([("PROMPT", 0), ("INTERRUPT", 30), ("PROMPT", 31), ("TURN_END", 32)], []),
    ],
)
def test_the_end_of_a_long_turn(moments, expected):
    snapshots = as_it_happens(*moments)
    assert kinds(*snapshots) == expected
    assert kinds(*snapshots, is_piloted=True) == []
    assert kinds(snapshots[0], snapshots[-1]) == [], "the past, read for the first time, is no news"
