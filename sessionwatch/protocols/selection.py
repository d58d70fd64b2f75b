"""What one reading shows: the protocol, the list in each pane, and the others that were found."""

import os
from pathlib import Path

from sessionwatch.config.settings import PROJECT_FILE
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Message, Words, msg
from sessionwatch.core.progress import FoundList, ListPane
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import shown_name
from sessionwatch.protocols.formats import generic
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.table import PROTOCOLS
from sessionwatch.protocols.workflows.choosing import Contest, Winner
from sessionwatch.protocols.workflows.finding import Candidate, list_at
from sessionwatch.protocols.workflows.own_list import OWN_KEY

_NAMED = msg("you named it")
_PICKED = msg("you picked it")
_IN_SETTINGS = msg("{file} names it", file=PROJECT_FILE)


def choose_protocol(project: Project, choice: FileChoice) -> Protocol:
    """The one that the user named, else the one whose plan was written last."""
    if choice.protocol in PROTOCOLS:
        return PROTOCOLS[choice.protocol]
    claims = [(protocol.claim(project, choice.plan), protocol) for protocol in PROTOCOLS.values()]
    return max(((when, each) for when, each in claims if when is not None), key=lambda claim: claim[0])[1]


class ListSelection:
    """The user's word comes first: a flag, then a pick, then the project's settings."""

    def __init__(self, project: Project, flags: FileChoice) -> None:
        self._project, self._picked = project, project.context.remembered.picked
        self.contest = Contest(project)
        todo = self._asked_for("todo", flags.todo, project.context.settings.todo)
        self.protocol, self._plan, plan_file = self._protocol_and_plan(flags, todo and todo.path)
        self.is_todo_asked_for = todo is not None
        self._todo = todo or self.contest.todo(
            self._plan and self._plan.path, self.protocol.todo, self.protocol.customs
        )
        self.choice = FileChoice(self.protocol.name, plan_file, self._todo and self._todo.path)
        self.why_own = _PICKED if self._picked.get("todo") == OWN_KEY and not flags.todo else None
        """Why the agent's own list should fill the Todo pane, if the user has said so."""

    def _protocol_and_plan(
        self, flags: FileChoice, todo: Path | None
    ) -> tuple[Protocol, Winner | None, Path | None]:
        """The last is the plan's path, unless the protocol finds its plan itself."""
        project, settings = self._project, self._project.context.settings
        plan = self._asked_for("plan", flags.plan, settings.plan)
        name, why = (flags.protocol, _NAMED) if flags.protocol else (settings.protocol, _IN_SETTINGS)
        if not (flags.protocol or flags.plan):
            # A protocol is picked by its name, since its plan can move to a new folder.
            if (picked := PROTOCOLS.get(self._picked.get("plan", ""))) and picked.plan(project):
                name, why, plan = picked.name, _PICKED, None
            elif plan and plan.why is _PICKED:
                name = None
        protocol = choose_protocol(project, FileChoice(name, plan and plan.path))
        if plan or protocol is generic.PROTOCOL:
            plan = plan or self.contest.plan(todo)
            return protocol, plan, plan and plan.path
        own, why = protocol.plan(project), why if name else msg("its plan was changed most recently")
        return protocol, Winner(own, why) if own else None, None

    def _asked_for(self, pane: ListPane, flag: Path | None, setting: Path | None) -> Winner | None:
        root, key = self._project.root, self._picked.get(pane)
        if flag:
            return Winner(flag, _NAMED)
        if key and key not in (OWN_KEY, *PROTOCOLS):
            self._project.sources.add(root / key)
            if os.path.lexists(root / key):
                return Winner(root / key, _PICKED)
        return Winner(Path(os.path.abspath(root / setting)), _IN_SETTINGS) if setting else None

    def lists(self, why_own: Message | None) -> tuple[FoundList, ...]:
        project, found = self._project, self.contest.found
        own = project.context.session.own_list
        plans = {path: it.name for it in PROTOCOLS.values() if (path := it.plan(project))}
        latest = [it._replace(at=0.0) for it in (*self.contest.pointed.lists.values(), *found.latest)]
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
