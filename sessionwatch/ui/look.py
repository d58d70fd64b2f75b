"""How things are drawn: the theme's styles, the glyphs and the language, and text fitted into cells.

A `Look` turns words into styled text. The functions after it cut, wrap, spread and frame that text.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import Color, blend_rgb
from rich.style import Style
from rich.text import Span, Text

from sessionwatch.config.themes import Theme
from sessionwatch.config.values import Settings, say
from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.gauges import Band
from sessionwatch.model.text import Message, Words, to_ascii

TRACK_TINT = 0.45
FILL_LEVEL = 224
LONGEST_TEXT = 2000
"""No more of any one text is measured or drawn, so that a huge one cannot stall the screen."""
# Chinese (U+2E80 on) can break after any character, but not before its punctuation.
# The ranges name what lies below it, as a range takes time to compile by its size.
_UNBREAKABLE = re.compile(r"[^\0-\u2e7f][，。、；：！？）”]? *|[\0-\x1f!-\u2e7f]+ *| +")


class Styles(NamedTuple):
    base: Style
    text: Style
    strong: Style
    muted: Style
    border: Style
    accent: Style
    heading: Style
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

    def heading(self, words: Words) -> Text:
        """A title, a key or a number that leads a row."""
        return self.text(words, self.styles.heading)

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
        return Text.assemble((key, styles.heading), " ", (self.say(label), styles.muted))


def _shortened(message: Message) -> Message:
    values = (
        (name, it[:LONGEST_TEXT] if isinstance(it, str) else _shortened(it)) for name, it in message.values
    )
    return Message(message.template, tuple(values))


def _styles(theme: Theme) -> Styles:
    def faint(colour: str) -> Style:
        return Style(dim=True) if colour == "default" else Style(color=colour)

    def tint(colour: str) -> Style:
        paler = blend(theme.background, colour, TRACK_TINT)
        return Style(color=paler) if paler else Style(color=colour, dim=True)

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
        heading=Style(color=theme.accent, bold=True),
        selection=Style(bold=True) if theme.selection == "default" else Style(bgcolor=theme.selection),
        bands={Band.UNKNOWN: faint(theme.muted)} | {band: Style(color=it) for band, it in colours.items()},
        tracks={Band.UNKNOWN: faint(theme.border)} | {band: tint(it) for band, it in colours.items()},
        fills={Band.UNKNOWN: faint(theme.muted), Band.YELLOW: vivid(theme.yellow)}
        | {band: Style(color=colours[band]) for band in (Band.GREEN, Band.RED)},
    )


def blend(base: str, colour: str, share: float) -> Color | None:
    """`base` with a share of `colour` mixed in. None if either is one of the terminal's own colours."""
    first, second = Color.parse(base).triplet, Color.parse(colour).triplet
    return Color.from_triplet(blend_rgb(first, second, share)) if first and second else None


def css_colour(colour: str) -> str:
    return colour if colour.startswith("#") else f"ansi_{colour}"


def cut(look: Look, text: Text, width: int) -> Text:
    if text.cell_len <= width:
        return text
    shortened = text[: 2 * max(width, 1)]
    shortened.truncate(max(width - 1, 0), overflow="crop")
    return shortened + look.sign("…", look.styles.muted) if width > 0 else Text()


def fill(look: Look, text: Text, width: int) -> Text:
    text = cut(look, text, width)
    return text + " " * (width - text.cell_len)


def spread(look: Look, left: Text, right: Text, width: int) -> Text:
    """`right` is kept whole, and `left` gives way."""
    if not right.plain:
        return fill(look, left, width)
    right = cut(look, right, width)
    return fill(look, left, max(width - right.cell_len - 1, 0)) + " " * (right.cell_len < width) + right


def widest_that_fits(options: Sequence[Text], width: int) -> Text:
    return next((option for option in options if option.cell_len <= width), Text())


def wrap(text: Text, width: int, prefix: Text | None = None) -> list[Text]:
    """Further lines are indented to hang under the first one's text."""
    prefix = prefix or Text()
    room, used, breaks = max(width - prefix.cell_len, 2), 0, []
    for word in _UNBREAKABLE.finditer(text.plain):
        size = cell_len(word[0].rstrip())
        if used and used + size > room and size <= room:
            breaks.append(word.start())
            used = 0
        if size <= room:
            used += cell_len(word[0])
            continue
        for index, character in enumerate(word[0], word.start()):
            if used + cell_len(character) > room and character != " ":
                breaks.append(index)
                used = 0
            used += cell_len(character)
    lines = list(text.divide(breaks)) or [Text()]
    for line in lines:
        line.rstrip()
    return [(Text(" " * prefix.cell_len) if index else prefix) + line for index, line in enumerate(lines)]


def wrapped(look: Look, text: Text, width: int, most: int) -> list[Text]:
    """On at most so many lines, of which the last is cut."""
    lines = wrap(text[: (most + 1) * max(width, 1)], width)
    if len(lines) > most:
        lines[most - 1 :] = [cut(look, lines[most - 1] + " " + lines[most], width)]
    return lines


def frame(
    look: Look,
    title: Text,
    body: Sequence[Text],
    size: tuple[int, int],
    *,
    corner: Sequence[Text] = (),
    foot: Text | None = None,
    has_sides: bool = False,
) -> list[Text]:
    """`corner` offers texts for the top right, longest first. `has_sides`: the body is from `with_sides`."""
    width, height = size
    title, rows = cut(look, title, width - 4), body[: max(height - 2, 0)]
    if not has_sides:
        rows = [with_sides(look, Text(" ") + cut(look, row, width - 4), width) for row in rows]
    return [
        _edge(look, "╭╮", title, widest_that_fits(corner, width - title.cell_len - 8), width),
        *rows,
        *[with_sides(look, Text(), width)] * (height - 2 - len(rows)),
        _edge(look, "╰╯", Text(), cut(look, foot or Text(), width - 6), width),
    ]


def with_sides(look: Look, row: Text, width: int) -> Text:
    side = look.glyphs("│"), look.styles.border
    return Text.assemble(side, fill(look, row, width - 2), side)


def _edge(look: Look, corners: str, left: Text, right: Text, width: int) -> Text:
    def line(glyphs: str) -> tuple[str, Style]:
        return look.glyphs(glyphs), look.styles.border

    before = (" ", left, " ") if left.plain else ()
    after = (" ", right, " ", line("─")) if right.plain else ()
    used = 2 + (left.cell_len + 2 if before else 0) + (right.cell_len + 3 if after else 0)
    return Text.assemble(line(corners[0]), *before, line("─" * (width - used)), *after, line(corners[1]))


def counts_text(look: Look, added: int, removed: int) -> Text:
    bands = look.styles.bands
    parts = ((f"+{added}", Band.GREEN, added), (f"-{removed}", Band.RED, removed))
    return Text(" ").join(look.text(text, bands[band]) for text, band, count in parts if count)


def rule(look: Look, left: Text, right: Text, width: int) -> Text:
    """A line across the screen, with a label near either end."""
    return _edge(look, "──", left, right, width)


def overflow(look: Look, above: int, below: int) -> Text:
    """How many lines are scrolled out of sight."""
    parts = [f"{arrow}{count}" for arrow, count in (("↑", above), ("↓", below)) if count > 0]
    return look.sign(" ".join(parts), look.styles.muted)
