"""Lists in one JSON or YAML file."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sessionwatch.model.progress import Marking
from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import msg, pattern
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

# SEAM Ralph's `prd.json`: stories that pass or do not, or that have a status.

_RALPH_MARKING = Marking(
    msg("set its `{field}` to `{value}`", field="passes", value="true"),
    msg("put `Needs you: <one question>` in its `notes`"),
    msg("add that task's id to its `{field}` list", field="dependsOn"),
)
_BY_STATUS = _RALPH_MARKING._replace(done=msg("set its `{field}` to `{value}`", field="status", value="done"))


def read_ralph(project: Project, path: Path) -> Parsed | None:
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
    if story.get("passes") is True:
        return TaskState.DONE
    state = state_of(story.get("status"))
    return TaskState.OPEN if "passes" in story and state is TaskState.DONE else state


# SEAM Task Master's `tasks.json`: a list for each tag, with subtasks and dependencies.

STATE = ".taskmaster/state.json"
# Its commands that add a note call a model, so a question is asked in the reply.
_TASK_MASTER_MARKING = Marking(
    msg("run `{command}`", command="task-master set-status --id=<id> --status=done"),
    msg(
        "run `{command}` and ask in your reply",
        command="task-master set-status --id=<id> --status=deferred",
    ),
    msg("run `{command}`", command="task-master add-dependency --id=<id> --depends-on=<other>"),
)


def read_task_master(project: Project, path: Path) -> Parsed | None:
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
    return _task_master_records(tasks)


def _task_master_records(tasks: object, parent: TaskRecord | None = None) -> Iterator[TaskRecord | BadData]:
    def full_id(name: str) -> str:
        """Among subtasks, a bare number means a sibling."""
        return f"{parent.key}.{name}" if parent and name and "." not in name else name

    for task in objects(tasks, parent.line if parent else 1):
        if isinstance(task, BadData):
            yield task
            continue
        key = full_id(words(task.get("id")))
        record = TaskRecord(
            key,
            words(task.get("title")),
            state_of(task.get("status")),
            line_of(task),
            key,
            paragraphs(*map(task.get, ("description", "details", "testStrategy"))),
            parent.key if parent else "",
            tuple(map(full_id, names(task.get("dependencies")))),
        )
        yield record
        if parent is None:
            yield from _task_master_records(task.get("subtasks"), record)


# SEAM BMAD's `sprint-status.yaml`: stories, which count, under epics, which are groups.

_READY = ("ready-for-dev", "drafted")
_EPIC = pattern(r"epic-(\w+)")
_STORY = pattern(r"([0-9]+[a-z]?)-([0-9]+[a-z]?)-(.+)")
# BMAD's own statuses have none for blocked, and its stories have no dependencies.
_BMAD_MARKING = Marking(msg("set its `{field}` to `{value}`", field="status", value="done"))


def read_bmad(project: Project, path: Path) -> Parsed | None:
    return project.parse(path, _parse_bmad)


def _parse_bmad(source: Source) -> Parsed | None:
    return parse_records(source, _BMAD_MARKING, _sprint)


def _sprint(source: Source) -> Records | None:
    statuses = table(load_yaml(source.text)).get("development_status")
    if not isinstance(statuses, dict):
        return None
    # BMAD takes a story that is ready before one in the backlog, wherever they stand.
    said = {words(name): words(table(status).get("status", status)) for name, status in statuses.items()}
    records = list(_bmad_records(statuses))
    next_epic = next((it.parent for it in records if said[it.key] in _READY), None)
    return sorted(
        (replace(it, stated=TaskState.ACTIVE) if it.key == next_epic else it for it in records),
        key=lambda it: it.parent == next_epic and said[it.key] == "backlog",
    )


def _bmad_records(statuses: dict[object, object]) -> Iterator[TaskRecord]:
    """An epic with no stories yet counts as one task, so that it is not left out of what remains."""
    epic = ""
    for name, status in statuses.items():
        key, line = words(name), line_of(name)
        state = state_of(table(status).get("status", status))
        if found := _EPIC.fullmatch(key):
            epic = key
            yield TaskRecord(key, f"Epic {found[1]}", state, line, is_group=True)
        elif found := _STORY.fullmatch(key):
            number, title = f"{found[1]}.{found[2]}", found[3].replace("-", " ")
            yield TaskRecord(key, title, state, line, number, parent=f"epic-{found[1]}")
        elif not key.endswith("-retrospective"):
            yield TaskRecord(key, key, state, line, parent=epic)


# SEAM Cursor's plans, which keep their tasks under `todos` in the YAML header.

# Cursor has no status for blocked.
_CURSOR_MARKING = Marking(
    msg("set its `{field}` to `{value}`", field="status", value="completed"),
    None,
    msg("add that task's id to its `{field}` list", field="dependencies"),
)


def read_cursor(project: Project, path: Path) -> Parsed | None:
    """A plan with no `todos` is left to the Markdown reader."""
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
