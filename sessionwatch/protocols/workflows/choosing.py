"""Which list fills each pane, and why."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Message, msg
from sessionwatch.core.progress import Customs, ListPane
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.workflows.finding import Candidate, find_lists
from sessionwatch.protocols.workflows.pointers import follow_pointers
from sessionwatch.protocols.workflows.reading import is_a_list, read_list
from sessionwatch.protocols.workflows.table import LAST
from sessionwatch.protocols.workflows.writes import written_lists


class Winner(NamedTuple):
    path: Path
    why: Message


class Contest:
    """Where the user has not chosen: a pointer file, the agent's last write, the table's order."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.found = find_lists(project)
        self.pointed = follow_pointers(project)
        self.written: dict[str, tuple[str, float]] = {}
        """Pane -> the list that this conversation wrote last, and when."""
        for candidate in written_lists(project, self.found.latest):
            pane = candidate.workflow.pane
            if pane not in self.written and is_a_list(project, candidate.path, pane):
                self.written[pane] = str(candidate.path.relative_to(project.root)), candidate.at

    def plan(self, todo: Path | None) -> Winner | None:
        return next((winner for winner in self._plans() if winner.path != todo), None)

    def todo(self, plan: Path | None, usual: str | None, customs: Customs) -> Winner | None:
        """`usual` is where the protocol keeps its own list."""
        return next((winner for winner in self._todos(plan, usual, customs) if winner.path != plan), None)

    def _plans(self) -> Iterator[Winner]:
        yield from self._stated("plan")
        yield from _usual(self._candidates("plan"))
        name = self._project.context.remembered.save_file
        if name and (saved := self._project.find(name)):
            yield Winner(saved, msg("you chose to save to it"))
        yield from self._newest("plan")

    def _todos(self, plan: Path | None, usual: str | None, customs: Customs) -> Iterator[Winner]:
        project = self._project
        yield from self._stated("todo")
        own = project.find(usual) if usual else None
        yield from _usual(self._candidates("todo"), own)
        # A list that was merely found must not take the work away from a plan that has tasks.
        document = None if customs.works_through_plan else read_list(project, plan, "plan").document
        if not (document and document.tasks):
            yield from self._newest("todo")

    def _stated(self, pane: ListPane) -> Iterator[Winner]:
        project = self._project
        for file, candidate in self.pointed.lists.items():
            if candidate.workflow.pane == pane:
                yield Winner(candidate.path, msg("{file} names it", file=file))
        key, _ = self.written.get(pane) or project.context.remembered.written.get(pane) or ("", 0.0)
        if key and os.path.lexists(path := project.root / key) and is_a_list(project, path, pane):
            yield Winner(path, msg("the agent wrote it last"))

    def _newest(self, pane: ListPane) -> Iterator[Winner]:
        for path, workflow, _ in self._candidates(pane):
            if workflow.rank == LAST and is_a_list(self._project, path, pane):
                yield Winner(path, msg("it is the newest list with tasks"))

    def _candidates(self, pane: ListPane) -> list[Candidate]:
        return [candidate for candidate in self.found.latest if candidate.workflow.pane == pane]


def find_todo(
    project: Project, choice: FileChoice, plan: Path | None, own: Path | None = None
) -> Path | None:
    """The named list, else the first of the usual ones."""
    todos = [candidate for candidate in find_lists(project).latest if candidate.workflow.pane == "todo"]
    return choice.todo or next((path for path, _ in _usual(todos, own) if path != plan), None)


def _usual(candidates: list[Candidate], own: Path | None = None) -> Iterator[Winner]:
    """`own` is the protocol's list, which comes straight after the first rank."""
    first = msg("it is the first of the usual files")
    ranked = [(it.workflow.rank, it.path, first) for it in candidates if it.workflow.rank < LAST]
    ranked += [(0, own, msg("it is the protocol's own list"))] if own else []
    ranks = [rank for rank, _, _ in ranked]
    for rank, path, why in sorted(ranked, key=lambda entry: entry[0]):
        yield Winner(path, msg("it is the newest of its kind") if rank and ranks.count(rank) > 1 else why)
