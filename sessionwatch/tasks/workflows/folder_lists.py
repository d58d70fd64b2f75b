"""The lists that are folders.

Backlog.md has one file for each task, with its status in the YAML header. An OpenSpec change may have a
`tasks.md` in each subfolder.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.progress import Marking
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Problem, clean, msg, pattern
from sessionwatch.state import table
from sessionwatch.tasks.checklist.nodes import group_state
from sessionwatch.tasks.checklist.plan import Parsed
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import Source
from sessionwatch.tasks.markdown.data import (
    BadData,
    line_of,
    load_yaml,
    names,
    paragraphs,
    split_header,
    words,
)
from sessionwatch.tasks.workflows.markdown import parse_todo
from sessionwatch.tasks.workflows.marking import ASK
from sessionwatch.tasks.workflows.records import (
    TaskRecord,
    build_tree,
    hold_in,
    known_state,
    read_folder,
    state_of,
)
from sessionwatch.tasks.workflows.table import OPENSPEC, nested_files

MAX_HEADER_VALUES = 500
"""Far fewer than a lone file may have, because a folder holds up to 2,000 of them."""

_TASK_FILE = pattern(r"[A-Za-z]+-[0-9][0-9.]* - ")
# Backlog.md accepts `assignee: @name`, which is not YAML.
_PEOPLE = pattern(r"(?m)^(assignee|reporter):.*")
# Nor need the rest of its config be, since it reads that line by line.
_STATUSES = pattern(r"(?m)^statuses:.*(?:\n[ #\]-].*)*+")
_COMMENT_LINE = pattern(r"(?m)^<!--.*\n?")
_NOTES = pattern(r"(?m)^## (?:Implementation )?Notes *$")

_NESTED_MARKING = Marking(
    msg("change its {old} to {new}", old=msg("status mark"), new="`[x]`"),
    ASK,
    msg("put `Waits for: {task}` under it", task=msg("<its id>")),
)


class TaskFile(NamedTuple):
    file: str
    record: TaskRecord | None
    problems: tuple[Problem, ...]
    status: str = ""


def read_backlog(project: Project, path: Path) -> Parsed | None:
    """`path` is the folder of tasks. Finished ones may have been tidied away into `completed` beside it."""
    files = project.files(path, ".md")
    if path.name.lower() == "tasks" and (completed := project.find("completed", path.parent)):
        files = [*files, *project.files(completed, ".md")]
    config = project.find("backlog.config.yml") or project.find("config.yml", path.parent)
    statuses, faults = project.parse(config, _statuses) if config else ((), ())
    return read_folder(
        project, path, files, _parse_backlog, _join_backlog, _marking(statuses), statuses, faults, path
    )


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
        cancelled=msg("run `{command}`", command="backlog task archive <id>"),
        open_status=statuses[0] if statuses else "To Do",
    )


def _parse_backlog(source: Source) -> TaskFile:
    try:
        record, status = _backlog_record(source) if source.is_readable else (None, "")
    except BadData as error:
        return TaskFile(source.file, None, source.problems([*source.findings, error.finding]))
    is_ours = record or not source.is_readable
    return TaskFile(source.file, record, source.problems(source.findings) if is_ours else (), status)


def _backlog_record(source: Source) -> tuple[TaskRecord | None, str]:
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


def _join_backlog(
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


def read_nested(project: Project, path: Path) -> Parsed | None:
    """A folder with a `tasks.md` in each subfolder. Each becomes a group."""
    files = nested_files(project, path, "tasks.md")
    return read_folder(project, path, files, _parse_nested, _join_nested, _NESTED_MARKING)


def _parse_nested(source: Source) -> Parsed:
    return parse_todo(source, None, OPENSPEC)


def _join_nested(lists: dict[Path, Parsed]) -> tuple[tuple[Task, ...], list[Problem], bool]:
    groups = []
    for path, parsed in lists.items():
        if parsed.document and (tasks := _in_file(parsed.document.tasks, path)):
            title = clean(path.parent.name)
            groups.append(Task(title, group_state(tasks), 1, children=tasks, is_group=True, path=path))
    is_partial = any(
        not it.document or it.document.is_partial or not it.document.tasks for it in lists.values()
    )
    return tuple(groups), [problem for parsed in lists.values() for problem in parsed.problems], is_partial


def _in_file(tasks: tuple[Task, ...], path: Path) -> tuple[Task, ...]:
    return tuple(replace(task, path=path, children=_in_file(task.children, path)) for task in tasks)
