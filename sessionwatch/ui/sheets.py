"""What can lie over a screen: a page to read, a question, a list to pick from, a line to type."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.monitor.monitor import words_for
from sessionwatch.ui.cursor import Cursor, cursor_row
from sessionwatch.ui.look import Look, fill, frame, overflow, spread, with_sides, wrap

UNTOUCHED_FOR = 60.0
PAGE_BREAK = Text()
"""In a page's body: what follows begins a page further on."""
Body = Callable[[Look, View, int], list[Text]]


class Entry(NamedTuple):
    """A line of text that the user types."""

    label: Message
    value: str = ""
    limit: int = 0
    is_draft: bool = False
    """Typing adds to `value`. Otherwise it is selected, and typing replaces it."""


class Answer(NamedTuple):
    give: Callable[[], None]
    label: Message | None = None
    """None for one that the question's own text offers."""


NO, NOT_NOW = Answer(lambda: None, msg("no")), Answer(lambda: None, msg("not now"))


class Sheet:
    """Something that a `SheetHost` shows over its screen, and hands the keys to while it is open."""

    entry: Entry | None = None
    hints: Sequence[tuple[str, Words]] = (("Enter", msg("accept")), ("Esc", msg("cancel")))
    answers: Mapping[str, Answer] = {}
    """By their keys, which must pass the typing guard. The sheet closes before one is given."""
    is_answered = False
    asked_at = 0.0
    """Set for one that opens when some work has ended: a key that went down earlier does not answer it."""
    fills_screen = False
    page = 1
    """The rows in sight when it was last drawn."""

    def may_expire(self) -> bool:
        """One that a stray key opened must not catch a key that is pressed much later."""
        return not self.fills_screen

    def draw(self, look: Look, view: View, width: int, height: int) -> list[Text]:
        return []

    def move(self, rows: int) -> None:
        """The user scrolls or moves the cursor."""

    def unfold(self, key: str, action: Action | None) -> bool:
        """True if the key showed more or less of the sheet, and so is used up."""
        return False

    def point_at(self, y: int) -> bool:
        """True if there is something at this line to accept."""
        return False

    def typed(self, text: str) -> None:
        """The entry has changed."""

    def accept(self) -> None:
        """Called once it has been closed with Enter."""

    def dismiss(self) -> None:
        """Called once it has been closed in any other way."""


class Page(Sheet):
    hints: Sequence[tuple[str, Words]] = (("j/k", msg("scroll")), ("q", msg("close")))
    fills_screen = True

    def __init__(self, title: Message, body: Body) -> None:
        self.title, self._body, self._top = title, body, 0
        self._drawn: tuple[tuple[int, Look, View], list[Text]] | None = None

    def draw(self, look: Look, view: View, width: int, height: int) -> list[Text]:
        if self._drawn is None or self._drawn[0] != (width, look, view):
            self._drawn = (width, look, view), self._body(look, view, width - 4)
        lines = self._drawn[1]
        height = height if self.fills_screen else min(height, len(lines) + 2)
        self.page = height - 2
        if (end := next((y for y, line in enumerate(lines) if line is PAGE_BREAK), self.page)) < self.page:
            lines = [*lines[:end], *[Text()] * (self.page - end), *lines[end + 1 :]]
        self._top = max(min(self._top, len(lines) - self.page), 0)
        foot = overflow(look, self._top, len(lines) - self._top - self.page)
        return frame(look, look.heading(self.title), lines[self._top :], (width, height), foot=foot)

    def move(self, rows: int) -> None:
        self._top += rows

    def unfold(self, key: str, action: Action | None) -> bool:
        if is_turned := self.fills_screen and action is Action.FOLD:
            self.move(self.page)
        return is_turned


def paragraphs(*texts: Words) -> Body:
    return lambda look, _, width: [line for text in texts for line in wrap(look.text(text), width)]


class Question(Page):
    """Only `y` says yes. Enter is pressed too easily."""

    fills_screen = False

    def __init__(self, title: Message, body: Body, answers: Mapping[str, Answer]) -> None:
        super().__init__(title, body)
        self.answers = answers
        self.hints = [(key, answer.label) for key, answer in answers.items() if answer.label]


def yes_or_no(yes: Callable[[], None], no: Callable[[], None] = NO.give) -> dict[str, Answer]:
    return {"y": Answer(yes, msg("yes")), "n": NO._replace(give=no)}


