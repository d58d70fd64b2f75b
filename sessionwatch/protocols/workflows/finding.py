"""Looks in the table's places, with a few stats and listings and never a scan."""

from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sessionwatch.protocols.files.newest import Written, by_age
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.workflows.table import WORKFLOWS, Workflow

MOST_OLDER = 200


class Candidate(NamedTuple):
    path: Path
    workflow: Workflow
    at: float = 0.0
    """When it last changed."""


class Candidates(NamedTuple):
    latest: list[Candidate]
    """In the order in which they win: by rank, then the newest first."""
    older: list[Candidate]
    """The rest, where one place holds many."""


def find_lists(project: Project) -> Candidates:
    found = Candidates([], [])
    for workflow in WORKFLOWS:
        for place in workflow.places:
            if "*" in place:
                _add_matches(project, workflow, place, found)
            elif path := project.find(place.rstrip("/")):
                found.latest.append(Candidate(path, workflow, modified(path)))
    found.latest.sort(key=lambda candidate: (candidate.workflow.rank, -candidate.at))
    return found


def _add_matches(project: Project, workflow: Workflow, place: str, found: Candidates) -> None:
    parent, _, rest = place.partition("/*")
    if (folder := project.find(parent)) is None:
        return
    is_nested = "*" in rest

    def contents(project: Project, entry: Path) -> list[Path]:
        if is_nested:
            return nested_files(project, entry, rest.rpartition("/")[2])
        return list(filter(None, [project.find(rest[1:], entry)])) if rest[0] == "/" else [entry]

    def candidates(writes: list[Written]) -> list[Candidate]:
        return [Candidate(it.entry if is_nested else it.file, workflow, it.at) for it in writes[:MOST_OLDER]]

    entries = project.subfolders(folder) if rest[0] == "/" else project.files(folder, rest)
    latest, older = by_age(project, place, entries, contents)
    found.latest.extend(candidates(latest))
    found.older.extend(project.remember(("older", place), older, lambda: candidates(older)))


def nested_files(project: Project, folder: Path, name: str) -> list[Path]:
    """The file of that name in each subfolder. An archive, or a folder with a list of its own, has none."""
    if folder.name.lower() == "archive" or project.find(name, folder):
        return []
    return [path for subfolder in project.subfolders(folder) if (path := project.find(name, subfolder))]


@lru_cache(maxsize=512)
def list_at(path: Path, root: Path) -> Candidate | None:
    """The list that this path is, or is a part of, going by its name alone."""
    parts = path.relative_to(root).parts if root in path.parents else ()
    for workflow in WORKFLOWS:
        for place in workflow.places:
            wanted = (f"{place}*.md" if place.endswith("/") else place).lower().split("/")
            size = len(wanted) - (2 if place.count("*") > 1 else place.endswith("/"))
            is_match = all(fnmatchcase(part.lower(), name) for part, name in zip(parts, wanted, strict=False))
            if is_match and len(parts) in (size, len(wanted)):
                return Candidate(root.joinpath(*parts[:size]), workflow)
    return None
