"""Which list fills each pane where the user has not chosen, and why.

A file in which a workflow names its current list comes first. Then comes the list that the agent wrote last,
going by its tool calls and the files' times, and then the table's order.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.agent import ToolCall
from sessionwatch.model.progress import ListPane, ProtocolTraits
from sessionwatch.model.text import Message, Problem, msg
from sessionwatch.state import path_string, table
from sessionwatch.tasks.files.project import Project, is_inside, modified
from sessionwatch.tasks.files.source import Source
from sessionwatch.tasks.workflows.reading import is_a_list, read_list
from sessionwatch.tasks.workflows.table import LAST, WORKFLOWS, Candidate, Pointer, find_lists, list_at

LONGEST_NAME = 1000

CLOCK_SLACK = 1
COMMAND_SECONDS = 120

GIVEN_UP_AFTER = 7 * 24 * 3600

_WRITTEN_LAST = msg("the agent wrote it last")


class Winner(NamedTuple):
    path: Path
    why: Message


class ListChooser:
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
        winner = next((winner for winner in self._plans() if winner.path != todo), None)
        return self._unless_scratch(winner, "plan", todo)

    def todo(self, plan: Path | None, usual: str | None, traits: ProtocolTraits) -> Winner | None:
        """`usual` is where the protocol keeps its own list."""
        winner = next((winner for winner in self._todos(plan, usual, traits) if winner.path != plan), None)
        return self._unless_scratch(winner, "todo", None if traits.works_through_plan else plan)

    def _unless_scratch(self, winner: Winner | None, pane: ListPane, beside: Path | None) -> Winner | None:
        """A checklist that the agent made for one job, and has finished, gives way to the user's open list.

        `beside` is the list in the other pane.
        """
        project = self._project
        known = list_at(winner.path, project.root) if winner else None
        pointed = [candidate.path for candidate in self.pointed.lists.values()]
        if not (winner and known) or known.workflow.programs or winner.path in pointed:
            return winner
        rank = LAST if known.workflow.is_scratch else known.workflow.rank
        if (rank < LAST and winner.why is not _WRITTEN_LAST) or not self._is_complete(winner.path, pane):
            return winner
        for path, workflow, at in self._candidates(pane):
            # Where a place holds many lists, an old open one was more likely given up than forgotten.
            is_current = "*" not in workflow.places[0] or at > modified(winner.path) - GIVEN_UP_AFTER
            is_rival = (workflow.rank < rank or rank == LAST) and path != beside
            if is_rival and is_current and self._has_open_tasks(path, pane):
                return Winner(path, msg("it has open tasks, and {file} is finished", file=winner.path.name))
        leaves_plan = rank == LAST and pane == "todo" and beside and self._has_open_tasks(beside, "plan")
        return None if leaves_plan else winner

    def _is_complete(self, path: Path, pane: ListPane) -> bool:
        document = read_list(self._project, path, pane).document
        return bool(document and 0 < document.tally.total == document.tally.done)

    def _has_open_tasks(self, path: Path, pane: ListPane) -> bool:
        document = read_list(self._project, path, pane).document
        return bool(document and document.tally.done < document.tally.total)

    def _plans(self) -> Iterator[Winner]:
        yield from self._stated("plan")
        yield from _usual(self._candidates("plan"))
        name = self._project.context.remembered.save_file
        if name and (saved := self._project.find(name)):
            yield Winner(saved, msg("you chose to save to it"))
        yield from self._newest("plan")

    def _todos(self, plan: Path | None, usual: str | None, traits: ProtocolTraits) -> Iterator[Winner]:
        project = self._project
        yield from self._stated("todo")
        own = project.find(usual) if usual else None
        yield from _usual(self._candidates("todo"), own)
        # A list that was merely found must not take the work away from a plan that has tasks.
        document = None if traits.works_through_plan else read_list(project, plan, "plan").document
        if not (document and document.tasks):
            yield from self._newest("todo")

    def _stated(self, pane: ListPane) -> Iterator[Winner]:
        project = self._project
        for file, candidate in self.pointed.lists.items():
            if candidate.workflow.pane == pane:
                yield Winner(candidate.path, msg("{file} names it", file=file))
        key, _ = self.written.get(pane) or project.context.remembered.written.get(pane) or ("", 0.0)
        if key and os.path.lexists(path := project.root / key) and is_a_list(project, path, pane):
            yield Winner(path, _WRITTEN_LAST)

    def _newest(self, pane: ListPane) -> Iterator[Winner]:
        for path, workflow, _ in self._candidates(pane):
            if workflow.rank == LAST and is_a_list(self._project, path, pane):
                yield Winner(path, msg("it is the newest list with tasks"))

    def _candidates(self, pane: ListPane) -> list[Candidate]:
        return [candidate for candidate in self.found.latest if candidate.workflow.pane == pane]


def _usual(candidates: list[Candidate], own: Path | None = None) -> Iterator[Winner]:
    """`own` is the protocol's list, which comes straight after the first rank."""
    first = msg("it is the first of the usual files")
    ranked = [(it.workflow.rank, it.path, first) for it in candidates if it.workflow.rank < LAST]
    ranked += [(0, own, msg("it is the protocol's own list"))] if own else []
    ranks = [rank for rank, _, _ in ranked]
    for rank, path, why in sorted(ranked, key=lambda entry: entry[0]):
        yield Winner(path, msg("it is the newest of its kind") if rank and ranks.count(rank) > 1 else why)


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
    from sessionwatch.tasks.markdown.data import BadData, load_json, load_yaml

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


def written_lists(project: Project, found: Sequence[Candidate]) -> list[Candidate]:
    """The latest first, each with the time of the call. An edit that was refused changed no file."""
    calls = project.context.session.conversation.tools
    written = []
    for path, at in {call.path: call.at for call in calls if call.writes and call.path}.items():
        if known := _list_edited(path, project.root):
            project.sources.add(Path(path))  # the call is recorded before the file changes
            if modified(Path(path)) >= at - CLOCK_SLACK:
                written.append(known._replace(at=at))
    for candidate in found if calls else ():
        written += (candidate._replace(at=at) for at in _commands(project, candidate, calls))
    return sorted(written, key=lambda candidate: (-candidate.at, candidate.workflow.rank))


@lru_cache(maxsize=512)
def _list_edited(path: str, root: Path) -> Candidate | None:
    return list_at(Path(path), root) or list_at(Path(os.path.realpath(path)), root)


def _commands(project: Project, candidate: Candidate, calls: Sequence[ToolCall]) -> list[float]:
    """Those just before its change that name it or its program. An MCP tool's call names nothing."""
    name, programs = str(candidate.path.relative_to(project.root)), set(candidate.workflow.programs)
    naming = [it for it in calls if it.command and (name in it.command or programs & _words(it.command))]
    unnamed = [it for it in calls if not (it.command or it.path)] if programs else []
    changed = candidate.at
    if naming and programs and os.path.isdir(candidate.path):
        # Editing a file in place leaves its folder's time as it was.
        project.sources.update(files := project.files(candidate.path, ".md"))
        changed = max([changed, *map(modified, files)])
    return [it.at for it in (*naming, *unnamed) if -CLOCK_SLACK <= changed - it.at <= COMMAND_SECONDS]


@lru_cache(maxsize=256)
def _words(command: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w-]+", command))
