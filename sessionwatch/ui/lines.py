"""Fitting text into cells: cutting, wrapping, spreading and framing."""

import re
from collections.abc import Sequence

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from sessionwatch.ui.look import Look

# Chinese (U+2E80 on) can break after any character, but not before its punctuation.
# The ranges name what lies below it, as a range takes time to compile by its size.
_UNBREAKABLE = re.compile(r"[^\0-\u2e7f][，。、；：！？）”]? *|[\0-\x1f!-\u2e7f]+ *| +")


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
    def rule(glyphs: str) -> tuple[str, Style]:
        return look.glyphs(glyphs), look.styles.border

    before = (" ", left, " ") if left.plain else ()
    after = (" ", right, " ", rule("─")) if right.plain else ()
    used = 2 + (left.cell_len + 2 if before else 0) + (right.cell_len + 3 if after else 0)
    return Text.assemble(rule(corners[0]), *before, rule("─" * (width - used)), *after, rule(corners[1]))


def overflow(look: Look, above: int, below: int) -> Text:
    """How many lines are scrolled out of sight."""
    parts = [f"{arrow}{count}" for arrow, count in (("↑", above), ("↓", below)) if count > 0]
    return look.sign(" ".join(parts), look.styles.muted)
