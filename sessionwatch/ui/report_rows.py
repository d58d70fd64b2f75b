"""The body of the report: its lines fitted to a width, with a cursor that goes from task to task."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sessionwatch.model.gauges import Band
from sessionwatch.reports.report import Report
from sessionwatch.reports.task_lines import ReportLine
from sessionwatch.reports.tasks import RunTask
from sessionwatch.reports.wording import report_sections
from sessionwatch.ui.cursor import Cursor
from sessionwatch.ui.look import Look, counts_text, fill, spread, wrap

WIDEST = 72
REST_AFTER = 0.3
"""The first frame waits only for the rows in sight. The rest are laid out after it."""
_Row = tuple[Text, RunTask | None]


class Rows(ScrollView, can_focus=False):
    """A scrolling widget that asks only for the rows in sight, so that its length costs nothing."""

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

    def __init__(self, look: Look) -> None:
        super().__init__(classes="ascii" if look.settings.ascii else None)
        self._base, self.count = look.styles.base, 0

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    @property
    def page(self) -> int:
        return self.size.height or max(self.app.size.height - 5, 1)  # a guess, until it has been laid out

    def show(self, count: int) -> None:
        self.count, self.virtual_size = count, Size(0, count)
        self.refresh()

    def go_to(self, row: int) -> None:
        self.scroll_to(y=max(row, 0), animate=False, immediate=True, force=True)

    def _window(self) -> Cursor:
        """Textual keeps the scroll position, since the mouse moves it too."""
        cursor = Cursor()
        cursor.top, cursor.page, cursor.count = self.top, self.page, self.count
        return cursor

    def strip_at(self, row: int) -> Strip:
        raise NotImplementedError

    def fitted(self, segments: Iterable[Segment]) -> Strip:
        return Strip(segments).adjust_cell_length(self.size.width).apply_style(self._base)

    def render_line(self, y: int) -> Strip:
        return self.strip_at(self.top + y) if self.top + y < self.count else self.fitted(())


def draw_line(
    look: Look, line: ReportLine, width: int, *, digits: int = 1, is_listed: bool = True
) -> Iterator[Text]:
    """`digits` is the room for a task's number. In a list, figures stand at the right edge."""
    styles = look.styles
    style = (
        styles.muted if line.tone == "muted" else styles.bands[Band(line.tone)] if line.tone else styles.text
    )
    if line.task:
        lead = look.heading(f"{line.number:>{digits}} " if line.number else "")
        style += Style(bold=True, strike=line.task.is_undone or None)
    else:
        lead = Text(" " * (digits + 1) * line.is_under)
    text = look.text(line.text, style)
    if text.plain.startswith(look.glyphs("· ")):
        lead, text = lead + text[:2], text[2:]
    if line.counts:
        counts = counts_text(look, *line.counts)
        first, *rest = _wrapped(text, width - counts.cell_len - 1, lead)
        yield from (spread(look, first, counts, width), *rest)
        return
    detail = look.text(line.detail, styles.muted)
    if not detail or lead.cell_len + text.cell_len + detail.cell_len + 2 > width:
        yield from _wrapped(text, width, lead)
        yield from _wrapped(detail, width, Text(" " * (digits + 1 if line.is_under else 2))) if detail else ()
    else:
        yield spread(look, lead + text, detail, width) if is_listed else lead + text + "  " + detail


def _wrapped(text: Text, width: int, lead: Text) -> list[Text]:
    return [lead + text] if lead.cell_len + text.cell_len <= width else wrap(text, width, lead)


def report_rows(look: Look, report: Report, width: int, now: float) -> Iterator[_Row]:
    """Each with the task that it belongs to."""
    sections = report_sections(report, now)
    digits = max((len(line.number) or 1 for it in sections for line in it.lines), default=1)
    for rank, section in enumerate(sections):
        yield from [(Text(), None)] * bool(rank)
        title = look.heading(section.title)
        yield from ((row, None) for row in wrap(title, width))
        task = None
        for line in section.lines:
            yield from [(Text(), None)] * bool(task and not line.is_under)
            task = line.task or (task if line.is_under else None)
            is_listed = section.is_list or task is not None
            yield from (
                (row, task) for row in draw_line(look, line, width, digits=digits, is_listed=is_listed)
            )


class TaskList(Rows):
    def __init__(self, look: Look, on_move: Callable[[], None]) -> None:
        """`on_move` is called when the selected task may be another."""
        super().__init__(look)
        self._look, self._on_move, self._width = look, on_move, 0
        self.rows: list[_Row] = []
        self._pending: Iterator[_Row] = iter(())
        self._places: dict[int, range] = {}
        """The rows of each task by its key, from top to bottom."""
        self._key: int | None = None

    def lay_out(self, report: Report, width: int, now: float) -> None:
        had_selection = self.selected is not None
        self._width = max(min(width - 3, WIDEST), 8)
        self.rows, self._places, self._pending = [], {}, report_rows(self._look, report, self._width, now)
        self._add(self.top + self.app.size.height)
        if had_selection and not self.selected:
            # An answered task has moved down, so the next is in its place.
            self._key = next(filter(self._is_in_sight, self._places), self._key)

    def start_over(self) -> None:
        self.go_to(0)
        self._key, self.rows, self._places, self._pending = None, [], {}, iter(())
        self.show(0)

    def _add(self, most: int | None = None) -> None:
        start = len(self.rows)
        self.rows += islice(self._pending, most)
        for at, (_, task) in enumerate(self.rows[start:], start):
            if task:
                self._places[task.key] = range(self._places.get(task.key, [at])[0], at + 1)
                self._key = task.key if self._key is None else self._key
        self.show(len(self.rows))
        if len(self.rows) - start == most:
            self.set_timer(REST_AFTER, self._add)

    def strip_at(self, row: int) -> Strip:
        return self.fitted(self._row(row).render(self.app.console))

    def _row(self, index: int) -> Text:
        look, (text, task) = self._look, self.rows[index]
        if not task or task.key != self._key:
            return Text(" ") + text
        row = look.sign("▌", look.styles.accent) + fill(look, text, self._width) + " "
        if index == self._places[task.key].start:
            row.stylize(look.styles.selection)
        return row

    @property
    def selected(self) -> RunTask | None:
        """Only while it is in sight: no key may act on a task that the user cannot see."""
        key = self._key
        return self.rows[self._places[key].start][1] if key is not None and self._is_in_sight(key) else None

    def _is_in_sight(self, key: int) -> bool:
        return self._window().shows(self._places.get(key))

    def move(self, rows: int) -> None:
        self._add()
        cursor = self._window()
        self._key = cursor.step(rows, self._places, self._key)
        self.go_to(cursor.top)
        self.refresh()
        self._on_move()

    def on_click(self, event: events.Click) -> None:
        if self.top + event.y < self.count and (task := self.rows[self.top + event.y][1]):
            self._key = task.key
            self.refresh()
            self._on_move()
