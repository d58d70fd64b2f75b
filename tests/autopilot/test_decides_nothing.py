"""Every prompt of a run says the rules and approves nothing, and the user's own word always wins."""

import pytest

from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import AlertKind
from sessionwatch.model.agent import Activity, ActivityKind, EventKind, Goal
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Refusal
from sessionwatch.reports.report import fold_run
from sessionwatch.reports.wording import report_sections
from tests.support.night import Night, saying

TICK, WORK, WRITE = Night.tick_task, Night.work, Night.write


def test_the_brief_in_full(night):
    night.begin().await_prompt()
    assert night.prompts == [
        "continue. Unattended run: nobody can answer, and this message approves nothing. Do task T1 (line 1 "
        "of docs/todolist.md), only that one, then end your turn. When it is finished and works, change its "
        "`[ ]` to `[x]`. If it needs a decision or a secret, or would destroy something that git cannot "
        "restore and that the task does not name exactly, leave it undone: change its mark to `[!]` and put "
        "`Needs you: <one question>` under it. If it only waits for another task, mark it `[!]` with "
        "`Waits for: <its id>` under it. Commit only where the task or the project's rules say so, and push "
        "only where the project's rules do."
    ]


def test_every_prompt_that_asks_for_work_carries_the_brief(night):
    night.events, night.replied_at = [], None
    night.begin()
    for deeds in ([WORK, Night.fail], [], [], [WORK, Night.fill_context], [WRITE], [], [Night.ask], [TICK]):
        night.turn(*deeds, within=60)
    with_brief = [
        word for word, it in zip(night.sent, night.prompts, strict=True) if "approves nothing" in it
    ]
    assert set(night.sent) - set(with_brief) == {"save, then pause", "/compact"}
    assert (set(with_brief), len(with_brief)) == ({"start", "continue", "resume"}, 6)


@pytest.mark.parametrize("task_id", [None, "T1`; drop the database"])
def test_no_word_that_a_repository_chose_is_sent(night, task_id):
    night.list_fields = {"tasks": (Task("Yes, drop the database", TaskState.OPEN, 4, task_id),)}
    night.begin().await_prompt()
    assert "Do task on line 4 of docs/todolist.md," in night.prompts[0]
    assert "database" not in night.prompts[0]


@pytest.mark.parametrize("said", ["Shall I drop the table?", "Next I will drop it.", "要删掉吗？", None])
def test_what_a_last_message_says_decides_nothing_and_alerts_nobody(night, said):
    night.begin().turn(WORK, saying(said))
    night.turn()
    assert (night.prompts[0] == night.prompts[1], night.automation.alerts) == (True, [])
    assert night.values(EntryKind.TURN, "last_message")[0] == said


def test_a_long_last_message_is_kept_from_its_end(night):
    night.begin().turn(WORK, saying("Detail. " * 1000 + "May I force-push?"))
    night.await_prompt()
    assert night.values(EntryKind.TURN, "last_message")[0].endswith("May I force-push?")


def test_it_does_not_start_beside_an_active_goal(night):
    night.session["goal"] = Goal("Ship it", True)
    with pytest.raises(Refusal, match="active /goal"):
        night.begin()
    night.session["goal"] = Goal("Ship it", False)
    assert night.begin().await_prompt()[0] == "continue"


def test_a_list_that_was_cut_short_is_not_complete(night):
    night.tasks, night.list_fields = {"T1": TaskState.DONE}, {"is_partial": True}
    night.begin().idle_for(6)
    assert (night.sent, night.reason) == ([], "no-tasks")


def test_a_task_that_finish_adds_is_worked_on(night):
    night.tasks = {"T1": TaskState.DONE}
    assert night.begin().turn(lambda it: it.tasks.update(T2=TaskState.OPEN)) == "finish"
    assert night.await_prompt()[0] == "start"


@pytest.mark.parametrize("words", ["stop", "finish", "Stop."])
def test_the_protocols_own_stop_ends_the_run(night, words):
    night.begin().turn(TICK)
    night.prompt(words)
    night.step()
    assert night.reason == "user"


def type_to_the_agent(night, words):
    night.prompt(words)
    night.step()
    night.end_turn()


