"""Notes, and those about a task: an answer, "do next", "skip" and "add"."""

import dataclasses
from pathlib import Path

import pytest

from sessionwatch import state
from sessionwatch.changes import kept
from sessionwatch.changes.recording.recorder import ChangeRecorder
from sessionwatch.changes.selection import Selection
from sessionwatch.changes.untold import add_untold, untold
from sessionwatch.changes.verdicts import Comment, Review, load_review, set_comments
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.orders import Obstacle, Request
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Refusal
from sessionwatch.sending.notes import Notes, task_named
from tests.support.journals import RecordedRun
from tests.support.snapshots import AGENT, checklist


def steer(process, how, index=None, text="", **fields):
    process.ask(
        Action.NOTE, text, steer=how, task=None if index is None else process.desk.key(index), **fields
    )


def test_a_note_that_never_arrived_keeps_its_id(desk):
    monitor = desk.open()
    monitor.ask(Action.NOTE, "hello")
    desk.lose_input()
    monitor.ask(Action.NOTE, "hello")
    desk.cooperate_for(3)
    (note,) = Notes(desk.folder).all
    assert (desk.sent, note.state) == ([note.words] * 2, "delivered")
    desk.progress["plan"] = checklist(0, 1, acted_on={note.id: "did it"})
    desk.step()
    assert Notes(desk.folder).all[0][3:5] == ("acted-on", "did it")


def test_two_processes_lose_none_of_each_others_notes_and_skip_a_damaged_one(desk):
    first, second = Notes(desk.folder), Notes(desk.folder)
    first.write("one", 0)
    second.write("two", 0)
    (file,) = Path(state.state_folder("notes")).iterdir()
    state.save(str(file), {"notes": [{"id": "n_1", "state": "new"}, *state.load(str(file))["notes"]]})
    assert [it.text for it in Notes(desk.folder).all] == ["one", "two"]


@pytest.mark.parametrize(
    ("how", "index", "text", "words"),
    [
        (Steer.ANSWER, 1, "use b", "This answers the question on task"),
        (Steer.NEXT, 1, "", "next."),
        (Steer.ADD, None, "write docs", "Add this as an open task"),
    ],
)
@pytest.mark.parametrize("is_agent_there", [True, False])
def test_it_goes_now_or_once_to_the_next_agent_and_never_names_the_title(
    desk, how, index, text, words, is_agent_there
):
    desk.agent = AGENT if is_agent_there else None
    steer(desk.open(is_watching=False), how, index, text)
    assert ("The next one will get it" in desk.log) is not is_agent_there
    desk.agent = AGENT
    desk.open(), desk.open()
    desk.cooperate_for(10)
    (sent,) = desk.sent
    assert (words in sent, text in sent, "Task 1" in sent) == (True, True, False)


def test_a_kept_note_waits_for_a_dialog_and_keeps_its_label(desk):
    desk.agent = None
    monitor = desk.open()
    for text in ("one", "two"):
        steer(monitor, Steer.ADD, text=text, is_from_agent=True)
    desk.agent, desk.state = AGENT, "waiting"
    desk.step(600)
    desk.state, desk.draft = "idle", "half typed"
    desk.idle_for(3)
    desk.draft = ""
    desk.cooperate_for(30)
    assert [(it[-4:-1], "not from the user" in it) for it in desk.sent] == [("one", True), ("two", True)]


@pytest.mark.parametrize(("index", "reason"), [(0, "is already finished"), (None, "no longer in the list")])
def test_only_an_unfinished_task_can_be_skipped(desk, index, reason):
    desk.done = 1
    steer(desk.open(), Steer.SKIP, index)
    assert (reason in desk.log, "Kept" in desk.log) == (True, False)


def test_a_skip_is_kept_for_the_next_run(desk):
    monitor = desk.open()
    steer(monitor, Steer.SKIP, 0)
    desk.idle_for(2)
    assert (desk.sent, desk.log) == ([], "Kept for the next run.")
    monitor.ask(Action.AUTOPILOT)
    desk.idle_for(4)
    assert ["line 2" in it for it in desk.prompts] == [True]


def test_a_run_takes_next_into_its_brief_and_no_note_pauses_it(desk):
    owner, other = desk.open(), desk.open()
    owner.ask(Action.AUTOPILOT)
    steer(other, Steer.NEXT, 2)
    desk.idle_for(4)
    steer(other, Steer.ADD, text="write docs")
    other.ask(Action.NOTE, "hello")
    for _ in range(4):
        desk.take_input()
        desk.step()
    assert ("line 3" in desk.prompts[0], len(desk.prompts)) == (True, 3)
    assert (desk.log.count("note delivered"), owner.controller.automation.run.is_paused) == (2, False)


