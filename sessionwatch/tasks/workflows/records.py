"""From flat records to a tree of tasks, for every list that is not one Markdown file.

A reader makes a `TaskRecord` of each entry. It gives them to `parse_records` if the list is one file, and
goes through `read_folder` if it is made of many.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

from sessionwatch.model.progress import Document, Marking
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Message, Problem, msg, shorten
from sessionwatch.model.waits import Waits
from sessionwatch.tasks.checklist.holds import (
    NO_HOLD,
    Hold,
    TaskIndex,
    may_hold,
    names_no_task,
    read_hold,
    split_hold,
    with_questions,
)
from sessionwatch.tasks.checklist.marks import word_state
from sessionwatch.tasks.checklist.nodes import group_state
from sessionwatch.tasks.checklist.plan import Parsed
from sessionwatch.tasks.files.project import Project, modified
from sessionwatch.tasks.files.source import MAX_BYTES, MAX_PROBLEMS, Finding, Source, load_source, shown_name
from sessionwatch.tasks.markdown.blocks import split_blocks
from sessionwatch.tasks.markdown.data import MAX_DETAIL, BadData, line_of, paragraphs, words
from sessionwatch.tasks.markdown.outline import document_of

MAX_DEPTH = 64
MAX_RECORDS = 50_000

_STATES = {
    "closed": TaskState.DONE,
    "review": TaskState.ACTIVE,
    "hooked": TaskState.ACTIVE,
    "deferred": TaskState.BLOCKED,
    "awaiting operator": TaskState.BLOCKED,
    "on hold": TaskState.BLOCKED,
    "won't do": TaskState.CANCELLED,
}

Piece = TypeVar("Piece")

MAX_FILES = 2000
MAX_FOLDER_BYTES = 2 * MAX_BYTES
LATEST_FILES = 4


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
    rank: tuple[int, ...] = ()
    """See `Task.rank`. Give one to every record or to none."""
    is_optional: bool = False
    hold: Hold = NO_HOLD
    """What its notes say holds it up. See `hold_in`."""


Records = Iterable[TaskRecord | BadData]
"""A BadData among them stands for one that could not be read."""


def state_of(status: object) -> TaskState:
    """A status that is not understood is never taken for done."""
    return known_state(status) or TaskState.OPEN


def known_state(status: object) -> TaskState | None:
    said = words(status).lower().replace("-", " ").replace("_", " ")
    return _STATES.get(said) or word_state(said)


def hold_in(notes: object) -> Hold:
    """The question or the wait in a record's notes, to which an agent appends."""
    text = "\n".join(it for it in (notes if isinstance(notes, list) else [notes]) if isinstance(it, str))
    if not may_hold(text := text[-MAX_DETAIL:]):
        return NO_HOLD
    # In JSON, it is as often added to the last line as put on a new one.
    lines = [part for line in paragraphs(text).split("\n") for part in dict.fromkeys(split_hold(line))]
    return read_hold(split_blocks(lines)[0])


def objects(listed: object, line: int = 1) -> Iterator[dict[str, object] | BadData]:
    """A list's members. Anything else where a task belongs is reported, at the line of the one before."""
    for item in listed if isinstance(listed, list) else [None] * bool(listed):
        line = line_of(item, line) if isinstance(item, dict | str) else line
        yield item if isinstance(item, dict) else BadData(line, msg("An entry here is not a task"))


