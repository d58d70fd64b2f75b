import pytest

from sessionwatch.core.activity import Activity, ActivityKind
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.message import Refusal
from sessionwatch.core.tasks import TaskState
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.report import fold_run
from sessionwatch.journal.report_sections import report_sections
from tests.support.night import Night

TICK = Night.tick_task


def saying(text):
    return lambda night: setattr(night, "said", text)


@pytest.mark.parametrize(
    "said", ["The users table must be dropped; should I go ahead?", "要删掉 users 表，可以吗？", None]
)
def test_a_question_or_an_unreadable_message_gets_no_bare_continue(night, said):
    night.begin().turn(TICK, saying(said))
    assert night.turn(TICK).startswith("Nobody is here, and this message approves nothing.")
    assert night.turn(TICK) == "continue"
    asked = [it.kind for it in night.automation.alerts].count(AlertKind.QUESTION)
    assert asked == len(night.of_kind(EntryKind.QUESTION)) == (said is not None)


def test_a_question_from_before_the_run(night):
    night.said = "Shall I delete the branch?"
    assert "approves nothing" in night.begin().turn()


def test_a_question_outlasts_an_error_and_a_cycle(night):
    night.begin().turn(TICK, Night.ask)
    night.turn(Night.fail)
    assert "approves nothing" in night.turn(TICK, Night.ask, within=30)
    night.fill_context()
    prompts = [night.turn(Night.write), night.turn(), night.turn()]
    assert prompts[2].startswith("resume. Nobody is here")


def test_needs_you_stops_the_run(night):
    night.begin().turn(TICK, lambda it: setattr(it, "question", "Dusk or noon?"))
    night.idle_for(3)
    assert (night.reason, night.of_kind(EntryKind.RUN_ENDED)[0].values["needs_you"]) == (
        "needs-you",
        ["Dusk or noon?"],
    )
    with pytest.raises(Refusal, match="Dusk or noon"):
        night.begin()


def test_park_goes_on_while_other_tasks_can(night):
    night.question = "Dusk or noon?"
    night.begin(on_needs_you="park")
    assert all("approves nothing" in night.turn(deed) for deed in (Night.block, TICK, TICK))
    night.idle_for(6)
    assert (night.reason, len(night.of_kind(EntryKind.QUESTION))) == ("needs-you", 1)


def test_only_blocked_tasks_are_left(night):
    night.begin()
    for deed in (TICK, Night.block, TICK):
        night.turn(deed)
    night.idle_for(6)
    assert (len(night.sent), night.reason) == (3, "needs-you")
    assert night.of_kind(EntryKind.RUN_ENDED)[0].values["needs_you"] == ["T2 Work"]


def test_a_list_that_was_cut_short_is_not_complete(night):
    night.tasks, night.is_partial = {"T1": TaskState.DONE}, True
    night.begin().idle_for(6)
    assert (night.sent, night.reason) == ([], "no-tasks")


def test_a_task_that_finish_adds_is_worked_on(night):
    night.tasks = {"T1": TaskState.DONE}
    assert night.begin().turn(lambda it: it.tasks.update(T2=TaskState.OPEN)) == "finish"
    assert night.await_prompt()[0] == "start"


@pytest.mark.parametrize("words", ["今天先到这", "that's all for today", "stop", "finish"])
def test_the_users_end_signal_ends_the_run(night, words):
    night.begin().turn(TICK)
    night.prompt(words)
    night.step()
    assert night.reason == "user"


@pytest.mark.parametrize("words", ["one more thing", "continue"])
def test_any_other_prompt_holds_it_back_for_two_minutes(night, words):
    night.begin().turn(TICK)
    night.prompt(words)
    night.step()
    night.end_turn()
    assert 119 <= night.await_prompt(200)[1] < 140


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


def test_a_task_in_no_file_is_reread_once_and_then_stops_the_run(night):
    invents = saying("Finished T9, and its tests pass.")
    night.begin().turn(Night.work, invents)
    assert "Reread the files" in night.turn(TICK)
    assert night.turn(Night.work, invents) == "continue"
    night.idle_for(3)
    assert (night.reason, "T9" in night.log) == ("distortion", True)


def test_a_task_that_was_finished_and_removed_is_no_distortion(night):
    night.begin().turn(lambda it: it.tasks.pop("T1"), saying("Finished T1."))
    assert night.turn() == "continue"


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


def test_a_question_is_heard_though_a_queued_save_follows_it_at_once(night):
    start_a_cycle_in_mid_turn(night)
    night.ask()
    night.end_turn()
    prompts = [night.turn(Night.write, saying("Saved.")), night.turn(), night.turn()]
    assert ("approves nothing" in prompts[2], len(night.of_kind(EntryKind.QUESTION))) == (True, 1)


def test_a_question_stands_until_the_agent_has_been_told_that_nobody_is_here(night):
    night.begin().turn(TICK, Night.ask)
    night.wake()
    night.said = "The tests passed."
    night.end_turn()
    assert "approves nothing" in night.turn()


def test_a_question_behind_a_menu_at_the_start(night):
    night.said, night.state = "Shall I delete the branch?", "waiting"
    night.begin().idle_for(3)
    night.state = "idle"
    assert "approves nothing" in night.turn()


def test_a_save_that_waits_behind_a_draft_holds_back_after_it_is_sent(night):
    night.draft = "a question"
    night.fill_context()
    night.begin().idle_for(5)
    night.draft = ""
    night.prompt("a question")
    night.idle_for(60)
    assert night.sent == []
