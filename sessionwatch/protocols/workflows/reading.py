"""Reads a list with the reader that fits it."""

import os
from importlib import import_module
from pathlib import Path

from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import ListPane
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import shown_name
from sessionwatch.protocols.workflows.finding import list_at
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.plan_file import read_plan
from sessionwatch.protocols.workflows.prose_links import with_prose_links
from sessionwatch.protocols.workflows.table import WORKFLOWS
from sessionwatch.protocols.workflows.task_file import read_todo

_MARKDOWN = (".md", ".markdown", ".mdx")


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
        parsed: Parsed | None = import_module(f"{__package__}.{name}").read(project, path)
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
