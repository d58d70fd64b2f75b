"""Nights with real files, lists, shelves and commits, and what their reports say in the morning."""

import json

import pytest

from sessionwatch.autopilot.terms import slow_terms
from sessionwatch.changes.revising import new_since_sent_back
from sessionwatch.changes.selection import select
from sessionwatch.model.run import Bounds
from tests.support import claude
from tests.support.rehearsal import Rehearsal

CHECK = "test ! -e broken"
SECOND = "Do task T2", "echo two > two.py; tick T2"


@pytest.fixture
def stage(monkeypatch, tmp_path):
    stage = Rehearsal(monkeypatch, tmp_path / "project")
    yield stage
    stage.close()


@pytest.fixture
def two(stage):
    stage.shell("tasks One Two; begin")
    return stage


def ids(tasks):
    return [it["id"] for it in tasks]


@pytest.mark.parametrize(
    ("edit", "fate"), [(r"s/\[ \] T1/[-] T1/", "cancelled"), ("/T1/d", "lost")], ids=["cancelled", "deleted"]
)
def test_half_a_task_that_left_the_list_does_not_fail_the_next(two, edit, fate):
    report = (
        two.on("Do task T1", f"echo half > broken; sed -i '{edit}' TODO.md").on(*SECOND).night(check=CHECK)
    )
    assert (report["account"][0]["fate"], report["parked"][0]["shelved"]) == (fate, True)
    assert (ids(report["tasks_done"]), report["check"]["passed"]) == (["T2"], True)


def test_a_check_that_passes_at_the_second_try_was_not_mended(two):
    two.on("Do task T1", "echo one > one.py; touch ../flake; tick T1").on(*SECOND)
    assert two.night(check="! rm ../flake")["tasks_done"][0]["repair"]["mended"] is False
    assert "The check failed, then passed on the same files." in two.words


def test_nor_was_one_that_failed_for_a_while_through_no_tasks_fault(two):
    two.on("Do task T1", "echo one > one.py; touch ../down; tick T1").on(*SECOND, "rm ../down")
    two.night(check="test ! -e ../down")
    assert ("mended" in two.words, "check failed (exit 1) without this task too" in two.words) == (
        False,
        True,
    )


def test_a_check_that_failed_before_the_run_has_passed_only_with_the_task_that_mended_it(two):
    two.shell("touch broken")
    two.on("Do task T1", "echo one > one.py; tick T1").on(*SECOND).on("The check", "rm broken")
    first, second = two.night(check=CHECK)["tasks_done"]
    assert (first["check"]["passed"], first["repair"], second["repair"]["mended"]) == (False, None, True)


def test_a_question_about_the_check_is_shown_though_the_work_has_to_stay(two):
    two.on("Do task T1", "echo one > broken; tick T1").on("The check", say="I tried.\nNeeds you: Drop it?")
    assert two.night(check=CHECK, shelve=False)["needs_you"] == ["Drop it?"]
    assert (two.words.count("Drop it?"), "“I tried.”" in two.words) == (1, True)


def test_an_agent_that_names_no_open_task_is_told_so_and_may_give_a_title(stage):
    stage.shell("printf -- '- [ ] 写测试\n- [ ] 实现登录\n' > TODO.md; begin")
    stage.on("line 1 ", "echo test > broken; tick 写测试").on("The check", say="Fails until: T2")
    stage.on("named no open task", say="Fails until: 实现登录").on("line 2 ", "rm broken; tick 实现登录")
    assert stage.night(check=CHECK)["reason"] == "complete"


def test_a_test_that_is_shelved_with_its_code_is_not_called_a_failure(two):
    two.on("Do task T1", "echo test > broken; tick T1").on("The check", say="Fails until: T2")
    two.on("Do task T2", "echo two > two.py; park T2 Which").night(check=CHECK)
    assert "T1 One +1 Its check cannot pass until T2 is done." in two.words


def test_a_task_that_the_list_only_marks_gets_the_question_in_the_reply(stage):
    tasks = {"master": {"tasks": [{"id": 1, "title": "One", "status": "pending"}]}}
    file = ".taskmaster/tasks/tasks.json"
    stage.shell(f"mkdir -p .taskmaster/tasks; echo '{json.dumps(tasks)}' > {file}; begin")
    stage.on("Do task 1", f"sed -i s/pending/deferred/ {file}", say="Needs you: Which licence?")
    assert stage.night()["parked"][0]["question"] == "Which licence?"


def test_only_the_round_after_a_task_was_sent_back_is_shelved(two):
    two.on("Do task T1", "echo one > one.py; tick T1").on(*SECOND, lambda: two.output("revise", "T1", "tabs"))
    two.on("tabs", r"sed -i 's/\[x\] T1/[ ] T1/' TODO.md").on("Do task T1", "echo x > broken; tick T1")
    assert two.night(check=CHECK)["files"] == ["TODO.md", "one.py", "two.py"]
    assert "Its latest work is shelved." in two.words


