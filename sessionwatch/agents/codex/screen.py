"""What Codex's pane shows, read from `capture-pane -e`.

Its prompt box is ruled, shaded or bare, by what it knows of the terminal. So the box is found by its
marker and its place: lowest on the screen, with one empty row between it and the footer.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from sessionwatch.core.activity import Activity, ActivityKind

HIDDEN = "…"
"""Stands for a part of a draft that cannot be seen."""
_PLACEHOLDER = r"Ask (?:Codex|anything)"
"""A side chat, a subagent's view and a question each have another."""
_MARKERS = ("›", "»")
_RULE = "──"
_DIVIDER = "│"
_SGR = r"\x1b\[([0-9;:]*)m"
_LINK = r"\x1b\]8;[^\x1b\x07\n]*(?:\x1b\\|\x07)"
_SGR_CODE = r"[345]8;(?:5;\d+|2;\d+;\d+;\d+)|[\d:]+|^$"
_SPARKLES = "⠁⠂⠄⠈⠐⠠⡀⢀"
_MENU_CURSOR = r" {0,4}› \d{1,2}\. "
_NOT_THE_MAIN_PROMPT = (
    r"reverse-i-search|Side (?:from|chat)|enter to confirm"
    r"|· `/root/|· (?!Main )[A-Z]\w+ \[(?:default|explorer|worker)\]"
)
_STATUS = r"(?:[•◦] )?(\S.*?) \((?:\d+[hms] ?)+(?:•|\)|…|$)"
_STATUS_ROWS = 12
_FOOTER_ROWS = 5


class _Glyph(NamedTuple):
    character: str
    is_bold: bool = False
    is_dim: bool = False
    is_coloured: bool = False


class CodexScreen(NamedTuple):
    draft: str | None = None
    """None unless keys go to the main conversation's prompt box."""
    footer: tuple[str, ...] = ()
    """The rows under that box."""
    activity: Activity | None = None
    """A dialog, or the status row of a running turn. Its text is as shown, not yet masked."""


def read_screen(screen: str) -> CodexScreen:
    rows = _left_half(_rows(screen))
    lines = [_text(row) for row in rows]
    in_margin = [index for index, line in enumerate(lines) if line[:1].strip() and not line.startswith(_RULE)]
    top = in_margin[-1] if in_margin else 0
    if question := _question(lines, top):
        return CodexScreen(activity=Activity(ActivityKind.ASKING, question))
    marker = rows[top][0] if in_margin else _Glyph(" ")
    # A sent prompt has the same marker, and so has a box without the keys: dim, or grey.
    has_keys = marker.is_bold or (lines[top - 1].startswith(_RULE) and not marker.is_coloured)
    if marker.character not in _MARKERS or marker.is_dim or not has_keys:
        return CodexScreen()
    end, footer = _box_end(lines, top)
    if re.search(_NOT_THE_MAIN_PROMPT, " ".join(footer)):
        return CodexScreen()
    draft = _draft([row[2:] for row in rows[top:end]])
    return CodexScreen() if draft is None else CodexScreen(draft, footer, _status(lines[:top]))


def _box_end(lines: list[str], top: int) -> tuple[int, tuple[str, ...]]:
    last = max(index for index, line in enumerate(lines) if line)
    gaps = [index for index in range(top, last + 1) if not lines[index] or lines[index].startswith(_RULE)]
    footer = tuple(line.strip() for line in lines[gaps[-1] + 1 : last + 1]) if gaps else ()
    if not gaps or len(footer) > _FOOTER_ROWS or "↓" in footer:  # a tall draft pushes the footer out
        return last + 1, ()
    return gaps[-1], footer


def _draft(rows: list[list[_Glyph]]) -> str | None:
    typed = "\n".join(_text([glyph for glyph in row if not glyph.is_dim]) for row in rows).strip()
    hint = " ".join(_text([glyph for glyph in row if glyph.is_dim]) for row in rows).strip()
    if "↑" in hint or "↓" in hint:
        return typed + HIDDEN
    if typed:
        return typed
    if not hint:
        return HIDDEN if len(rows) > 1 else ""
    return "" if re.match(_PLACEHOLDER, hint) else None


def _question(lines: list[str], top: int) -> str | None:
    """What a numbered menu asks, and the command that it is about."""
    cursor = next((index for index in range(top, len(lines)) if re.match(_MENU_CURSOR, lines[index])), None)
    if cursor is None or not re.search(r"(?i)\b(?:enter|esc)\b", " ".join(lines[cursor + 1 :])):
        return None
    above = [line.strip() for line in takewhile(lambda it: not it[:1].strip(), reversed(lines[:cursor]))]
    command = next((line[2:] for line in reversed(above) if line.startswith("$ ")), None)
    return command or next((line for line in above if line.endswith("?")), " ")


def _status(above: list[str]) -> Activity | None:
    for index in reversed(range(max(len(above) - _STATUS_ROWS, 0), len(above))):
        if not (status := re.match(_STATUS, above[index])) or "esc to" not in above[index]:
            continue
        if retry := re.match(r"Reconnecting\W*(\d{1,4})?", status[1]):
            detail = takewhile(lambda line: line.startswith("  "), above[index + 1 :])
            error = " ".join(line.strip(" └") for line in detail)
            return Activity(ActivityKind.RETRYING, error, attempt=int(retry[1]) if retry[1] else None)
        is_compacting = status[1].startswith("Compacting context")
        return Activity(ActivityKind.COMPACTING if is_compacting else ActivityKind.THINKING)
    return None


def _left_half(rows: list[list[_Glyph]]) -> list[list[_Glyph]]:
    """A side chat opens to the right of the conversation."""
    dividers = [
        [index for index, glyph in enumerate(row) if glyph.character == _DIVIDER and glyph.is_dim]
        for row in rows
    ]
    if not all(dividers):
        return rows
    return [row[: found[0]] for row, found in zip(rows, dividers, strict=True)]


def _text(row: list[_Glyph]) -> str:
    return "".join(glyph.character for glyph in row).rstrip()


def _rows(screen: str) -> list[list[_Glyph]]:
    rows: list[list[_Glyph]] = [[]]
    pen = _Glyph(" ")
    for index, part in enumerate(re.split(_SGR, re.sub(_LINK, "", screen).rstrip("\n"))):
        if index % 2:
            pen = _restyled(pen, part)
            continue
        for character in part:
            if character == "\n":
                rows.append([])
            elif pen.is_coloured and character in _SPARKLES:  # they drift over an empty box
                rows[-1].append(_Glyph(" "))
            else:
                rows[-1].append(_Glyph(character, *pen[1:]))
    return rows


def _restyled(pen: _Glyph, codes: str) -> _Glyph:
    _, is_bold, is_dim, is_coloured = pen
    for code in re.findall(_SGR_CODE, codes):
        is_reset = code in ("", "0")
        is_bold = code == "1" or (is_bold and not is_reset and code != "22")
        is_dim = code == "2" or (is_dim and not is_reset and code != "22")
        is_coloured = code.startswith("38") or (is_coloured and not is_reset and code != "39")
    return _Glyph(" ", is_bold, is_dim, is_coloured)
