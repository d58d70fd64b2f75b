"""Reads a project's progress files, again and again."""

import os
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Progress
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.formats import generic
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.table import PROTOCOLS
from sessionwatch.protocols.formats.task_file import find_todo
from sessionwatch.protocols.formats.thresholds import read_thresholds

_NO_CHOICE = FileChoice()


class ProgressReader:
    """Keep one for as long as you watch: a file that has not changed yields the very same Document."""

    def __init__(self, root: Path, choice: FileChoice = _NO_CHOICE) -> None:
        root = Path(os.path.abspath(root))
        plan, todo = (
            Path(os.path.abspath(root / path)) if path else None for path in (choice.plan, choice.todo)
        )
        self._project = Project(root)
        self._choice = FileChoice(choice.protocol, plan, todo)

    def read(self, now: float) -> Progress:
        """Never raises. Whatever cannot be read is among the problems."""
        project = self._project
        project.begin(now)
        try:
            protocol = choose_protocol(project, self._choice)
            progress, (thresholds, problems) = protocol.read(project, self._choice), read_thresholds(project)
            problems += progress.problems
            progress = replace(
                progress,
                protocol=protocol.name,
                customs=protocol.customs,
                thresholds=thresholds,
                problems=problems,
            )
        except Exception as error:
            # A fault in a parser must not take the gauges and keys down with it.
            fault = msg("The progress files could not be read: {cause}", cause=type(error).__name__)
            progress = Progress(problems=(Problem(".", 1, fault),))
        project.end()
        return replace(
            progress,
            problems=tuple(sorted(dict.fromkeys(progress.problems), key=attrgetter("file", "line"))),
            checkpoint_at=max(map(modified, progress.checkpoint_files), default=None),
            sources=frozenset(project.sources | {project.root}),
        )


def has_progress_files(folder: Path) -> bool:
    project = Project(folder)
    has_a_list = project.first(*generic.PLANS) or find_todo(project, _NO_CHOICE, None)
    return bool(has_a_list) or choose_protocol(project, _NO_CHOICE) is not generic.PROTOCOL


def choose_protocol(project: Project, choice: FileChoice) -> Protocol:
    """The one that the user named, else the one whose plan was written last."""
    if choice.protocol in PROTOCOLS:
        return PROTOCOLS[choice.protocol]
    claims = [(protocol.claim(project, choice.plan), protocol) for protocol in PROTOCOLS.values()]
    return max(((when, each) for when, each in claims if when is not None), key=lambda claim: claim[0])[1]
