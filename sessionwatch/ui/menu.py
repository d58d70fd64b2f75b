"""A sheet with a cursor, whose rows are text to read, things to choose and sections to unfold."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.ui.cursor import Cursor, cursor_row
from sessionwatch.ui.look import Look, fill, frame, overflow, with_sides
from sessionwatch.ui.sheets import Answer, Sheet

_TITLE_COLUMN = 18


class Choice(NamedTuple):
    """Enter takes it without the typing guard, so `choose` may only show something or ask."""

    label: Words
    choose: Callable[[], None]
    name: Hashable = None
    """For one whose label can change."""


class Switch(NamedTuple):
    """Space or Enter flips it, and the sheet stays open."""

    label: Words
    is_on: bool
    flip: Callable[[], None]


class Fold(NamedTuple):
    """A section that takes one row until it is unfolded. Its `lines` are read only then."""

    title: Words
    lines: Iterable[Text]
    gist: str = ""


_Stop = Choice | Switch | Fold
Part = Text | _Stop
_Name = tuple[Hashable, int]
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
        self._name: _Name | None = None
        """Of the row under the cursor."""
        self._unfolded: set[_Name] = set()
        self._lines: list[Text] = []
        self._stops: dict[_Name, _Stop] = {}
        self._places: dict[_Name, range] = {}
        self._built_for: object = None
        self._cursor = Cursor()

    def draw(self, look: Look, view: View, width: int, height: int) -> list[Text]:
        is_first = not self._lines
        if self._built_for != (width, look, view):
            self._built_for = width, look, view
            self._build(look, self._parts(look, view, width - 4))
        height = height if self.fills_screen else min(height, len(self._lines) + 2)
        self.page = height - 2
        if is_first and not self.fills_screen and self._stops:
            self._name = next(iter(self._stops))
        window = self._cursor.window(self.page, len(self._lines), follows=False)
        self.hints = self._hints(look)
        rows = [self._row(look, y, width) for y in window]
        foot = overflow(look, window.start, len(self._lines) - window.stop)
        title = look.heading(self._title)
        return frame(look, title, rows, (width, height), foot=foot, has_sides=True)

    def _build(self, look: Look, parts: Iterable[Part]) -> None:
        answers: dict[str, Answer] = {}
        self._lines, self._stops, self._places, self.answers = [], {}, {}, answers
        # A digit that the user has given to an action keeps that meaning.
        digits = (it for it in "123456789" if it not in look.settings.keys.values())
        styles, ranks = look.styles, Counter[Hashable]()
        for part in parts:
            if isinstance(part, Text):
                self._lines.append(part)
                continue
            label = part.name if isinstance(part, Choice) and part.name else part[0]
            name = label, ranks[label]
            ranks[label] += 1
            self._stops[name], self._places[name] = part, range(len(self._lines), len(self._lines) + 1)
            if isinstance(part, Choice):
                if digit := next(digits, ""):
                    answers[digit] = Answer(part.choose)
                key = look.heading(digit or " ")
                self._lines.append(key + " " + look.text(part.label))
            elif isinstance(part, Switch):
                box = look.text("[x] " if part.is_on else "[ ] ", styles.accent)
                self._lines.append(box + look.text(part.label, styles.text if part.is_on else styles.muted))
            elif name in self._unfolded:
                title = look.heading(part.title)
                self._lines += [look.sign("▾ ", styles.muted) + title, *part.lines, Text()]
            else:
                title, gist = look.text(part.title, styles.strong), look.text(part.gist, styles.muted)
                title = fill(look, title, max(title.cell_len + 1, _TITLE_COLUMN))
                self._lines.append(look.sign("▸ ", styles.muted) + title + gist)

    def _row(self, look: Look, y: int, width: int) -> Text:
        is_chosen = self._name in self._places and y in self._places[self._name]
        row = cursor_row(look, fill(look, self._lines[y], width - 4), is_chosen=is_chosen)
        return with_sides(look, row, width)

    def _hints(self, look: Look) -> Sequence[tuple[str, Words]]:
        hints: list[tuple[str, Words]] = [("j/k", msg("move"))]
        if isinstance(self._chosen, Choice):
            hints.append(("Enter", msg("choose")))
        elif self._folds:
            label = msg("unfold") if self._chosen else msg("unfold all")
            is_open = self._name in self._unfolded if self._chosen else self._unfolded >= self._folds
            hints.append((look.key(Action.FOLD), msg("fold") if is_open else label))
        return [*hints, ("q", msg("close"))]

    @property
    def _folds(self) -> set[_Name]:
        return {name for name, part in self._stops.items() if isinstance(part, Fold)}

    @property
    def _chosen(self) -> _Stop | None:
        """The row under the cursor, while it is in sight."""
        name = self._name
        return self._stops[name] if name and self._cursor.shows(self._places.get(name)) else None

    def move(self, rows: int) -> None:
        if abs(rows) > 1:
            self._cursor.top += rows  # turning a page is for reading, and chooses nothing
        else:
            self._name = self._cursor.step(rows, self._places, self._name)

    def unfold(self, key: str, action: Action | None) -> bool:
        is_opening = key == "enter" or action is Action.FOLD
        if isinstance(self._chosen, Switch) and is_opening:
            self._chosen.flip()
        elif self._name and isinstance(self._chosen, Fold) and is_opening:
            self._unfolded ^= {self._name}
            if self._name in self._unfolded:
                self._cursor.top = max(self._cursor.top, self._places[self._name].start - self.page // 2)
        elif action is Action.FOLD:
            self._unfolded = set() if self._unfolded >= self._folds else self._folds
        else:
            return False
        self._built_for = None
        return True

    def point_at(self, y: int) -> bool:
        found = (name for name, place in self._places.items() if y >= 1 and self._cursor.top + y - 1 in place)
        self._name = next(found, None)
        return not self.unfold("enter", None) and self._name is not None

    def accept(self) -> None:
        if isinstance(self._chosen, Choice):
            self._chosen.choose()


class Form(Menu):
    """A question whose rows can be edited or switched before it is answered."""

    def __init__(
        self,
        title: Message,
        parts: Callable[[Look, View, int], Iterable[Part]],
        answers: Mapping[str, Answer],
    ) -> None:
        super().__init__(title, parts)
        self.answers = self._own_answers = answers

    def dismiss(self) -> None:
        self._built_for = None

    def accept(self) -> None:
        super().accept()
        self._built_for = None

    def _build(self, look: Look, parts: Iterable[Part]) -> None:
        super()._build(look, parts)
        self.answers = {**self.answers, **self._own_answers}

    def _hints(self, look: Look) -> Sequence[tuple[str, Words]]:
        first, *rest = ((key, it.label) for key, it in self._own_answers.items() if it.label)
        is_switch = isinstance(self._chosen, Switch)
        row = (look.key(Action.FOLD), msg("switch")) if is_switch else ("Enter", msg("edit"))
        return [first, *rest[:-1], row, *(rest[-1:] or [("q", msg("close"))])]
