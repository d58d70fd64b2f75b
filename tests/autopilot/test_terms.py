"""What a run says before it starts."""

import dataclasses
import os
from types import SimpleNamespace

import pytest

from sessionwatch.autopilot.terms import terms_of
from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.model.run import Bounds
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Problem, msg
from sessionwatch.system import desktop
from tests.support.projects import commit_all, git, write


@pytest.fixture(autouse=True)
def a_desktop_that_stays_awake(monkeypatch):
    monkeypatch.setattr(desktop, "can_stay_awake", lambda: True)
    monkeypatch.setattr(desktop, "has_lid", lambda: False)


def terms(night, bounds=Bounds(), **rules):  # noqa: B008
    found = terms_of(night.snapshot(), Settings(autopilot=AutopilotSettings(**rules)), bounds)
    return ["! " * it.is_warning + str(it.text) for it in found]


def test_it_names_the_list_and_counts_whole_tasks(night):
    steps = tuple(Task(f"Step {n}", TaskState.OPEN, n) for n in (2, 3, 4))
    heading = Task("Task 1: Form", TaskState.OPEN, 1, children=steps, is_group=True, is_heading=True)
    night.list_fields = {"tasks": (heading,)}
    assert terms(night, shelve=False) == ["List: docs/todolist.md, with 1 open.", "First: Task 1: Form"]
    assert "is taken out, and kept" in terms(night)[2]


def test_it_warns_of_hidden_boxes(night):
    night.list_fields = {"hidden": (Problem("TODO.md", 4, msg("{text}", text="two boxes are hidden")),)}
    assert "! TODO.md:4: two boxes are hidden" in terms(night)


def test_it_warns_that_the_machine_may_sleep_and_mentions_a_lid(night, monkeypatch):
    monkeypatch.setattr(desktop, "can_stay_awake", lambda: False)
    monkeypatch.setattr(desktop, "has_lid", lambda: True)
    *_, sleep, lid = terms(night)
    assert (sleep.startswith("! This machine cannot be kept awake"), "lid" in lid) == (True, True)


def test_wsl_cannot_be_kept_awake(monkeypatch):
    monkeypatch.setattr(desktop, "_hold", lambda answer, _: answer.put(True))
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release="5.15.167.4-microsoft-standard-WSL2"))
    assert not desktop.Awake().begin()


def test_a_run_that_commits_names_the_branch_and_the_hooks_or_why_it_cannot(night):
    bounds = Bounds(commits=True, branch="night")
    assert terms(night, bounds)[-1].startswith("! It cannot commit")
    write(night.folder / "app.py", "")
    commit_all(night.folder)
    git(night.folder, "config", "user.name", "Ada")
    git(night.folder, "config", "user.email", "ada@example.com")
    write(night.folder / ".git/hooks/pre-commit", "#!/bin/sh\n").chmod(0o755)
    assert terms(night, bounds)[-2:] == [
        "Each task is committed as it passes, on the branch night.",
        "These git hooks will run: pre-commit.",
    ]
    assert terms(night, Bounds(commits=True))[-2].endswith("on the branch main.")


def test_it_warns_when_there_is_no_task_to_take_or_no_list(night):
    night.tasks = {"T1": TaskState.DONE}
    assert terms(night, shelve=False) == ["List: docs/todolist.md, with 0 open.", "! No task is open."]
    snapshot = night.snapshot()
    without_list = snapshot._replace(progress=dataclasses.replace(snapshot.progress, todo=None, plan=None))
    assert "There is no list" in str(terms_of(without_list, Settings(), Bounds())[0].text)
