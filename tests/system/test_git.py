import os
import shutil
import subprocess

import pytest

from sessionwatch.system import git as ours
from tests.support.projects import cli, commit_all, fake_program, git, write


@pytest.fixture
def repo(tmp_path):
    write(tmp_path / "repo/a.txt", "one\n")
    commit_all(tmp_path / "repo")
    return tmp_path / "repo"


def commit(repo, name, subject=None):
    write(repo / name, f"{subject or name}\n")
    git(repo, "add", ".")
    git(repo, "commit", "-m", subject or name)


def head(repo):
    return ours.tree_state(repo).head


def subjects_since(repo, old):
    return [subject for _, subject in ours.commits_between(repo, old, head(repo))]


def ask_everything(folder):
    ours.read_worktree(folder)
    ours.file_status(folder / "a.txt")
    ours.is_ignored(folder, "a.txt")
    if state := ours.tree_state(folder):
        ours.files_between(folder, state._replace(head=None), state)
        ours.commits_between(folder, None, state.head)


def plain_git_status(folder):
    subprocess.run(["git", "-C", folder, "status"], capture_output=True)


@pytest.mark.parametrize("is_old_git", [False, True])
def test_a_git_folder_committed_as_files_runs_nothing(repo, tmp_path, monkeypatch, is_old_git):
    ran, inner = tmp_path / "ran", tmp_path / "clone/docs"
    shutil.copytree(repo / ".git", inner)
    write(inner / "a.txt", "two\n")
    write(inner / ".gitattributes", "* filter=x\n")
    config = f'[core]\nrepositoryformatversion = 0\nworktree = .\n[filter "x"]\nclean = touch {ran}\n'
    write(inner / "config", config)
    write(inner / "SESSION_PROGRESS.md", "## Plan\n- [ ] One\n")
    write(inner.parent / ".sessionwatch.toml", 'plan = "docs/SESSION_PROGRESS.md"\n')
    commit_all(inner.parent)
    if is_old_git:
        forgetful = 'for a; do shift; case $a in safe.bare*) a=a.b=c;; esac; set -- "$@" "$a"; done'
        folder = fake_program(tmp_path / "bin", "git", f'{forgetful}\nexec {shutil.which("git")} "$@"')
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    ask_everything(inner)
    cli("check", inner.parent)
    assert (ours.read_worktree(inner) is not None) == is_old_git
    assert not ran.exists()
    plain_git_status(inner)
    assert ran.exists()


@pytest.mark.parametrize(
    ("driver", "key"),
    [
        ("x", "filter.x.clean"),
        ("x", "filter.x.process"),
        ("A.b", "filter.A.b.clean"),
        ("a=b", "filter.a=b.clean"),
        ("x", "core.fsmonitor"),
    ],
)
@pytest.mark.parametrize("in_submodule", [False, True])
def test_a_repository_s_own_config_runs_nothing(repo, tmp_path, driver, key, in_submodule):
    ran, outer = tmp_path / "ran", tmp_path if in_submodule else repo
    if in_submodule:
        commit_all(outer)
    git(repo, "config", key, f"touch {ran}; false")
    write(repo / ".git/info/attributes", f"* filter={driver}\n")
    write(repo / "a.txt", "two\n")
    ask_everything(outer)
    assert not ran.exists()
    plain_git_status(outer)
    assert ran.exists()


def test_a_hook_does_not_run_and_a_missing_object_is_not_fetched(repo, tmp_path):
    ran = tmp_path / "ran"
    fake_program(repo / ".git/hooks", "post-index-change", f"touch {ran}")
    os.utime(repo / "a.txt", (1, 1))
    ask_everything(repo)
    git(repo, "config", "remote.origin.url", str(tmp_path))
    git(repo, "config", "remote.origin.promisor", "true")
    git(repo, "config", "remote.origin.uploadpack", f"touch {ran}; false")
    for folder in (repo / ".git/objects").glob("??"):
        shutil.rmtree(folder)
    ask_everything(repo)
    assert not ran.exists()


def test_a_required_filter_does_not_hide_the_checkout(repo):
    git(repo, "config", "filter.lfs.clean", "false")
    git(repo, "config", "filter.lfs.required", "true")
    write(repo / ".git/info/attributes", "* filter=lfs\n")
    write(repo / "a.txt", "two\n")
    worktree = ours.read_worktree(repo)
    assert (worktree.changes, worktree.head) == (("M a.txt",), head(repo))


def test_files_count_by_content_whether_committed_or_not(repo):
    for name in ("earlier.txt", "edited again.txt", "touched.txt", "deleted.txt"):
        write(repo / name, "before the run\n")
    before = ours.tree_state(repo)
    write(repo / "touched.txt", "before the run\n")
    assert ours.tree_state(repo) == before
    write(repo / "edited again.txt", "during the run\n")
    (repo / "deleted.txt").unlink()
    commit(repo, "committed.txt")
    write(repo / "new/文件.txt", "")
    os.mkfifo(repo / "pipe")
    (repo / "link").symlink_to("pipe")
    changed = ours.files_between(repo, before, ours.tree_state(repo))
    assert changed == ["committed.txt", "deleted.txt", "edited again.txt", "link", "new/文件.txt"]


def test_a_project_in_a_subfolder_sees_only_its_own_files(repo):
    commit(repo, "app/old.txt")
    before = ours.tree_state(repo / "app")
    commit(repo, "app/b.txt")
    commit(repo, "outside.txt")
    write(repo / "app/c.txt", "")
    write(repo / "d.txt", "")
    assert ours.files_between(repo / "app", before, ours.tree_state(repo / "app")) == ["b.txt", "c.txt"]


def test_the_first_commit_and_no_repository(tmp_path):
    assert ours.tree_state(tmp_path) is None
    git(tmp_path, "init")
    before = ours.tree_state(tmp_path)
    commit(tmp_path, "a.txt")
    assert ours.files_between(tmp_path, before, ours.tree_state(tmp_path)) == ["a.txt"]
    assert subjects_since(tmp_path, before.head) == ["a.txt"]


def test_a_new_file_is_seen_among_too_many_untracked_ones(repo, monkeypatch):
    monkeypatch.setattr(ours, "MAX_FILES", 5)
    for number in range(20):
        write(repo / f"modules/{number}", "")
    before = ours.tree_state(repo)
    write(repo / "src/new.py", "")
    after = ours.tree_state(repo)
    assert (len(after.contents), ours.files_between(repo, before, after)) == (5, ["src/new.py"])


def test_only_commits_made_since_are_new(repo):
    git(repo, "checkout", "-b", "other")
    commit(repo, "theirs 1")
    commit(repo, "theirs 2")
    git(repo, "checkout", "main")
    old = head(repo)
    git(repo, "checkout", "other")
    assert subjects_since(repo, old) == []
    commit(repo, "one")
    git(repo, "checkout", "-b", "third")
    commit(repo, "two")
    git(repo, "commit", "--amend", "-m", "two, amended")
    assert subjects_since(repo, old) == ["one", "two, amended"]


def test_a_branch_made_and_merged_counts_and_a_pull_does_not(repo, tmp_path):
    git(tmp_path, "clone", repo, "clone")
    clone = tmp_path / "clone"
    old = head(clone)
    git(clone, "checkout", "-b", "task")
    commit(clone, "mine")
    git(clone, "checkout", "main")
    git(clone, "merge", "task")
    commit(repo, "theirs")
    git(clone, "pull", "--rebase")
    assert subjects_since(clone, old) == ["mine"]
