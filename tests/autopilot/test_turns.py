"""What a run does from one turn to the next, and what it leaves undone while nothing changes."""

import threading

import pytest

from sessionwatch.autopilot import tasks
from sessionwatch.autopilot import tasks as review
from sessionwatch.changes import recording as evidence
from tests.support.night import Night


def test_a_task_is_not_blamed_for_the_turns_of_the_one_before(night):
    night.begin(max_turns_per_task=1).turn(Night.work, Night.tick_task)
    night.await_prompt()
    assert night.briefed == ["T1", "T2"]


def test_half_an_hour_of_unsaved_work_is_saved_first(night):
    night.begin().turn(Night.work, lambda _: night.step(1900), Night.work)
    assert night.await_prompt()[0] == "save"


def test_an_unchanged_list_is_not_compared_again(night, monkeypatch):
    night.draft = "half typed"
    night.begin().idle_for(3)
    with monkeypatch.context() as patch:
        for module, name in ((tasks, "compare"), (review, "lost_tasks")):
            patch.setattr(module, name, lambda *_: pytest.fail("it compared the list again"))
        night.idle_for(3)
    assert night.reason is None


def test_one_restore_point_is_taken_at_a_time(night, monkeypatch):
    begun, go_on, record = [], threading.Event(), night.points.record
    monkeypatch.setattr(evidence, "QUICK", 0.05)
    night.points.record = lambda *_: (begun.append(1), go_on.wait(), record())[-1]
    night.begin().idle_for(2)
    go_on.set()
    assert begun == [1]


def test_with_restore_points_switched_off_none_is_taken(night):
    night.begin(restore_points=False).turn(Night.work, Night.tick_task)
    night.await_prompt()
    assert (night.points.trees, night.briefed) == ([], ["T1", "T2"])
