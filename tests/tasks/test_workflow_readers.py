"""The JSON, YAML and one-file-a-task lists."""

import json
import time
from pathlib import Path

import pytest

from sessionwatch.model.tasks import walk, workable
from sessionwatch.tasks.reader import ProgressReader
from tests.support.projects import CASES

TASK_MASTER = ".taskmaster/tasks/tasks.json"


def outline(document):
    return [(task.label, task.state.value, *task.waits_for) for task in walk(document.tasks)]


def test_ralph_goes_by_priority_and_only_true_passes(project):
    stories = [
        {"id": "US-1", "title": "Roof", "priority": 2, "passes": "false", "acceptanceCriteria": ["Dry"]},
        {"id": "US-2", "title": "Base", "priority": 1, "passes": False},
    ]
    project.write("prd.json", json.dumps({"userStories": stories}, indent=1))
    todo = project.read().todo
    assert outline(todo) == [("US-2 Base", "open"), ("US-1 Roof", "open")]
    assert todo.tasks[1].detail == "Dry" and "Base" in todo.text.split("\n")[todo.current.line - 1]


def test_task_master_follows_the_current_tag_and_its_dependencies(project):
    subtasks = [
        {"id": 1, "title": "Felt", "status": "pending", "dependencies": [2]},
        {"id": 2, "title": "Boards", "status": "review", "dependencies": ["1.9"]},
    ]
    tasks = [
        {"id": 3, "title": "Paint", "status": "pending", "dependencies": ["2", 1]},
        {"id": 1, "title": "Base", "status": "done"},
        {"id": 2, "title": "Roof", "status": "in-progress", "subtasks": subtasks},
        {"id": 4, "title": "Vane", "status": "deferred"},
        {"id": 5, "title": "Moat", "status": "cancelled"},
    ]
    project.write(TASK_MASTER, json.dumps({"master": {"tasks": tasks[1:2]}, "shed": {"tasks": tasks}}))
    assert project.read().todo.tally.total == 1
    project.write(".taskmaster/state.json", '{"currentTag": "shed"}')
    todo = project.read().todo
    assert outline(todo) == [
        ("3 Paint", "open", "Roof"),
        ("1 Base", "done"),
        ("2 Roof", "active"),
        ("2.1 Felt", "open", "Boards"),
        ("2.2 Boards", "active"),
        ("4 Vane", "blocked"),
        ("5 Moat", "cancelled"),
    ]
    project.write(TASK_MASTER, json.dumps({"tasks": tasks}))
    assert outline(project.read().todo) == outline(todo)


def test_beads_nests_blocks_and_leaves_out_what_is_no_work(project):
    def issue(name, status="open", **links):
        dependencies = [{"depends_on_id": to, "type": kind.replace("_", "-")} for kind, to in links.items()]
        return {"id": name, "title": name.upper(), "status": status, "dependencies": dependencies}

    issues = [
        issue("a", parent_child="epic", blocks="b"),
        issue("b"),
        issue("b", "in_progress", parent_child="epic", related="a"),
        issue("epic"),
        issue("gone", "tombstone"),
        {"_type": "memory", "key": "x"},
    ]
    project.write(".beads/issues.jsonl", "\n".join(map(json.dumps, issues)))
    assert outline(project.read().todo) == [("epic EPIC", "open"), ("a A", "open", "B"), ("b B", "active")]
    assert project.problems() == []


def test_bmad_counts_an_epic_only_until_it_has_stories(project):
    project.write(
        "_bmad-output/implementation-artifacts/sprint-status.yaml",
        """
        development_status:
          epic-1: in-progress
          1-1-pour-base: done  # on Monday
          epic-1-retrospective: optional
          epic-2: backlog
        """,
    )
    todo = project.read().todo
    assert outline(todo) == [("Epic 1", "done"), ("1.1 pour base", "done"), ("Epic 2", "open")]
    assert (todo.tally[:2], todo.current.line) == ((2, 1), 5)


def test_a_cursor_plan_has_dependencies_or_else_checkboxes(project):
    todos = "- {id: a, content: Roof, dependencies: [b]}\n- {id: b, content: 'no', status: pending}"
    project.write(".cursor/plans/a.plan.md", f"---\ntodos:\n{todos}\n---\n- [x] remark")
    todo = project.read().todo
    assert outline(todo) == [("Roof", "open", "no"), ("no", "open")] and todo.current.line == 4
    project.write(".cursor/plans/a.plan.md", "---\ntodos: []\n---\n- [ ] Roof")
    assert outline(project.read().todo) == [("Roof", "open")]


