"""`diff`: what it prints, and what it leaves out."""

import subprocess

from sessionwatch.changes.patches import patch_lines, path_in
from tests.support.journals import a_night
from tests.support.projects import cli, write
from tests.support.terminal import SESSIONWATCH
from tests.support.worked import APP, TODO, a_worked_night, begin, edit, files_in


def test_each_tasks_patch_and_the_runs_are_taken_by_git_apply(project, tmp_path):
    a_worked_night(project)
    for name, tasks in (("whole", [()]), ("parts", [("T1",), ("2",), ("t4",), ("T3",)])):
        write(tmp_path / name / "TODO.md", TODO)
        write(tmp_path / name / "app.py", APP)
        for task in tasks:
            patch = cli("diff", *task, "-C", project).stdout_bytes
            subprocess.run(["git", "apply"], cwd=tmp_path / name, input=patch, check=True)
        assert files_in(tmp_path / name) == files_in(project)
    assert cli("diff", "T1", "--stat", "-C", project).stdout.split() == [
        *("TODO.md", "+1", "-1", "app.py", "+1", "-1", "model.py", "+2")
    ]


def test_the_users_edit_between_two_turns_is_not_the_tasks(project):
    run = begin(project)
    write(project / "one.py", "1\n")
    run.turn("T1", ticked=[])
    write(project / "mine.py", "mine\n")
    run.by_the_user()
    write(project / "two.py", "2\n")
    run.turn("T1", "T2").end()
    result = cli("diff", "T1", "-C", project)
    assert [it in result.stdout for it in ("one.py", "mine.py", "two.py")] == [True, False, True]
    assert result.stderr == "T1, T2 share this change.\n"


def test_diff_says_why_not(project):
    a_night(project)
    assert "kept no restore points" in cli("diff", "-C", project).stderr
    a_worked_night(project, run="run-2")
    assert "no run has a task T9" in cli("diff", "T9", "-C", project).stderr
    assert "does not name one run" in cli("diff", "--run", "run", "-C", project).stderr


def test_on_a_terminal_it_is_paged_and_holds_no_escape_sequence(project, tmux):
    run = begin(project)
    edit(project / "app.py", "line 3\n", "\x1b]2;title\x07[bold]\u202eend\n")
    run.turn("T1").end()
    pane = tmux.window("env", "PAGER=nl", "sh", "-c", f"{SESSIONWATCH} diff; sleep 600", folder=project)
    pane.sees("1 diff --git a/app.py", r"+\x1b]2;title\x07[bold]\u202eend")
    assert b"\x1b]2;title" in cli("diff", "-C", project).stdout_bytes


def test_lines_that_look_like_headers_and_odd_names(project):
    run = begin(project)
    write(project / 'a "b" 文.md', "++ x\n@@ y\ndiff --git z\n")
    (project / "blob").write_bytes(b"\0\1")
    run.turn("T1").end()
    lines = list(patch_lines(cli("diff", "-C", project).stdout_bytes))
    assert [path_in(it.text) for it in lines if it.role == "file"] == ['a "b" 文.md', "blob"]
    assert [it.role for it in lines if it.role not in ("file", "header")] == [
        "hunk",
        *["added"] * 3,
        "binary",
    ]
