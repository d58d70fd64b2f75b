"""Reads a project's progress files, again and again.

`ProgressReader` makes each reading. `ListSelection` first decides the protocol and the list for each pane.
"""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path

from sessionwatch.config.values import PROJECT_FILE
from sessionwatch.model.actions import PROTOCOL_NAMES, FileChoice
from sessionwatch.model.progress import Document, FoundList, ListPane, Progress, Section
from sessionwatch.model.text import Message, Problem, Words, msg
from sessionwatch.tasks.checklist.links import hand_to_tasks
from sessionwatch.tasks.files.project import NO_CONTEXT, Project, ReadingContext, read_thresholds
from sessionwatch.tasks.files.recency import SURVEY_SECONDS, SaveTimes, SourceSignatures
from sessionwatch.tasks.files.source import shown_name
from sessionwatch.tasks.protocols import generic
from sessionwatch.tasks.protocols.base import ProgressProtocol
from sessionwatch.tasks.workflows.choosing import ListChooser, Winner
from sessionwatch.tasks.workflows.reading import OWN_KEY, why_it_wins, with_own_list
from sessionwatch.tasks.workflows.table import LAST, Candidate, find_lists, list_at

PROTOCOLS: dict[str, ProgressProtocol] = {
    name: import_module(f"sessionwatch.tasks.protocols.{name.replace('-', '_')}").PROTOCOL
    for name in PROTOCOL_NAMES
}

_NAMED = msg("you named it")
_PICKED = msg("you picked it")
_PINNED = msg("autopilot is working through it")
_IN_SETTINGS = msg("{file} names it", file=PROJECT_FILE)

_NO_CHOICE = FileChoice()


class ProgressReader:
    """Keep one for as long as you watch: a file that has not changed yields the very same Document."""

    def __init__(
        self, root: Path, choice: FileChoice = _NO_CHOICE, contents: Mapping[Path, bytes] | None = None
    ) -> None:
        """`contents` stands in for what some files hold, so that an edit can be read before it is made."""
        root = Path(os.path.abspath(root))
        plan, todo = (
            Path(os.path.abspath(root / path)) if path else None for path in (choice.plan, choice.todo)
        )
        self._project = Project(root, contents)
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
            progress = Progress(problems=(Problem(".", 1, fault),), pinned=context.pin)
        project.end()
        return replace(
            progress,
            problems=tuple(sorted(dict.fromkeys(progress.problems), key=attrgetter("file", "line"))),
            checkpoint_at=self._saves.latest(progress.checkpoint_files),
            sources=frozenset(project.sources | {project.root}),
        )

    def _read(self, project: Project) -> Progress:
        selection = ListSelection(project, self._choice)
        protocol, self.written = selection.protocol, selection.chooser.written
        progress, (thresholds, problems) = protocol.read(project, selection.choice), read_thresholds(project)
        plan, todo = (_with_notices_shown(project, it) for it in (progress.plan, progress.todo))
        progress = replace(progress, plan=plan, todo=todo)
        if progress.work is None and project.find(".beads"):
            from sessionwatch.tasks.workflows.beads import export_problems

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
        if (pin := project.context.pin) and pin.key == OWN_KEY:
            progress = replace(progress, todo=own)
        progress = _with_questions_handed(project, replace(progress, traits=protocol.traits, pinned=pin))
        is_own_work = protocol is generic.PROTOCOL and own is not None and progress.work is own
        return replace(
            progress,
            protocol=protocol.name,
            thresholds=thresholds,
            problems=(*problems, *progress.problems, *selection.chooser.pointed.problems),
            wording=generic.own_list_wording(progress) if is_own_work else progress.wording,
            lists=selection.lists(why_own),
        )


def _with_notices_shown(project: Project, document: Document | None) -> Document | None:
    if not (document and (document.notices or document.hidden)):
        return document
    shown = Section(
        msg("Worth knowing"), tuple(notice.located for notice in (*document.notices, *document.hidden))
    )
    return project.remember(
        ("notices", document.path), document, lambda: replace(document, sections=(shown, *document.sections))
    )


def _with_questions_handed(project: Project, progress: Progress) -> Progress:
    work, documents = progress.work, (progress.plan, progress.todo)
    if work is None or work.is_agents_own or not any(it.general_questions for it in progress.documents):
        return progress
    plan, todo = project.remember("questions", (documents, work), lambda: hand_to_tasks(documents, work))
    return replace(progress, plan=plan, todo=todo)


def choose_protocol(project: Project, choice: FileChoice) -> ProgressProtocol:
    """The one that the user named, else the one whose plan was written last."""
    if choice.protocol in PROTOCOLS:
        return PROTOCOLS[choice.protocol]
    claims = [(protocol.claim(project, choice.plan), protocol) for protocol in PROTOCOLS.values()]
    return max(((when, each) for when, each in claims if when is not None), key=lambda claim: claim[0])[1]


