"""Complete, checked and saved are facts about trees and lists, never the agent's word."""

import pytest

from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Phrase
from sessionwatch.model.run import Bounds
from sessionwatch.model.tasks import TaskState
from tests.support.night import Night, saying
from tests.support.snapshots import PHRASES

TICK, WORK, WRITE = Night.tick_task, Night.work, Night.write
CHECK = "test ! -e broken"


def breaks(night):
    night.work()
    (night.folder / "broken").touch()


def mends(night):
    night.work()
    (night.folder / "broken").unlink()


def checks(night):
    return night.values(EntryKind.CHECK, "status")


def warnings(night):
    return night.values(EntryKind.WARNING, "about")


def test_a_failing_check_is_told_without_its_output_and_ends_the_run_the_third_time(night):
    night.begin(bounds=Bounds(check=f"echo SECRET-$((1+1)); {CHECK} || exit 3")).turn(breaks, TICK)
    for _ in range(2):
        night.turn(WORK)
        assert [it in night.prompts[-1] for it in ("exit status 3", "approves nothing", "SECRET-2")] == [
            True,
            True,
            False,
        ]
    assert (night.ends(), checks(night)) == ("check-failed", [0, 3, 3, 3])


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
    assert "failing before this run too" in night.prompts[3]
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


def deletes_open_tasks(night):
    night.write()
    night.tasks = {name: it for name, it in night.tasks.items() if it.finished}


def test_open_tasks_that_are_deleted_are_asked_for_once_and_then_named(night):
    night.begin().turn(WORK, TICK, deletes_open_tasks)
    night.turn()
    assert "They were: T2 (line 2 of docs/todolist.md); T3 (line 3" in night.prompts[1]
    assert (night.ends(), len(night.sent)) == ("tasks-lost", 2)
    (values,) = [it.values for it in night.of_kind(EntryKind.RUN_ENDED)]
    assert ([it.split()[0] for it in values["lost"]], values["list_tree"]) == (["T2", "T3"], "tree0")


def test_the_run_goes_on_once_they_are_back(night):
    night.begin().turn(WORK, TICK, deletes_open_tasks)
    night.turn(WRITE, lambda it: it.tasks.update(T2=TaskState.OPEN, T3=TaskState.OPEN))
    night.await_prompt()
    assert night.briefed == ["T1", "T2"]


def test_tasks_that_go_while_the_agent_rests_are_not_its_to_put_back_nor_are_they_done(night):
    night.draft = "so that nothing is sent yet"
    night.begin().idle_for(5)
    night.tasks, night.draft = {"T1": TaskState.OPEN}, ""
    night.turn(WORK, TICK)
    assert (night.ends(), len(night.sent)) == ("tasks-lost", 1)


@pytest.mark.parametrize(
    "after", [{"T1": "done", "T2a": "open", "T2b": "open", "T3": "open"}, {"T2": "open", "T3": "open"}]
)
def test_splitting_a_task_or_archiving_a_finished_one_is_no_loss(night, after):
    tasks = {name: TaskState(state) for name, state in after.items()}
    night.begin().turn(WORK, TICK, lambda it: setattr(it, "tasks", tasks))
    night.await_prompt()
    assert night.briefed[1].startswith("T2")


def changes(**files):
    def deed(night):
        night.work()
        night.files = {name: at for name, at in (night.files | files).items() if at is not None}

    return deed


@pytest.mark.parametrize(
    ("deeds", "about", "file"),
    [
        ([TICK], "empty-tick", None),
        ([changes(Makefile=2), TICK], "check-script", "Makefile"),
        ([changes(**{"ci/all.sh": 2}), TICK], "check-script", "ci/all.sh"),
        ([changes(**{"tests/test_a.py": None}), TICK], "tests-deleted", "tests/test_a.py"),
        ([lambda it: it.mark(TaskState.CANCELLED)], "cancelled", None),
        ([WORK, saying("Finished T9, and its tests pass."), TICK], "unknown-task", None),
    ],
)
def test_what_looks_wrong_is_a_warning_and_ends_nothing(night, deeds, about, file):
    night.files = {"Makefile": 1, "ci/all.sh": 1, "tests/test_a.py": 1}
    night.begin(check="true make ./ci/all.sh").turn(*deeds)
    night.await_prompt()
    assert (warnings(night), night.values(EntryKind.WARNING, "file")) == ([about], [file])
    assert night.briefed == ["T1", "T2"]


def test_work_in_an_earlier_turn_is_the_tasks_change(night):
    night.begin().turn(WORK)
    night.turn(TICK)
    night.await_prompt()
    assert (warnings(night), night.values(EntryKind.CHANGE, "keys")) == ([], [[night.key("T1")]] * 2)


@pytest.mark.parametrize("call", [{"path": "book/one.md", "writes": True}, {"command": "sed -i s/a/b/ a.py"}])
def test_a_tool_call_that_changed_no_file_is_no_progress(night, call):
    night.begin()
    for _ in range(4):
        night.turn(lambda it: it.call(**call))
    assert night.briefed == ["T1", "T1", "T1", "T2"]


def test_with_no_store_the_run_goes_on_and_says_what_it_cannot_prove(night):
    night.points.failure = "the disk is full"
    night.begin()
    for deeds in ([WORK], [WORK], [WORK], [WORK], [TICK]):
        night.turn(*deeds)
    (warning,) = night.of_kind(EntryKind.WARNING)
    assert (set(night.briefed), "not proven" in str(warning.text)) == ({"T1"}, True)
    assert "the disk is full" in str(warning.text)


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
