"""Bad input in the formats other than Markdown."""

import json
import os
import time

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sessionwatch.model.tasks import walk
from sessionwatch.model.text import clean
from sessionwatch.monitor.project import SteadyProgress
from sessionwatch.tasks.files.source import MAX_BYTES
from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.tasks.workflows import records

RALPH, TASK_MASTER, BEADS = "prd.json", ".taskmaster/tasks/tasks.json", ".beads/issues.jsonl"
BMAD = "_bmad-output/implementation-artifacts/sprint-status.yaml"
CURSOR, BACKLOG = ".cursor/plans/a.plan.md", "backlog/tasks/task-1 - a.md"
WRITERS = {
    RALPH: lambda tasks: json.dumps({"userStories": tasks}, indent=1),
    TASK_MASTER: lambda tasks: json.dumps({"master": {"tasks": tasks}}, indent=1),
    BEADS: lambda tasks: "\n".join(map(json.dumps, tasks)),
    CURSOR: lambda tasks: f"---\n{yaml.dump({'todos': tasks})}---",
    BMAD: lambda tasks: yaml.dump({"development_status": {it["title"]: it["status"] for it in tasks}}),
    BACKLOG: lambda tasks: f"---\n{yaml.dump(tasks[-1])}---",
}
FEW = settings(
    max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)
SMALL = st.sampled_from([1, 2, "1", "2", "1.1", "done", "parent-child", "blocks", 1e999, None, True])
ANYTHING = st.recursive(
    SMALL | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["id", "title", "type", "depends_on_id", "status"]), inner, max_size=3
        )
    ),
    max_leaves=4,
)
FIELDS = ("id", "content", "passes", "priority", "dependencies", "subtasks", "parent_task_id", "description")


def task(title, is_done=False, **more):
    status = "done" if is_done else "pending"
    return {"id": title, "title": title, "content": title, "status": status, "passes": is_done, **more}


def assert_sound(progress):
    assert "." not in [problem.file for problem in progress.problems]
    for each in walk(progress.todo.tasks if progress.todo else ()):
        assert clean(each.title) == each.title and each.line >= 1 and "\x1b" not in each.detail


@pytest.mark.parametrize("name", WRITERS)
@FEW
@given(
    st.lists(
        st.fixed_dictionaries(
            {"title": st.text(max_size=9), "status": ANYTHING}, optional=dict.fromkeys(FIELDS, ANYTHING)
        ),
        min_size=1,
        max_size=3,
    )
)
def test_any_value_in_any_field_is_read_safely(project, name, tasks):
    project.write(name, WRITERS[name](tasks).encode())
    assert_sound(project.read())


@pytest.mark.parametrize("name", WRITERS)
@FEW
@given(
    st.integers(0, 150), st.integers(0, 9), st.binary(max_size=3) | st.sampled_from([b"[", b'"', b"&", b":"])
)
def test_any_damage_is_read_safely(project, name, start, length, damage):
    content = WRITERS[name]([task("a", True), task("b")]).encode()
    project.write(name, content[:start] + damage + content[start + length :])
    assert_sound(project.read())


@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 3), max_size=8))
def test_no_web_of_parents_and_dependencies_loses_a_task(links):
    made = [
        records.TaskRecord(key, str(line), records.state_of(""), line, parent=parent, needs=(need,))
        for line, (key, parent, need) in enumerate(links)
    ]
    assert sorted(each.line for each in walk(records.build_tree(made)[0])) == list(range(len(links)))


@pytest.mark.parametrize("name", WRITERS)
def test_a_half_written_list_never_shows(project, name):
    content = WRITERS[name]([task("a", True), task("b")]).encode()
    project.write(name, content)
    steady, now = SteadyProgress(ProgressReader(project.root)), time.time()
    whole = steady.read(now).todo.tally
    for size in range(0, len(content), 5):
        project.write(name, content[:size])
        progress = steady.read(now)
        assert (progress.todo.tally, progress.problems) == (whole, ())