class ListSelection:
    """The user's word comes first: a run's list, a flag, then a pick, then the project's settings."""

    def __init__(self, project: Project, flags: FileChoice) -> None:
        self._project, self._picked = project, project.context.remembered.picked
        self.chooser = ListChooser(project)
        self._pinned = dict([project.context.pin]) if project.context.pin else {}
        todo = self._asked_for("todo", flags.todo, project.context.settings.todo)
        self.protocol, self._plan, plan_file = self._protocol_and_plan(flags, todo and todo.path)
        self.is_todo_asked_for = todo is not None
        # Beside a pinned plan, another list would be named to the agent as the one to go on with.
        is_plan_alone = "plan" in self._pinned and self.protocol is generic.PROTOCOL
        self._todo = (
            todo
            if todo or is_plan_alone
            else self.chooser.todo(self._plan and self._plan.path, self.protocol.todo, self.protocol.traits)
        )
        self.choice = FileChoice(self.protocol.name, plan_file, self._todo and self._todo.path)
        self.why_own = _PICKED if self._picked.get("todo") == OWN_KEY and not flags.todo else None
        """Why the agent's own list should fill the Todo pane, if the user has said so."""
        if "todo" in self._pinned:
            self.why_own = _PINNED if self._pinned["todo"] == OWN_KEY else None

    def _protocol_and_plan(
        self, flags: FileChoice, todo: Path | None
    ) -> tuple[ProgressProtocol, Winner | None, Path | None]:
        """The last is the plan's path, unless the protocol finds its plan itself."""
        project, settings = self._project, self._project.context.settings
        plan = self._asked_for("plan", flags.plan, settings.plan)
        name, why = (flags.protocol, _NAMED) if flags.protocol else (settings.protocol, _IN_SETTINGS)
        if pinned := self._pinned.get("plan"):
            name, why, plan = (pinned, _PINNED, None) if pinned in PROTOCOLS else (name, why, plan)
        elif not (flags.protocol or flags.plan):
            # A protocol is picked by its name, since its plan can move to a new folder.
            if (picked := PROTOCOLS.get(self._picked.get("plan", ""))) and picked.plan(project):
                name, why, plan = picked.name, _PICKED, None
            elif plan and plan.why is _PICKED:
                name = None
        protocol = choose_protocol(project, FileChoice(name, plan and plan.path))
        if plan or protocol is generic.PROTOCOL:
            plan = plan or self.chooser.plan(todo)
            return protocol, plan, plan and plan.path
        own, why = protocol.plan(project), why if name else msg("its plan was changed most recently")
        return protocol, Winner(own, why) if own else None, None

    def _asked_for(self, pane: ListPane, flag: Path | None, setting: Path | None) -> Winner | None:
        root, key = self._project.root, self._picked.get(pane)
        if (pinned := self._pinned.get(pane)) and pinned not in (OWN_KEY, *PROTOCOLS):
            return Winner(Path(os.path.abspath(root / pinned)), _PINNED)
        if flag:
            return Winner(flag, _NAMED)
        if key and key not in (OWN_KEY, *PROTOCOLS):
            self._project.sources.add(root / key)
            if os.path.lexists(root / key):
                return Winner(root / key, _PICKED)
        return Winner(Path(os.path.abspath(root / setting)), _IN_SETTINGS) if setting else None

    def lists(self, why_own: Message | None) -> tuple[FoundList, ...]:
        project, found = self._project, self.chooser.found
        own = project.context.session.own_list
        plans = {path: it.name for it in PROTOCOLS.values() if (path := it.plan(project))}
        latest = [it._replace(at=0.0) for it in (*self.chooser.pointed.lists.values(), *found.latest)]
        shown: dict[ListPane, Winner | None] = {"plan": self._plan, "todo": None if why_own else self._todo}

        def build() -> tuple[FoundList, ...]:
            lists = _entries(project.root, plans, [*latest, *found.older], shown)
            if own:
                label = msg("the agent's own")
                lists.insert(0, FoundList(OWN_KEY, own.file, label, "todo", why_own, why_own is _PICKED))
            return tuple(sorted(lists, key=lambda it: (not it.is_shown, it.pane)))

        return project.remember(
            "lists", (shown, why_own, own and own.file, plans, latest, found.older), build
        )


def _entries(
    root: Path, plans: dict[Path, str], candidates: list[Candidate], shown: dict[ListPane, Winner | None]
) -> list[FoundList]:
    """One for each path. `plans` gives the protocol of those that have one."""

    def entry(path: Path, workflow: Words, pane: ListPane) -> FoundList:
        return FoundList(
            plans.get(path) or os.path.relpath(path, root), shown_name(path, root), workflow, pane
        )

    entries = {path: entry(path, protocol, "plan") for path, protocol in plans.items()}
    for path, workflow, _ in candidates:
        entries.setdefault(path, entry(path, workflow.name, workflow.pane))
    for pane, (path, why) in ((pane, winner) for pane, winner in shown.items() if winner):
        known = list_at(path, root)
        found = entries.get(path) or entry(path, known.workflow.name if known else msg("your own file"), pane)
        entries[path] = found._replace(pane=pane, why=why, is_picked=why is _PICKED)
    return list(entries.values())


def has_progress_files(folder: Path, *, of_any_workflow: bool = False) -> bool:
    project = Project(folder)
    has_a_list = any(of_any_workflow or it.workflow.rank < LAST for it in find_lists(project).latest)
    return has_a_list or choose_protocol(project, _NO_CHOICE) is not generic.PROTOCOL
