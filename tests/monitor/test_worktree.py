import os
import shutil

from sessionwatch.monitor import live as worktree
from sessionwatch.monitor.live import WorktreeReader
from tests.support.projects import commit_all, fake_program, git
from tests.support.terminal import wait


def branch_seen_by(reader, project):
    reader.follow(project, activity=None)
    return reader.worktree and reader.worktree.branch


def test_a_new_branch_is_noticed_with_no_other_activity_even_if_git_is_kept_waiting(
    blog, tmp_path, monkeypatch
):
    commit_all(blog)
    slow = fake_program(tmp_path / "bin", "git", f'sleep 0.1; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", f"{slow}:{os.environ['PATH']}")
    monkeypatch.setattr(worktree, "PAUSE", 0)
    reader = WorktreeReader(lambda: None)
    try:
        wait(lambda: branch_seen_by(reader, blog) == "main")
        git(blog, "checkout", "-b", "other")
        wait(lambda: branch_seen_by(reader, blog) == "other")
    finally:
        reader.close()


def test_a_new_branch_cuts_git_s_rest_short(blog, monkeypatch):
    commit_all(blog)
    for name in ("QUIET", "PAUSE", "LONGEST_PAUSE"):
        monkeypatch.setattr(worktree, name, 3600)
    reader = WorktreeReader(lambda: None)
    try:
        wait(lambda: branch_seen_by(reader, blog) == "main")
        git(blog, "checkout", "-b", "other")
        wait(lambda: branch_seen_by(reader, blog) == "other")
    finally:
        reader.close()