@pytest.mark.parametrize("name", WRITERS)
def test_escapes_spell_no_control_character_and_no_secret(project, name):
    token = "a1B2c3D4" * 5
    text = WRITERS[name]([task(f"[/] \x1b[31mred ghp_{token}")])
    project.write(name, text.replace("ghp_", "gh\\u0070_").encode())
    [read] = project.read().todo.tasks
    assert read.title == "[/] red •••" and token not in repr(read)


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (RALPH, '{"userStories": [\n{"id":\n}]', "3: Not valid JSON"),
        (RALPH, "[" * 100_000, "1: Not valid JSON"),
        (RALPH, '{"userStories": [' + "9" * 5000 + "]}", "1: Not valid JSON"),
        (RALPH, '{"userStories": [\n{"id": "a", "passes": true}, "b"]}', "2: An entry here is not a task"),
        (BEADS, json.dumps(task("a", True)) + "\n<<<<<<< HEAD", "2: This line is not valid JSON"),
        (BMAD, "development_status:\n  1-1-a: done\n  1-2-b: a: b", "3: Not valid YAML"),
        (BMAD, "a: " + "[" * 100_000, "1: The YAML is nested more than 64 levels"),
        (BMAD, "development_status: [" + "a," * 2_000_000 + "]", "1: The YAML has more than 20,000 values"),
        (
            CURSOR,
            f"---\ntodos: {'[' * 30_000}{']' * 30_000}\n---",
            "2: The YAML is nested more than 64 levels",
        ),
        (BMAD, "development_status: &a {b: *a}", "1: Not valid YAML"),
        (CURSOR, "---\ntodos:\n  - content: a: b\n---", "3: Not valid YAML"),
        (CURSOR, "---\ntodos:\n  - content: a", "1: The YAML header has no closing"),
        (CURSOR, f"---\ntodos: {'a' * 70_000}\n---", "1: The YAML header is larger"),
        (BACKLOG, "# Only a title", "1: A task's file needs"),
    ],
    ids=range(14),
)
def test_a_fault_is_one_problem_with_its_line_and_never_completion(project, name, text, problem):
    project.write(name, text)
    [found] = project.problems()
    assert found.startswith(f"{name}:{problem}") and project.read().todo.is_partial


@pytest.mark.parametrize("name", WRITERS)
def test_the_limits_on_any_file_hold(project, name):
    path = project.write(name, b" " * (MAX_BYTES + 1))
    assert project.problems() == [f"{name}:1: Larger than 5 MB, so it is not read"]
    path.unlink()
    os.mkfifo(path)
    assert project.problems() == [f"{name}:1: A pipe, socket or device, not a regular file"]


def test_a_circle_and_a_repeated_id_are_named(project):
    tasks = [task("a", dependencies=["b"]), task("b", dependencies=["a"]), task("b")]
    project.write(TASK_MASTER, WRITERS[TASK_MASTER](tasks))
    messages = [str(problem.message) for problem in project.read().problems]
    assert messages == ["Circular dependency: a → b → a", "Duplicate id b"]


def test_aliases_are_not_expanded(project):
    aliases = "".join(f"k{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    project.write(
        CURSOR, f"---\nk0: &a0 x\n{aliases}todos: [{{id: a, content: *a12, dependencies: *a12}}]\n---"
    )
    assert [each.title for each in project.read().todo.tasks] == ["a"]


def test_a_list_that_is_cut_short_is_never_complete(project, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORDS", 1)
    monkeypatch.setattr(records, "MAX_FILES", 1)
    project.write(RALPH, WRITERS[RALPH]([task("a", True), task("b")]))
    project.write(BACKLOG, WRITERS[BACKLOG]([task("a", True)]))
    project.write("backlog/tasks/task-2 - b.md", WRITERS[BACKLOG]([task("b")]))
    for name in (RALPH, "backlog/tasks"):
        progress = project.read(todo=project.root / name)
        assert progress.todo.tally[:2] == (1, 1) and not progress.todo.is_complete
        assert "too long" in str(progress.problems[0].message)
