"""A folder with a `tasks.md` in each subfolder, as an OpenSpec change may be. Each becomes a group."""

from dataclasses import replace
from pathlib import Path

from sessionwatch.core.marking import Marking
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.tasks import Task
from sessionwatch.core.text import clean
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.checklist.nodes import group_state
from sessionwatch.protocols.workflows.finding import nested_files
from sessionwatch.protocols.workflows.folders import read_folder
from sessionwatch.protocols.workflows.markdown_marking import ASK
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.table import OPENSPEC
from sessionwatch.protocols.workflows.task_file import parse_todo

_MARKING = Marking(
    msg("change its {old} to {new}", old=msg("status mark"), new="`[x]`"),
    ASK,
    msg("put `Waits for: {task}` under it", task=msg("<its id>")),
)


def read(project: Project, path: Path) -> Parsed | None:
    return read_folder(project, path, nested_files(project, path, "tasks.md"), _parse, _join, _MARKING)


def _parse(source: Source) -> Parsed:
    return parse_todo(source, None, OPENSPEC)


def _join(lists: dict[Path, Parsed]) -> tuple[tuple[Task, ...], list[Problem], bool]:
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
