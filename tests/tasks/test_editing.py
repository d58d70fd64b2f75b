"""A task is opened again or cancelled by the smallest edit, or else through the agent."""

import json

import pytest

from sessionwatch.model.task_keys import keyed_tasks, ready_units, units
from sessionwatch.model.tasks import TaskState
from sessionwatch.tasks.editing import marked
from sessionwatch.tasks.workflows.marking import marking_for, request_for
from sessionwatch.tasks.workflows.table import is_tool_record
from tests.tasks.test_marking import MARKDOWN, RECORDS, find, obey

OPEN, CANCELLED = TaskState.OPEN, TaskState.CANCELLED


def edit(project, title, state):
    work = project.read().work
    key = next(key for key, task in keyed_tasks(work).items() if title in task.title)
    contents = marked(project.root, work, key, state)
    for path, content in contents.items():
        path.write_bytes(content)
    return keyed_tasks(project.read().work)[key]


def states(project):
    return {
        key: task.state if task.state.finished else OPEN for key, task in units(project.read().work).items()
    }


def check_the_edit(project, state, at_first):
    """`Roof` is done, and was open in `at_first`."""
    [key] = [key for key, now in states(project).items() if now is not at_first[key]]
    edit(project, "Roof", state)
    assert states(project) == at_first | {key: state}
    assert project.read().problems == () and not project.read().work.is_partial


@pytest.mark.parametrize("state", [OPEN, CANCELLED])
@pytest.mark.parametrize("name", MARKDOWN)
def test_in_markdown_only_that_task_changes(project, name, state):
    project.write(*MARKDOWN[name][:2])
    at_first, (work, roof) = states(project), find(project, "Roof")
    obey(project, MARKDOWN[name][0], roof, marking_for(work, roof).done, "en")
    check_the_edit(project, state, at_first)


@pytest.mark.parametrize("name", MARKDOWN)
def test_an_open_task_is_cancelled_too(project, name):
    project.write(*MARKDOWN[name][:2])
    assert edit(project, "Roof", CANCELLED).state is CANCELLED
    assert ["Door" in task.title for task in ready_units(project.read().work).values()] == [True]


@pytest.mark.parametrize("state", [OPEN, CANCELLED])
@pytest.mark.parametrize("workflow", [name for name in RECORDS if name != "Beads"])
def test_in_a_list_of_records_only_that_task_changes(project, workflow, state):
    def save(status):
        tasks = [
            {"id": str(number), "title": title, "status": it}
            | ({"passes": it == "done"} if workflow == "Ralph" else {})
            for number, (title, it) in enumerate({"Base": "done", "Roof": status, "Door": "done"}.items(), 1)
        ]
        for name, text in RECORDS[workflow](tasks).items():
            project.write(name, text)

    save("pending")
    at_first = states(project)
    save("done")
    check_the_edit(project, state, at_first)


@pytest.mark.parametrize(
    ("before", "state", "after"),
    [
        (
            "## Task 1: Roof\n- [x] a\n- [-] b\n- [X] c\n",
            OPEN,
            "## Task 1: Roof\n- [ ] a\n- [-] b\n- [ ] c\n",
        ),
        ("## Task 1: Roof\n- [x] a\n- [ ] b\n", CANCELLED, "## Task 1: Roof\n- [-] a\n- [-] b\n"),
        ("## Task 1: Roof ✅\nFelt.\n", OPEN, "## Task 1: Roof\nFelt.\n"),
        ("## Task 1: Roof ✅\nFelt.\n", CANCELLED, "## Task 1: Roof (cancelled)\nFelt.\n"),
        ("## Task 1: Roof\nWhen done.\n", CANCELLED, "## Task 1: Roof (cancelled)\nWhen done.\n"),
        ("- [x] Shed\n  - [x] Roof\n  - [x] b\n", OPEN, "- [ ] Shed\n  - [ ] Roof\n  - [x] b\n"),
        ("- [x] Shed\n  - [x] Roof\n  - [x] b\n", CANCELLED, "- [x] Shed\n  - [-] Roof\n  - [x] b\n"),
        ("- [ ] Shed\n  - [ ] Roof\n", CANCELLED, "- [-] Shed\n  - [-] Roof\n"),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_steps_and_parents_go_with_it_and_every_other_byte_stays(
    project, before, state, after, encoding, newline
):
    def saved(text):
        return f"{text}## Task 2: Door\n- [ ] a\n".replace("\n", newline).encode(encoding)

    path = project.write("TODO.md", saved(before))
    assert edit(project, "Roof", state).state is state
    assert path.read_bytes() == saved(after)


def test_where_a_dash_does_not_cancel_the_task_loses_its_box(project):
    path = project.write(".kiro/specs/shed/tasks.md", "- [x] 1. Roof\n- [ ] 2. Door\n")
    edit(project, "Roof", CANCELLED)
    assert path.read_text() == "- ~~1. Roof~~ (cancelled)\n- [ ] 2. Door\n"


def test_a_draft_is_edited_and_the_file_is_not(project):
    path = project.write("TODO.md", "- [x] Roof\n")
    work = project.read().work
    [key] = units(work)
    draft = {path: b"# Shed\n- [x] Roof\n"}
    assert marked(project.root, work, key, OPEN, draft) == {path: b"# Shed\n- [ ] Roof\n"}
    assert path.read_text() == "- [x] Roof\n"


def test_beads_is_changed_only_through_the_agent(project):
    issue = {"id": "shed-a3f", "title": "Roof", "status": "closed"}
    project.write(".beads/issues.jsonl", json.dumps(issue))
    work = project.read().work
    [(key, roof)] = units(work).items()
    assert marked(project.root, work, key, OPEN) is None
    assert str(request_for(work, roof, OPEN)) == "Open task shed-a3f in Beads again: run `bd reopen <id>`."
    assert "bd close <id> -r cancelled" in str(request_for(work, roof, CANCELLED))
    project.write(".beads/issues.jsonl", json.dumps(issue | {"close_reason": "cancelled"}))
    assert project.read().todo.tasks[0].state is CANCELLED


def test_a_tools_records_are_told_from_its_settings():
    records = [
        ".beads/issues.jsonl",
        "app/.beads/interactions.jsonl",
        ".beads/embeddeddolt/a/b",
        ".beads/beads.db",
    ]
    others = [".beads/config.yaml", ".beads/hooks/pre-commit", "my.beads/a.jsonl", "TODO.md"]
    assert list(filter(is_tool_record, records + others)) == records
