"""The review and the turns, in real tmux."""

import subprocess
import time

from tests.support.projects import fake_program
from tests.support.terminal import SESSIONWATCH, wait
from tests.ui.nights import a_coded_night


def git(project, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=project, text=True)


def step(pane, key, *texts):
    pane.keys(key)
    pane.sees(*texts)


def test_from_the_report_to_a_branch_in_a_zoomed_pane_with_a_hook_and_an_editor(tmux, tmp_path):
    a_coded_night(project := tmp_path.resolve() / "blog", at=time.time() - 9000)
    fake_program(project / ".git/hooks", "pre-commit", f"test -t 1 -o -t 2 && touch {tmp_path}/hook")
    fake_program(tmp_path, "editor", f'echo "$@" > {tmp_path}/edited')
    shell = tmux.window("cat", folder=project, size=(140, 36))
    pane = shell.split("env", f"EDITOR={tmp_path}/editor", SESSIONWATCH, folder=project)
    pane.sees("R report")
    step(pane, "R", "review (3 left)")
    step(pane, "v", "z widens", "def feed")
    step(pane, "z", "T3 Cache the posts")
    pane.keys("e")
    edited = tmp_path / "edited"
    wait(lambda: edited.exists() and "+8 " in edited.read_text(), describe=pane.screen)
    pane.sees("def feed")
    step(pane, "a", "def search")
    step(pane, "a", "CACHE")
    step(pane, "a", "Commit what was kept?", "pre-commit")
    time.sleep(0.3)  # or the next letter would be taken for the rest of a word
    step(pane, "b", "Leave it empty")
    step(pane, "Enter", "on a new branch")
    step(pane, "y", "commits on night")
    subjects = git(project, "log", "--reverse", "--format=%s", "main..HEAD").splitlines()
    assert subjects[:3] == ["Page the feed", "Add search", "Cache the posts"]
    assert (tmp_path / "hook").exists()
    step(pane, "q", "Autopilot's report", "Committed.")
    wait(lambda: pane.show("#{window_zoomed_flag}") == "0")
