"""How things are drawn: the theme's styles, the glyphs and the language."""

import os
from typing import NamedTuple

from rich.color import Color, blend_rgb
from rich.style import Style
from rich.text import Span, Text

from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.config.themes import Theme
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Message, Words
from sessionwatch.core.text import to_ascii

TRACK_TINT = 0.45
FILL_LEVEL = 224
LONGEST_TEXT = 2000
"""No more of any one text is measured or drawn, so that a huge one cannot stall the screen."""


class Styles(NamedTuple):
    base: Style
    text: Style
    strong: Style
    muted: Style
    border: Style
    accent: Style
    selection: Style
    bands: dict[Band, Style]
    tracks: dict[Band, Style]
    fills: dict[Band, Style]
    """For bars and the plot."""


class Look:
    def __init__(self, settings: Settings, theme: Theme) -> None:
        self.settings = settings
        self.theme = Theme() if os.environ.get("NO_COLOR") else theme
        self.styles = _styles(self.theme)

    def glyphs(self, ours: str) -> str:
        """Every character that we draw ourselves passes through here."""
        return to_ascii(ours) if self.settings.ascii else ours

    def say(self, words: Words) -> str:
        if isinstance(words, str):
            return words[:LONGEST_TEXT]
        return self.glyphs(say(_shortened(words) if words.values else words, self.settings.language))

    def text(self, words: Words, style: Style | None = None) -> Text:
        said = self.say(words)
        return Text(said, spans=[Span(0, len(said), style or self.styles.text)] if said else None)

    def sign(self, ours: str, style: Style) -> Text:
        return self.text(self.glyphs(ours), style)

    def joined(self, parts: list[Text]) -> Text:
        return self.sign(" · ", self.styles.muted).join(parts)

    def key(self, action: Action) -> str:
        """Empty for an action whose key has given way to one of the user's own."""
        key = self.settings.keys.get(action, "")
        if key.startswith("ctrl+"):
            return key.replace("ctrl+", "^")
        return key if len(key) == 1 else "Bksp" if key == "backspace" else key.title()

    def offer(self, action: Action, label: Words | None = None) -> Text:
        """How to take an action: by its key, else through the palette."""
        return self.hint(self.key(action) or self.key(Action.PALETTE), label or ACTIONS[action].label)

    def hint(self, key: str, label: Words) -> Text:
        styles = self.styles
        return Text.assemble((key, styles.accent + styles.strong), " ", (self.say(label), styles.muted))


def css_colour(colour: str) -> str:
    return colour if colour.startswith("#") else f"ansi_{colour}"


def _shortened(message: Message) -> Message:
    values = (
        (name, it[:LONGEST_TEXT] if isinstance(it, str) else _shortened(it)) for name, it in message.values
    )
    return Message(message.template, tuple(values))


def _styles(theme: Theme) -> Styles:
    def faint(colour: str) -> Style:
        return Style(dim=True) if colour == "default" else Style(color=colour)

    def tint(colour: str) -> Style:
        ink, paper = Color.parse(colour).triplet, Color.parse(theme.background).triplet
        if ink and paper:
            return Style(color=Color.from_triplet(blend_rgb(paper, ink, TRACK_TINT)))
        return Style(color=colour, dim=True)

    def vivid(colour: str) -> Style:
        """A yellow that is dark enough to read on white is brown as a block."""
        ink, paper = Color.parse(colour).triplet, Color.parse(theme.background).triplet
        if ink and paper and 0 < max(ink) < FILL_LEVEL < min(paper):
            return Style(color=Color.from_rgb(*(it * FILL_LEVEL / max(ink) for it in ink)))
        return Style(color=colour)

    colours = {Band.GREEN: theme.green, Band.YELLOW: theme.yellow, Band.RED: theme.red}
    return Styles(
        base=Style(color=theme.text, bgcolor=theme.background),
        text=Style(color=theme.text),
        strong=Style(bold=True),
        muted=faint(theme.muted),
        border=faint(theme.border),
        accent=Style(color=theme.accent),
        selection=Style(bold=True) if theme.selection == "default" else Style(bgcolor=theme.selection),
        bands={Band.UNKNOWN: faint(theme.muted)} | {band: Style(color=it) for band, it in colours.items()},
        tracks={Band.UNKNOWN: faint(theme.border)} | {band: tint(it) for band, it in colours.items()},
        fills={Band.UNKNOWN: faint(theme.muted), Band.YELLOW: vivid(theme.yellow)}
        | {band: Style(color=colours[band]) for band in (Band.GREEN, Band.RED)},
    )
