"""Ralph's `prd.json`: user stories that pass or do not."""

from pathlib import Path

from sessionwatch.bridge.store import number, table
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import msg
from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task, TaskState
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import BadData, line_of, load_json, names, paragraphs, words
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import Records, TaskRecord, objects, parse_records


def read(project: Project, path: Path) -> Parsed | None:
    return project.parse(path, _parse)


def marking(document: Document, task: Task) -> Marking:
    return Marking(
        msg("set its `{field}` to `{value}`", field="passes", value="true"),
        msg("put `Needs you: <one question>` in its `notes`"),
        msg("add that task's id to its `{field}` list", field="dependsOn"),
    )


def _parse(source: Source) -> Parsed | None:
    return parse_records(source, "ralph", _stories)


def _stories(source: Source) -> Records | None:
    stories = table(load_json(source.text)).get("userStories")
    if not isinstance(stories, list):
        return None
    # The loop takes them by priority, the lowest number first.
    ordered = sorted(objects(stories), key=_priority)
    return (story if isinstance(story, BadData) else _record(story) for story in ordered)


def _priority(story: object) -> float:
    priority = number(table(story).get("priority"))
    return float("inf") if priority is None else priority


def _record(story: dict[str, object]) -> TaskRecord:
    key = words(story.get("id"))
    return TaskRecord(
        key,
        words(story.get("title") or story.get("description")),
        TaskState.DONE if story.get("passes") is True else TaskState.OPEN,
        line_of(story),
        key,
        paragraphs(*map(story.get, ("description", "acceptanceCriteria", "notes"))),
        needs=tuple(names(story.get("dependsOn") or story.get("dependencies"))),
    )
