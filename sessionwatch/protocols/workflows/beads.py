"""Beads' `issues.jsonl`: an issue on each line."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge.store import number, table, tables
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import Message, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import MAX_NAMES, BadData, load_json, paragraphs, words
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import Records, TaskRecord, parse_records, state_of

_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_USUAL_PRIORITY = 2
_NO_ISSUE = msg("An entry here is not a task")


class Issue(NamedTuple):
    record: TaskRecord
    priority: float
    is_work: bool
    """Not deleted, a standing note, a template or a passing message."""


Rows = dict[str, Issue | Message | None]
"""What each line of the file was read as: an issue, a fault, or nothing that concerns us."""


def read(project: Project, path: Path) -> Parsed | None:
    # The file holds every issue that there ever was, and a change touches one line of it.
    known: Rows = project.remember(("issues", path), None, dict)
    return project.parse(path, _parse, known)


def marking(document: Document, task: Task) -> Marking:
    return Marking(
        msg("run `{command}`", command="bd close <id>"),
        msg("run `{command}`", command='bd update <id> -s blocked --append-notes "Needs you: <question>"'),
        msg("run `{command}`", command="bd dep add <id> <other>"),
    )


def _parse(source: Source, known: Rows) -> Parsed | None:
    return parse_records(source, "beads", _issues, known)


def _issues(source: Source, known: Rows) -> Records | None:
    rows, earlier = source.text.split("\n"), known.copy()
    known.clear()
    issues: dict[str, Issue] = {}
    unread = []
    for line, row in enumerate(rows, 1):
        found = known[row] = earlier[row] if row in earlier else _read_row(row)
        if isinstance(found, Issue):
            # After a merge, an issue may be there twice.
            issues[found.record.key] = found._replace(record=replace(found.record, line=line))
        elif found:
            unread.append(BadData(line, found))
    if not issues and _NO_ISSUE in known.values():
        return None
    ordered = sorted(issues.values(), key=lambda issue: issue.priority)
    return [*unread, *(issue.record for issue in ordered if issue.is_work)]


def _read_row(row: str) -> Issue | Message | None:
    if not row.strip():
        return None
    try:
        issue = table(load_json(row))
    except BadData:
        return msg("This line is not valid JSON")
    key = words(issue.get("id"))
    if not (key and "title" in issue):
        return _NO_ISSUE if issue.get("_type", "issue") == "issue" else None
    dependencies = tables(issue.get("dependencies"))[:MAX_NAMES]
    links = [(it.get("type"), words(it.get("depends_on_id"))) for it in dependencies]
    record = TaskRecord(
        key,
        words(issue["title"]),
        state_of(issue.get("status")),
        1,
        key,
        paragraphs(*map(issue.get, ("description", "acceptance_criteria", "notes"))),
        next((other for kind, other in links if kind == "parent-child"), ""),
        tuple(other for kind, other in links if kind in _BLOCKING),
    )
    priority = number(issue.get("priority"))
    is_aside = any(map(issue.get, ("deleted_at", "is_template", "ephemeral")))
    is_work = not is_aside and issue.get("status") not in ("tombstone", "pinned")
    return Issue(record, _USUAL_PRIORITY if priority is None else priority, is_work)
