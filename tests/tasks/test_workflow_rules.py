"""What a workflow's own settings and customs mean for its list."""

import json
import time

import pytest

from sessionwatch.model.tasks import walk
from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.tasks.workflows.marking import marking_for, task_reference

CLOSED = json.dumps({"id": "shed-1", "title": "Base", "status": "closed"})


@pytest.mark.parametrize(
    ("config", "is_fresh"),
    [
        ("# export.auto: true", False),
        ("export.auto: false", False),
        ("export.auto: true\nexport.path: other.jsonl", False),
        ("export.auto: true", True),
        ('export:\n  auto: "true"', True),
    ],
)
@pytest.mark.parametrize("sign", [".beads/metadata.json", ".beads/embeddeddolt/x"])
def test_a_beads_export_that_may_be_stale_is_never_complete(project, sign, config, is_fresh):
    project.write(".beads/issues.jsonl", CLOSED)
    assert project.read().todo.is_complete
    project.write(sign, '{"backend": "dolt"}')
    project.write(".beads/config.yaml", config)
    todo, problems = project.read().todo, project.problems()
    assert todo.is_complete is is_fresh
    assert ["bd config set export.auto true" in problem for problem in problems] == [True] * (not is_fresh)
    assert "bd export -o" in str(marking_for(todo, todo.tasks[0]).done)


def test_beads_with_no_export_says_how_to_get_one(project):
    project.write(".beads/metadata.json", '{"backend": "dolt"}')
    [problem] = project.problems()
    assert "has not exported" in problem and "bd export -o .beads/issues.jsonl" in problem


def test_a_deferred_issue_is_taken_up_when_its_time_comes(project):
    project.copy_case("workflows/beads-defer-until")
    reader = ProgressReader(project.root)
    assert [reader.read(now).todo.current.title for now in (time.time(), 4.1e9)] == ["Roof", "Repaint"]


def test_a_last_backlog_status_that_plainly_is_not_done_is_passed_over(project):
    project.write("backlog/config.yml", "statuses: [To Do, Done, Blocked]")
    for number, status in enumerate(("Done", "Blocked")):
        project.write(f"backlog/tasks/task-{number} - a.md", f"---\nid: {number}\nstatus: {status}\n---")
    assert [task.state for task in project.read().todo.tasks] == ["done", "blocked"]


@pytest.mark.parametrize(
    ("config", "done", "faults"),
    [
        ("default_assignee: @me\nstatuses: [To Do, Done, Shipped]", 0, []),
        ("statuses:\n- To Do\n- Done\n# the last\n- Shipped\nlabels: [", 0, []),
        (
            "name: a\nstatuses: [To Do, Done, Shipped",
            1,
            ["backlog/config.yml:2: Not valid YAML from here on"],
        ),
    ],
)
def test_a_slip_in_backlogs_config_never_makes_its_list_complete(project, config, done, faults):
    project.write("backlog/config.yml", config)
    project.write("backlog/tasks/task-1 - a.md", "---\nid: 1\nstatus: Done\n---")
    todo = project.read().todo
    assert (todo.tally.done, todo.is_complete, project.problems()) == (done, False, faults)


def test_one_task_of_many_has_a_lower_limit_on_its_header(project):
    project.write("backlog/tasks/task-1 - a.md", f"---\nstatus: Done\nlabels: [{'a, ' * 500}]\n---")
    assert project.problems()[0].endswith(":3: The YAML has more than 500 values, so it is not read")


def test_bmad_takes_a_ready_story_in_a_later_epic_first(project):
    project.write(
        "_bmad-output/implementation-artifacts/sprint-status.yaml",
        "development_status: {epic-1: backlog, 1-1-a: backlog, epic-2: backlog, 2-2-c: drafted}",
    )
    assert project.read().todo.current.id == "2.2"


def test_an_optional_task_is_shown_and_counts_once_it_is_done(project):
    reader, seen = ProgressReader(project.root), []
    for mark in " x ":
        project.write(".kiro/specs/a/tasks.md", f"- [x] 1. Base\n- [{mark}]* 2. Test it")
        todo = reader.read(0).todo
        seen.append((len(todo.tasks), todo.tally.total, todo.is_complete, todo.current))
    assert seen == [(2, 1, True, None), (2, 2, True, None), (2, 1, True, None)]


def test_optional_is_only_for_the_workflows_that_say_so(project):
    project.write("TODO.md", "- [x] Base\n## Optional\n- [ ] Vane")
    assert project.read().todo.current.title == "Vane"


def test_a_cursor_plan_in_the_home_folder_can_be_named(project, tmp_path):
    plan = tmp_path / ".cursor/plans/shed_1a2b.plan.md"
    plan.parent.mkdir(parents=True)
    plan.write_text("---\ntodos:\n  - id: roof\n    content: Roof\n    status: pending\n---\n")
    todo = project.read(todo=plan).todo
    assert todo.current.title == "Roof"
    assert str(task_reference(todo, todo.current)) == f"on line 3 of {plan}"


@pytest.mark.parametrize(
    ("text", "titles", "faults"),
    [
        ("```md\n- [ ] no\n```sh\nx\n```\n- [ ] no\n```\n- [ ] a", "a", []),
        ("````\n```sh\n- [ ] no\n````\n- [ ] a", "a", []),
        ("```\n- [ ] no\n```\n- [ ] a\n- [ ] b\n```\nx", "ab", [6]),
        ("```sh\nx\n- [ ] a\n```\ny\n```\n- [ ] b", "ab", [1]),
        ("~~~\n- [ ] a\n```\n- [ ] no\n```", "a", [1]),
        ("- [x] a\n  ```\n  x\n- [ ] b\n  ```\n  y\n- [x] c", "abc", [2]),
        ("- [ ] a\n  ```\n  - [ ] no\n  ```\n- [ ] b\n  ```md\n- [ ] no\n  ```", "ab", []),
        ("## T1 a ✅\n```\n## T2 b ⏳\n```\nx\n```", "ab", [2]),
        ("```sh\nx\n\n| ID | Task | Status |\n|-|-|-|\n| T1 | a | todo |\n\n```\ny\n```", "a", [1]),
        ("- [x] a\n<!-- x\n- [ ] b\n<!-- y\n- [ ] no\n-->", "ab", [2]),
    ],
)
def test_a_fence_or_comment_out_of_step_hides_no_task(project, text, titles, faults):
    project.write("PLAN.md", text)
    progress = project.read()
    assert "".join(task.title for task in walk(progress.plan.tasks)) == titles
    assert [problem.line for problem in progress.problems] == faults


@pytest.mark.parametrize(
    ("content", "name"),
    [("写测试".encode("gbk"), "GBK"), (b"Gr\xf6\xdfe pr\xfcfen", "Windows-1252"), (b"Size", None)],
)
@pytest.mark.parametrize("file", ["TODO.md", "session/1/session_state.md", "openspec/changes/a/b/tasks.md"])
def test_an_encoding_other_than_utf_8_is_named(project, file, content, name):
    project.write(file, b"## Plan\n- [ ] " + content)
    shown = [str(line) for section in project.read().work.sections for line in section.lines]
    notice = f"{file}:1: Not UTF-8, so it is read as {name}. If it looks garbled, save it as UTF-8"
    assert shown == [notice] * bool(name) and project.problems() == []