def parse_records(
    source: Source, marking: Marking, read: Callable[..., Records | None], *arguments: object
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
    document = replace(document_of(source), tasks=tasks, is_partial=bool(unread), marking=marking)
    return Parsed(with_questions(document, ()), source.problems(findings))


def too_many() -> Message:
    return msg("The list is too long, so the rest of it is not read")


def build_tree(records: list[TaskRecord]) -> tuple[tuple[Task, ...], list[tuple[TaskRecord, Message]]]:
    """Every record becomes a task, whatever it says of its parent. A dependency that is gone is over."""
    by_key: dict[str, TaskRecord] = {}
    faults = []
    for record in records:
        if record.key and by_key.setdefault(record.key, record) is not record:
            faults.append((record, msg("Duplicate id {id}", id=shorten(record.id or record.key))))
    index = TaskIndex(records)
    children: dict[TaskRecord | None, list[TaskRecord]] = {}
    needs: dict[TaskRecord, Iterable[TaskRecord]] = {}
    unknown: dict[TaskRecord, list[str]] = {}
    for record in records:
        children.setdefault(by_key.get(record.parent), []).append(record)
        if (record.needs or record.hold.waits) and not record.state.finished:
            named = {said: index.named(said) for said in record.hold.waits}
            needs[record] = filter(None, chain(map(by_key.get, record.needs), *named.values()))
            unknown[record] = [said for said, found in named.items() if not found and names_no_task(said)]

    def is_over(record: TaskRecord) -> bool:
        """As `Task.is_over`."""
        parts = children.get(record, ()) if record.state is not TaskState.BLOCKED else ()
        return record.state.finished or (bool(parts) and all(it.state.finished for it in parts))

    waits = Waits(needs.items(), is_over)
    placed: set[TaskRecord] = set()

    def task(record: TaskRecord, depth: int) -> Task:
        placed.add(record)
        below = children.get(record, ()) if depth < MAX_DEPTH else ()
        tasks = tuple(task(child, depth + 1) for child in below if child not in placed)
        is_group = record.is_group and bool(tasks)
        question = None if record.state.finished else record.hold.question
        state = TaskState.BLOCKED if question or unknown.get(record) else record.state
        return Task(
            record.title or record.key,
            group_state(tasks) if is_group else state,
            record.line,
            record.id or None if record.title else None,
            children=tasks,
            is_group=is_group,
            detail=record.detail,
            waits_for=(*waits.titles(record), *unknown.get(record, ())),
            question=question,
            rank=record.rank,
            is_optional=record.is_optional,
            path=record.path,
        )

    # After the true roots come those that lie too deep, or are their own ancestors.
    roots = tuple(task(record, 1) for record in (*children.get(None, ()), *records) if record not in placed)
    return roots, [*faults, *waits.circles()]


def read_folder(
    project: Project,
    folder: Path,
    files: list[Path],
    parse: Callable[[Source], Piece],
    join: Callable[..., tuple[tuple[Task, ...], Iterable[Problem], bool]],
    marking: Marking,
    *arguments: object,
) -> Parsed | None:
    """Parses only the files that changed.

    `join(pieces by path, *arguments)` gives the tasks, the problems, and whether work is left out.
    """
    versions = [(path, project.version(path)) for path in files[:MAX_FILES]]
    project.sources.update(files[:MAX_FILES])
    kept: dict[Path, tuple[object, Piece, tuple[Problem, ...]]] = project.remember(
        (parse, folder), None, dict
    )

    def build() -> Parsed | None:
        earlier, room = kept.copy(), MAX_FOLDER_BYTES
        kept.clear()
        for path, version in versions:
            if (room := room - _size(path)) < 0:
                break
            if path in earlier and earlier[path][0] == version:
                kept[path] = earlier[path]
            else:
                source = load_source(path, project.root, project.contents.get(path))
                kept[path] = version, parse(source), source.notices
        tasks, found, is_partial = join({path: piece for path, (_, piece, _) in kept.items()}, *arguments)
        name, is_cut = shown_name(folder, project.root), len(kept) < len(files)
        problems = (*[Problem(name, 1, too_many())] * is_cut, *found)[:MAX_PROBLEMS]
        if not (tasks or problems):
            return None
        latest = tuple(sorted(kept, key=modified, reverse=True)[:LATEST_FILES])
        at = max(map(modified, latest), default=0.0)
        document = Document(name, folder, at, tasks=tasks, is_partial=is_partial or is_cut, parts=latest)
        notices = tuple(notice for *_, own in kept.values() for notice in own)[:MAX_PROBLEMS]
        lists = (piece.document for _, piece, _ in kept.values() if isinstance(piece, Parsed))
        hidden = tuple(problem for it in lists if it for problem in it.hidden)[:MAX_PROBLEMS]
        document = replace(document, marking=marking, notices=notices, hidden=hidden)
        return Parsed(with_questions(document, ()), problems)

    return project.remember((join, folder), (versions, len(files), marking, arguments), build)


def _size(path: Path) -> int:
    """0 for one that will not be read."""
    try:
        size = os.path.getsize(path)
    except OSError:
        return 0
    return size if size <= MAX_BYTES else 0
