"""Ralph's `prd.json`: stories that pass or do not, or that have a status."""

from pathlib import Path

from sessionwatch.bridge.store import number, table
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import msg
from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import BadData, line_of, load_json, names, paragraphs, words
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import (
    Records,
    TaskRecord,
    hold_in,
    objects,
    parse_records,
    state_of,
)

_MARKING = Marking(
    msg("set its `{field}` to `{value}`", field="passes", value="true"),
    msg("put `Needs you: <one question>` in its `notes`"),
    msg("add that task's id to its `{field}` list", field="dependsOn"),
)
_BY_STATUS = _MARKING._replace(done=msg("set its `{field}` to `{value}`", field="status", value="done"))


def read(project: Project, path: Path) -> Parsed | None:
    return project.parse(path, _parse)


def _parse(source: Source) -> Parsed | None:
    return parse_records(source, _MARKING if '"passes"' in source.text else _BY_STATUS, _stories)


def _stories(source: Source) -> Records | None:
    whole = table(load_json(source.text))
    stories = whole.get("userStories", whole.get("stories"))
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
