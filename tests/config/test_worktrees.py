"""A repository's worktrees share its settings."""

import pytest

from sessionwatch.config.saving import save_project_check
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.config.values import main_checkout
from tests.support.projects import commit_all, git, write


@pytest.fixture
def checkouts(tmp_path):
    first, second = tmp_path / "blog", tmp_path / "blog-night"
    write(first / "web/TODO.md", "- [ ] T1 Roof\n")
    commit_all(first)
    git(first, "worktree", "add", str(second))
    return first, second


def check_of(project):
    return load_settings().autopilot.check_for(project)


def test_a_check_saved_in_either_holds_in_both(checkouts):
    for saved_in in checkouts:
        save_project_check(saved_in / "web", f"make {saved_in.name}")
        assert [check_of(it / "web") for it in checkouts] == [f"make {saved_in.name}"] * 2
        assert check_of(saved_in) is None


def test_a_worktree_s_own_table_wins_and_is_the_one_that_is_saved(checkouts):
    first, second = checkouts
    write(config_file(), f'[projects."{first}"]\ncheck = "a"\n[projects."{second}"]\ncheck = "b"\n')
    save_project_check(second, "c")
    assert (check_of(first), check_of(second)) == ("a", "c")


def test_a_folder_cannot_claim_to_be_a_worktree(checkouts, tmp_path):
    write(tmp_path / "download/.git", (checkouts[1] / ".git").read_text())
    assert main_checkout(tmp_path / "download") == tmp_path / "download"
