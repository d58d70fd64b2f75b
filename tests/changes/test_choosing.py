"""Undoing a part: mixed and doubtful files, `--only`, `--except` and `--also`, and what is then said."""

import json

import pytest

from sessionwatch.changes.untold import untold
from tests.support.projects import cli, write
from tests.support.worked import APP, WorkedRun, begin, edit, files_in, states_in, undo


@pytest.fixture
def night(project):
    """T1 surely made one.py and a line of app.py. The user wrote in app.py too, and a job wrote a log."""
    run = begin(project)
    write(project / "one.py", "1\n")
    edit(project / "app.py", "line 2\n", "agent\n")
    run.tick("T1")
    run.change("T1", commands=[["sed -i s/x/y/ app.py", [1]]])
    edit(project / "app.py", "line 20\n", "either\n")
    run.change("T1", certainty="mixed")
    write(project / "logs/job.log", "x\n")
    run.change("T1", certainty="doubtful").turn("T1").end()


def test_only_what_is_surely_the_agents_goes_until_the_rest_is_named(project, night):
    morning, said = files_in(project), undo(project, "T1")
    assert "surely the agent's goes: app.py\n" in said and "agent changed them: logs/job.log\n" in said
    assert "Changed while `sed -i s/x/y/ app.py` ran: app.py" in said and f"in {project}\n" in said
    assert "Partly undone. Left as they are: app.py, logs/job.log." in said
    assert (project / "app.py").read_text() == APP.replace("line 20\n", "either\n")
    assert states_in(project)["T1"] == "open"
    partly = files_in(project)
    assert "--also" in undo(project, "T1", status=1)
    assert "Undone." in undo(project, "T1", "--only", "app.py", "--only", "logs")
    assert ((project / "app.py").read_text(), (project / "logs").exists()) == (APP, False)
    undo(project, "--redo")
    assert files_in(project) == partly and "artly undone" in cli("report", "-C", project).stdout
    undo(project, "--redo")
    assert files_in(project) == morning


def test_also_takes_a_mixed_file_with_all_the_rest(project, night):
    assert "Left as they are: logs/job.log." in undo(project, "T1", "--also", "app.py")
    assert ((project / "app.py").read_text(), (project / "one.py").exists()) == (APP, False)


def test_diff_leaves_out_what_is_not_sure_and_says_so(project, night):
    result = cli("diff", "T1", "-C", project)
    assert ("+agent" in result.stdout, "either" in result.stdout) == (True, False)
    assert "app.py, logs/job.log" in result.stderr


def test_only_leaves_the_tick_and_takes_paths_from_the_current_folder(project, monkeypatch):
    run = begin(project)
    write(project / "src/a.py", "1\n"), write(project / "src/b.py", "1\n")
    run.tick("T1")
    run.turn("T1").end()
    monkeypatch.chdir(project / "src")
    assert "is no part of this change" in cli("undo", "T1", "--except", "c.py", "--yes").stderr
    said = cli("undo", "T1", "--only", "a.py", "--yes").stdout
    assert ("Partly undone" in said, "open again" in said) == (True, False)
    assert (files_in(project).keys(), states_in(project)["T1"]) == ({"TODO.md", "app.py", "src/b.py"}, "done")
    assert "open again" in cli("undo", "T1", "--yes").stdout
    assert (files_in(project).keys(), states_in(project)["T1"]) == ({"TODO.md", "app.py"}, "open")


def test_a_regenerated_file_is_named_with_the_way_past_it(project):
    run = begin(project)
    write(project / "one.py", "1\n"), write(project / ".DS_Store", "\0a")
    run.tick("T1")
    run.turn("T1").end()
    write(project / ".DS_Store", "\0b")
    assert "add --except .DS_Store" in undo(project, "T1", status=1)
    undo(project, "T1", "--except", ".DS_Store")
    assert (files_in(project)[".DS_Store"], states_in(project)["T1"]) == (b"\0b", "open")


def test_a_dropped_task_is_cancelled_and_redo_makes_it_done_again(project):
    run = begin(project)
    write(project / "one.py", "1\n")
    run.tick("T1")
    run.turn("T1").end()
    morning = files_in(project)

    def verdict():
        return json.loads(cli("report", "--json", "-C", project).stdout)["tasks_done"][0]["verdict"]

    assert "as cancelled" in undo(project, "T1", "--drop")
    assert (states_in(project)["T1"], "one.py" in files_in(project), verdict()) == (
        "cancelled",
        False,
        "dropped",
    )
    assert "already dropped" in undo(project, "T1", "--drop", status=1)
    undo(project, "--redo")
    assert (files_in(project), verdict()) == (morning, None)
    undo(project, "T1"), undo(project, "T1", "--drop"), undo(project, "--redo")
    assert (states_in(project)["T1"], "already undone" in undo(project, "T1", status=1)) == ("open", True)


def test_drop_cancels_the_task_whichever_files_are_chosen(project, night):
    undo(project, "T1", "--drop", "--only", "one.py")
    assert (states_in(project)["T1"], b"agent" in files_in(project)["app.py"]) == ("cancelled", True)


def test_any_turn_is_undone_alone_and_brought_back_in_any_order(project):
    run = begin(project)
    for number in (1, 2, 3):
        write(project / "log", "".join(f"{it}\n" for it in range(1, number + 1)))
        run.typed(number, f"add {number}")
    assert cli("diff", "--turn", "last", "-C", project).stdout.endswith(" 2\n+3\n")
    assert "Turn 2: add 2" in undo(project, "--turn", "2")
    assert "add 2" in str(*untold(project))
    undo(project, "--turn", "1")
    assert (project / "log").read_text() == "3\n"
    undo(project, "--redo", "--turn", "2")
    assert (project / "log").read_text() == "2\n3\n"
    assert "already undone" in undo(project, "--turn", "1", status=1)
    assert "no turn 9" in undo(project, "--turn", "9", status=1)


def test_a_later_turn_that_is_in_the_way_is_named(project):
    run = begin(project)
    edit(project / "app.py", "line 2\n", "first\n")
    run.typed(1, "one")
    edit(project / "app.py", "first\n", "second\n")
    run.typed(2, "two")
    said = undo(project, "--turn", "1", status=1)
    assert "first undo turn 2" in said and "--by-agent" in said


@pytest.mark.parametrize(
    "arguments",
    [(), ("T1", "--turn", "1"), ("--redo", "--only", "a"), ("--turn", "1", "--drop"), ("--redo", "--drop")],
)
def test_flags_that_do_not_go_together_are_refused(project, arguments):
    assert "Error:" in undo(project, *arguments, status=2)


def test_a_heading_is_undone_with_all_its_steps(project):
    plan = "# Plan\n\n### Task 1: Reader\n- [ ] Test\n- [ ] Write\n\n### Task 2: Writer\n- [ ] Write\n"
    write(project / "TODO.md", plan)
    run = WorkedRun(project)
    write(project / "reader.py", "1\n"), write(project / "TODO.md", plan.replace("[ ]", "[x]", 2))
    run.turn("Task 1: Reader")
    write(project / "TODO.md", plan.replace("[ ]", "[x]"))
    run.turn("Task 2: Writer").end()
    undo(project, "task 1")
    assert files_in(project) == {"TODO.md": "[x]".join(plan.rsplit("[ ]", 1)).encode()}
