"""Undo takes back all of a task, wherever and whenever it was done, or says why not."""

import json
import subprocess

from sessionwatch.changes.kept import KeptRequests
from sessionwatch.model.actions import Steer
from sessionwatch.restore.store import RestorePoints
from tests.support.journals import EVENING
from tests.support.projects import cli, commit_all, copy_case, git, write
from tests.support.worked import WorkedRun, begin, edit, files_in, states_in, tasks_in, undo


def test_a_later_task_that_moved_the_file_is_named(project):
    run = begin(project)
    write(project / "first.py", "def one(): pass\n")
    run.tick("T1")
    run.turn("T1")
    (project / "first.py").rename(project / "second.py")
    run.tick("T2")
    run.turn("T2").end()
    assert "first.py has since moved to second.py; first undo T2" in undo(project, "T1", status=1)
    undo(project, "T2"), undo(project, "T1")
    assert files_in(project).keys() == {"TODO.md", "app.py"}


def test_work_on_another_branch_is_not_said_to_be_undone(project):
    write(project / ".gitignore", "")
    commit_all(project)
    run = begin(project)
    git(project, "switch", "-c", "night")
    write(project / "one.py", "1\n")
    git(project, "add", "one.py"), git(project, "commit", "-m", "T1")
    run.tick("T1")
    run.turn("T1", ticked=["T1"])
    git(project, "switch", "main")
    assert "another branch" in undo(project, "T1", status=1)
    commit = subprocess.check_output(["git", "rev-parse", "night"], cwd=project, text=True).strip()
    run.add("commit", hash=commit, subject="T1").end()
    assert "on the branch night" in undo(project, "T1", status=1)
    assert states_in(project)["T1"] == "done"


def test_a_task_that_took_two_nights_goes_whole_and_is_one_patch(project):
    run, evening = begin(project), files_in(project)
    write(project / "one.py", "begun\n")
    run.turn("T1", ticked=[]).end("the time is up", "deadline")
    edit(project / "app.py", "line 9\n", "mine\n")
    run = WorkedRun(project, run="run-2", at=EVENING + 86400)
    write(project / "one.py", "begun\nended\n")
    run.tick("T1")
    run.turn("T1").end()
    assert cli("diff", "T1", "-C", project).stdout.count("diff --git a/one.py") == 1
    assert "--run run-2" in undo(project, "T1", "--run", "run-1", status=1)
    undo(project, "T1")
    assert files_in(project) == evening | {"app.py": evening["app.py"].replace(b"line 9\n", b"mine\n")}


def test_a_task_that_moved_to_a_worktree_is_undone_and_redone_in_both(project, tmp_path):
    run, worktree = begin(project), tmp_path.resolve() / "worktree"
    commit_all(project)
    evening = files_in(project)
    write(project / "here.py", "1\n")
    run.change("T1")
    git(project, "worktree", "add", worktree)
    run.points = RestorePoints(worktree)
    run.by_the_user()
    write(worktree / "there.py", "2\n"), write(project / "there.py", "the user's\n")
    edit(worktree / "TODO.md", "[ ] T1", "[x] T1")
    run.turn("T1").add("run-ended", reason="complete")
    morning = files_in(project), files_in(worktree)
    assert cli("diff", "T1", "--stat", "-C", project).stdout.split()[::3][:1] == ["TODO.md"]
    said = undo(project, "T1")
    assert f"in {project}\n" in said and f"in {worktree}\n" in said
    assert (files_in(project), files_in(worktree)) == (evening | {"there.py": b"the user's\n"}, evening)
    undo(worktree, "--redo")
    assert (files_in(project), files_in(worktree)) == morning


def test_a_project_inside_the_recorded_repository(project):
    write(project / "api/api.py", "old\n")
    run = begin(project / "web")
    commit_all(project)
    run.points, evening = RestorePoints(project), files_in(project)
    run.by_the_user()
    write(project / "api/api.py", "new\n")
    run.tick("T1")
    run.turn("T1").add("run-ended", reason="complete")
    morning = files_in(project)
    assert "open again" in undo(project / "web", "T1")
    assert files_in(project) == evening
    undo(project / "web", "--redo")
    assert files_in(project) == morning


def test_the_records_of_beads_stay_and_the_agent_is_to_reopen_the_task(tmp_path):
    project = copy_case("workflows/beads-jsonl", tmp_path)
    key, task = next(it for it in tasks_in(project).items() if it[1].state == "open")
    run, export = WorkedRun(project), project / ".beads/issues.jsonl"
    rows = [json.loads(line) for line in export.read_text().splitlines()]
    write(
        export,
        "".join(json.dumps(it | {"status": "closed"} if it["id"] == task.id else it) + "\n" for it in rows),
    )
    write(project / ".beads/interactions.jsonl", "{}\n"), write(project / "one.py", "1\n")
    run.turn(task.id).end()
    morning = files_in(project)
    assert ".beads" not in cli("diff", task.id, "-C", project).stdout
    assert "asks the agent to open" in undo(project, task.id)
    assert {*morning.items()} - {*files_in(project).items()} == {("one.py", b"1\n")}
    assert KeptRequests(project).waiting(Steer.REOPEN) == {key}
    undo(project, "--redo")
    assert (files_in(project), KeptRequests(project).waiting(Steer.REOPEN)) == (morning, set())
