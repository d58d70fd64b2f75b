"""The agent's own list, and the file that a first save asks for."""

import time
from pathlib import Path

import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Session
from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Refusal
from sessionwatch.monitor.project import remember_list, remember_save_file
from tests.support.projects import read_project


def with_list(done):
    states = [TaskState.DONE] * done + [TaskState.OPEN] * (2 - done)
    tasks = tuple(Task(title, state, 1) for title, state in zip(("Base", "Roof"), states, strict=True))
    return Session(own_list=Document("tasks", Path("/tasks"), time.time(), tasks=tasks, is_agents_own=True))


def said(progress, action):
    return str(progress.wording[action].text)


def test_with_no_files_it_is_the_work_and_only_a_save_names_a_file(project):
    session = with_list(1)
    progress = read_project(project.root, session)
    assert progress.work is progress.todo is session.own_list and progress.next_step == "Roof"
    assert (progress.save_file, progress.asks_save_file, progress.checkpoint_at) == ("PLAN.md", True, None)
    naming = {action for action in progress.wording if "PLAN.md" in said(progress, action)}
    assert naming == {Action.SAVE, Action.CYCLE, Action.FINISH}


@pytest.mark.parametrize("name", ["PLAN.md", "TODO.md", "notes/进度_1.md", "docs/plans/now.md"])
def test_the_saved_copy_is_the_checkpoint_and_never_displaces_it(project, name):
    assert remember_save_file(project.root, f" ./{name} ") == name
    before = read_project(project.root, with_list(1))
    assert (before.save_file, before.asks_save_file) == (name, False)
    saved = project.write(name, "- [x] Pour the base\n- [ ] Felt the roof")
    progress = read_project(project.root, with_list(2))
    assert progress.work.is_agents_own and progress.work.is_complete and progress.save_file is None
    assert (progress.checkpoint_files, progress.checkpoint_at) == ((saved,), saved.stat().st_mtime)
    assert said(progress, Action.SAVE) == said(before, Action.SAVE) and name in said(progress, Action.RESUME)
    assert read_project(project.root).work.path == saved


@pytest.mark.parametrize(("plan", "is_over"), [("- [ ] roof", True), ("- [ ] Roof\n- [ ] Garden", False)])
def test_its_end_is_not_the_end_of_a_larger_plan(project, plan, is_over):
    project.write("PLAN.md", plan)
    assert read_project(project.root, with_list(1)).work.is_agents_own
    progress = read_project(project.root, with_list(2))
    assert progress.todo.is_agents_own and progress.work.is_complete is is_over
    assert ("PLAN.md" in said(progress, Action.CONTINUE)) is not is_over


@pytest.mark.parametrize(("todo", "is_own"), [("- [ ] a", False), ("- [x] a", True), ("Prose.", True)])
def test_a_todo_file_wins_while_it_has_work(project, todo, is_own):
    project.write("TODO.md", todo, age=60)
    assert read_project(project.root, with_list(1)).todo.is_agents_own is is_own
    assert read_project(project.root, with_list(1)).save_file == ("PLAN.md" if is_own else None)
    assert not read_project(project.root, with_list(1), todo=Path("TODO.md")).todo.is_agents_own


def test_it_can_be_picked_over_a_file(project):
    project.write("TODO.md", "- [ ] a")
    remember_list(project.root, read_project(project.root, with_list(1)).lists[1])
    progress = read_project(project.root, with_list(1))
    assert progress.work.is_agents_own and [it.is_shown for it in progress.lists] == [True, False]
    assert read_project(project.root).todo.file == "TODO.md"


def test_a_protocol_keeps_its_plan_and_its_words(project):
    project.write("SESSION_PROGRESS.md", "## Plan\n- [ ] a")
    progress = read_project(project.root, with_list(1))
    assert progress.todo.is_agents_own and progress.work is progress.plan
    assert (said(progress, Action.CONTINUE), progress.save_file) == ("continue", None)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../a.md", "outside"),
        ("link/a.md", "outside"),
        ("", "folder"),
        ("a\0.md", "folder"),
        ("a b.md", "letters"),
        ("@a.md", "letters"),
        ("main.py", "end in .md"),
    ],
)
def test_a_bad_save_file_is_refused(project, name, cause):
    (project.root / "link").symlink_to(project.root.parent)
    with pytest.raises(Refusal, match=cause):
        remember_save_file(project.root, name)
    assert read_project(project.root).asks_save_file
