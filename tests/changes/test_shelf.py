"""The shelf: unfinished work leaves the tree whole or not at all, and is never lost."""

import json
import os
import shutil
import subprocess
import time

import pytest

from sessionwatch.changes.undoing.shelf import Outcome, bring_back, mend, shelve, shelved_keys
from sessionwatch.changes.undone import names_for_agent
from sessionwatch.changes.untold import untold
from sessionwatch.reports.tasks import RunTask
from sessionwatch.restore import upkeep, writing
from sessionwatch.state import state_folder
from sessionwatch.tasks.reader import ProgressReader
from tests.support.journals import EVENING
from tests.support.projects import cli, commit_all, git, write
from tests.support.worked import APP, WorkedRun, begin, edit, files_in, states_in, undo


def work_of(project):
    return ProgressReader(project).read(time.time()).work


def put_on_shelf(run, name="T1", unticks=False):
    result = shelve(run.project, run.run, [run.about(name)["key"]], work_of(run.project), unticks=unticks)
    run.by_the_user()
    return result


def take_from_shelf(run, name="T1", **keywords):
    result = bring_back(run.project, run.run, run.about(name)["key"], work_of(run.project), **keywords)
    run.by_the_user()
    return result


def park(run):
    write(run.project / "half.py", "half\n")
    edit(run.project / "app.py", "line 2\n", "broken\n")
    edit(run.project / "TODO.md", "[ ] T1 Post model\n", "[!] T1 Post model\n  Needs you: Which licence?\n")
    return run.turn("T1", ticked=[]).add(
        "parked", why="question", question="Which licence?", **run.about("T1")
    )


def test_parked_work_leaves_the_question_and_comes_back_on_a_later_night(project):
    run = park(begin(project))
    parked = files_in(project)
    assert put_on_shelf(run).outcome is Outcome.SHELVED
    assert files_in(project) == {"TODO.md": parked["TODO.md"], "app.py": APP.encode()}
    edit(project / "app.py", "line 3\n", "second\n")
    run.tick("T2")
    run.turn("T2").end()
    assert json.loads(cli("report", "--json", "-C", project).stdout)["parked"][0]["shelved"]
    assert "+half" in cli("diff", "T1", "-C", project).stdout
    assert "on the shelf" in undo(project, "T1", status=1) and "no undo" in undo(project, "--redo", status=1)
    assert shelved_keys(project) == {run.about("T1")["key"]}
    assert "kept for later: T1" in str(*untold(project))

    run = WorkedRun(project, run="run-2", at=EVENING + 86400)
    assert take_from_shelf(run).outcome is Outcome.BACK
    assert (project / "app.py").read_text() == APP.replace("line 2\nline 3\n", "broken\nsecond\n")
    assert (take_from_shelf(run).outcome, shelved_keys(project)) == (Outcome.NO_SHELF, frozenset())
    assert untold(project) == ()
    write(project / "half.py", "whole\n")
    edit(project / "TODO.md", "[!] T1 Post model\n  Needs you: Which licence?\n", "[x] T1 Post model\n")
    run.turn("T1").end()
    undo(project, "T1")
    assert files_in(project).keys() == {"TODO.md", "app.py"} and b"broken" not in files_in(project)["app.py"]


@pytest.mark.parametrize(("reticks", "state"), [(False, "open"), (True, "done")])
def test_a_task_that_fails_the_check_is_unticked(project, reticks, state):
    run, evening = begin(project), files_in(project)
    write(project / "one.py", "1\n")
    run.tick("T1")
    assert put_on_shelf(run.turn("T1"), unticks=True) == (Outcome.SHELVED, None, ())
    assert files_in(project) == evening
    take_from_shelf(run, reticks=reticks)
    assert (states_in(project)["T1"], "one.py" in files_in(project)) == (state, True)


def test_the_ticks_of_its_steps_go_and_come_with_the_work(project):
    plan = "# Plan\n\n### Task 1: Reader\n- [{}] Test\n- [{}] Write\n{}\n### Task 2: Writer\n- [ ] Write\n"
    write(project / "TODO.md", plan.format(" ", " ", ""))
    run, question = WorkedRun(project), "  Needs you: Which format?\n"
    write(project / "test.py", "1\n"), write(project / "TODO.md", plan.format("x", "!", question))
    parked = files_in(project)
    put_on_shelf(run.turn("Task 1: Reader", ticked=[]), "Task 1: Reader")
    assert files_in(project) == {"TODO.md": plan.format(" ", "!", question).encode()}
    take_from_shelf(run, "Task 1: Reader")
    assert files_in(project) == parked


