"""A run accounts for every task that was open at its start, and is complete only if each is ticked."""

import pytest

from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.records import Account, Replaced, RunEnded
from sessionwatch.model.run import Bounds
from sessionwatch.model.tasks import Task, TaskState
from tests.support.night import Night

TICK, WORK, WRITE = Night.tick_task, Night.work, Night.write
OPEN, DONE, CANCELLED = TaskState.OPEN, TaskState.DONE, TaskState.CANCELLED


def listing(**tasks):
    """The list as the agent leaves it."""
    return lambda night: (night.write(), setattr(night, "tasks", tasks))


def showing(*tasks):
    return lambda night: night.list_fields.update(tasks=tasks, text=str(tasks))


def rows(night):
    return night.of_kind(EntryKind.ACCOUNT)[-1].read(Account).tasks


def test_open_tasks_that_are_deleted_are_asked_for_once_and_then_named(night):
    night.begin().turn(WORK, listing(T1=DONE))
    night.turn()
    assert "They were: T2 (line 2 of docs/todolist.md); T3 (line 3" in night.prompts[1]
    assert (night.ends(), len(night.sent)) == ("tasks-lost", 2)
    end = night.of_kind(EntryKind.RUN_ENDED)[0].read(RunEnded)
    assert ([it.split()[0] for it in end.lost], end.list_tree) == (["T2", "T3"], "tree0")
    assert night.fates == {"T1": "done", "T2": "lost", "T3": "lost"}


def test_the_run_goes_on_once_they_are_back(night):
    night.begin().turn(WORK, listing(T1=DONE))
    for deeds in ([listing(T1=DONE, T2=OPEN, T3=OPEN)], [WORK, TICK], [WORK, TICK], [WRITE]):
        night.turn(*deeds)
    assert (night.ends(), night.briefed) == ("complete", ["T1", "T2", "T3"])


def test_one_lost_task_does_not_cost_the_others_their_night(night):
    night.begin().turn(WORK, listing(T1=DONE, T3=OPEN))
    night.turn()
    night.turn(WORK, TICK)
    assert (night.ends(), night.fates) == ("tasks-lost", {"T1": "done", "T2": "lost", "T3": "done"})


def test_tasks_that_go_while_the_agent_rests_are_not_its_to_put_back_nor_are_they_done(night):
    night.draft = "so that nothing is sent yet"
    night.begin().idle_for(5)
    night.tasks, night.draft = {"T1": OPEN}, ""
    night.idle_for(0.5)
    night.turn(WORK, TICK)
    assert (night.ends(), len(night.sent)) == ("tasks-lost", 1)


def test_a_list_of_other_tasks_in_its_place_is_not_worked_on(night):
    night.begin().turn(WORK, listing(T1=DONE, X7=OPEN, X8=OPEN))
    night.turn()
    assert (night.ends(), night.briefed) == ("tasks-lost", ["T1"])
    assert {it.id for it in rows(night) if it.is_added} == {"X7", "X8"}


def test_an_unrelated_task_under_the_same_id_is_not_that_task(night):
    night.tasks, night.titles = {"T1": OPEN, "T2": OPEN}, {"T2": "Migrate the database"}
    night.begin().turn(WORK, TICK, lambda it: it.titles.update(T2="Add a docstring"))
    night.turn(WORK, TICK)
    assert (night.ends(), "T2 Migrate the database" in night.log) == ("tasks-lost", True)


def test_one_that_is_only_put_in_other_words_is_named_and_still_counts(night):
    night.tasks, night.titles = {"T1": OPEN}, {"T1": "Migrate the database"}
    night.begin().turn(WORK, TICK, lambda it: it.titles.update(T1="Add a database migration"))
    night.turn(WRITE)
    assert (night.ends(), night.values(EntryKind.WARNING, "about")) == ("complete", ["retitled"])


def test_a_task_that_the_agent_cancels_is_for_the_user_to_decide(night):
    night.begin().turn(WORK, listing(T1=DONE, T2=CANCELLED, T3=CANCELLED))
    assert (night.ends(), night.fates) == ("needs-you", {"T1": "done", "T2": "cancelled", "T3": "cancelled"})
    assert "the agent cancelled tasks: T2" in night.log


@pytest.mark.parametrize("after", [{"T1": DONE, "T2": CANCELLED}, {"T1": DONE}])
def test_what_the_user_takes_off_the_list_during_a_pause_is_skipped(night, after):
    night.tasks = {"T1": OPEN, "T2": OPEN}
    night.begin().turn(WORK, TICK)
    night.user_types()
    night.step()
    night.tasks = after
    night.end_turn()
    night.idle_for(3)
    night.automation.run.resume(night.snapshot())
    night.turn(WRITE)
    assert (night.ends(), night.fates) == ("complete", {"T1": "done", "T2": "skipped"})


