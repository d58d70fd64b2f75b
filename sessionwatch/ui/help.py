"""The keys, and the exact words that each will send here."""

from rich.text import Text

from sessionwatch.control.sending.availability import words_for
from sessionwatch.control.view import View
from sessionwatch.core.actions import ACTIONS, Action, Kind
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import msg
from sessionwatch.ui.details import heading
from sessionwatch.ui.footer import why_off
from sessionwatch.ui.lines import fill, wrap
from sessionwatch.ui.look import Look

_KEY_COLUMN = 6
_HEADINGS = {
    Kind.SENDS_NOW: msg("Goes at once"),
    Kind.SENDS_WHEN_IDLE: msg("Waits for idle"),
    Kind.STEERS: msg("Monitor"),
    Kind.VIEWS: msg("View"),
    Kind.MOVES: msg("Moving about"),
}
_LEGEND = (
    msg("A letter acts only when it stands alone, so typing in the wrong pane does nothing."),
    msg("Beside a gauge: ! is yellow and ▲ red; then ctx's tokens, or the time until the window resets."),
    msg("▼ on the ctx gauge is where the client compacts by itself."),
    msg("Tasks: ○ open, ▶ active, ✓ done, ⊘ blocked, - cancelled, ◆ just changed."),
)


def effect(look: Look, view: View, action: Action) -> Text:
    """The words that it sends, or why it is disabled."""
    if reason := why_off(look, view, action):
        return look.text(msg("off: {reason}", reason=reason), look.styles.muted)
    words = "n_xxxxx: " + look.glyphs("…") if action is Action.NOTE else words_for(action, view.snapshot)
    return look.text(msg("“{words}”", words=words), look.styles.bands[Band.GREEN]) if words else Text()


def draw_help(look: Look, view: View, width: int) -> list[Text]:
    lines: list[Text] = []
    for kind, title in _HEADINGS.items():
        lines.append(heading(look, title))
        for action in look.settings.keys:
            if ACTIONS[action].kind is kind:
                lines += _entry(look, view, action, width)
        lines.append(Text())
    return lines + [line for words in _LEGEND for line in wrap(look.text(words, look.styles.muted), width)]


def _entry(look: Look, view: View, action: Action, width: int) -> list[Text]:
    key = look.text(look.key(action), look.styles.accent + look.styles.strong)
    prefix = fill(look, key, max(2 if ACTIONS[action].sends else _KEY_COLUMN, key.cell_len + 1))
    description, words = look.text(ACTIONS[action].description), effect(look, view, action)
    phrase = view.snapshot.phrases.get(action)
    if action is Action.SAVE and phrase and phrase.pauses:
        description = look.text(msg("Save, and pause"))
    if not words or (prefix + description + words).cell_len < width:
        return wrap(description + " " + words, width, prefix)
    return [*wrap(description, width, prefix), *wrap(words, width, Text(" " * prefix.cell_len))]