def test_a_task_that_only_asked_has_nothing_to_shelve(project):
    run = begin(project)
    edit(project / "TODO.md", "[ ] T1", "[!] T1")
    assert put_on_shelf(run.turn("T1", ticked=[])).outcome is Outcome.NOTHING


def commits(run):
    git(run.project, "commit", "-am", "half")


def is_mixed(run):
    edit(run.project / "app.py", "line 9\n", "mine\n")
    run.change("T1", certainty="mixed")


def is_edited(run):
    edit(run.project / "app.py", "broken\n", "mine\n")


def is_shared(run):
    write(run.project / "both.py", "1\n")
    run.turn("T1", "T2", ticked=["T2"])


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (commits, "committed in app.py"),
        (is_mixed, "mixed with someone else's in app.py"),
        (is_edited, "later work would be lost in app.py"),
        (is_shared, "shares its change with T2"),
    ],
)
def test_work_that_cannot_be_shelved_exactly_stays_and_the_report_says_why(project, trouble, reason):
    run = begin(project, at=time.time() - 5)
    commit_all(project)
    trouble(park(run))
    parked = files_in(project)
    assert (put_on_shelf(run).outcome, files_in(project)) == (Outcome.STAYS, parked)
    assert reason in cli("report", "-C", project).stdout


def test_an_earlier_tasks_commit_of_the_same_file_is_no_hindrance(project):
    run = begin(project, at=time.time() - 5)
    edit(project / "app.py", "line 20\n", "earlier\n")
    commit_all(project)
    assert put_on_shelf(park(run.turn("T2"))).outcome is Outcome.SHELVED


def test_work_that_no_longer_fits_is_left_as_a_patch(project, tmp_path):
    run = park(begin(project))
    put_on_shelf(run)
    edit(project / "app.py", "line 2\n", "mine\n")
    now, result = files_in(project), take_from_shelf(run)
    assert (result.outcome, files_in(project)) == (Outcome.DOES_NOT_FIT, now)
    write(tmp_path / "copy/app.py", APP)
    subprocess.run(["git", "apply", result.patch], cwd=tmp_path / "copy", check=True)
    assert files_in(tmp_path / "copy")["half.py"] == b"half\n"
    assert take_from_shelf(run).outcome is Outcome.NO_SHELF


def test_a_shelving_that_was_killed_is_put_back(project, monkeypatch):
    run = park(begin(project))
    parked, write_steps = files_in(project), writing.Writer.write

    def dying(self, steps, stamps, on_done):
        write_steps(self, steps[:1], stamps, on_done)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing.Writer, "write", dying)
        put_on_shelf(run)
    assert files_in(project) != parked
    mend(project)
    assert (files_in(project), shelved_keys(project)) == (parked, frozenset())


def test_it_is_shown_and_brought_back_after_its_report_has_expired(project):
    run = park(begin(project))
    parked = files_in(project)
    put_on_shelf(run)
    run.end()
    shutil.rmtree(state_folder("journal"))
    for file in run.points.folder.parent.rglob("*"):
        os.utime(file, (time.time() - 90 * 86400,) * 2)
    upkeep.expire_old_points()
    assert "+half" in cli("diff", "T1", "-C", project).stdout
    undo(project, "--redo", "T1")
    assert files_in(project) == parked


def test_another_lists_task_of_the_same_id_does_not_get_it(project):
    put_on_shelf(park(begin(project)))
    (project / "TODO.md").unlink()
    write(project / "docs/todolist.md", "- [ ] T1 Something else\n")
    assert take_from_shelf(WorkedRun(project, run="run-2")).outcome is Outcome.NO_SHELF


def test_forget_names_it_and_asks(project):
    put_on_shelf(park(begin(project)))
    result = cli("forget", "-C", project, input="n\n")
    assert (result.exit_code, "T1 Post model has no other copy" in result.stdout) == (1, True)
    assert shelved_keys(project)


def test_a_task_whose_id_cannot_be_typed_is_named_so_that_the_agent_can_find_it():
    tasks = [RunTask(1, id="T1"), RunTask(2, id="my-app-a1b"), RunTask(3, label="Push to main")]
    assert [name for _, name in names_for_agent(tasks, {1: 4, 2: 5, 3: 6})] == [
        "T1",
        "the one whose id ends in `a1b`",
        "the one on line 6 of the task list",
    ]
