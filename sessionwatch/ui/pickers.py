"""The lists to pick from: agents, themes and the command palette."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.config.themes import Themes, remember_theme
from sessionwatch.control.view import View
from sessionwatch.core.actions import ACTIONS, DEFAULT_KEYS, Action, Kind
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import msg
from sessionwatch.core.text import clean
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.footer import label_of
from sessionwatch.ui.help import effect
from sessionwatch.ui.lines import fill
from sessionwatch.ui.look import Look
from sessionwatch.ui.notices import no_agent_hint
from sessionwatch.ui.sheets import Entry, Option, Picker


def pick_agent(dashboard: Dashboard, agents: list[Agent], choose: Callable[[Agent], None]) -> None:
    def options(look: Look, view: View) -> list[Option]:
        return [
            Option(
                look.sign("● " if agent == view.snapshot.agent else "○ ", look.styles.accent)
                + look.text(f"{agent.pane or agent.pid} {DRIVERS[agent.kind].TITLE}"),
                look.text(clean(agent.folder.name), look.styles.muted),
                partial(choose, agent),
            )
            for agent in agents
        ]

    if agents:
        agents = sorted(agents, key=lambda agent: agent not in dashboard.view.snapshot.choices)
        dashboard.open(Picker(msg("Agent"), options))
    else:
        dashboard.flash(no_agent_hint())


def pick_theme(dashboard: Dashboard, themes: Themes) -> None:
    before, names = dashboard.look, list(themes.by_name)

    def wear(name: str) -> None:
        dashboard.look = Look(before.settings, themes.by_name[name])

    def keep(name: str) -> None:
        wear(name)
        dashboard.run_worker(partial(remember_theme, name, before.settings), thread=True)

    def restore() -> None:
        dashboard.look = before

    def options(look: Look, _: View) -> list[Option]:
        return [
            Option(look.text(clean(name)), Text(), partial(keep, name), partial(wear, name)) for name in names
        ]

    worn = next((index for index, name in enumerate(names) if themes.by_name[name] == before.theme), 0)
    dashboard.open(Picker(msg("Theme"), options, cursor=worn, on_dismiss=restore))


def pick_action(dashboard: Dashboard, run: Callable[[Action], None]) -> None:
    def options(look: Look, view: View) -> list[Option]:
        return [
            Option(
                fill(look, look.text(look.key(action), look.styles.accent), 6)
                + look.text(label_of(action, view)),
                effect(look, view, action) or look.text(ACTIONS[action].description, look.styles.muted),
                partial(run, action),
            )
            # Help comes first, so that a stray Enter sends nothing.
            for action in sorted(DEFAULT_KEYS, key=lambda action: action is not Action.HELP)
            if ACTIONS[action].kind is not Kind.MOVES and action not in (Action.PALETTE, Action.ADVICE)
        ]

    picker = Picker(msg("Commands"), options)
    picker.entry = Entry(msg("Search"), limit=60)
    dashboard.open(picker)
