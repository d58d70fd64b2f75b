"""Usage limits, and a conversation that has become too long."""

import pytest

from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.agent import EventKind, Failure, Limit
from sessionwatch.model.run import Bounds
from sessionwatch.model.text import msg
from tests.support.night import Night

HOUR = 3600


def hits_limit(resets_in):
    def deed(night):
        night.hit_limit()
        night.limit = Limit(night.now + resets_in, True, msg("{text}", text="the weekly Opus limit"))

    return deed


def test_it_rests_until_a_reset_that_is_near(night):
    night.begin().turn(hits_limit(5 * HOUR))
    night.step(5 * HOUR - 60)
    assert ("weekly Opus limit" in night.pause, night.reason) == (True, None)
    night.step(60)
    night.state = "idle"
    assert night.await_prompt()[0] == "continue"


@pytest.mark.parametrize(("resets_in", "bounds"), [(7 * HOUR, Bounds()), (2 * HOUR, Bounds(seconds=HOUR))])
def test_it_ends_if_the_reset_is_beyond_six_hours_or_its_bounds(night, resets_in, bounds):
    night.begin(bounds=bounds).turn(hits_limit(resets_in))
    assert (night.ends(), night.values(EntryKind.RUN_ENDED, "limit")) == ("quota", ["the weekly Opus limit"])


def overflows(night):
    night.may_compact_unsaved = True
    night.fail(Failure("Prompt is too long", is_context_full=True))


@pytest.mark.parametrize(("deeds", "warnings"), [([Night.work], ["unsaved"]), ([Night.write], [])])
def test_an_overflow_is_compacted_and_the_report_says_if_work_was_unsaved(night, deeds, warnings):
    night.begin().turn(*deeds, overflows)
    assert [night.turn(), night.turn()] == ["/compact", "resume"]
    assert night.values(EntryKind.WARNING, "about") == warnings


def test_a_compaction_that_fails_too_ends_the_run(night):
    night.begin().turn(overflows)
    assert night.await_prompt()[0] == "/compact"
    night.happen(EventKind.ERROR, "Error during compaction: too long")
    night.lose_input()
    assert night.ends() == "context-full"


def test_so_does_one_that_does_not_help(night):
    night.begin().turn(overflows)
    night.turn()
    night.turn(overflows)
    assert night.ends() == "context-full"


def test_a_later_overflow_is_mended_like_the_first(night):
    night.begin()
    for _ in range(2):
        night.turn(Night.work, overflows)
        assert night.turn() == "/compact"
    assert night.await_prompt()[0] == "resume"
