"""Reads a list with the reader that fits it, and says when the agent's own list takes a file's place."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from sessionwatch.model.actions import Remembered
from sessionwatch.model.progress import Document, ListPane, Progress
from sessionwatch.model.tasks import walk
from sessionwatch.model.text import Message, Problem, msg
from sessionwatch.tasks.checklist.links import with_prose_links
from sessionwatch.tasks.checklist.plan import Parsed
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import shown_name
from sessionwatch.tasks.workflows.markdown import read_plan, read_todo
from sessionwatch.tasks.workflows.table import WORKFLOWS, list_at

_MARKDOWN = (".md", ".markdown", ".mdx")

OWN_KEY = "/own"
"""No path inside a project begins with a slash."""


def read_list(
    project: Project, path: Path | None, pane: ListPane = "todo", linked_id: str | None = None
) -> Parsed:
    if path is None:
        return Parsed()
    if parsed := _read(project, path, pane, linked_id):
        return parsed
    unknown = msg("Not a list in any format that sessionwatch knows")
    return Parsed(None, (Problem(shown_name(path, project.root), 1, unknown),))


def is_a_list(project: Project, path: Path, pane: ListPane) -> bool:
    """It has tasks, or a fault that may hide some. A design note or someone else's JSON has neither."""

    def look() -> bool:
        document, problems, *_ = _read(project, path, pane) or Parsed()
        return bool(document.tasks or (document.is_partial and problems) if document else problems)

    project.sources.add(path)
    if os.path.isdir(path):
        return look()
    return os.path.lexists(path) and project.remember(("is a list", path), project.version(path), look)


def _read(project: Project, path: Path, pane: ListPane, linked_id: str | None = None) -> Parsed | None:
    """None, here and from a workflow's reader, means that the file is in some other format."""
    known = list_at(path, project.root)
    readers = [known.workflow.reader] if known else _readers_by_ending(path)
    for name in filter(None, readers):
        module, _, function = name.partition(":")
        parsed: Parsed | None = getattr(import_module(f"{__package__}.{module}"), function)(project, path)
        if parsed:
            return parsed
    if known and known.workflow.reader and os.path.isdir(path):
        return None
    workflow = known.workflow if known else None
    plain = read_plan(project, path) if pane == "plan" else read_todo(project, path, linked_id, workflow)
    parsed = project.remember(("linked", pane, path), plain, lambda: with_prose_links(plain))
    is_foreign = parsed.document and not parsed.document.tasks
    return None if is_foreign and path.suffix.lower() not in _MARKDOWN else parsed


def _readers_by_ending(path: Path) -> list[str | None]:
    """For a list that lies in none of the table's places."""
    name = "/" if os.path.isdir(path) else path.name.lower().replace(".yml", ".yaml")
    return [it.reader for it in WORKFLOWS if it.reader and name.endswith(_ending(it.places[0]))]


def _ending(place: str) -> str:
    is_folder = place.endswith("/") or place.count("*") > 1
    return "/" if is_folder else "." + place.rpartition("/")[2].partition(".")[2]


def why_it_wins(own: Document, todo: Document | None) -> Message | None:
    """Against a list that the user did not ask for."""
    if todo is None:
        return msg("the project has no todo file")
    if own.tasks and not (todo.tasks or todo.is_partial):
        return msg("{file} has no tasks", file=todo.file)
    if todo.is_complete and own.tally.done < own.tally.total and own.modified > todo.modified:
        return msg("{file} is finished, and the agent has begun more", file=todo.file)
    return None


def with_own_list(progress: Progress, own: Document, remembered: Remembered) -> Progress:
    """It covers the job in hand, so its end is not the end of a plan that has more in it."""
    plan = progress.plan
    plan_leads = (
        plan is not None
        and own.is_complete
        and not plan.is_complete
        and remembered.picked.get("todo") != OWN_KEY
        and not _is_copy(plan, own, remembered)
    )
    return replace(progress, todo=own, plan_leads=plan_leads)


def _is_copy(plan: Document, own: Document, remembered: Remembered) -> bool:
    """What a save wrote down of the list, and nobody has ticked since."""
    if plan.file == remembered.save_file and plan.tally.total <= own.tally.total:
        return True
    titles = {task.title.casefold() for task in walk(own.tasks)}
    left = (task for task in walk(plan.tasks) if not (task.is_group or task.state.finished))
    return not plan.is_partial and all(task.title.casefold() in titles for task in left)
