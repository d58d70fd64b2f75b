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
from sessionwatch.protocols.workflows.finding import list_at
from sessionwatch.protocols.workflows.own_list import OWN_KEY

_NAMED = msg("you named it")
_PICKED = msg("you picked it")


def choose_protocol(project: Project, choice: FileChoice) -> Protocol:
    """The one that the user named, else the one whose plan was written last."""
    if choice.protocol in PROTOCOLS:
        return PROTOCOLS[choice.protocol]
    claims = [(protocol.claim(project, choice.plan), protocol) for protocol in PROTOCOLS.values()]
    return max(((when, each) for when, each in claims if when is not None), key=lambda claim: claim[0])[1]


class ListSelection:
    """The user's word comes first: a flag, then a pick, then the project's settings."""

    def __init__(self, project: Project, flags: FileChoice) -> None:
        self._project, self.contest = project, Contest(project)
        settings, picked = project.context.settings, project.context.remembered.picked
        self._in_settings = msg("{file} names it", file=PROJECT_FILE)
        plan = self._asked_for("plan", flags.plan, settings.plan)
        todo = self._asked_for("todo", flags.todo, settings.todo)
        name, why = (flags.protocol, _NAMED) if flags.protocol else (settings.protocol, self._in_settings)
        if not (flags.protocol or flags.plan):
            # A protocol is picked by its name, since its plan can move to a new folder.
            if (each := PROTOCOLS.get(picked.get("plan", ""))) and each.plan(project):
                name, why, plan = each.name, _PICKED, None
            elif plan and plan.why is _PICKED:
                name = None
        self.protocol = choose_protocol(project, FileChoice(name, plan and plan.path))
        self.named_plan = plan and plan.path
        if plan is None and self.protocol is generic.PROTOCOL:
            plan = self.contest.plan(todo and todo.path)
            self.named_plan = plan and plan.path
        elif plan is None and (path := self.protocol.plan(project)):
            plan = Winner(path, why if name else msg("its protocol's plan was written last"))
        self.plan = plan
        self.is_todo_asked_for = todo is not None
        self.todo = todo or self.contest.todo(self.protocol, plan and plan.path)
        is_own_picked = picked.get("todo") == OWN_KEY and not flags.todo
        self.why_own = _PICKED if is_own_picked else None
        """Why the agent's own list fills the Todo pane."""

    @property
    def choice(self) -> FileChoice:
        return FileChoice(self.protocol.name, self.named_plan, self.todo and self.todo.path)

    def _asked_for(self, pane: ListPane, flag: Path | None, setting: Path | None) -> Winner | None:
        root, key = self._project.root, self._project.context.remembered.picked.get(pane)
        if flag:
            return Winner(flag, _NAMED)
        if key and key not in (OWN_KEY, *PROTOCOLS):
            self._project.sources.add(root / key)
            if os.path.lexists(root / key):
                return Winner(root / key, _PICKED)
        return Winner(Path(os.path.abspath(root / setting)), self._in_settings) if setting else None

    def lists(self) -> tuple[FoundList, ...]:
        project, found = self._project, self.contest.found
        own = project.context.session.own_list
        plans = {path: it.name for it in PROTOCOLS.values() if (path := it.plan(project))}
        latest = [it._replace(at=0.0) for it in (*self.contest.pointed.lists.values(), *found.latest)]
        inputs = self.plan, self.todo, self.why_own, own and own.file, plans, latest, found.older

        def build() -> tuple[FoundList, ...]:
            places: dict[Path, tuple[Words, ListPane]] = {
                path: (name, "plan") for path, name in plans.items()
            }
            for path, workflow, _ in (*latest, *found.older):
                places.setdefault(path, (workflow.name, workflow.pane))
            whys: dict[Path, Message] = {}
            winners: dict[ListPane, Winner | None] = {"plan": self.plan, "todo": self.todo}
            for pane, winner in winners.items():
                if winner:
                    places[winner.path] = places.get(winner.path, (self._kind(winner.path),))[0], pane
                    if not (pane == "todo" and own and self.why_own):
                        whys[winner.path] = winner.why
            lists = [
                self._entry(path, *place, whys.get(path), plans.get(path)) for path, place in places.items()
            ]
            if own:
                label = msg("the agent's own")
                lists.insert(
                    0, FoundList(OWN_KEY, own.file, label, "todo", self.why_own, self.why_own is _PICKED)
                )
            return tuple(sorted(lists, key=lambda it: (not it.is_shown, it.pane)))

        return project.remember("lists", inputs, build)

    def _kind(self, path: Path) -> Words:
        known = list_at(path, self._project.root)
        return known.workflow.name if known else msg("your own file")

    def _entry(
        self, path: Path, workflow: Words, pane: ListPane, why: Message | None, key: str | None
    ) -> FoundList:
        root = self._project.root
        key = key or os.path.relpath(path, root)
        return FoundList(key, shown_name(path, root), workflow, pane, why, why is _PICKED)
