"""A sheet with a cursor, whose rows are text to read, things to choose and sections to unfold."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.ui.look import Look, fill, frame, overflow, with_sides
from sessionwatch.ui.sheets import Answer, Sheet


class Choice(NamedTuple):
    """Enter takes it without the typing guard, so `choose` may only show something or ask."""

    label: Message
    choose: Callable[[], None]


class Fold(NamedTuple):
    """A section that takes one row until it is unfolded. Its `lines` are read only then."""

    title: Words
    lines: Iterable[Text]
    gist: str = ""


_TITLE_COLUMN = 18
Part = Text | Choice | Fold
_Name = tuple[Words, int]
"""A row's label and its rank among rows of that label. The cursor keeps to it while rows come and go."""


class Menu(Sheet):
    def __init__(
        self,
        title: Message,
        parts: Callable[[Look, View, int], Iterable[Part]],
        *,
        fills_screen: bool = False,
    ) -> None:
        """One that fills the screen is for reading: it opens with no cursor, so Enter closes it again."""
        self._title, self._parts, self.fills_screen = title, parts, fills_screen
        self._cursor: _Name | None = None
        self._unfolded: set[_Name] = set()
        self._lines: list[Text] = []
        self._stops: dict[_Name, tuple[int, Choice | Fold]] = {}
        self._built_for: object = None
        self._top = 0

    def draw(self, look: Look, view: View, width: int, height: int) -> list[Text]:
        is_first = not self._lines
        if self._built_for != (width, look, view):
            self._built_for = width, look, view
            self._build(look, self._parts(look, view, width - 4))
        height = height if self.fills_screen else min(height, len(self._lines) + 2)
        self.page = height - 2
        if is_first and not self.fills_screen and self._stops:
            self._cursor = next(iter(self._stops))
        self._top = max(min(self._top, len(self._lines) - self.page), 0)
        self.hints = self._hints(look)
        rows = [self._row(look, y, width) for y in range(len(self._lines))[self._top :][: self.page]]
        foot = overflow(look, self._top, len(self._lines) - self._top - self.page)
        title = look.text(self._title, look.styles.accent + look.styles.strong)
        return frame(look, title, rows, (width, height), foot=foot, has_sides=True)

    def _build(self, look: Look, parts: Iterable[Part]) -> None:
        answers: dict[str, Answer] = {}
        self._lines, self._stops, self.answers = [], {}, answers
        # A digit that the user has given to an action keeps that meaning.
        digits = (it for it in "123456789" if it not in look.settings.keys.values())
        styles = look.styles
        for part in parts:
            if isinstance(part, Text):
                self._lines.append(part)
                continue
            name = part[0], sum(label == part[0] for label, _ in self._stops)
            self._stops[name] = len(self._lines), part
            if isinstance(part, Choice):
                if digit := next(digits, ""):
                    answers[digit] = Answer(part.choose)
                key = look.text(digit or " ", styles.accent + styles.strong)
                self._lines.append(key + " " + look.text(part.label))
            elif name in self._unfolded:
                title = look.text(part.title, styles.accent + styles.strong)
                self._lines += [look.sign("▾ ", styles.muted) + title, *part.lines, Text()]
            else:
                title, gist = look.text(part.title, styles.strong), look.text(part.gist, styles.muted)
                title = fill(look, title, max(title.cell_len + 1, _TITLE_COLUMN))
                self._lines.append(look.sign("▸ ", styles.muted) + title + gist)

    def _row(self, look: Look, y: int, width: int) -> Text:
        is_chosen = self._cursor in self._stops and self._stops[self._cursor][0] == y
        row = look.sign("▌" if is_chosen else " ", look.styles.accent)
        row += fill(look, self._lines[y], width - 4) + " "
        if is_chosen:
            row.stylize(look.styles.selection)
        return with_sides(look, row, width)

    def _hints(self, look: Look) -> Sequence[tuple[str, Words]]:
        hints: list[tuple[str, Words]] = [("j/k", msg("move"))]
        if isinstance(self._chosen, Choice):
            hints.append(("Enter", msg("choose")))
        elif self._folds:
            label = msg("unfold") if self._chosen else msg("unfold all")
            is_open = self._cursor in self._unfolded if self._chosen else self._unfolded >= self._folds
            hints.append((look.key(Action.FOLD), msg("fold") if is_open else label))
        return [*hints, ("q", msg("close"))]

    @property
    def _folds(self) -> set[_Name]:
        return {name for name, (_, part) in self._stops.items() if isinstance(part, Fold)}

    @property
    def _chosen(self) -> Choice | Fold | None:
        """The row under the cursor, while it is in sight."""
        stop = self._stops.get(self._cursor) if self._cursor else None
        return stop[1] if stop and self._top <= stop[0] < self._top + self.page else None

    def move(self, rows: int) -> None:
        """One step goes to the next row that can be chosen, or scrolls while that is far out of sight."""
        if abs(rows) > 1:
            self._top += rows
            return
        edge = self._top - 1 if rows > 0 else self._top + self.page
        here = self._stops[self._cursor][0] if self._cursor and self._chosen else edge
        ahead = ((name, y) for name, (y, _) in list(self._stops.items())[::rows] if (y - here) * rows > 0)
        name, y = next(ahead, (None, None))
        if y is None or not self._top <= y < self._top + self.page:
            self._top += rows
        if y is not None and self._top <= y < self._top + self.page:
            self._cursor = name

    def unfold(self, key: str, action: Action | None) -> bool:
        if self._cursor and isinstance(self._chosen, Fold) and (key == "enter" or action is Action.FOLD):
            self._unfolded ^= {self._cursor}
            y = self._stops[self._cursor][0]
            self._top = max(self._top, y - self.page // 2) if self._cursor in self._unfolded else self._top
        elif action is Action.FOLD:
            self._unfolded = set() if self._unfolded >= self._folds else self._folds
        else:
            return False
        self._built_for = None
        return True

    def point_at(self, y: int) -> bool:
        found = (name for name, (at, _) in self._stops.items() if y >= 1 and at == self._top + y - 1)
        self._cursor = next(found, None)
        return not self.unfold("enter", None) and self._cursor is not None

    def accept(self) -> None:
        if isinstance(self._chosen, Choice):
            self._chosen.choose()
