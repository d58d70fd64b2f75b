"""Complete, checked and saved are facts about trees and lists, never the agent's word."""

import pytest

from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Phrase
from sessionwatch.model.tasks import TaskState
from tests.support.night import Night, making, removing, saying
from tests.support.snapshots import PHRASES

TICK, WORK, WRITE = Night.tick_task, Night.work, Night.write
CHECK = "test ! -e broken"
breaks, mends = making("broken"), removing("broken")


def checks(night):
    return night.values(EntryKind.CHECK, "status")


def warnings(night):
    return night.values(EntryKind.WARNING, "about")


def test_a_check_that_hangs_times_out(night):
    night.begin(check=f"{CHECK} || sleep 600", check_timeout=1).turn(breaks, TICK)
    night.await_prompt()
    assert "timed out" in night.prompts[-1]


@pytest.mark.parametrize("command", ["no-such-program --all", "./not-executable"])
def test_a_check_that_cannot_be_run_ends_the_run_before_any_prompt(night, command):
    (night.folder / "not-executable").touch()
    assert (night.begin(check=command).ends(), night.sent) == ("check-failed", [])
    assert "cannot be run" in night.log


def test_a_check_that_fails_already_is_blamed_on_no_task_and_has_to_pass_at_the_end(night):
    (night.folder / "broken").touch()
    night.begin(check=CHECK)
    for deeds in ([WORK, TICK], [WORK, TICK], [WORK, TICK], [mends], [WRITE]):
        night.turn(*deeds)
    assert (night.ends(), night.briefed) == ("complete", ["T1", "T2", "T3"])
    assert "failing before your last task too" in night.prompts[3]
    assert "before any work was done" in str(night.of_kind(EntryKind.CHECK)[0].text)


@pytest.mark.parametrize("has_points", [True, False])
def test_complete_needs_a_pass_on_the_tree_that_the_run_leaves(night, has_points):
    night.tasks = {"T1": TaskState.OPEN}
    night.begin(check=CHECK, restore_points=has_points).turn(WORK, TICK)
    assert night.turn(breaks, WRITE) == "finish"
    night.turn(mends)
    assert "exit status 1" in night.prompts[-1]
    while night.await_prompt()[0]:
        assert night.turn() == "finish"
    assert (night.reason, checks(night)[:4], checks(night)[-1]) == ("complete", [0, 0, 1, 0], 0)


def test_a_tree_that_has_passed_is_not_checked_again(night):
    night.tasks = {"T1": TaskState.OPEN}
    night.begin(check=CHECK).turn(WORK, TICK)
    night.turn()
    assert (night.ends(), checks(night)) == ("complete", [0, 0])


@pytest.mark.parametrize(("deed", "expected"), [(WORK, ["check-outdated"]), (Night.block, [])])
def test_a_pass_says_nothing_of_later_work(night, deed, expected):
    night.begin(max_steps=2, check=CHECK).turn(WORK, TICK)
    night.turn(deed)
    assert (night.ends(), warnings(night)) == ("steps", expected)


@pytest.mark.parametrize(
    ("deeds", "about"),
    [([TICK], "empty-tick"), ([WORK, saying("Finished T9, and its tests pass."), TICK], "unknown-task")],
)
def test_what_looks_wrong_is_a_warning_and_ends_nothing(night, deeds, about):
    night.begin().turn(*deeds)
    night.await_prompt()
    assert (warnings(night), night.briefed) == ([about], ["T1", "T2"])


def test_work_in_an_earlier_turn_is_the_tasks_change(night):
    night.begin().turn(WORK)
    night.turn(TICK)
    night.await_prompt()
    assert warnings(night) == []


@pytest.mark.parametrize("call", [{"path": "book/one.md", "writes": True}, {"command": "sed -i s/a/b/ a.py"}])
def test_a_tool_call_that_changed_no_file_is_no_progress(night, call):
    night.begin()
    for _ in range(4):
        night.turn(lambda it: it.call(**call))
    assert night.briefed == ["T1", "T1", "T1", "T2"]


def test_with_no_restore_points_any_tool_call_counts_as_progress(night):
    night.begin(restore_points=False)
    for deeds in ([WORK], [WORK], [WORK], [WORK], [TICK]):
        night.turn(*deeds)
    assert set(night.briefed) == {"T1"}


def test_one_command_that_both_saves_and_works_is_not_a_save(night):
    def both(night):
        night.call(command="sed -i s/a/b/ app.py docs/todolist.md")
        night.saved_at = night.files["app.py"] = night.now

    night.fill_context()
    assert [night.begin().turn(both), night.turn(WRITE), night.turn()] == [
        "save",
        "save, then pause",
        "/compact",
    ]


def test_somebody_elses_write_is_not_this_agents_save(night):
    night.begin().turn(WORK)
    night.fill_context()
    for _ in range(2):
        night.turn(lambda it: setattr(it, "saved_at", it.now))
    assert (night.ends(), "/compact" in night.sent) == ("unsaved", False)


def test_searching_after_a_save_leaves_it_saved(night):
    night.fill_context()
    night.begin().turn(WRITE, *[lambda it: it.call(only_reads=True)] * 8)
    assert night.await_prompt()[0] == "/compact"


@pytest.mark.parametrize(("is_own", "opening"), [(False, "continue"), (True, "Take the next task")])
def test_a_repair_opens_with_the_bare_keyword_unless_the_user_chose_the_words(
    night, monkeypatch, is_own, opening
):
    monkeypatch.setitem(PHRASES, Action.CONTINUE, Phrase(words := "Take the next task", words))
    night.begin(check=CHECK, wording={("*", Action.CONTINUE): words} if is_own else None)
    assert [night.turn(breaks, TICK), night.turn(mends), night.turn()] == [words, opening, words]