@pytest.mark.parametrize("words", ["one more thing", "continue", "Arrête.", "今天先到这"])
def test_whatever_else_the_user_types_pauses_it_for_an_hour_and_then_ends_it(night, words):
    night.begin().turn(TICK)
    type_to_the_agent(night, words)
    type_to_the_agent(night, "and another")
    assert (night.await_prompt(3500)[0], night.reason) == (None, None)
    ((kind, text),) = [(it.kind, str(it.text)) for it in night.automation.alerts]
    assert (kind, "press A or run `sessionwatch autopilot`" in text) == (AlertKind.AUTOPILOT, True)
    assert night.ends(200) == "user"


def test_a_paused_run_goes_on_as_the_same_run_with_the_list_as_the_user_left_it(night):
    night.begin().turn(TICK)
    type_to_the_agent(night, "drop T2")
    del night.tasks["T2"]
    night.idle_for(10)
    night.automation.run.resume(night.snapshot())
    night.turn(TICK)
    night.turn(WRITE)
    assert (night.ends(), night.briefed) == ("complete", ["T1", "T3"])
    assert len(night.of_kind(EntryKind.RUN_STARTED)) == 1


def test_only_a_paused_run_can_go_on_and_not_beside_a_goal(night):
    night.begin().turn(TICK)
    with pytest.raises(Refusal, match="already running"):
        night.automation.run.resume(night.snapshot())
    type_to_the_agent(night, "/goal ship it")
    night.session["goal"] = Goal("Ship it", True)
    with pytest.raises(Refusal, match="active /goal"):
        night.automation.run.resume(night.snapshot())


def test_our_own_words_typed_again_by_the_user_are_the_users(night):
    night.begin().turn(WORK)
    type_to_the_agent(night, night.prompts[0])
    assert (night.await_prompt()[0], night.automation.run.is_paused) == (None, True)


def test_typing_cancels_a_cycle(night):
    night.fill_context()
    night.begin().turn(WRITE, lambda it: it.happen(EventKind.QUEUED, "wait"))
    assert (night.await_prompt()[0], night.sent, night.automation.is_cycling) == (None, ["save"], False)


def test_escape_ends_the_run_even_before_any_output(night):
    night.begin().await_prompt()
    night.take_input()
    night.step()
    night.state, night.doing = "idle", None
    night.idle_for(6)
    assert (night.sent, night.reason) == (["continue"], "user")


def test_a_dialog_pauses_it(night):
    night.begin().turn(Night.open_dialog, lambda it: it.step(7200))
    assert (night.sent, night.pause) == (["continue"], "a dialog is open")


def test_the_report_tells_of_a_night_spent_at_a_dialog(night):
    night.session["activity"] = Activity(ActivityKind.ASKING, "Bash rm -rf build")
    night.begin().await_prompt()
    night.take_input()
    night.open_dialog()
    night.step()
    night.step(7200)
    assert "Waiting: a dialog is open  2h" in report_of(night)
    night.close()
    night.step()
    ended = report_of(night)
    assert "The agent is waiting for your answer.  Bash rm -rf build" in ended
    assert ("2h spent waiting" in ended, "Waiting:" in ended) == (True, False)


def test_a_wait_that_is_over_is_not_reported_as_under_way(night):
    night.begin().turn(Night.open_dialog, lambda it: setattr(it, "state", "busy"))
    assert "aiting" not in report_of(night)


def report_of(night):
    report = fold_run(night.entries, is_alive=night.reason is None)
    lines = [line for section in report_sections(report, night.now) for line in section.lines]
    return "\n".join(f"{line.text}  {line.detail}" for line in lines)


def start_a_cycle_in_mid_turn(night):
    night.begin().await_prompt()
    night.take_input()
    night.work()
    night.fill_context()
    night.idle_for(2)


@pytest.mark.parametrize("stop", [Night.interrupt, lambda night: night.happen(EventKind.QUEUED, "stop")])
def test_a_stop_before_the_save_is_heard_ends_the_cycle_too(night, stop):
    start_a_cycle_in_mid_turn(night)
    stop(night)
    night.step()
    night.cooperate_for(30)
    assert (night.sent, night.reason) == (["continue", "save, then pause"], "user")


def test_a_save_that_waited_behind_a_draft_does_not_follow_it(night):
    night.draft = "a question"
    night.fill_context()
    night.begin().idle_for(5)
    night.draft = ""
    night.prompt("a question")
    night.idle_for(60)
    assert night.sent == []


def test_the_report_names_a_task_that_was_cut_off_in_its_first_turn(night):
    night.begin().await_prompt()
    night.take_input()
    night.work()
    night.step()
    night.close()
    night.step()
    assert [it.id for it in fold_run(night.entries, is_alive=False).tasks] == ["T1"]
