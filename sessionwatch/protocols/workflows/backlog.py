"""Backlog.md: one file for each task, with its status in the YAML header."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge.store import table
from sessionwatch.core.marking import Marking
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import Task, TaskState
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
from sessionwatch.protocols.workflows.records import TaskRecord, build_tree, hold_in, known_state, state_of

MAX_HEADER_VALUES = 500
"""Far fewer than a lone file may have, because a folder holds up to 2,000 of them."""

_TASK_FILE = pattern(r"[A-Za-z]+-[0-9][0-9.]* - ")
# Backlog.md accepts `assignee: @name`, which is not YAML.
_PEOPLE = pattern(r"(?m)^(assignee|reporter):.*")
# Nor need the rest of its config be, since it reads that line by line.
_STATUSES = pattern(r"(?m)^statuses:.*(?:\n[ #\]-].*)*+")
_COMMENT_LINE = pattern(r"(?m)^<!--.*\n?")
_NOTES = pattern(r"(?m)^## (?:Implementation )?Notes *$")


class TaskFile(NamedTuple):
    file: str
    record: TaskRecord | None
    problems: tuple[Problem, ...]
    status: str = ""


def read(project: Project, path: Path) -> Parsed | None:
    """`path` is the folder of tasks. Finished ones may have been tidied away into `completed` beside it."""
    files = project.files(path, ".md")
    if path.name.lower() == "tasks" and (completed := project.find("completed", path.parent)):
        files = [*files, *project.files(completed, ".md")]
    config = project.find("backlog.config.yml") or project.find("config.yml", path.parent)
    statuses, faults = project.parse(config, _statuses) if config else ((), ())
    return read_folder(project, path, files, _parse, _join, _marking(statuses), statuses, faults, path)


def _statuses(source: Source) -> tuple[tuple[str, ...], tuple[Problem, ...]]:
    """Up to the one that means done: the last, unless that is plainly something else, such as `Blocked`."""
    found = _STATUSES.search(source.text)
    if found is None:
        return (), () if source.is_readable else source.problems(source.findings)
    try:
        in_place = "\n" * source.text.count("\n", 0, found.start()) + found[0]
        listed = names(table(load_yaml(in_place)).get("statuses"))
    except BadData as error:
        return (), source.problems([error.finding])
    while listed and known_state(listed[-1]) not in (None, TaskState.DONE):
        listed.pop()
    return tuple(listed) if listed[1:] else (), ()


def _marking(statuses: tuple[str, ...]) -> Marking:
    """A project names its own statuses, so only a word that we know is typed."""
    last = statuses[-1] if statuses else "Done"
    if last.isascii() and last.isalpha() and known_state(last) is TaskState.DONE:
        done = msg("run `{command}`", command=f"backlog task edit <id> -s {last}")
    else:
        done = msg("run `backlog task edit <id> -s` with the project's status for finished work")
    return Marking(
        done,
        msg("run `{command}`", command='backlog task edit <id> --append-notes "Needs you: <question>"'),
        msg("append `Waits for: <id>` the same way"),
    )


def _parse(source: Source) -> TaskFile:
    try:
        record, status = _record(source) if source.is_readable else (None, "")
    except BadData as error:
        return TaskFile(source.file, None, source.problems([*source.findings, error.finding]))
    is_ours = record or not source.is_readable
    return TaskFile(source.file, record, source.problems(source.findings) if is_ours else (), status)


def _record(source: Source) -> tuple[TaskRecord | None, str]:
    header, body = split_header(source) or ("", "")
    values = table(load_yaml(_PEOPLE.sub(r"\1:", header), MAX_HEADER_VALUES))
    if "status" not in values:
        if _TASK_FILE.match(source.path.name):
            raise BadData(1, msg("A task's file needs a YAML header with its status"))
        return None, ""
    body = _COMMENT_LINE.sub("", body)
    shown = words(values.get("id"))
    record = TaskRecord(
        _key(shown),
        words(values.get("title") or source.path.stem),
        state_of(values["status"]),
        line_of(values["status"]),
        shown,
        paragraphs(body),
        _key(words(values.get("parent_task_id"))),
        tuple(map(_key, names(values.get("dependencies")))),
        path=source.path,
        hold=hold_in(_NOTES.split(body, 1)[1:]),
    )
    return record, words(values["status"])


def _key(name: str) -> str:
    """`TASK-007.1`, `task-7.1` and `7.1` are one task."""
    numbers = re.findall("[0-9]+", name.rpartition("-")[2])
    return ".".join(number.zfill(9) for number in numbers) or name.lower()


def _with_state(record: TaskRecord, status: str, statuses: list[str], is_tidied: bool) -> TaskRecord:
    """A status before the last is unfinished, though it may sound done."""
    if record.state is TaskState.CANCELLED:
        return record
    if is_tidied or status in statuses[-1:]:
        return replace(record, state=TaskState.DONE)
    return replace(record, state=TaskState.ACTIVE) if status in statuses and record.state.finished else record


def _join(
    files: dict[Path, TaskFile], statuses: tuple[str, ...], of_config: tuple[Problem, ...], folder: Path
) -> tuple[tuple[Task, ...], list[Problem], bool]:
    """With problems in the config, nobody knows which status means done, so the list is never complete."""
    folded = [status.casefold() for status in statuses]
    homes = {
        _with_state(it.record, it.status.casefold(), folded, path.parent != folder): it.file
        for path, it in files.items()
        if it.record
    }
    tasks, faults = build_tree(sorted(homes, key=lambda record: record.key))
    problems = [*of_config, *(problem for it in files.values() for problem in it.problems)]
    problems += (Problem(homes[record], record.line, why) for record, why in faults)
    return tasks, problems, bool(of_config) or any(it.problems and not it.record for it in files.values())
