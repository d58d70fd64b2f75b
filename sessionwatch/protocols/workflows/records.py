"""From the records of a JSON or YAML list to a tree of tasks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from sessionwatch.core.message import Message, msg
from sessionwatch.core.tasks import Task, TaskState
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.checklist.marks import word_state
from sessionwatch.protocols.parsing.checklist.nodes import group_state
from sessionwatch.protocols.parsing.page import document_of
from sessionwatch.protocols.workflows.data import BadData, line_of, words
from sessionwatch.protocols.workflows.parsed import Parsed

MAX_DEPTH = 64
MAX_RECORDS = 50_000

_STATES = {
    "closed": TaskState.DONE,
    "review": TaskState.ACTIVE,
    "hooked": TaskState.ACTIVE,
    "deferred": TaskState.BLOCKED,
    "on hold": TaskState.BLOCKED,
    "won't do": TaskState.CANCELLED,
}


@dataclass(frozen=True, slots=True, eq=False)
class TaskRecord:
    key: str
    """What other records call it; empty if nothing."""
    title: str
    state: TaskState
    line: int
    id: str | None = None
    """As shown."""
    detail: str = ""
    parent: str = ""
    needs: tuple[str, ...] = ()
    is_group: bool = False
    path: Path | None = None


Records = Iterable[TaskRecord | BadData]
"""A BadData among them stands for one that could not be read."""


def state_of(status: object) -> TaskState:
    """A status that is not understood is never taken for done."""
    said = words(status).lower()
    return _STATES.get(said) or word_state(said) or TaskState.OPEN


def objects(listed: object, line: int = 1) -> Iterator[dict[str, object] | BadData]:
    """A list's members. Anything else where a task belongs is reported, at the line of the one before."""
    for item in listed if isinstance(listed, list) else [None] * bool(listed):
        line = line_of(item, line) if isinstance(item, dict | str) else line
        yield item if isinstance(item, dict) else BadData(line, msg("An entry here is not a task"))


def parse_records(
    source: Source, reader: str, read: Callable[..., Records | None], *arguments: object
) -> Parsed | None:
    """`read(source, *arguments)` gives None for another format, and raises BadData for a broken file."""
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    try:
        found = read(source, *arguments)
    except BadData as error:
        found = [error]
    if found is None:
        return None
    records: list[TaskRecord] = []
    unread: list[Finding] = []
    for each in found:
        if len(records) + len(unread) == MAX_RECORDS:
            unread.append((records[-1].line if records else 1, too_many()))
            break
        if isinstance(each, BadData):
            unread.append(each.finding)
        else:
            records.append(each)
    tasks, faults = build_tree(records)
    findings = [*source.findings, *unread, *((record.line, why) for record, why in faults)]
    document = replace(
        document_of(source), tasks=tasks, is_partial=bool(unread), reader=f"workflows.{reader}"
    )
    return Parsed(document, source.problems(findings))


def too_many() -> Message:
    return msg("The list is too long, so the rest of it is not read")


def build_tree(records: list[TaskRecord]) -> tuple[tuple[Task, ...], list[tuple[TaskRecord, Message]]]:
    """Every record becomes a task, whatever it says of its parent. A dependency that is gone is over."""
    by_key: dict[str, TaskRecord] = {}
    faults = []
    for record in records:
        if record.key and by_key.setdefault(record.key, record) is not record:
            faults.append((record, msg("Duplicate id {id}", id=shorten(record.id or record.key))))
    needs = {
        record: [it for key in record.needs if (it := by_key.get(key)) and not it.state.finished]
        for record in records
        if record.needs and not record.state.finished
    }
    children: dict[TaskRecord | None, list[TaskRecord]] = {}
    for record in records:
        children.setdefault(by_key.get(record.parent), []).append(record)
    placed: set[TaskRecord] = set()

    def task(record: TaskRecord, depth: int) -> Task:
        placed.add(record)
        below = children.get(record, ()) if depth < MAX_DEPTH else ()
        tasks = tuple(task(child, depth + 1) for child in below if child not in placed)
        is_group = record.is_group and bool(tasks)
        return Task(
            record.title or record.key,
            group_state(tasks) if is_group else record.state,
            record.line,
            record.id or None if record.title else None,
            children=tasks,
            is_group=is_group,
            detail=record.detail,
            waits_for=tuple(it.title or it.key for it in needs.get(record, ())),
            path=record.path,
        )

    # After the true roots come those that lie too deep, or are their own ancestors.
    roots = tuple(task(record, 1) for record in (*children.get(None, ()), *records) if record not in placed)
    return roots, [*faults, *_circle(needs)]


def _circle(needs: dict[TaskRecord, list[TaskRecord]]) -> Iterator[tuple[TaskRecord, Message]]:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        members = error.args[1][::-1]
        ids = " → ".join(shorten(record.id or record.key) for record in members[:9])
        yield members[0], msg("Circular dependency: {ids}", ids=ids)
