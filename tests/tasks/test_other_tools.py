"""Task Master, Beads and BMAD are read, ordered and marked as their own tools do it."""

import json

import pytest

from sessionwatch.model.task_keys import ready_units
from sessionwatch.tasks.workflows.marking import marking_for
from tests.support.projects import fake_program

ISSUE = {"id": "shed-a3f", "title": "Roof", "status": "open"}


def task(number, status="pending", needs=(), **more):
    return {"id": number, "title": f"t{number}", "status": status, "dependencies": needs, **more}


def task_master(project, *tasks):
    project.write(".taskmaster/tasks/tasks.json", json.dumps({"master": {"tasks": tasks}}))
    return project.read().work


def order(work):
    return [it.id for it in ready_units(work).values()]


def test_task_master_goes_by_priority_then_fewest_dependencies_then_id(project):
    work = task_master(
        project,
        task(1, "done"),
        task(2, "in-progress", priority="low"),
        task(3, needs=[1]),
        task(10),
        task(9),
        task(11, priority="high"),
    )
    assert order(work) == ["11", "9", "10", "3", "2"]
    assert work.current.id == "11"


def test_task_master_takes_a_begun_tasks_subtasks_first_whatever_it_depends_on(project):
    begun = task(2, "in-progress", [1], priority="low", subtasks=[task(1, "done"), task(2, needs=[1])])
    assert order(task_master(project, task(1, priority="high"), begun)) == ["2.2", "1"]


def test_what_task_master_would_not_offer_comes_last(project):
    work = task_master(project, task(1, "review"), task(2, "cancelled"), task(3, needs=[2]), task(4))
    assert order(work) == ["4", "1", "3"]


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_subtasks_left_under_a_finished_task_are_no_work(project, status):
    work = task_master(project, task(1, status, subtasks=[task(1)]), task(2, "done"))
    assert work.is_complete and order(work) == []


def test_task_master_is_marked_with_its_mcp_tool_and_never_updates_itself(project):
    work = task_master(project, task(1))
    done = str(marking_for(work, work.current).done)
    assert "`set_task_status`" in done and "`TASKMASTER_SKIP_AUTO_UPDATE=1 task-master" in done


def test_bmad_takes_a_begun_story_then_one_in_review_then_a_ready_one(project):
    statuses = {"1-1-a": "backlog", "1-2-b": "ready-for-dev", "2-1-c": "review", "2-2-d": "in-progress"}
    rows = "".join(f"  {name}: {status}\n" for name, status in statuses.items())
    project.write("_bmad-output/implementation-artifacts/sprint-status.yaml", f"development_status:\n{rows}")
    assert order(project.read().work) == ["2.2", "2.1", "1.2", "1.1"]


@pytest.mark.parametrize(
    ("ignored", "installed", "program"),
    [("", [], "bd"), (".br_history/", ["bd"], "br"), ("", ["br"], "br"), ("", ["bd", "br"], "bd")],
)
def test_those_who_use_br_are_not_told_to_run_bd(project, monkeypatch, ignored, installed, program):
    for name in installed:
        fake_program(project.root / "bin", name, "")
    monkeypatch.setenv("PATH", str(project.root / "bin"))
    project.write(".beads/.gitignore", ignored)
    project.write(".beads/issues.jsonl", json.dumps(ISSUE))
    work = project.read().work
    assert all(str(it).startswith(f"run `{program} ") for it in marking_for(work, work.current)[:5])


def test_a_question_in_a_comment_holds_a_blocked_issue(project):
    asked = {"status": "blocked", "comments": [{"text": "Needs you: Felt or tiles?"}]}
    project.write(".beads/issues.jsonl", json.dumps(ISSUE | asked))
    assert project.read().work.tasks[0].question == "Felt or tiles?"


def test_beads_in_server_mode_is_never_trusted_to_export(project):
    project.write(".beads/metadata.json", '{"backend": "dolt", "dolt_mode": "server"}')
    project.write(".beads/config.yaml", "export.auto: true\n")
    project.write(".beads/issues.jsonl", json.dumps(ISSUE | {"status": "closed"}))
    progress = project.read()
    assert not progress.work.is_complete and progress.problems == ()
    assert "bd export -o .beads/issues.jsonl" in str(progress.work.notices[0].message)
