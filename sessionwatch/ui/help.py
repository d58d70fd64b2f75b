"""The help page, with the words that each key sends, and the pickers for agents, themes and commands."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.config.themes import Themes, remember_theme
from sessionwatch.control.engine import View
from sessionwatch.model.actions import ACTIONS, DEFAULT_KEYS, Action, Kind
from sessionwatch.model.agent import Agent
from sessionwatch.model.gauges import Band
from sessionwatch.model.text import Words, clean, msg
from sessionwatch.monitor.monitor import words_for
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.footer import label_of, why_off
from sessionwatch.ui.look import Look, fill, wrap
from sessionwatch.ui.notices import no_agent_hint
from sessionwatch.ui.sheets import PAGE_BREAK, Entry, Option, Picker

_KEY_COLUMN = 6
_EVERY_DAY = (
    *(Action.ADVICE, Action.SAVE, Action.STOP, Action.FINISH, Action.CYCLE, Action.AUTOPILOT),
    *(Action.REPORT, Action.OVERVIEW, Action.QUIT, Action.DETAILS),
)
_HEADINGS = {
    Kind.SENDS_NOW: msg("Sent at once, with these words"),
    Kind.SENDS_WHEN_IDLE: msg("Sent when the agent is idle"),
    Kind.STEERS: msg("The monitor"),
    Kind.VIEWS: msg("The view"),
    Kind.MOVES: msg("Moving about"),
}
_TASK_MARKS = msg("○ open  ▶ active  ✓ done  ⊘ blocked")
_GAUGES = (
    ("ctx", msg("How full the agent's context is. Compacting it can forget what was not saved.")),
    ("5h 7d", msg("How much of your five-hour and weekly allowance is used.")),
)
_LEGEND = (
    msg("A letter acts only when it stands alone, so typing in the wrong pane does nothing."),
    msg("Beside a gauge: ! is yellow and ▲ red; then ctx's tokens, or the time until the window resets."),
    msg("▼ on the ctx gauge is where the agent compacts by itself."),
    msg("A task marked - is cancelled, and one marked ◆ has just changed."),
)


def effect(look: Look, view: View, action: Action) -> Text:
    """The words that it sends, or why it is disabled."""
    if reason := why_off(look, view, action):
        return look.text(msg("off: {reason}", reason=reason), look.styles.muted)
    words = "n_xxxxx: " + look.glyphs("…") if action is Action.NOTE else words_for(action, view.snapshot)
    return look.text(msg("“{words}”", words=words), look.styles.bands[Band.GREEN]) if words else Text()


def draw_help(look: Look, view: View, width: int) -> list[Text]:
    """The keys of a normal day fit the first page of a 44x36 pane. The rest follow."""

    def muted(*texts: Words) -> list[Text]:
        return [line for words in texts for line in wrap(look.text(words, look.styles.muted), width)]

    daily = [action for action in _EVERY_DAY if look.key(action)]
    labels = [_key(look, it) + " " + look.text(label_of(it, view), look.styles.strong) for it in daily]
    column = min(max((it.cell_len for it in labels), default=0) + 2, width // 2)
    lines = [look.heading(msg("Every day"))]
    for action, label in zip(daily, labels, strict=True):
        lines += wrap(_description(look, view, action), width, fill(look, label, column))
    lines += [Text(), look.heading(msg("Gauges"))]
    for name, words in _GAUGES:
        lines += wrap(
            look.text(words), width, fill(look, look.text(name, look.styles.strong), _KEY_COLUMN + 1)
        )
    lines += [Text(), look.heading(msg("Tasks")), *wrap(look.text(_TASK_MARKS), width), Text()]
    lines += [look.offer(Action.FOLD, msg("all keys, and what they send")), PAGE_BREAK]
    for kind, title in _HEADINGS.items():
        lines.append(look.heading(title))
        for action in look.settings.keys:
            if ACTIONS[action].kind is kind and (ACTIONS[action].sends or action not in daily):
                lines += _entry(look, view, action, width)
        lines.append(Text())
    return lines + muted(*_LEGEND)


def _key(look: Look, action: Action) -> Text:
    return look.heading(look.key(action))


def _description(look: Look, view: View, action: Action) -> Text:
    phrase = view.snapshot.phrases.get(action)
    pauses = action is Action.SAVE and phrase and phrase.pauses
    return look.text(msg("Save, and pause") if pauses else ACTIONS[action].description)


def _entry(look: Look, view: View, action: Action, width: int) -> list[Text]:
    key = _key(look, action)
    prefix = fill(look, key, max(2 if ACTIONS[action].sends else _KEY_COLUMN, key.cell_len + 1))
    description, words = _description(look, view, action), effect(look, view, action)
    if not words or (prefix + description + words).cell_len < width:
        return wrap(description + " " + words, width, prefix)
    return [*wrap(description, width, prefix), *wrap(words, width, Text(" " * prefix.cell_len))]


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

    def preview(name: str) -> None:
        dashboard.look = Look(before.settings, themes.by_name[name])

    def keep(name: str) -> None:
        preview(name)
        dashboard.run_worker(partial(remember_theme, name, before.settings), thread=True)

    def restore() -> None:
        dashboard.look = before

    def options(look: Look, _: View) -> list[Option]:
        return [
            Option(look.text(clean(name)), Text(), partial(keep, name), partial(preview, name))
            for name in names
        ]

    current = next((index for index, name in enumerate(names) if themes.by_name[name] == before.theme), 0)
    dashboard.open(Picker(msg("Theme"), options, cursor=current, on_dismiss=restore))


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
