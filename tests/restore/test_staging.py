"""Undo unstages the task's own lines and nothing of the user's, and redo puts the old entries back."""

import pytest

from sessionwatch.model.text import Refusal
from sessionwatch.restore.reversal import Reversal
from sessionwatch.restore.store import RestorePoints
from tests.support.trees import commit_all, contents, git, write


def index_of(project):
    return git(project, "ls-files", "--stage")


def staged_lines(project):
    lines = git(project, "diff", "--cached", "--unified=0", "--no-renames").decode().splitlines()
    return [it for it in lines if it[:1] in "+-" and it[:3] not in ("+++", "---")]


def staging(project, files):
    return lambda: (write(project, files), git(project, "add", "--", *files))


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["as it is", "autocrlf"])
def test_only_the_tasks_lines_leave_the_index(project, reversal, task, ending):
    def lines(*names):
        return "".join(name + ending for name in names)

    write(project, {"app": lines("a", "b"), "old": lines("old"), ".gitattributes": "* text=auto\n"})
    commit_all(project)
    staging(project, {"app": lines("mine", "a", "b")})()
    write(project, {"old": lines("old", "unstaged")})
    span = task(staging(project, {"app": lines("mine", "a", "b", "task"), "old": None, "new": lines("new")}))
    write(project, {"app": lines("mine", "a", "b", "task", "later")})
    morning = index_of(project)
    reversal.apply(reversal.plan([span], history=span))
    assert staged_lines(project) == ["+mine"]
    assert (project / "app").read_bytes() == lines("mine", "a", "b", "later").encode()
    reversal.apply(reversal.plan_redo())
    assert index_of(project) == morning


def test_a_committed_change_is_not_staged_for_removal(project, reversal, task):
    write(project, {"app": "a\nb\n"})
    commit_all(project)
    span = task(lambda: (write(project, {"app": "a\nb\ntask\n"}), commit_all(project)))
    staging(project, {"app": "mine\na\nb\ntask\n"})()
    reversal.apply(reversal.plan([span], history=span))
    assert staged_lines(project) == ["+mine"]


def test_unstaged_work_leaves_the_users_staged_lines_alone(project, reversal, task):
    write(project, {"app": "a\nb\n"})
    commit_all(project)
    staging(project, {"app": "mine\na\nb\n"})()
    plan = reversal.plan([task({"app": "mine\na\nB\n"})])
    assert (plan.staged, plan.still_staged) == ((), ())


def test_before_the_first_commit_and_from_a_folder_in_the_repository(project):
    git(project, "init")
    write(project, {"web/mine": "1"})
    points, reversal = RestorePoints(project / "web"), Reversal(project / "web")
    before = points.record().tree
    staging(project, {"web/new": "1", "web/mine": "1"})()
    reversal.apply(reversal.plan([(before, points.record().tree)]))
    assert git(project, "ls-files") == b"web/mine\n"


def test_a_locked_index_changes_nothing(project, reversal, task):
    write(project, {"app": "a\n"})
    commit_all(project)
    plan = reversal.plan([task(staging(project, {"app": "b\n"}))])
    write(project, {".git/index.lock": ""})
    with pytest.raises(Refusal, match="nothing was changed: git could not update"):
        reversal.apply(plan)
    assert (contents(project)["app"][0], [*reversal.undos()]) == (b"b\n", [])


def test_what_the_user_stages_after_the_undo_survives_redo(project, reversal, task):
    write(project, {"app": "a\n"})
    commit_all(project)
    reversal.apply(reversal.plan([task(staging(project, {"app": "a\ntask\n"}))]))
    staging(project, {"app": "mine\na\n"})()
    reversal.apply(reversal.plan_redo())
    assert staged_lines(project) == ["+mine"]