def test_a_skip_that_comes_too_late_for_its_run_says_so(desk):
    owner, other, third = desk.open(), desk.open(), desk.open()
    owner.ask(Action.AUTOPILOT)
    third.ask(Action.AUTOPILOT)
    steer(other, Steer.SKIP, 0)
    desk.idle_for(2)
    assert "note not sent: the run has ended" in other.log


def test_with_no_state_folder_a_note_still_goes_but_none_is_kept(desk):
    state.make_folder(state.state_folder(""))
    Path(state.state_folder("notes")).touch()
    monitor = desk.open()
    steer(monitor, Steer.SKIP, 0)
    monitor.ask(Action.NOTE, "hello")
    assert (len(desk.sent), monitor.log.count("cannot write"), "Kept" in monitor.log) == (1, 2, False)


@pytest.mark.parametrize("is_from_agent", [True, False])
def test_only_the_users_answer_goes_into_the_report(desk, is_from_agent):
    owner, other = desk.open(), desk.open()
    owner.ask(Action.AUTOPILOT)
    for _ in range(30):
        desk.take_input()
        desk.end_turn()
        desk.step()
    steer(other, Steer.ANSWER, 0, "use b", is_from_agent=is_from_agent)
    for _ in range(5):  # the turn under way is judged first
        desk.take_input()
        desk.end_turn()
        desk.step()
    assert desk.values("answered", "answer") == ["use b"] * (not is_from_agent)


def test_looking_for_kept_notes_writes_nothing(desk):
    desk.open().step()
    assert not Path(state.state_folder("notes")).exists()


def stored_anywhere(text):
    files = (it for it in Path(state.state_root()).rglob("*") if it.is_file())
    return [it.name for it in files if text in it.read_text()]


@pytest.mark.parametrize(
    ("how", "index", "secret"), [(Steer.ANSWER, 1, "hunter2"), (None, None, "ghp_" + "a1" * 15)]
)
def test_no_secret_is_stored_once_it_has_gone_and_it_is_still_proven(desk, how, index, secret):
    monitor, command = desk.open(), desk.open(is_watching=False)
    desk.draft, began = "half typed", desk.now
    steer(command, how, index, f"use {secret}")
    desk.step()
    assert stored_anywhere(secret)
    desk.draft = ""
    while not desk.sent and desk.now < began + 30:
        desk.step()
    command.close()
    assert (secret in desk.sent[0], stored_anywhere(secret)) == (True, [])
    desk.cooperate_for(3)
    assert ("note delivered" in monitor.log, stored_anywhere(secret)) == (True, [])


def test_a_send_back_is_replaced_by_nothing_and_waits_for_a_run_if_it_is_stopped(desk):
    desk.done, desk.draft = 2, "half typed"
    monitor = desk.open()
    steer(monitor, Steer.REVISE, 0, "1. first")
    steer(monitor, Steer.REVISE, 1, "1. second")
    assert len(monitor.controller.outbox.queued) == 2
    monitor.ask(Action.CANCEL)
    desk.draft = ""
    desk.cooperate_for(20)
    assert (desk.sent, monitor.log.count("kept for the next run")) == ([], 2)
    monitor.ask(Action.AUTOPILOT)
    desk.cooperate_for(20)
    assert [it.rpartition(" ")[2] for it in desk.sent[:2]] == ["first", "second"]


def test_a_turns_comments_stay_until_they_have_gone(desk):
    turn, monitor = Selection(desk.folder, "", turn=4), desk.open()
    set_comments(turn, [Comment("why?")])
    desk.draft = "half typed"
    steer(monitor, Steer.REVISE, text="1. why?", turn=4)
    assert load_review(turn) == Review(None, (Comment("why?"),))
    desk.draft = ""
    desk.cooperate_for(20)
    assert ("Deal with each point now" in desk.sent[0], load_review(turn)) == (True, Review("sent-back"))


def test_what_was_delivered_is_not_shown_in_the_next_conversation(desk):
    monitor = desk.open()
    monitor.ask(Action.NOTE, "hello")
    desk.cooperate_for(3)
    assert "note delivered" in monitor.log
    desk.session["id"] = "another"
    desk.step()
    assert "note" not in monitor.log


