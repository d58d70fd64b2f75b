"""A run keeps to one list: it is followed when it moves, and no other takes its place."""

import shutil
import time

import pytest

from sessionwatch.config.values import Settings
from sessionwatch.model.actions import Action
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.tasks.locate import Scope
from sessionwatch.tasks.pinning import PinnedList
from tests.support.projects import project_reader

LIST = "- [ ] T1 Add greet.py\n- [ ] T2 Put the plan away\n"
DONE = LIST.replace("[ ]", "[x]")


def pinned(project):
    """Returns a function that reads the project again, once what it shows has settled."""
    monitor = Monitor(Scope(project.root), Settings())
    pin = monitor.progress(time.time()).pin

    def read():
        monitor.keep_to(pin)
        return [monitor.progress(time.time() + later) for later in (0, 5)][-1]

    read()
    read.monitor = monitor
    return read


@pytest.mark.parametrize("name", ["TODO.md", "PLAN.md", "docs/plans/greet.md", "specs/001-greet/tasks.md"])
def test_no_other_list_takes_its_place_until_it_is_let_go(project, name):
    project.write(name, LIST, age=60)
    read = pinned(project)
    project.write("docs/todolist.md", "- [ ] Something else\n")
    assert read().work.file == name
    read.monitor.keep_to(None)
    assert read.monitor.progress(time.time() + 9).pinned is None


def test_beside_a_pinned_plan_the_agent_is_sent_to_no_other_list(project):
    project.write("PLAN.md", LIST)
    read = pinned(project)
    project.write("TODO.md", "- [ ] Something else\n")
    assert str(read().wording[Action.CONTINUE].text) == "Continue with what is next in PLAN.md."


@pytest.mark.parametrize("is_committed", [True, False])
def test_in_a_worktree_it_is_the_copy_there_or_else_the_first_checkouts(project, is_committed):
    path, worktree = project.write("TODO.md", LIST), project.root / "worktrees/a"
    copy = project.write(worktree / ("TODO.md" if is_committed else "README.md"), LIST)
    kept = PinnedList(project.read().pin)
    found = [
        project_reader(root).read(time.time(), pinned=kept).work.path for root in (project.root, worktree)
    ]
    assert found == [path, copy if is_committed else path]


def test_a_protocols_plan_is_kept_to(project):
    project.write("SESSION_PROGRESS.md", "## Plan\n- [ ] <!-- id:t_aaaaa dep:none --> Greet\n", age=60)
    read = pinned(project)
    project.write("docs/project-status.md", "- [ ] M1 Else\n")
    project.write("docs/todolist.md", "- [ ] Something else\n")
    assert (read().protocol, read().work.file) == ("track-session", "SESSION_PROGRESS.md")


@pytest.mark.parametrize("is_ticked", [False, True])
def test_it_is_followed_into_an_archive(project, is_ticked):
    project.write("openspec/changes/drop/tasks.md", "- [ ] 1.1 Remove the users\n", age=900)
    project.write("openspec/changes/archive/2020-greet/tasks.md", DONE, age=900)
    path = project.write("openspec/changes/greet/tasks.md", LIST)
    read = pinned(project)
    if is_ticked:
        project.write("openspec/changes/greet/new", DONE).replace(path)
    path.parent.rename(project.root / "openspec/changes/archive/2027-greet")
    work = read().work
    assert (work.file, work.is_complete) == ("openspec/changes/archive/2027-greet/tasks.md", is_ticked)
    assert read().pin.key == work.file


def test_it_is_followed_when_a_fresh_list_is_put_in_its_place(project):
    path = project.write("TODO.md", LIST)
    read = pinned(project)
    (project.root / "old").mkdir()
    path.rename(project.root / "old/sprint-1.md")
    project.write("TODO.md", "- [ ] Drop the database\n")
    assert read().work.file == "old/sprint-1.md"


def test_a_deleted_list_is_gone_though_an_older_copy_and_another_checkout_have_its_tasks(project):
    project.write("docs/plans/template.md", LIST)
    project.write("ROADMAP.md", LIST)
    path = project.write("TODO.md", LIST)
    read = pinned(project)
    project.write("worktrees/a/.git", "gitdir: elsewhere\n")
    shutil.copy(path, project.root / "worktrees/a")
    path.unlink()
    assert read().work is None
    project.write("TODO.md", DONE)
    assert read().work.is_complete