def explanation(title: Message, *texts: Message) -> Page:
    """For a reason that may be too long for the outcome line."""
    page = Page(title, paragraphs(*texts))
    page.fills_screen, page.hints = False, (("q", msg("close")),)
    return page


class Option(NamedTuple):
    label: Text
    aside: Text
    choose: Callable[[], None]
    preview: Callable[[], None] | None = None


class Picker(Sheet):
    hints: Sequence[tuple[str, Words]] = (("Enter", msg("choose")), ("Esc", msg("cancel")))

    def __init__(
        self,
        title: Message,
        options: Callable[[Look, View], list[Option]],
        *,
        cursor: int = 0,
        on_dismiss: Callable[[], None] | None = None,
    ) -> None:
        self._title, self._options, self._on_dismiss = title, options, on_dismiss
        self._shown: list[Option] = []
        self._cursor, self._query = Cursor(cursor), ""

    def draw(self, look: Look, view: View, width: int, height: int) -> list[Text]:
        options = self._options(look, view)
        self._shown = [it for it in options if self._query in f"{it.label.plain} {it.aside.plain}".casefold()]
        self.page = room = max(min(height - 2, len(self._shown)), 1)
        window = self._cursor.window(room, len(self._shown))
        rows = [self._row(look, index, width - 2) for index in window]
        foot = overflow(look, window.start, len(self._shown) - window.stop)
        rows = rows or [Text(" ") + look.text(msg("Nothing matches."), look.styles.muted)]
        rows = [with_sides(look, row, width) for row in rows]
        return frame(look, look.heading(self._title), rows, (width, room + 2), foot=foot, has_sides=True)

    def _row(self, look: Look, index: int, width: int) -> Text:
        label, aside = self._shown[index][:2]
        aside = fill(look, aside, min(aside.cell_len, max(width - 3 - label.cell_len, 0)))
        return cursor_row(look, spread(look, label, aside, width - 2), is_chosen=index == self._cursor.row)

    def move(self, rows: int) -> None:
        self._cursor.move_to(self._cursor.row + rows, len(self._shown))
        if self._shown and (preview := self._shown[self._cursor.row].preview):
            preview()

    def point_at(self, y: int) -> bool:
        index = self._cursor.top + y - 1
        if y < 1 or index >= len(self._shown):
            return False
        self._cursor.row = index
        return True

    def typed(self, text: str) -> None:
        if text.casefold() != self._query:
            self._query, self._cursor.row = text.casefold(), 0

    def accept(self) -> None:
        if self._shown:
            self._shown[self._cursor.row].choose()

    def dismiss(self) -> None:
        if self._on_dismiss:
            self._on_dismiss()


class Prompt(Sheet):
    def __init__(
        self,
        entry: Entry,
        accept: Callable[[str], None],
        change: Callable[[str], None] | None = None,
        *,
        body: Body | None = None,
        on_dismiss: Callable[[str], None] | None = None,
    ):
        """`body` stands above the field. `change` follows every keystroke, and gets "" on dismissal."""
        self._on_dismiss, self._page = on_dismiss, Page(entry.label, body) if body else None
        if self._page:
            self._page.fills_screen = False
        self.entry, self._text, self._accept, self._change = entry, entry.value, accept, change

    def draw(self, look: Look, view: View, width: int, height: int) -> list[Text]:
        return self._page.draw(look, view, width, height) if self._page else []

    def move(self, rows: int) -> None:
        if self._page:
            self._page.move(rows)

    def may_expire(self) -> bool:
        """Words that are meant to be sent are never thrown away."""
        return self._change is not None or self._text in ("", self.entry and self.entry.value)

    def typed(self, text: str) -> None:
        self._text = text
        if self._change:
            self._change(text)

    def accept(self) -> None:
        self._accept(self._text)

    def dismiss(self) -> None:
        if self._on_dismiss:
            self._on_dismiss(self._text)
        self.typed("")


def finish_question(snapshot: Snapshot) -> Message:
    """This and the next are asked by the monitor and by the overview alike."""
    return msg("Wrap up the session? This sends “{words}”.", words=words_for(Action.FINISH, snapshot))


def save_file_question(snapshot: Snapshot) -> Message:
    return msg(
        "There is no progress file yet. Have the agent save to {file}?", file=snapshot.progress.save_file
    )
