"""What all clients have in common on a terminal: a prompt box in `capture-pane -e`, and a command line."""

import re
from collections.abc import Sequence
from typing import NamedTuple

UNSEEN = "\N{OBJECT REPLACEMENT CHARACTER}"
"""Ends a draft that may hold more than its box shows, so that it is neither empty nor our own words."""

_SGR = r"\x1b\[([0-9;:]*)m"
_LINK = r"\x1b\]8;[^\x1b\x07\n]*(?:\x1b\\|\x07)"
_SGR_CODE = r"[345]8;5;\d+|[345]8;2;\d+;\d+;\d+|[0-9:]+"
_MENU_CURSOR = r" {0,8}[❯›] {1,4}\d{1,2}\. "
_RULE = "──"


class Pen(NamedTuple):
    is_bold: bool = False
    is_dim: bool = False
    is_inverse: bool = False
    colour: str = ""
    """As its SGR code, such as `38;5;244`. Empty for the terminal's own."""


class Cell(NamedTuple):
    character: str
    pen: Pen


class Box(NamedTuple):
    """A rule, one or more rows, and a rule."""

    top: int
    bottom: int


def plain_rows(screen: str) -> list[str]:
    return re.sub(f"{_LINK}|{_SGR}", "", screen).split("\n")


def styled_rows(screen: str, start: int = 0, stop: int | None = None) -> list[list[Cell]]:
    """These rows, character for character as in `plain_rows`. A pen carries over from row to row."""
    rows: list[list[Cell]] = []
    pen = Pen()
    for number, line in enumerate(re.sub(_LINK, "", screen).split("\n")[:stop]):
        cells: list[Cell] = []
        for index, part in enumerate(re.split(_SGR, line)):
            if index % 2:
                for code in re.findall(_SGR_CODE, part) or ["0"]:
                    pen = _changed(pen, code)
            elif number >= start:
                cells += [Cell(character, pen) for character in part]
        rows.append(cells)
    return rows[start:]


def _changed(pen: Pen, code: str) -> Pen:
    match re.split("[;:]", code)[0]:
        case "0":
            return Pen()
        case "1":
            return pen._replace(is_bold=True)
        case "2":
            return pen._replace(is_dim=True)
        case "22":
            return pen._replace(is_bold=False, is_dim=False)
        case "7" | "27":
            return pen._replace(is_inverse=code == "7")
        case number if re.fullmatch(r"[39]\d", number):
            return pen._replace(colour="" if code == "39" else code)
    return pen


def typed_text(rows: Sequence[Sequence[Cell]]) -> str:
    """What is typed in a box's rows, which are given without the marker. Dim text is only a hint."""
    cells = [cell for row in rows for cell in (*row, Cell("\n", Pen()))]
    # A hint's first letter is under the cursor, and not dim.
    text = "".join(
        cell.character
        for cell, following in zip(cells, [*cells[1:], cells[-1]], strict=True)
        if not (cell.pen.is_dim or (cell.pen.is_inverse and following.pen.is_dim))
    ).strip()
    # A box scrolls, and not every client says so. Only the last row can be blank from wrapping.
    has_blank_row = any(all(cell.character.isspace() for cell in row) for row in rows[:-1])
    return text + UNSEEN if has_blank_row and (len(rows) > 2 or not text) else text


def lowest_box(plain: Sequence[str]) -> Box | None:
    rules = [index for index, line in enumerate(plain) if line.startswith(_RULE)]
    return Box(*rules[-2:]) if len(rules) >= 2 and rules[-1] - rules[-2] > 1 else None


def read_box(screen: str, marker: str, dialog_signs: tuple[str, ...] = ()) -> str | None:
    """The typed text in the lowest box. None without a box, or with a dialog around it."""
    plain = plain_rows(screen)
    if (box := lowest_box(plain)) is None:
        return None
    first, *further = plain[box.top + 1 : box.bottom]
    # tmux trims the space after the marker of an empty box.
    is_marked = (first + " ").startswith(marker)
    is_scrolled = re.match(r"─+ ↑ \d", plain[box.top]) is not None
    indented = further if is_marked else [first, *further]
    if not (is_marked or is_scrolled) or any(line[:1].strip() for line in indented):
        return None
    around = [line for line in plain[: box.top] if line.strip()][-3:] + plain[box.bottom :]
    if any(sign in " ".join(" ".join(around).split()) for sign in dialog_signs):
        return None
    if any(re.match(_MENU_CURSOR, line) for line in plain[box.bottom :]):
        return None
    head, *rest = styled_rows(screen, box.top + 1, box.bottom)
    text = typed_text([head[len(marker) :], *rest])
    hides_more = re.match(r"─+ ↓ \d", plain[box.bottom]) or (is_scrolled and not text)
    return text.removesuffix(UNSEEN) + UNSEEN if hides_more else text


def before_dashes(arguments: Sequence[str]) -> Sequence[str]:
    """The arguments that can be options or commands. Whatever follows `--` is plain text."""
    return arguments[: arguments.index("--")] if "--" in arguments else arguments


def option_values(arguments: Sequence[str], *names: str, takes_several: bool = False) -> list[str]:
    """In any spelling: `--name value`, `--name=value`, `-n value` and `-nvalue`.

    With `takes_several`, every word up to the next option is a value.
    """
    values, is_value_due = [], False
    for argument in arguments:
        if is_value_due and not argument.startswith("-"):
            values.append(argument)
            is_value_due = takes_several
            continue
        is_value_due = argument in names
        for name in () if is_value_due else names:
            if argument.startswith(f"{name}=" if name.startswith("--") else name):
                values.append(argument.removeprefix(name).removeprefix("="))
    return values
