"""What Codex's pane shows, read from `capture-pane -e`.

Its prompt box is ruled, shaded or bare, by what it knows of the terminal. So the box is found by its
marker and its place: lowest on the screen, with one empty row between it and the footer.
"""

import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from sessionwatch.agents.prompt_box import UNSEEN, Cell, plain_rows, styled_rows, typed_text
from sessionwatch.core.activity import Activity, ActivityKind

_MARKERS = ("›", "»")
_RULE = "──"
_DIVIDER = "│"
_SPARKLES = "⠁⠂⠄⠈⠐⠠⡀⢀"
"""They drift over an empty box, in colour."""
_PLACEHOLDER = r"Ask (?:Codex|anything)"
"""Of the main conversation. A side chat, a subagent's view and a question each have another."""
_OTHER_CONVERSATION = (
    r"Ask a follow-up|Viewing sub-agent|Side from"
    r"|· (?:`/root/|(?!Main )[A-Z]\w+ \[(?:default|explorer|worker)\])"
)
_OTHER_MODE = r"reverse-i-search|enter to confirm|Waiting for startup"
_MENU_CURSOR = r" {0,4}› \d{1,2}\. "
_STATUS = r"(?:[•◦] )?(\S.*?) \((?:\d+[hms] )+• \S+ to "
_STATUS_ROWS = 12
_FOOTER_ROWS = 5


class CodexScreen(NamedTuple):
    draft: str | None = None
    """None unless keys go to the main conversation's prompt box."""
    footer: tuple[str, ...] = ()
    """The rows under that box."""
    activity: Activity | None = None
    """A dialog, or the status row of a running turn. Its text is as shown, not yet masked."""
    shows_other_conversation: bool = False

    @property
    def may_be_starting(self) -> bool:
        """The box is drawn before there is a thread to give it a status line."""
        return self.footer == ("? for shortcuts",)


@lru_cache(maxsize=4)
def read_screen(screen: str) -> CodexScreen:
    rows = plain_rows(screen.rstrip("\n"))
    halves = [row.rpartition(_DIVIDER) for row in rows]
    # A side chat opens to the right of the conversation.
    is_split = all(divider for _, divider, _ in halves)
    if is_split:
        rows = [left for left, _, _ in halves]
    seen = _read_rows(screen, rows)
    if is_split and seen == CodexScreen():
        return CodexScreen(shows_other_conversation="Side chat" in halves[0][2])
    return seen


def _read_rows(screen: str, rows: list[str]) -> CodexScreen:
    lines = [re.sub(f"[{_SPARKLES}]", " ", row).rstrip() for row in rows]
    in_margin = (index for index, line in enumerate(lines) if line[:1].strip() and not line.startswith(_RULE))
    top = max(in_margin, default=0)
    if (question := _question(lines, top)) is not None:
        return CodexScreen(activity=Activity(ActivityKind.ASKING, question))
    if not lines[top].startswith(_MARKERS):
        return CodexScreen()
    end, footer = _box_end(lines, top)
    box = [cells[: len(row)] for cells, row in zip(styled_rows(screen, top, end), rows[top:end], strict=True)]
    pen = box[0][0].pen
    # A sent prompt has the same marker, and so has a box without the keys: dim, or grey.
    if pen.is_dim or not (pen.is_bold or (lines[top - 1].startswith(_RULE) and not pen.colour)):
        return CodexScreen()
    box = [[cell for cell in row[2:] if not (cell.pen.colour and cell.character in _SPARKLES)] for row in box]
    hint = "".join(cell.character for row in box for cell in row if cell.pen.is_dim).strip()
    if re.search(_OTHER_CONVERSATION, " ".join((hint, *footer))):
        return CodexScreen(shows_other_conversation=True)
    draft = None if re.search(_OTHER_MODE, " ".join(footer)) else _draft(box, hint)
    return CodexScreen() if draft is None else CodexScreen(draft, footer, _status(lines[:top]))


def _box_end(lines: list[str], top: int) -> tuple[int, tuple[str, ...]]:
    last = max(index for index, line in enumerate(lines) if line)
    gaps = [index for index in range(top, last + 1) if not lines[index] or lines[index].startswith(_RULE)]
    footer = tuple(line.strip() for line in lines[gaps[-1] + 1 : last + 1]) if gaps else ()
    if not gaps or len(footer) > _FOOTER_ROWS or "↓" in footer:  # a tall draft pushes the footer out
        return last + 1, ()
    return gaps[-1], footer


def _draft(box: list[list[Cell]], hint: str) -> str | None:
    """Dim arrows say which way a draft has scrolled."""
    typed = typed_text(box)
    if "↓" in hint or ("↑" in hint and not typed):
        return typed.removesuffix(UNSEEN) + UNSEEN
    return typed if typed or not hint or re.match(_PLACEHOLDER, hint) else None


def _question(lines: list[str], top: int) -> str | None:
    """What a numbered menu asks, and the command that it is about."""
    cursor = next((index for index in range(top, len(lines)) if re.match(_MENU_CURSOR, lines[index])), None)
    if cursor is None or not re.search(r"(?i)\b(?:enter|esc)\b", " ".join(lines[cursor + 1 :])):
        return None
    above = [line.strip() for line in takewhile(lambda it: not it[:1].strip(), reversed(lines[:cursor]))]
    command = next((line[2:] for line in reversed(above) if line.startswith("$ ")), None)
    return command or next((line for line in above if line.endswith("?")), "")


def _status(above: list[str]) -> Activity | None:
    for index in reversed(range(max(len(above) - _STATUS_ROWS, 0), len(above))):
        if not (status := re.match(_STATUS, above[index])):
            continue
        if retry := re.match(r"Reconnecting\W*(\d{1,4})?", status[1]):
            detail = takewhile(lambda line: line.startswith("  "), above[index + 1 :])
            error = " ".join(line.strip(" └") for line in detail)
            return Activity(ActivityKind.RETRYING, error, attempt=int(retry[1]) if retry[1] else None)
        is_compacting = status[1].startswith("Compacting context")
        return Activity(ActivityKind.COMPACTING if is_compacting else ActivityKind.THINKING)
    return None
