"""What a run does from one turn to the next, and what it leaves undone while nothing changes."""

import pytest

from sessionwatch.autopilot import account
from sessionwatch.journal.changes import OwnerKind
from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Order, Phrase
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
        for name in ("_newly_ticked", "_settled"):
            patch.setattr(account, name, lambda *_: pytest.fail("it compared the list again"))
        night.idle_for(3)
    assert night.reason is None


def test_a_turn_is_judged_while_a_note_waits_and_the_note_goes_before_the_next_task(night):
    night.begin().turn(Night.work, Night.tick_task)
    night.draft = "holds the note back"
    order = Order(Action.NOTE, Phrase("n_abcde: hello", "n_abcde: hello"))
    night.outbox.put(order, night, night.snapshot(), is_forced=False)
    assert night.automation.holds_notes(night.snapshot())
    night.idle_for(3)
    assert (night.automation.holds_notes(night.snapshot()), len(night.of_kind(EntryKind.TURN))) == (False, 1)
    night.draft = ""
    assert night.turn(lambda it: it.step()) == "n_abcde: hello"
    assert night.recorder.owner.kind is OwnerKind.OTHER