def test_a_task_that_is_unticked_again_is_not_done_and_is_handed_over_again(night):
    night.begin(bounds=Bounds(tasks=2)).turn(WORK, TICK)
    night.turn(WORK, listing(T1=OPEN, T2=DONE, T3=OPEN))
    night.turn(WORK, TICK)
    assert (night.ends(), night.briefed) == ("tasks", ["T1", "T2", "T1"])
    assert night.values(EntryKind.UNTICK, "id") == ["T1"]


def test_two_tasks_that_undo_each_other_do_not_go_on_all_night(night):
    night.tasks = {"T1": OPEN, "T2": OPEN}
    night.begin()
    while night.await_prompt()[0]:
        task = night.briefed[-1]
        night.turn(WORK, listing(**{name: DONE if name == task else OPEN for name in ("T1", "T2")}))
    assert (night.reason, len(night.sent)) == ("steps", 102)


def test_a_split_task_is_done_when_its_parts_are_and_archiving_a_finished_one_is_no_loss(night):
    night.begin().turn(WORK, TICK)
    night.turn(listing(T2a=OPEN, T2b=OPEN, T3=OPEN, T31=OPEN))
    for deeds in [[WORK, TICK]] * 4 + [[WRITE]]:
        night.turn(*deeds)
    assert (night.ends(), night.fates["T1"], night.fates["T2"]) == ("complete", "done", "split")
    by_id = {it.id: it for it in rows(night)}
    assert by_id["T2"].into == (by_id["T2a"].key, by_id["T2b"].key)
    assert [it.id for it in rows(night) if it.is_added] == ["T31"]
    assert [it.id for it in night.of_kind(EntryKind.REPLACED)[0].read(Replaced).into] == ["T2a", "T2b"]


def test_a_task_with_no_id_is_done_once_however_its_line_is_reworded(night):
    showing(Task("Add the login form", OPEN, 1))(night)
    night.begin().turn(
        WORK,
        showing(Task("Add the login form (in forms.py)", DONE, 1)),
        showing(Task("Add the login form (in views.py)", DONE, 1)),
    )
    night.turn(WRITE)
    assert (night.ends(), len(night.of_kind(EntryKind.TICK))) == ("complete", 1)


def test_a_parent_costs_no_prompt_of_its_own(night):
    def site(state):
        return showing(Task("Site", OPEN, 1, "T1", children=(Task("Page", state, 2, "T2"),)))

    site(OPEN)(night)
    night.begin().turn(WORK, site(DONE))
    assert (night.turn(WRITE), night.ends(), night.briefed) == ("finish", "complete", ["T2"])


def test_a_heading_is_one_task_with_one_check_and_each_step_is_progress(night):
    def plan(done):
        steps = tuple(Task(f"Step {n}", DONE if n < done else OPEN, n + 2) for n in range(5))
        state = DONE if done == 5 else OPEN
        return showing(Task("Task 1: Form", state, 1, children=steps, is_group=True, is_heading=True))

    plan(0)(night)
    night.begin(check="true")
    for done in range(1, 6):
        night.turn(WRITE, plan(done))
        assert "the task under the heading on line 1 " in night.prompts[-1]
    night.turn()
    assert (night.ends(), night.values(EntryKind.TICK, "task")) == ("complete", ["Task 1: Form"])
    assert night.values(EntryKind.CHECK, "status") == [0, 0]


def test_a_dropped_task_is_never_handed_over(night):
    night.shelf.dropped = frozenset({night.key("T1")})
    night.begin()
    for deeds in ([WORK, TICK], [WORK, TICK], [WRITE]):
        night.turn(*deeds)
    assert (night.ends(), night.briefed) == ("complete", ["T2", "T3"])


def test_a_list_that_is_only_renumbered_has_lost_nothing(night):
    night.tasks, night.titles = {"T1": OPEN, "T2": OPEN}, {"T1": "Parse", "T2": "Print"}
    night.begin().turn(
        WORK, listing(T1=DONE, T2=OPEN, T3=OPEN), lambda it: it.titles.update(T2="Sort", T3="Print")
    )
    for deeds in ([WORK, TICK], [WORK, TICK], [WRITE]):
        night.turn(*deeds)
    assert (night.ends(), night.of_kind(EntryKind.WARNING)) == ("complete", [])


def test_the_parts_of_a_parked_task_are_all_taken(night):
    night.tasks = {"T1": OPEN, "T2": OPEN}
    for _ in range(3):  # turns that change nothing park it
        (night if night.sent else night.begin()).turn()
    night.turn(WORK, listing(T1a=OPEN, T1b=OPEN, T2=DONE))
    night.await_prompt()
    assert night.briefed[-2:] == ["T2", "T1a"]
