"""The lists that are one JSON or YAML file: those of Cursor, Ralph, BMAD and Task Master.

Each has a `read_` function for the table, a `Marking`, and a function that yields its records.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sessionwatch.model.progress import Marking
from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import Message, msg, pattern
from sessionwatch.state import number, string, table
from sessionwatch.tasks.checklist.plan import Parsed
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import Source
from sessionwatch.tasks.markdown.data import (
    BadData,
    line_of,
    load_json,
    load_yaml,
    names,
    paragraphs,
    split_header,
    words,
)
from sessionwatch.tasks.workflows.records import (
    Records,
    TaskRecord,
    hold_in,
    objects,
    parse_records,
    state_of,
)

_RALPH_MARKING = Marking(
    msg("set its `{field}` to `{value}`", field="passes", value="true"),
    msg("put `Needs you: <one question>` in its `notes`"),
    msg("add that task's id to its `{field}` list", field="dependsOn"),
    open_status="open",
)
_BY_STATUS = _RALPH_MARKING._replace(done=msg("set its `{field}` to `{value}`", field="status", value="done"))

# Task Master.
STATE = ".taskmaster/state.json"
_PRIORITIES = {"critical": 0, "high": 1, "low": 3}
_MEDIUM = 2

_BMAD_ORDER = {"in-progress": 0, "contexted": 0, "review": 1, "ready-for-dev": 2, "drafted": 2}
"""The order in which BMAD takes stories, wherever they stand. The backlog comes last."""
_EPIC = pattern(r"epic-(\w+)")
_STORY = pattern(r"([0-9]+[a-z]?)-([0-9]+[a-z]?)-(.+)")
# BMAD's own statuses have none for blocked, and its stories have no dependencies.
# Its build step stops at `review`, and its code review sets `done`.
_BMAD_MARKING = Marking(
    msg("review it, and then change the word after its name to `done`; do not leave it at `review`"),
    open_status="backlog",
)

# Cursor has no status for blocked.
_CURSOR_MARKING = Marking(
    msg("set its `{field}` to `{value}`", field="status", value="completed"),
    None,
    msg("add that task's id to its `{field}` list", field="dependencies"),
    open_status="pending",
)


def read_cursor(project: Project, path: Path) -> Parsed | None:
    """The `todos` in a Cursor plan's YAML header. A plan with none is left to the Markdown reader."""
    return project.parse(path, _parse_cursor)


def _parse_cursor(source: Source) -> Parsed | None:
    return parse_records(source, _CURSOR_MARKING, _todos)


def _todos(source: Source) -> Records | None:
    pieces = split_header(source) if "todos:" in source.text else None
    todos = table(load_yaml(pieces[0])).get("todos") if pieces else None
    if not (todos and isinstance(todos, list)):
        return None
    return (todo if isinstance(todo, BadData) else _cursor_record(todo) for todo in objects(todos))


def _cursor_record(todo: dict[str, object]) -> TaskRecord:
    return TaskRecord(
        words(todo.get("id")),
        words(todo.get("content")),
        state_of(todo.get("status")),
        line_of(todo),
        needs=tuple(names(todo.get("dependencies"))),
    )


def read_ralph(project: Project, path: Path) -> Parsed | None:
    """Ralph's `prd.json`: stories that pass or do not, or that have a status."""
    return project.parse(path, _parse_ralph)


def _parse_ralph(source: Source) -> Parsed | None:
    return parse_records(source, _RALPH_MARKING if '"passes"' in source.text else _BY_STATUS, _stories)


def _stories(source: Source) -> Records | None:
    whole = table(load_json(source.text))
    stories = whole.get("userStories", whole.get("stories"))
    if not isinstance(stories, list):
        return None
    # The loop takes them by priority, the lowest number first.
    ordered = sorted(objects(stories), key=_priority)
    return (story if isinstance(story, BadData) else _ralph_record(story) for story in ordered)


def _priority(story: object) -> float:
    priority = number(table(story).get("priority"))
    return float("inf") if priority is None else priority


def _ralph_record(story: dict[str, object]) -> TaskRecord:
    key = words(story.get("id"))
    return TaskRecord(
        key,
        words(story.get("title") or story.get("description")),
        _state(story),
        line_of(story),
        key,
        paragraphs(*map(story.get, ("description", "acceptanceCriteria", "notes"))),
        needs=tuple(names(story.get("dependsOn") or story.get("dependencies"))),
        hold=hold_in(story.get("notes")),
    )


def _state(story: dict[str, object]) -> TaskState:
    """Where a story has both, only `passes` can say that it is done."""
    state = state_of(story.get("status"))
    if story.get("passes") is True and state is not TaskState.CANCELLED:
        return TaskState.DONE
    return TaskState.OPEN if "passes" in story and state is TaskState.DONE else state


def read_bmad(project: Project, path: Path) -> Parsed | None:
    """BMAD's `sprint-status.yaml`: stories, which count, under epics, which are groups."""
    return project.parse(path, _parse_bmad)


def _parse_bmad(source: Source) -> Parsed | None:
    return parse_records(source, _BMAD_MARKING, _sprint)


def _sprint(source: Source) -> Records | None:
    statuses = table(load_yaml(source.text)).get("development_status")
    return _bmad_records(statuses) if isinstance(statuses, dict) else None


