"""Reading a prompt box from `capture-pane -e`: a rule, a marked line, any further lines, a rule."""

import re
from typing import NamedTuple

_SGR = r"\x1b\[([0-9;:]*)m"
_LINK = r"\x1b\]8;[^\x1b\x07\n]*(?:\x1b\\|\x07)"
_COLOUR_ARGUMENTS = r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)"
_MENU_CURSOR = r" {0,8}[❯›] {1,4}\d{1,2}\. "
_RULE = "──"


class _Cell(NamedTuple):
    character: str
    is_dim: bool
    is_inverse: bool


def read_box(screen: str, marker: str, dialog_signs: tuple[str, ...] = ()) -> str | None:
    """The typed text in the lowest box. None without a box, or with a dialog around it."""
    styled = re.sub(_LINK, "", screen).split("\n")
    plain = [re.sub(_SGR, "", line) for line in styled]
    rules = [index for index, line in enumerate(plain) if line.startswith(_RULE)]
    if len(rules) < 2:
        return None
    top, bottom = rules[-2:]
    first, *further = plain[top + 1 : bottom] or [""]
    # tmux trims the space after the marker of an empty box.
    if not (first + " ").startswith(marker) or any(line[:1].strip() for line in further):
        return None
    around = [line for line in plain[:top] if line.strip()][-3:] + plain[bottom:]
    if any(sign in " ".join(" ".join(around).split()) for sign in dialog_signs):
        return None
    if any(re.match(_MENU_CURSOR, line) for line in plain[bottom:]):
        return None
    cells = _cells("\n".join(styled[top:bottom]))[len(plain[top]) + 1 + len(marker) :]
    # A suggestion is dim, except for its first letter, which is under the cursor.
    is_ghost = [
        cell.is_dim or (cell.is_inverse and index + 1 < len(cells) and _is_dim_text(cells[index + 1]))
        for index, cell in enumerate(cells)
    ]
    return "".join(cell.character for cell, ghost in zip(cells, is_ghost, strict=True) if not ghost).strip()


def _is_dim_text(cell: _Cell) -> bool:
    return cell.is_dim and cell.character != "\n"


def _cells(styled: str) -> list[_Cell]:
    cells: list[_Cell] = []
    is_dim = is_inverse = False
    for index, part in enumerate(re.split(_SGR, styled)):
        if index % 2 == 0:
            cells += [_Cell(character, is_dim, is_inverse) for character in part]
            continue
        for code in re.sub(_COLOUR_ARGUMENTS, "39", part).split(";"):
            is_dim = code == "2" or (is_dim and code not in ("", "0", "22"))
            is_inverse = code == "7" or (is_inverse and code not in ("", "0", "27"))
    return cells
