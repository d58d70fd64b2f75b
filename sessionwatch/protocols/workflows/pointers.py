"""The files in which a workflow names its current list."""

import os
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge.store import path_string, table
from sessionwatch.core.message import Problem, msg
from sessionwatch.protocols.files.project import Project, is_inside
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.finding import Candidate
from sessionwatch.protocols.workflows.table import WORKFLOWS, Pointer

LONGEST_NAME = 1000


class Pointed(NamedTuple):
    lists: dict[str, Candidate]
    """By the file that names each."""
    problems: list[Problem]


def follow_pointers(project: Project) -> Pointed:
    """One that names a list which does not exist yet, as a new feature's does, says nothing."""
    pointed = Pointed({}, [])
    for workflow in WORKFLOWS:
        if workflow.pointer and (file := project.find(workflow.pointer.file)):
            target, problems = project.parse(file, _target, workflow.pointer, project.root)
            pointed.problems.extend(problems)
            if target and (path := project.find(target)):
                pointed.lists[workflow.pointer.file] = Candidate(path, workflow)
    return pointed


def _target(source: Source, pointer: Pointer, root: Path) -> tuple[str | None, tuple[Problem, ...]]:
    from sessionwatch.protocols.workflows.data import BadData, load_json, load_yaml

    if not source.is_readable:
        return None, source.problems(source.findings)
    load = load_json if pointer.file.endswith(".json") else load_yaml
    try:
        said = table(load(source.text)).get(pointer.key) if pointer.key else source.text
    except BadData as error:
        return None, source.problems([error.finding])
    name = path_string(said).strip()[:LONGEST_NAME].replace("\\", "/")
    path = Path(os.path.abspath(root / pointer.target.format(name)))
    if name and not (root in path.parents and is_inside(path, root)):
        return None, source.problems([(1, msg("It names a list outside the project, which is not read"))])
    return str(path.relative_to(root)) if name else None, ()