def _bmad_records(statuses: dict[object, object]) -> Iterator[TaskRecord]:
    """An epic with no stories yet counts as one task, so that it is not left out of what remains."""
    epic = ""
    for name, status in statuses.items():
        key, line = words(name), line_of(name)
        said = words(table(status).get("status", status))
        state, rank = state_of(said), (_BMAD_ORDER.get(said, 3),)
        if found := _EPIC.fullmatch(key):
            epic = key
            yield TaskRecord(key, f"Epic {found[1]}", state, line, is_group=True, rank=(3,))
        elif found := _STORY.fullmatch(key):
            number, title = f"{found[1]}.{found[2]}", found[3].replace("-", " ")
            yield TaskRecord(key, title, state, line, number, parent=f"epic-{found[1]}", rank=rank)
        elif not key.endswith("-retrospective"):
            yield TaskRecord(key, key, state, line, parent=epic, rank=rank)


def _set_status(status: str) -> Message:
    """Its usual install has only MCP tools. Its command would update itself in the middle of the night."""
    return msg(
        "set its status to `{status}` with Task Master's `set_task_status` tool, or else `{command}`",
        status=status,
        command=f"TASKMASTER_SKIP_AUTO_UPDATE=1 task-master set-status --id=<id> --status={status}",
    )


# A note costs a call to a model, and a subtask cannot wait for a whole task. So both are said in the reply.
_TASK_MASTER_MARKING = Marking(
    _set_status("done"), None, None, _set_status("pending"), _set_status("cancelled"), open_status="pending"
)


def read_task_master(project: Project, path: Path) -> Parsed | None:
    """Task Master's `tasks.json`: a list for each tag, with subtasks and dependencies."""
    state = project.find(STATE)
    return project.parse(path, _parse_task_master, project.parse(state, _current_tag) if state else "")


def _current_tag(source: Source) -> str:
    with contextlib.suppress(BadData):
        return string(table(load_json(source.text)).get("currentTag"))
    return ""


def _parse_task_master(source: Source, tag: str) -> Parsed | None:
    return parse_records(source, _TASK_MASTER_MARKING, _tagged, tag)


def _tagged(source: Source, tag: str) -> Records | None:
    """The current tag's tasks. The older form has one list and no tags."""
    whole = table(load_json(source.text))
    holders = (whole.get(tag), whole.get("master"), whole, *whole.values())
    tasks = next((it for holder in holders if isinstance(it := table(holder).get("tasks"), list)), None)
    # Editors and build tools keep a `tasks.json` too, whose tasks have no status.
    if tasks is None or (tasks and not any("status" in table(task) for task in tasks)):
        return None
    records = list(_task_master_records(tasks))
    done = {it.key for it in records if isinstance(it, TaskRecord) and it.state is TaskState.DONE}
    # It never offers a task that needs a cancelled or missing one. For us those come after all the others.
    return (
        it if isinstance(it, BadData) or done.issuperset(it.needs) else replace(it, rank=(1, *it.rank[1:]))
        for it in records
    )


def _task_master_records(tasks: object) -> Iterator[TaskRecord | BadData]:
    """They are ranked as `task-master next` does it: a begun task's subtasks first, then by `_urgency`."""
    for task in objects(tasks):
        if isinstance(task, BadData):
            yield task
            continue
        is_in_review, is_begun = (task.get("status") == status for status in ("review", "in-progress"))
        parent = replace(_task_master_record(task), rank=(is_in_review, 1, *_urgency(task, task)))
        # Once a task is begun, its subtasks are offered whatever the task itself depends on.
        yield replace(parent, needs=()) if is_begun and task.get("subtasks") else parent
        for subtask in objects(task.get("subtasks"), parent.line):
            if isinstance(subtask, BadData):
                yield subtask
                continue
            priority, needs, number = _urgency(subtask, task)
            is_held = is_in_review or subtask.get("status") == "review"
            turn = (0, priority, needs, parent.rank[-1]) if is_begun else (*parent.rank[1:], priority, needs)
            record = _task_master_record(subtask, parent.key)
            # Finishing a task leaves its subtasks as they were.
            is_left_over = parent.state.finished and not record.state.finished
            yield replace(record, rank=(is_held, *turn, number), is_optional=is_left_over)


def _urgency(task: dict[str, object], parent: dict[str, object]) -> tuple[int, int, int]:
    """The highest priority, then the fewest dependencies, then the lowest id."""
    priority = _PRIORITIES.get(words(task.get("priority") or parent.get("priority")), _MEDIUM)
    key = words(task.get("id"))[:9]
    return priority, len(names(task.get("dependencies"))), int(key) if key.isdecimal() else 0


def _task_master_record(task: dict[str, object], parent: str = "") -> TaskRecord:
    def full_id(name: str) -> str:
        """Among subtasks, a bare number means a sibling."""
        return f"{parent}.{name}" if parent and name and "." not in name else name

    key = full_id(words(task.get("id")))
    return TaskRecord(
        key,
        words(task.get("title")),
        state_of(task.get("status")),
        line_of(task),
        key,
        paragraphs(*map(task.get, ("description", "details", "testStrategy"))),
        parent,
        tuple(map(full_id, names(task.get("dependencies")))),
    )
