"""A scrolling widget that asks only for the rows in sight, so that its length costs nothing."""

from collections.abc import Callable

from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sessionwatch.ui.look import Look


class Rows(ScrollView, can_focus=False):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Rows {
        height: 1fr;
        overflow: hidden auto;
        background: $our-background;
        scrollbar-size: 0 1;
        scrollbar-color: $our-border;
        scrollbar-background: $our-background;
    }
    Rows.ascii { scrollbar-size: 0 0; }
    """

    def __init__(self, look: Look, draw: Callable[[int], Text]) -> None:
        """`draw` gives the row with that number."""
        super().__init__(classes="ascii" if look.settings.ascii else None)
        self._base, self._draw, self.count = look.styles.base, draw, 0

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    @property
    def page(self) -> int:
        return max(self.size.height, 1)

    def show(self, count: int) -> None:
        self.count, self.virtual_size = count, Size(0, count)
        self.refresh()

    def go_to(self, row: int) -> None:
        self.scroll_to(y=max(row, 0), animate=False, immediate=True, force=True)

    def render_line(self, y: int) -> Strip:
        row = self._draw(self.top + y) if self.top + y < self.count else Text()
        return Strip(row.render(self.app.console)).adjust_cell_length(self.size.width).apply_style(self._base)
