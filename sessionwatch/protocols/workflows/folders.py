"""What the lists that are made of many files have in common."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sessionwatch.core.marking import Marking
from sessionwatch.core.message import Problem
from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.files.source import MAX_BYTES, MAX_PROBLEMS, Source, load_source, shown_name
from sessionwatch.protocols.parsing.needs import with_questions
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.records import too_many

Piece = TypeVar("Piece")

MAX_FILES = 2000
MAX_FOLDER_BYTES = 2 * MAX_BYTES
LATEST_FILES = 4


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
                source = load_source(path, project.root)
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
        return Parsed(with_questions(replace(document, marking=marking, notices=notices), ()), problems)

    return project.remember((join, folder), (versions, len(files), marking, arguments), build)


def _size(path: Path) -> int:
    """0 for one that will not be read."""
    try:
        size = os.path.getsize(path)
    except OSError:
        return 0
    return size if size <= MAX_BYTES else 0
