"""Backlog.md: one file for each task, with its status in the YAML header."""

import re
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge.store import table
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import (
    BadData,
    line_of,
    load_yaml,
    names,
    paragraphs,
    split_header,
    words,
)
from sessionwatch.protocols.workflows.folders import read_folder
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import TaskRecord, build_tree, state_of

_TASK_FILE = pattern(r"[A-Za-z]+-[0-9][0-9.]* - ")
# Backlog.md accepts `assignee: @name`, which is not YAML.
_PEOPLE = pattern(r"(?m)^(assignee|reporter):.*")
_COMMENT_LINE = pattern(r"(?m)^<!--.*\n?")


class TaskFile(NamedTuple):
    file: str
    record: TaskRecord | None
    problems: tuple[Problem, ...]


def read(project: Project, path: Path) -> Parsed | None:
    return read_folder(project, path, project.files(path, ".md"), _parse, _join, "backlog")


def marking(document: Document, task: Task) -> Marking:
    return Marking(
        msg("run `{command}`", command="backlog task edit <id> -s Done"),
        msg("run `{command}`", command='backlog task edit <id> --append-notes "Needs you: <question>"'),
        msg("run `{command}`", command='backlog task edit <id> --append-notes "Waits for: <other>"'),
    )


def _parse(source: Source) -> TaskFile:
    try:
        record = _record(source) if source.is_readable else None
    except BadData as error:
        return TaskFile(source.file, None, source.problems([*source.findings, error.finding]))
    is_ours = record or not source.is_readable
    return TaskFile(source.file, record, source.problems(source.findings) if is_ours else ())


def _record(source: Source) -> TaskRecord | None:
    header, body = split_header(source) or ("", "")
    values = table(load_yaml(_PEOPLE.sub(r"\1:", header)))
    if "status" not in values:
        if _TASK_FILE.match(source.path.name):
            raise BadData(1, msg("A task's file needs a YAML header with its status"))
        return None
    shown = words(values.get("id"))
    return TaskRecord(
        _key(shown),
        words(values.get("title") or source.path.stem),
        state_of(values["status"]),
        line_of(values["status"]),
        shown,
        paragraphs(_COMMENT_LINE.sub("", body)),
        _key(words(values.get("parent_task_id"))),
        tuple(map(_key, names(values.get("dependencies")))),
        path=source.path,
    )


def _key(name: str) -> str:
    """`TASK-007.1`, `task-7.1` and `7.1` are one task."""
    numbers = re.findall("[0-9]+", name.rpartition("-")[2])
    return ".".join(number.zfill(9) for number in numbers) or name.lower()


def _join(files: dict[Path, TaskFile]) -> tuple[tuple[Task, ...], list[Problem], bool]:
    homes = {it.record: it.file for it in files.values() if it.record}
    tasks, faults = build_tree(sorted(homes, key=lambda record: record.key))
    problems = [problem for it in files.values() for problem in it.problems]
    problems += (Problem(homes[record], record.line, why) for record, why in faults)
    return tasks, problems, any(it.problems and not it.record for it in files.values())
