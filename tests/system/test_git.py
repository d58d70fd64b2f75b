import contextlib
import os
import resource
import shutil
import subprocess

import pytest

from sessionwatch.system import git as ours
from sessionwatch.system.files import working_tree_of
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
    return ours.head_of(repo)


def subjects_since(repo, old):
    return [subject for _, subject in ours.commits_between(repo, old, head(repo))]


def ask_everything(folder):
    ours.read_worktree(folder)
    ours.file_status(folder / "a.txt")
    ours.is_ignored(folder, "a.txt")
    ours.commits_between(folder, None, ours.head_of(folder))
    ours.arrivals(folder, None, ours.head_of(folder))
    ours.committed_files(folder, ours.uncommitted(folder))


def git_version():
    said = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, said.split()[2].split(".")[:2]))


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
    assert (ours.read_worktree(inner) is not None) == (is_old_git or git_version() < (2, 38))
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


def test_the_first_commit_and_no_repository(tmp_path):
    assert head(tmp_path) is None
    git(tmp_path, "init")
    assert head(tmp_path) is None
    commit(tmp_path, "a.txt")
    assert subjects_since(tmp_path, None) == ["a.txt"]


def test_a_subfolder_shares_its_working_tree_and_a_worktree_has_its_own(repo, tmp_path):
    git(repo, "worktree", "add", repo / "inner")
    found = [working_tree_of(it) for it in (repo / "app", repo / "inner/app", tmp_path)]
    assert found == [repo, repo / "inner", tmp_path]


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


def test_an_empty_git_folder_is_no_checkout(tmp_path):
    (tmp_path / ".git").mkdir()
    assert working_tree_of(tmp_path / "project") == tmp_path / "project"


def test_git_is_heard_with_over_a_thousand_files_open(repo):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 1200:
        pytest.skip("no process can have that many here")
    with contextlib.ExitStack() as files:
        for _ in range(1024):
            files.enter_context(open(os.devnull))
        assert ours.head_of(repo)