def test_a_round_that_was_shelved_after_a_send_back_is_still_new_to_the_user(two):
    two.on("Do task T1", "echo one > one.py; tick T1").on(*SECOND).night()
    two.output("revise", "T1", "tabs")
    two.on("Do task T1", "echo x > broken; echo half > half.py; tick T1").night(check=CHECK)
    two.on("Do task T1", "rm broken; echo last > last.py; tick T1").night(check=CHECK)
    new = new_since_sent_back(select(two.project, "T1"))
    assert {file.path for it in new for file in it.files} & {"one.py", "half.py", "last.py"} == {
        "half.py",
        "last.py",
    }


def test_a_commit_is_not_reported_as_a_wait(two):
    two.shell("printf '#!/bin/sh\nsleep 1\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    report = two.on("Do task T1", "echo one > one.py; tick T1").night(commits=True, tasks=1)
    assert (report["tasks_done"][0]["verdict"], report["waited_seconds"]) == ("committed", 0)


def test_a_task_that_was_stopped_before_its_check_and_commit_says_so(two):
    report = two.on("Do task T1", "echo one > one.py; tick T1", two.close).night(check=CHECK, commits=True)
    assert [it["text"] for it in report["warnings"] if it["about"] == "not-committed"] == [
        "not committed, because the check has not passed: T1 One"
    ]
    assert "The run ended before it was checked." in two.words


def test_a_heading_task_is_shelved_with_its_steps_and_comes_back_the_next_night(stage):
    stage.shell("printf '## 任务 1\n- [ ] 甲\n- [ ] 乙\n## 任务 2\n- [ ] 丙\n' > TODO.md; begin")
    stage.on("line 1 ", "echo half > broken; tick 甲; sed -i '1a Needs you: 哪个？' TODO.md")
    report = stage.on("Do the task", "echo two > two.py; tick 丙").night(check=CHECK)
    assert (report["parked"][0]["question"], stage.shell("grep -c '\\[x' TODO.md")) == ("哪个？", "1\n")
    stage.shell("sed -i '/Needs you/d' TODO.md")
    stage.on("is back in the files", "mv broken one.py; tick 甲; tick 乙")
    assert stage.night(check=CHECK)["reason"] == "complete"


def test_a_number_that_the_report_does_not_show_is_not_taken_for_another_task(two):
    two.shell("tasks One Two Three; tick T1")
    two.on("Do task T2", "park T2 Which").on("Do task T3", "park T3 Why").night()
    assert "if you mean T2, give that id in full" in two.output("answer", "2", "MIT")


@pytest.mark.parametrize("obeys", [True, False])
def test_an_agent_that_ticks_a_shelved_task_again_is_asked_to_open_it(two, obeys):
    two.on("Do task T1", "echo one > broken; tick T1").on(*SECOND, "tick T1")
    report = two.on("is not done", r"sed -i 's/\[x\] T1/[ ] T1/' TODO.md" if obeys else "true").night(
        check=CHECK
    )
    assert (ids(report["parked"]), sum("is not done" in it for it in two.prompts)) == (["T1"], 1)
    assert ("false-tick" in [it["about"] for it in report["warnings"]]) is not obeys


def test_a_task_that_passed_and_was_unticked_keeps_that_work_when_it_is_shelved(two):
    two.on("Do task T1", "echo one > one.py; tick T1").on(*SECOND, r"sed -i 's/\[x\] T1/[ ] T1/' TODO.md")
    report = two.on("Do task T1", "echo more > broken; tick T1").night(check=CHECK)
    assert (report["parked"][0]["shelved"], two.shell("ls")) == (True, "TODO.md\none.py\ntwo.py\n")


def test_the_next_run_is_warned_of_half_a_task_that_stayed_in_the_files(two):
    two.on("Do task T1", "echo one > one.py; park T1 Which").on(
        "Do task T2", "echo two > two.py; park T2 Why"
    )
    two.night()
    two.shell("echo '- [ ] T3 Three' >> TODO.md")
    said = [str(it.text) for it in slow_terms(claude.look(two.project), Bounds())]
    assert ["T2 Two" in it for it in said if "unfinished work" in it] == [True]


def test_work_that_came_back_with_other_tasks_does_not_leave_the_night_red(stage):
    stage.shell("tasks One Two Three; begin")
    stage.on(
        "Do task T1", "echo 1 > broken; tick T1", "echo 2 > two.py; tick T2", "echo 3 > three.py; tick T3"
    )
    stage.night(check=CHECK)
    stage.on("Do task T1", "park T1 Which").on(*SECOND).on("Do task T3", "tick T3")
    assert stage.night(check=CHECK)["check"]["passed"]
