"""A task that cannot be finished is set aside with its reason, and the run takes the next."""

from dataclasses import replace

import pytest

from sessionwatch.agents.extras import Declined
from sessionwatch.autopilot.client import Dialogs
from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import Action, AlertKind, Steer
from sessionwatch.model.orders import Order, Phrase, Request
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Refusal
from tests.support.night import Night, saying

TICK, WORK, WRITE, BLOCK = Night.tick_task, Night.work, Night.write, Night.block


def test_each_question_stays_with_its_task(night):
    night.begin()
    for deed in (BLOCK, TICK, BLOCK):
        night.turn(deed)
    assert (night.ends(), night.briefed) == ("needs-you", ["T1", "T2", "T3"])
    assert night.parked == [("T1", "question", "Which way for T1?"), ("T3", "question", "Which way for T3?")]


def test_a_question_that_belongs_to_no_task_ends_nothing(night):
    night.question = "Dusk or noon?"
    night.begin()
    for deed in (TICK, TICK, TICK, WRITE):
        night.turn(deed)
    assert (night.ends(), night.values(EntryKind.RUN_ENDED, "needs_you")) == ("complete", [["Dusk or noon?"]])


def test_the_user_can_choose_that_a_question_ends_the_run(night):
    night.begin(on_needs_you="stop").turn(TICK, lambda it: setattr(it, "question", "Dusk or noon?"))
    assert night.ends() == "needs-you"
    with pytest.raises(Refusal, match="Dusk or noon"):
        night.begin(on_needs_you="stop")


def test_three_quiet_turns_park_a_task_and_the_last_is_told_so(night):
    night.begin()
    for deeds in ([], [], [], [TICK], [TICK]):
        night.turn(*deeds)
    assert ["changed no file" in it for it in night.prompts] == [False, False, True, False, False]
    assert (night.briefed, night.parked) == (["T1"] * 3 + ["T2", "T3"], [("T1", "quiet", None)])
    assert night.ends() == "stuck", "no other is left"


def test_three_such_tasks_in_a_row_end_the_run(night):
    night.tasks = {f"T{number}": TaskState.OPEN for number in range(1, 9)}
    night.begin(max_quiet_turns=1)
    for deeds in ([], [], [TICK], [], [], []):
        night.turn(*deeds)
    assert (night.ends(), night.briefed[-1], "three tasks in a row" in night.log) == ("stuck", "T6", True)


def test_ticking_a_finished_task_again_is_no_progress(night):
    night.tasks = {"T1": TaskState.DONE, "T2": TaskState.OPEN}
    night.begin()
    for _ in range(3):
        night.turn(Night.untick, lambda it: it.tasks.update(T1=TaskState.DONE))
    assert (night.ends(), night.of_kind(EntryKind.TICK)) == ("stuck", [])


def test_work_that_never_finishes_its_task_is_parked_too(night):
    night.begin()
    for _ in range(11):
        night.turn(WORK)
    assert night.briefed[-2:] == ["T1", "T2"]
    assert "10 turns in a row finished no task" in str(night.of_kind(EntryKind.PARKED)[0].text)


@pytest.fixture
def own_list(night):
    """The agent's own list has no mark for blocked."""
    night.list_fields = {"is_agents_own": True}
    night.tasks = {str(number): TaskState.OPEN for number in range(1, 4)}
    return night


def test_where_a_list_cannot_say_blocked_the_run_remembers(own_list):
    own_list.begin().turn(saying("I cannot choose.\n\n**Needs you:** Which licence?"))
    own_list.await_prompt()
    assert "end your reply with the line `Needs you: <one question>`" in own_list.prompts[0]
    assert ("Do task #2 " in own_list.prompts[1], own_list.parked) == (
        True,
        [("1", "question", "Which licence?")],
    )
    assert [(it.kind, it.task) for it in own_list.automation.alerts] == [(AlertKind.QUESTION, "1")]


def test_where_it_can_the_reply_does_not_count(night):
    night.begin().turn(saying("Needs you: Which licence?"))
    night.await_prompt()
    assert (night.briefed, night.parked) == (["T1", "T1"], [])


def test_a_task_that_waits_is_tried_again_once_another_is_done(night):
    def show(*states):
        titles = ("Roof", "Walls")
        tasks = tuple(Task(title, it, n) for n, (title, it) in enumerate(zip(titles, states, strict=True), 1))
        night.list_fields = {"is_agents_own": True, "tasks": tasks}

    show(TaskState.OPEN, TaskState.OPEN)
    night.begin().turn(saying("Waits for: the walls"))
    night.turn(WORK, lambda _: show(TaskState.OPEN, TaskState.DONE))
    night.await_prompt()
    assert [it.partition("Do task number ")[2][0] for it in night.prompts] == ["1", "2", "1"]


def test_a_declined_task_is_parked_though_the_agent_marks_nothing(night, monkeypatch):
    declined = []
    monkeypatch.setattr(Dialogs, "step", lambda *_, **__: [declined.pop()] if declined else [])
    night.begin(on_dialog="decline").turn(lambda _: declined.append(Declined("Bash", "git push", None)))
    night.await_prompt()
    assert (night.briefed, night.parked) == (
        ["T1", "T2"],
        [("T1", "question", "May the agent use Bash git push?")],
    )
    assert night.values(EntryKind.DECLINED, "key") == [night.key("T1")]


def steer(night, how, name):
    request = Request(Action.NOTE, steer=how, task=night.key(name))
    night.automation.run.steer(request, Task(name, TaskState.OPEN, 1), night.snapshot())


def test_the_user_chooses_the_task_after_the_one_in_hand_and_skips_another(night):
    night.tasks = {"T1": TaskState.OPEN, "T2": TaskState.OPEN, "T4": TaskState.OPEN, "T3": TaskState.OPEN}
    night.begin().turn(WORK, lambda it: steer(it, Steer.NEXT, "T3"), lambda it: steer(it, Steer.SKIP, "T2"))
    night.turn(TICK)
    night.turn(TICK)
    night.turn(TICK)
    assert (night.ends(), night.briefed) == ("needs-you", ["T1", "T1", "T3", "T4"])
    assert (night.parked, "only tasks that you skipped" in night.log) == ([("T2", "skipped", None)], True)


@pytest.mark.parametrize(("is_from_agent", "then"), [(False, "T1"), (True, "T3")])
def test_only_the_users_answer_has_a_task_taken_up_again_and_it_pauses_nothing(night, is_from_agent, then):
    night.begin().turn(BLOCK)
    night.turn(TICK)
    request = Request(Action.NOTE, steer=Steer.ANSWER, task=night.key("T1"), is_from_agent=is_from_agent)
    order = Order(Action.NOTE, Phrase("n_abcde: left", "n_abcde: left"))
    night.outbox.put(order, night, night.snapshot(), is_forced=False, request=request)
    night.turn()
    night.await_prompt()
    assert (night.briefed[-1], "has answered" in night.prompts[-1]) == (then, not is_from_agent)


def test_a_task_that_turns_out_to_depend_on_another_is_reported_as_waiting(night):
    walls, roof = Task("Walls", TaskState.OPEN, 2), Task("Roof", TaskState.OPEN, 1)
    planned = Task("Paint", TaskState.OPEN, 3, waits_for=("Roof",))
    night.list_fields = {"tasks": (roof, walls, planned)}
    found = {"tasks": (replace(roof, waits_for=("Walls",)), walls, planned)}
    night.begin().turn(WRITE, lambda it: it.list_fields.update(found))
    night.await_prompt()
    assert (night.parked, "on line 2" in night.prompts[1]) == ([("Roof", "waits", None)], True)
