"""Beads' `issues.jsonl`: an issue on each line."""

from pathlib import Path

from sessionwatch.bridge.store import number, table, tables
from sessionwatch.core.message import msg
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.formats.protocol import Parsed
from sessionwatch.protocols.workflows.data import MAX_NAMES, BadData, load_json, paragraphs, words
from sessionwatch.protocols.workflows.records import Records, TaskRecord, parse_records, state_of

_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_USUAL_PRIORITY = 2


def read(project: Project, path: Path) -> Parsed | None:
    return project.parse(path, _parse)


def _parse(source: Source) -> Parsed | None:
    return parse_records(source, _issues)


def _issues(source: Source) -> Records | None:
    issues: dict[str, tuple[int, dict[str, object]]] = {}
    unread, has_others = [], False
    for line, row in enumerate(source.text.split("\n"), 1):
        try:
            issue = table(load_json(row, line)) if row.strip() else None
        except BadData:
            unread.append(BadData(line, msg("This line is not valid JSON")))
            continue
        if issue and "title" in issue and (key := words(issue.get("id"))):
            issues[key] = line, issue  # after a merge, an issue may be there twice
        elif issue is not None and issue.get("_type", "issue") == "issue":
            has_others = True
            unread.append(BadData(line, msg("An entry here is not a task")))
    if has_others and not issues:
        return None
    ordered = sorted(issues.items(), key=lambda item: _priority(item[1][1]))
    return [*unread, *(_record(key, line, issue) for key, (line, issue) in ordered if _is_work(issue))]


def _priority(issue: dict[str, object]) -> float:
    priority = number(issue.get("priority"))
    return _USUAL_PRIORITY if priority is None else priority


def _is_work(issue: dict[str, object]) -> bool:
    """Not deleted, a standing note, a template or a passing message."""
    is_aside = any(map(issue.get, ("deleted_at", "is_template", "ephemeral")))
    return not is_aside and issue.get("status") not in ("tombstone", "pinned")


def _record(key: str, line: int, issue: dict[str, object]) -> TaskRecord:
    links = [
        (it.get("type"), words(it.get("depends_on_id")))
        for it in tables(issue.get("dependencies"))[:MAX_NAMES]
    ]
    return TaskRecord(
        key,
        words(issue["title"]),
        state_of(issue.get("status")),
        line,
        key,
        paragraphs(*map(issue.get, ("description", "acceptance_criteria", "notes"))),
        next((other for kind, other in links if kind == "parent-child"), ""),
        tuple(other for kind, other in links if kind in _BLOCKING),
    )