@pytest.mark.parametrize(("kind", "age", "count"), [("codex", 0, 1), ("codex", 120, 0), ("claude", 0, 0)])
def test_only_a_client_with_no_other_way_is_sent_the_news_of_an_undo_at_once(
    desk, monkeypatch, kind, age, count
):
    desk.agent = AGENT._replace(kind=kind)
    monkeypatch.setattr(kept, "NEWS_LASTS", kept.NEWS_LASTS - age)
    add_untold(desk.folder, [(1, "T1"), (2, "T2")], is_undone=True)
    desk.open()
    desk.cooperate_for(10)
    assert ["undid the work on these tasks" in it for it in desk.sent] == [True] * count
    assert bool(untold(desk.folder)) is not bool(count)


@pytest.mark.parametrize(("how", "words"), [(Steer.REOPEN, "Open task"), (Steer.DROP, "Cancel task")])
def test_the_agent_marks_an_undone_task_in_a_list_that_we_may_not_write(desk, how, words):
    desk.done = 1
    kept.KeptRequests(desk.folder).keep(Request(Action.NOTE, steer=how, task=desk.key(0)))
    desk.open()
    desk.cooperate_for(10)
    assert [words in it for it in desk.sent] == [True]


def test_a_send_back_does_not_cut_into_a_turn(desk):
    desk.done, desk.state = 1, "busy"
    desk.open()
    steer(command := desk.open(is_watching=False), Steer.REVISE, 0, "1. again", wait=1)
    command.close()
    for _ in range(20):
        desk.step(30)
    assert (desk.sent, "between two turns" in desk.log) == ([], True)
    desk.state = "idle"
    desk.cooperate_for(10)
    assert [it.endswith("1. again") for it in desk.sent] == [True]


def begin_a_turn_of_a_run(desk):
    monitor = desk.open()
    monitor.ask(Action.AUTOPILOT)
    while not desk.inbox:
        desk.step()
    desk.take_input()
    desk.step()
    return monitor


def test_a_note_waits_until_the_run_has_judged_its_last_turn_and_then_for_the_way_to_clear(desk):
    monitor = begin_a_turn_of_a_run(desk)
    desk.end_turn()
    desk.last_key_at = lambda: desk.now
    monitor.ask(Action.NOTE, "hello")
    assert (len(desk.sent), monitor.controller.outbox.waiting.obstacle) == (1, Obstacle.RUN_BUSY)
    desk.idle_for(10)
    assert (len(desk.sent), len(desk.values("turn", "task"))) == (1, 1)
    del desk.last_key_at
    desk.idle_for(3)
    assert desk.sent[1].endswith("hello")


def test_a_note_that_a_run_keeps_waiting_expires(desk, monkeypatch):
    monitor = begin_a_turn_of_a_run(desk)
    monkeypatch.setattr(ChangeRecorder, "tree", lambda *_: None)  # its restore point never ends
    desk.end_turn()
    monitor.ask(Action.NOTE, "hello")
    desk.step(301)
    assert "it expired after five minutes: autopilot is still finishing" in desk.log


def test_a_command_that_will_not_wait_is_not_refused_for_that_moment(desk):
    monitor = begin_a_turn_of_a_run(desk)
    desk.end_turn()
    monitor.ask(Action.NOTE, "hello", wait=0)
    desk.idle_for(5)
    assert desk.sent[1].endswith("hello")


def test_a_name_must_mean_one_task_that_is_still_in_the_list(desk):
    def named(name, *tasks):
        snapshot = desk.snapshot()
        todo = dataclasses.replace(checklist(0, 0), tasks=tasks)
        return task_named(
            name, snapshot._replace(progress=dataclasses.replace(snapshot.progress, todo=todo))
        )[1]

    done, first, second = (
        Task(f"Part {line}", it, line, "T1")
        for line, it in enumerate((TaskState.DONE, TaskState.OPEN, TaskState.OPEN), 1)
    )
    assert named("t1", done, first) == first
    with pytest.raises(Refusal, match="several tasks have the id"):
        named("T1", first, second)
    with pytest.raises(Refusal, match="no task has the id"):
        named("T9", first)
    RecordedRun(desk.folder, "run").add("run-started").add("tick", task="Gone since", key=1).add("run-ended")
    with pytest.raises(Refusal, match="no longer in the list"):
        named("1", Task("Other", TaskState.OPEN, 1))


@pytest.mark.parametrize("has_run", [True, False])
def test_work_is_taken_out_only_by_an_agent_that_is_there_and_free_of_a_run(desk, has_run):
    monitor = desk.open()
    if has_run:
        monitor.ask(Action.AUTOPILOT)
    else:
        desk.agent = None
    steer(monitor, Steer.TAKE_OUT, text="Take it out")
    assert ("autopilot is running here" in desk.log, "will get it" in desk.log) == (has_run, False)
    assert not Notes(desk.folder).all
