from sessionwatch.monitor.worktree import WorktreeReader
from tests.support.projects import commit_all, git
from tests.support.terminal import wait


def test_a_new_branch_is_noticed_with_no_other_activity(blog):
    commit_all(blog)
    reader = WorktreeReader(lambda: None)

    def branch():
        reader.follow(blog, activity=None)
        return reader.worktree and reader.worktree.branch

    try:
        wait(lambda: branch() == "main")
        git(blog, "checkout", "-b", "other")
        wait(lambda: branch() == "other")
    finally:
        reader.close()
