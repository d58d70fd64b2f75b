"""Reads a project's progress files, again and again."""

import os
import time
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Document, Progress, Section
from sessionwatch.protocols.context import NO_CONTEXT, ReadingContext
from sessionwatch.protocols.files.newest import SURVEY_SECONDS
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.saves import SaveTimes
from sessionwatch.protocols.files.unchanged import SourceSignatures
from sessionwatch.protocols.formats import generic
from sessionwatch.protocols.formats.thresholds import read_thresholds
from sessionwatch.protocols.questions import hand_to_tasks
from sessionwatch.protocols.selection import ListSelection, choose_protocol
from sessionwatch.protocols.workflows.finding import find_lists
from sessionwatch.protocols.workflows.own_list import why_it_wins, with_own_list
from sessionwatch.protocols.workflows.table import LAST

__all__ = ["ProgressReader", "choose_protocol", "has_progress_files"]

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
        self._saves = SaveTimes()
        self._last: tuple[object, SourceSignatures, Progress] | None = None
        self.written: dict[str, tuple[str, float]] = {}
        """From the last reading: the list in each pane that the agent was seen to write, and when."""

    def read(self, now: float, context: ReadingContext = NO_CONTEXT) -> Progress:
        """Never raises. Whatever cannot be read is among the problems."""
        inputs = now // SURVEY_SECONDS, context.essentials
        if not (self._last and self._last[0] == inputs and self._last[1].are_unchanged()):
            began, progress = time.time_ns(), self._read_afresh(now, context)
            self._last = inputs, SourceSignatures(progress.sources, began), progress
        return self._last[2]

    def _read_afresh(self, now: float, context: ReadingContext) -> Progress:
        project = self._project
        project.context = context
        project.begin(now)
        try:
            progress = self._read(project)
        except Exception as error:
            # A fault in a parser must not take the gauges and keys down with it.
            fault = msg("The progress files could not be read: {cause}", cause=type(error).__name__)
            progress = Progress(problems=(Problem(".", 1, fault),))
        project.end()
        return replace(
            progress,
            problems=tuple(sorted(dict.fromkeys(progress.problems), key=attrgetter("file", "line"))),
            checkpoint_at=self._saves.latest(progress.checkpoint_files),
            sources=frozenset(project.sources | {project.root}),
        )

    def _read(self, project: Project) -> Progress:
        selection = ListSelection(project, self._choice)
        protocol, self.written = selection.protocol, selection.contest.written
        progress, (thresholds, problems) = protocol.read(project, selection.choice), read_thresholds(project)
        plan, todo = (_with_notices_shown(project, it) for it in (progress.plan, progress.todo))
        progress = replace(progress, plan=plan, todo=todo)
        if progress.work is None and project.find(".beads"):
            from sessionwatch.protocols.workflows.beads_export import export_problems

            problems += export_problems(project)
        own, why_own = project.context.session.own_list, None
        if own:
            why_own = selection.why_own or (
                None if selection.is_todo_asked_for else why_it_wins(own, progress.todo)
            )
        if own and why_own:
            if progress.todo:
                # A save into the file that gave way would fill it with a copy, which would then win.
                progress = protocol.read(project, selection.choice._replace(todo=None))
            progress = with_own_list(progress, own, project.context.remembered)
        progress = _with_questions_handed(project, replace(progress, customs=protocol.customs))
        is_own_work = protocol is generic.PROTOCOL and own is not None and progress.work is own
        return replace(
            progress,
            protocol=protocol.name,
            thresholds=thresholds,
            problems=(*problems, *progress.problems, *selection.contest.pointed.problems),
            wording=generic.own_list_wording(progress) if is_own_work else progress.wording,
            lists=selection.lists(why_own),
        )


def _with_notices_shown(project: Project, document: Document | None) -> Document | None:
    if not (document and document.notices):
        return document
    shown = Section(msg("Encoding"), tuple(notice.located for notice in document.notices))
    return project.remember(
        ("notices", document.path), document, lambda: replace(document, sections=(shown, *document.sections))
    )


def _with_questions_handed(project: Project, progress: Progress) -> Progress:
    work, documents = progress.work, (progress.plan, progress.todo)
    if work is None or work.is_agents_own or not any(it.general_questions for it in progress.documents):
        return progress
    plan, todo = project.remember("questions", (documents, work), lambda: hand_to_tasks(documents, work))
    return replace(progress, plan=plan, todo=todo)


def has_progress_files(folder: Path, *, of_any_workflow: bool = False) -> bool:
    project = Project(folder)
    has_a_list = any(of_any_workflow or it.workflow.rank < LAST for it in find_lists(project).latest)
    return has_a_list or choose_protocol(project, _NO_CHOICE) is not generic.PROTOCOL
