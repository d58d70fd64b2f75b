"""The cursor of every list that is drawn by hand: which row is chosen, and which rows are in sight."""

from collections.abc import Mapping
from typing import TypeVar

from rich.text import Text

from sessionwatch.ui.look import Look

Name = TypeVar("Name")


class Cursor:
    """Where any row can be chosen, `row` is the chosen one. Where only some can, use `step`."""

    def __init__(self, row: int = 0) -> None:
        self.row, self.top, self.page, self.count = row, 0, 1, 0

    def move_to(self, row: int, count: int) -> None:
        self.row = max(min(row, count - 1), 0)

    def window(self, page: int, count: int, *, margin: int = 0, follows: bool = True) -> range:
        """The rows in sight. If it `follows`, they include `row` and `margin` rows on either side."""
        self.page, self.count = page, count
        if follows:
            self.move_to(self.row, count)
            self.top = min(max(self.top, self.row + margin + 1 - page), self.row - margin)
        self.top = max(min(self.top, count - page), 0)
        return range(self.top, min(self.top + page, count))

    def shows(self, place: range | None) -> bool:
        return bool(place and place.start < self.top + self.page and place.stop > self.top)

    def step(self, rows: int, places: Mapping[Name, range], chosen: Name | None) -> Name | None:
        """Moves among the items that lie at `places`, and returns the one that is chosen afterwards.

        One step goes to the next item, unless that would scroll past something unread. Else it scrolls.
        """
        names = list(places)[:: 1 if rows > 0 else -1]
        if chosen is not None and self.shows(places.get(chosen)):
            ahead = names[names.index(chosen) + 1 :]
        else:
            ahead = [name for name in names if self.shows(places[name])]
        if ahead and abs(rows) == 1:
            place = places[ahead[0]]
            top = min(max(self.top, place.stop - self.page), place.start)
            if abs(top - self.top) < self.page:
                self.top = top
                return ahead[0]
        self.top += rows
        self.window(self.page, self.count, follows=False)
        in_sight = [name for name in names if self.shows(places[name])]
        if in_sight and abs(rows) >= self.count:
            return in_sight[-1]
        return in_sight[0] if in_sight and chosen not in in_sight else chosen


def cursor_row(look: Look, text: Text, *, is_chosen: bool) -> Text:
    """A row of a list, two cells wider than `text`."""
    row = look.sign("▌" if is_chosen else " ", look.styles.accent) + text + " "
    if is_chosen:
        row.stylize(look.styles.selection)
    return row
