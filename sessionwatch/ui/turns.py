"""The user's turns on the main screen: a pane where no task list takes the room, else a line for the last."""

from typing import TYPE_CHECKING

from rich.style import Style
from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import Band, percent_text, tokens_text, whole
from sessionwatch.model.text import Words, clean, msg
from sessionwatch.ui.cursor import Cursor, cursor_row
from sessionwatch.ui.look import Look, counts_text, fill, frame, overflow, spread, with_sides, wrap

if TYPE_CHECKING:
    from sessionwatch.journal.turns import Turn

ROWS_EACH = 2
FILES_NAMED = 12
OFFER = msg("See and undo what each prompt changes, shell edits included.")


def is_offered(look: Look, view: View) -> bool:
    """Whether to offer to record turns."""
    can_ask = view.records_turns is None and look.key(Action.DIFF) and not look.settings.read_only
    return bool(can_ask and view.snapshot.agent and not view.on_autopilot)


def has_pane(look: Look, view: View) -> bool:
    """A list that cannot be read needs the room to say so."""
    progress = view.snapshot.progress
    has_lists = progress.problems or any(it.tasks for it in progress.documents)
    if progress.documents:
        return bool(view.turns) and not has_lists
    return bool(view.turns or view.records_turns or is_offered(look, view)) and not has_lists


def turn_line(look: Look, turn: "Turn", width: int, *, is_alone: bool = False) -> Text:
    """Its number, prompt and counts. One that `is_alone`, outside the pane, says what the number is."""
    styles = look.styles
    style = styles.text if turn.changes or turn.is_under_way else styles.muted
    aside = counts_text(look, *turn.counts)
    if turn.is_undone:
        style, aside = styles.muted + Style(strike=True), look.text(msg("undone"), styles.muted)
    if is_alone:
        number = look.text(msg("Turn {number}: {prompt}", number=turn.number, prompt=""), styles.muted)
    else:
        number = look.heading(f"{turn.number} ")
    words = number + look.text(clean(turn.prompt), style)
    snug = words.cell_len + (aside.cell_len + 2 if aside else 0)
    return spread(look, words, aside, min(snug, width) if is_alone else width)


def _second_line(look: Look, turn: "Turn", width: int) -> Text:
    """Its files, and the context that it took."""
    muted, taken = look.styles.muted, ""
    paths = dict.fromkeys(file.path for change in turn.changes for file in change.files[:FILES_NAMED])
    names: Words = ", ".join(clean(path.rpartition("/")[2]) for path in paths)
    names = names or (msg("under way") if turn.is_under_way else msg("no change"))
    if turn.ctx:
        taken = f"ctx +{percent_text(turn.ctx)}" if whole(turn.ctx) else "ctx <1%"
    elif turn.tokens:
        taken = f"ctx +{tokens_text(turn.tokens)}"
    indent = Text(" " * (len(str(turn.number)) + 1))
    return spread(look, indent + look.text(names, muted), look.text(taken, muted), width)


class TurnsPane:
    """Newest first. The cursor stays on the newest until the user moves it, and then keeps to its turn."""

    def __init__(self) -> None:
        self.cursor = Cursor()
        self._turns: tuple[Turn, ...] = ()

    @property
    def selected(self) -> "Turn | None":
        return self._turns[self.cursor.row] if self._turns else None

    def update(self, view: View) -> None:
        chosen = self.selected.number if self.selected and self.cursor.row else None
        self._turns = view.turns[::-1]
        self.cursor.row = next((row for row, it in enumerate(self._turns) if it.number == chosen), 0)

    def rows_wanted(self) -> int:
        return max(ROWS_EACH * len(self._turns), 7)

    def move(self, rows: int) -> None:
        self.cursor.move_to(self.cursor.row + rows, len(self._turns))

    def click(self, y: int) -> None:
        if 0 <= (row := self.cursor.top + y // ROWS_EACH) < len(self._turns) and y >= 0:
            self.cursor.row = row

    def draw(self, look: Look, view: View, size: tuple[int, int]) -> list[Text]:
        width, height = size
        title = look.heading(msg("Turns"))
        if not self._turns:
            return frame(look, title, self._instead(look, view, width - 4), size)
        window, rows = self.cursor.window(max((height - 2) // ROWS_EACH, 1), len(self._turns)), []
        for row in window:
            for draw in (turn_line, _second_line):
                text = fill(look, draw(look, self._turns[row], width - 4), width - 4)
                rows.append(with_sides(look, cursor_row(look, text, is_chosen=row == self.cursor.row), width))
        actions = (Action.DIFF,) if look.settings.read_only else (Action.DIFF, Action.UNDO)
        foot = Text("  ").join(look.offer(it) for it in actions)
        corner = [overflow(look, window.start, len(self._turns) - window.stop)]
        return frame(look, title, rows, size, corner=corner, foot=foot, has_sides=True)

    def _instead(self, look: Look, view: View, width: int) -> list[Text]:
        if view.turns_failure:
            lines = wrap(look.text(view.turns_failure, look.styles.bands[Band.YELLOW]), width)
        elif view.records_turns:
            lines = wrap(look.text(msg("Each prompt will show here, with what it changed.")), width)
        else:
            lines = [*wrap(look.text(OFFER), width), look.offer(Action.DIFF, msg("record turns"))]
        no_list = msg("There is no task list. The agent's own will show here, or run sessionwatch init.")
        return [*lines, Text(), *wrap(look.text(no_list, look.styles.muted), width)]