def test_backlog_orders_nests_and_follows_each_file(project):
    def task(number, status, more=""):
        header = f"id: TASK-{number}\ntitle: T{number}\nassignee: @me\nstatus: {status}\n{more}"
        return project.write(f"backlog/tasks/task-{number} - T.md", f"---\n{header}\n---\n- [x] #1 Criterion")

    task(10, "Needs Plan", "dependencies: [task-02, task-77]")
    task(2, "In Progress")
    child = task(2.1, "To Do", "parent_task_id: task-2")
    project.write("backlog/tasks/readme.md", "About this folder")
    reader = ProgressReader(project.root)
    progress = reader.read(time.time())
    assert outline(progress.todo) == [
        ("TASK-2 T2", "active"),
        ("TASK-2.1 T2.1", "open"),
        ("TASK-10 T10", "open", "T2"),
    ]
    assert progress.todo.current.path == child and child in progress.sources and not progress.problems
    task(2.1, "Done", "parent_task_id: task-2")
    progress = reader.read(time.time())
    assert (progress.todo.tally.done, progress.checkpoint_at) == (1, child.stat().st_mtime)


@pytest.mark.parametrize(
    ("case", "source", "name"),
    [
        ("ralph-prd-json", "scripts/ralph/prd.json", "stories.json"),
        ("taskmaster-json", TASK_MASTER, "tasks.json"),
        ("beads-jsonl", ".beads/issues.jsonl", "all.jsonl"),
        ("bmad-sprint-status", "_bmad-output/implementation-artifacts/sprint-status.yaml", "sprint.yml"),
        ("cursor-plan", ".cursor/plans/shed_1a2b3c4d.plan.md", "shed.plan.md"),
        ("backlog-folder", "backlog/tasks", "work"),
        ("openspec-nested-lists", "openspec/changes/shed", "change"),
    ],
)
@pytest.mark.parametrize("pane", ["plan", "todo"])
def test_a_named_list_is_known_anywhere(project, case, source, name, pane):
    (project.root / name).symlink_to(CASES / "workflows" / case / source)
    assert getattr(project.read(**{pane: Path(name)}), pane).tally.done == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tasks.json", '{"tasks": [{"label": "build"}]}'),
        ("prd.json", "[1]"),
        ("a.yaml", "steps: [a]"),
        ("a.jsonl", '{"event": 1}'),
        ("a.csv", "id,title\n1,Roof"),
    ],
)
def test_a_named_file_in_an_unknown_format_is_a_problem(project, name, text):
    project.write(name, text)
    assert project.read(todo=Path(name)).todo is None
    assert project.problems(todo=Path(name)) == [
        f"{name}:1: Not a list in any format that sessionwatch knows"
    ]


def test_kiro_has_marks_of_its_own(project):
    project.write(".kiro/specs/shed/tasks.md", "- [~] Roof\n- [-] Base")
    assert outline(project.read().todo) == [("Roof", "open"), ("Base", "active")]


def test_spec_kit_gives_dependencies_in_words(project):
    tasks = "- [ ] T003 Felt (depends on T001, T002)\n- [x] T001 Base\n- [ ] T002 Boards"
    path = project.write("specs/001-shed/tasks.md", tasks)
    reader = ProgressReader(project.root)
    assert reader.read(time.time()).todo.current.id == "T002"
    assert project.read().todo.tasks[0].waits_for == ("Boards",)
    path.write_text(tasks.replace("[ ] T002", "[x] T002"))
    assert reader.read(time.time()).todo.current.id == "T003"


def test_a_gsd_phase_waits_for_the_one_that_it_depends_on(project):
    phases = "## Phases\n- [ ] **Phase 1: Base**\n- [ ] **Phase 2: Roof**\n"
    details = "## Phase Details\n### Phase 2: Roof\n**Depends on**: Phase 1\n- [ ] 02-01: Felt"
    project.write(".planning/ROADMAP.md", phases + details)
    assert [task.title for task in workable(project.read().todo.tasks)] == ["Phase 1: Base"]
