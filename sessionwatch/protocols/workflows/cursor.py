"""Cursor's plans, which keep their tasks under `todos` in the YAML header."""

from pathlib import Path

from sessionwatch.bridge.store import table
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.formats.protocol import Parsed
from sessionwatch.protocols.workflows.data import BadData, line_of, load_yaml, names, split_header, words
from sessionwatch.protocols.workflows.records import Records, TaskRecord, objects, parse_records, state_of


def read(project: Project, path: Path) -> Parsed | None:
    """A plan with no `todos` is left to the Markdown reader."""
    return project.parse(path, _parse)


def _parse(source: Source) -> Parsed | None:
    return parse_records(source, _todos)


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
