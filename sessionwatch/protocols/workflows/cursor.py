"""Cursor's plans, which keep their tasks under `todos` in the YAML header."""

from pathlib import Path

from sessionwatch.bridge.store import table
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import msg
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import BadData, line_of, load_yaml, names, split_header, words
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import Records, TaskRecord, objects, parse_records, state_of

# Cursor has no status for blocked.
_MARKING = Marking(
    msg("set its `{field}` to `{value}`", field="status", value="completed"),
    None,
    msg("add that task's id to its `{field}` list", field="dependencies"),
)


def read(project: Project, path: Path) -> Parsed | None:
    """A plan with no `todos` is left to the Markdown reader."""
    return project.parse(path, _parse)


def _parse(source: Source) -> Parsed | None:
    return parse_records(source, _MARKING, _todos)


def _todos(source: Source) -> Records | None:
    pieces = split_header(source) if "todos:" in source.text else None
    todos = table(load_yaml(pieces[0])).get("todos") if pieces else None
    if not (todos and isinstance(todos, list)):
        return None
    return (todo if isinstance(todo, BadData) else _record(todo) for todo in objects(todos))


def _record(todo: dict[str, object]) -> TaskRecord:
    return TaskRecord(
        words(todo.get("id")),
        words(todo.get("content")),
        state_of(todo.get("status")),
        line_of(todo),
        needs=tuple(names(todo.get("dependencies"))),
    )
