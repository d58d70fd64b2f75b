"""Task Master's `tasks.json`: a list for each tag, with subtasks and dependencies."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from sessionwatch.bridge.store import string, table
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import msg
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import BadData, line_of, load_json, names, paragraphs, words
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import Records, TaskRecord, objects, parse_records, state_of

STATE = ".taskmaster/state.json"
# Its commands that add a note call a model, so a question is asked in the reply.
_MARKING = Marking(
    msg("run `{command}`", command="task-master set-status --id=<id> --status=done"),
    msg(
        "run `{command}` and ask in your reply",
        command="task-master set-status --id=<id> --status=deferred",
    ),
    msg("run `{command}`", command="task-master add-dependency --id=<id> --depends-on=<other>"),
)


def read(project: Project, path: Path) -> Parsed | None:
    state = project.find(STATE)
    return project.parse(path, _parse, project.parse(state, _current_tag) if state else "")


def _current_tag(source: Source) -> str:
    with contextlib.suppress(BadData):
        return string(table(load_json(source.text)).get("currentTag"))
    return ""


def _parse(source: Source, tag: str) -> Parsed | None:
    return parse_records(source, _MARKING, _tagged, tag)


def _tagged(source: Source, tag: str) -> Records | None:
    """The current tag's tasks. The older form has one list and no tags."""
    whole = table(load_json(source.text))
    holders = (whole.get(tag), whole.get("master"), whole, *whole.values())
    tasks = next((it for holder in holders if isinstance(it := table(holder).get("tasks"), list)), None)
    # Editors and build tools keep a `tasks.json` too, whose tasks have no status.
    if tasks is None or (tasks and not any("status" in table(task) for task in tasks)):
        return None
    return _records(tasks)


def _records(tasks: object, parent: TaskRecord | None = None) -> Iterator[TaskRecord | BadData]:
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
            yield from _records(task.get("subtasks"), record)
