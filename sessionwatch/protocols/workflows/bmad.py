"""BMAD's `sprint-status.yaml`: stories, which count, under epics, which are groups."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sessionwatch.bridge.store import table
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import line_of, load_yaml, words
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import Records, TaskRecord, parse_records, state_of

_READY = ("ready-for-dev", "drafted")
_EPIC = pattern(r"epic-(\w+)")
_STORY = pattern(r"([0-9]+[a-z]?)-([0-9]+[a-z]?)-(.+)")
# BMAD's own statuses have none for blocked, and its stories have no dependencies.
_MARKING = Marking(msg("set its `{field}` to `{value}`", field="status", value="done"))


def read(project: Project, path: Path) -> Parsed | None:
    return project.parse(path, _parse)


def _parse(source: Source) -> Parsed | None:
    return parse_records(source, _MARKING, _sprint)


def _sprint(source: Source) -> Records | None:
    statuses = table(load_yaml(source.text)).get("development_status")
    if not isinstance(statuses, dict):
        return None
    # BMAD takes a story that is ready before one in the backlog, wherever they stand.
    said = {words(name): words(table(status).get("status", status)) for name, status in statuses.items()}
    records = list(_records(statuses))
    next_epic = next((it.parent for it in records if said[it.key] in _READY), None)
    return sorted(
        (replace(it, stated=TaskState.ACTIVE) if it.key == next_epic else it for it in records),
        key=lambda it: it.parent == next_epic and said[it.key] == "backlog",
    )


def _records(statuses: dict[object, object]) -> Iterator[TaskRecord]:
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
