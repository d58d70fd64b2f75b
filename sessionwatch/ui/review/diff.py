"""A diff as a scrolling widget with a cursor. Long lines wrap, and only the rows in sight are drawn."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.timer import Timer

from sessionwatch.model.gauges import Band
from sessionwatch.model.text import Message, Refusal, Words, clean, msg
from sessionwatch.ui.look import Look, blend, counts_text, cut, rule, spread, wrap
from sessionwatch.ui.report_rows import Rows
from sessionwatch.ui.review.diff_lines import CODE, Diff, File, places_of
from sessionwatch.ui.review.syntax import Colouring
from sessionwatch.ui.screens import GuardedScreen, in_background

LINE_TINT, CURSOR_TINT, WORD_TINT = 0.10, 0.19, 0.30
MARGIN = 2
"""Rows kept in sight beyond the cursor."""
MOST_KEPT_ROWS = 400
IDLE_AFTER = 0.1
FILES_AT_FIRST = 2
"""The first frame waits for the lexers of so many files."""
LONGEST_SHOWN = 2000
"""Characters of one line. Minified code would fill hundreds of pages."""
_SIGNS = {"added": "+", "removed": "-", "same": " "}


@lru_cache(maxsize=200)
def pieces_of(text: str, room: int) -> list[str]:
    """A row ends after a space, a comma or a bracket, if one is near enough."""
    if len(text) > LONGEST_SHOWN:
        return [*pieces_of(text[:LONGEST_SHOWN], room), ""]  # the last row says how much is left out
    if text.isascii():
        return re.findall(rf".{{1,{room}}}$|.{{{room // 2},{room - 1}}}[ ,(\[]|.{{{room}}}", text) or [""]
    return [text] if cell_len(text) <= room else chop_cells(text, room)


def path_text(look: Look, path: str, width: int, style: Style) -> Text:
    """Its end tells most, so that is what stays."""
    if cell_len(path) > max(width, 0):
        path = look.glyphs("…") + chop_cells(path[::-1], max(width - 1, 2))[0][::-1]
    folder, slash, name = path.rpartition("/")
    return look.text(folder + slash, look.styles.muted) + look.text(name, style)


class DiffView(Rows):
    """`cursor` and `range_end` are indexes into the diff's lines. A line may take several rows, or none."""

    def __init__(self, look: Look, on_move: Callable[[], None] | None = None) -> None:
        """Without `on_move` it has no cursor, and is only to be looked at."""
        super().__init__(look)
        self._look, self._on_move = look, on_move
        self.diff, self.cursor, self.query_text = Diff(), 0, ""
        self.range_end: int | None = None
        """The other end of the range that is being selected."""
        self.intro: Callable[[int], list[Text]] = lambda width: []
        self.remarks: Mapping[int, Sequence[Words]] = {}
        """What stands under a line: the user's comments."""
        self.left = 0
        """The columns to its left, so that it can be laid out before Textual has placed it."""
        self.failure: Message | None = None
        """Why the diff could not be read."""
        self.reviewed, self.folded = set[int](), set[int]()
        self._colouring, self._loading = Colouring(look, self.diff), object()
        self._starts, self._width, self._digits = [0, 0], 0, 2
        self._intro: list[Text] = []
        self._drawing_ahead: Timer | None = None
        self._strips: dict[tuple[int, bool, bool], Strip] = {}

    def load(
        self, read: Callable[[], Diff], then: Callable[[], None] = lambda: None, *, is_read: bool = False
    ) -> None:
        """`read` runs off the UI thread, unless the diff `is_read`. `then` is called before it shows."""
        self._loading = loading = object()
        screen = self.screen
        assert isinstance(screen, GuardedScreen)

        def prepare() -> tuple[Diff, Colouring, Message | None]:
            diff, failure = Diff(), None
            try:
                diff = read() if loading is self._loading else diff
            except Refusal as refusal:
                failure = refusal.reason
            colouring = Colouring(self._look, diff)
            colouring.prepare(range(len(diff.files))[:FILES_AT_FIRST])
            return diff, colouring, failure

        def show(found: tuple[Diff, Colouring, Message | None]) -> None:
            if loading is not self._loading:
                return
            self.diff, self._colouring, self.failure = diff, colouring, _ = found
            self.range_end, self.remarks, self.reviewed, self.folded = None, {}, set(), set()
            self._digits = max(len(str(max(line.number for line in diff.lines))), 2)
            then()
            self.cursor = next((it for it in diff.first_changes() if diff.file_at(it) not in self.folded), 0)
            self.lay_out()
            self.go_to(0)
            self._moved()
            if rest := range(FILES_AT_FIRST, len(diff.files)):
                in_background(screen, lambda: colouring.prepare(rest), lambda _: self._colour_rest())

        if is_read:
            show(prepare())
        else:
            in_background(screen, prepare, show, in_order=True)

    def _colour_rest(self) -> None:
        if self._strips and self.diff.file_at(self.line_at(max(self._strips)[0])) >= FILES_AT_FIRST:
            self.repaint()

    def on_resize(self, event: events.Resize) -> None:
        if event.size.width != self._width:
            offset = self._starts[self.cursor] - self.top
            self.lay_out()
            self.go_to(self._starts[self.cursor] - min(max(offset, 0), self.page - 1) if self.top else 0)

    @property
    def _room(self) -> int:
        """For the code, beside the cursor, the line's number and its sign."""
        return max(self._width - self._digits - 5, 4)

    def lay_out(self) -> None:
        """Call it when `intro`, `remarks` or `folded` has changed."""
        self._width = self.size.width or self.app.size.width - self.left
        room, self._intro = self._room, self.intro(self._width - 2)
        heights = [
            len(pieces_of(text, room)) if (len(text) > room or not text.isascii()) and kind in CODE else 1
            for kind, text, _ in self.diff.lines
        ]
        heights[0] = len(self._intro)
        for index in self.remarks:
            heights[index] += len(self._remark_rows(index))
        for lines in map(self.diff.lines_of, self.folded):
            heights[lines.start : lines.stop] = [0] * len(lines)
        self._starts = [0, *accumulate(heights)]
        self._strips.clear()
        self.show(self._starts[-1])

    def repaint(self) -> None:
        self._strips.clear()
        self.refresh()

    @property
    def file_at_top(self) -> File | None:
        """The one at the top, if its heading has scrolled away."""
        top, files = self.line_at(self.top), self.diff.files
        return files[self.diff.file_at(top)] if files and top > files[self.diff.file_at(top)].start else None

    def line_at(self, row: int) -> int:
        return min(bisect_right(self._starts, row), len(self.diff.lines)) - 1

    def rows_of(self, index: int) -> range:
        return range(self._starts[index], self._starts[index + 1])

    def _takes_cursor(self, index: int) -> bool:
        return bool(self.rows_of(index)) and self.diff.lines[index].kind in (*CODE, "file", "intro")

    @property
    def is_cursor_in_sight(self) -> bool:
        return self._window().shows(self.rows_of(self.cursor))

    @property
    def selection(self) -> range:
        other = self.cursor if self.range_end is None else self.range_end
        return range(min(other, self.cursor), max(other, self.cursor) + 1)

    def move(self, rows: int) -> None:
        window, before = self._window(), self.cursor
        if abs(rows) > 1 and not 0 < self.top + rows < self.count - self.page:
            ends = range(len(self.diff.lines))[:: -1 if rows > 0 else 1]
            is_there = self.top == (max(self.count - self.page, 0) if rows > 0 else 0)
            if is_there or abs(rows) >= self.count:
                self.jump_to(next(filter(self._takes_cursor, ends), 0))
                return
        near = range(max(self.top - self.page, 0), min(self.top + 2 * self.page, self.count))
        lines = filter(self._takes_cursor, dict.fromkeys(map(self.line_at, near)))
        self.cursor = window.step(rows, {it: self.rows_of(it) for it in lines}, self.cursor) or 0
        self.go_to(window.top)
        if abs(rows) == 1 and self.cursor != before and len(self.rows_of(self.cursor)) < self.page // 2:
            self.reveal()
        self._moved()

    def jump_to(self, index: int) -> None:
        """A line that is out of sight, or near the bottom, comes to the upper part of the screen."""
        if not self.rows_of(index) and self.diff.files:
            self.folded.discard(self.diff.file_at(index))
            self.lay_out()
        self.cursor, row = index, self._starts[index]
        if not self.top <= row < self.top + self.page * 2 // 3:
            self.go_to(row - (0 if self.diff.lines[index].kind == "file" else self.page // 4))
        self._moved()

    def reveal(self) -> None:
        rows, margin = self.rows_of(self.cursor), min(MARGIN, self.page // 4)
        self.go_to(min(max(self.top, rows.stop + margin - self.page), rows.start - margin))

    def _moved(self) -> None:
        self.refresh()
        if self._on_move:
            self._on_move()
            if self._drawing_ahead:
                self._drawing_ahead.stop()
            self._drawing_ahead = self.set_timer(IDLE_AFTER, self._draw_ahead)

    def _draw_ahead(self) -> None:
        """The next page, while the user reads this one."""
        for row in range(self.top + self.page, min(self.top + 2 * self.page, self.count)):
            self.strip_at(row)

    def on_click(self, event: events.Click) -> None:
        if self.top + event.y < self.count and self._takes_cursor(index := self.line_at(self.top + event.y)):
            self.cursor = index
            self._moved()

    def strip_at(self, row: int) -> Strip:
        index = self.line_at(row)
        has_cursor = bool(self._on_move) and index == self.cursor
        key = row, has_cursor, bool(self._on_move) and index in self.selection
        if key not in self._strips:
            if len(self._strips) > MOST_KEPT_ROWS:
                self._strips.clear()
            self._strips[key] = self.fitted(self._draw(index, row - self._starts[index], *key[1:]))
        return self._strips[key]

    def _draw(self, index: int, rank: int, has_cursor: bool, is_selected: bool) -> Iterator[Segment]:
        """`rank`: which of the line's rows."""
        look, styles, (kind, text, _) = self._look, self._look.styles, self.diff.lines[index]
        own = len(self.rows_of(index)) - len(remarks := self._remark_rows(index))
        if rank >= own:
            row = remarks[rank - own]
        elif kind in CODE and len(text) > LONGEST_SHOWN and rank == own - 1:
            row = self._under_code(msg("… {count} more characters", count=len(text) - LONGEST_SHOWN))
        elif kind in CODE:
            yield from self._code(index, rank, has_cursor, is_selected)
            return
        elif kind == "file":
            row = self._heading(self.diff.file_at(index), has_cursor)
        elif kind == "intro":
            row = look.sign("▌" if has_cursor and not rank else " ", styles.accent) + self._intro[rank]
        elif kind == "hunk":
            row = rule(
                look, cut(look, look.text(text, styles.muted), self._width - 8), Text(), self._width - 2
            )
            row = Text(" ") + row
        elif kind == "unended":
            row = self._under_code(msg("no line break at the end"))
        else:
            row = Text()
        yield from row.render(self.app.console)

    def _under_code(self, words: Message) -> Text:
        return Text(" " * (self._digits + 4)) + self._look.text(words, self._look.styles.muted)

    def _heading(self, place: int, has_cursor: bool) -> Text:
        look, styles, file = self._look, self._look.styles, self.diff.files[place]
        mark = look.sign("✓ " * (place in self.reviewed), styles.bands[Band.GREEN])
        aside = self._aside(file, self._width - 5 - mark.cell_len - min(cell_len(file.path), 16))
        room = self._width - 4 - mark.cell_len - aside.cell_len
        name = path_text(look, file.path, room, styles.heading)
        row = look.sign("▌" if has_cursor else " ", styles.accent)
        row += spread(look, mark + name, aside, self._width - 3) + "  "
        row.stylize(styles.selection)
        return row

    def _aside(self, file: File, room: int) -> Text:
        """What is said beside a file's name. A doubt is kept in any room, if only as a question mark."""
        look, counts = self._look, counts_text(self._look, file.added, file.removed)
        style = look.styles.bands[Band.YELLOW] if file.doubt else look.styles.muted
        notes = [look.text(it, style) for it in ([file.doubt] if file.doubt else dict.fromkeys(file.notes))]
        whole = Text("  ").join(filter(None, (*notes, counts)))
        if whole.cell_len <= room or not counts:
            return cut(look, whole, room)
        if not file.doubt:
            return counts
        return notes[0] if notes[0].cell_len <= room else look.text("? ", style) + counts

    def _remark_rows(self, index: int) -> list[Text]:
        look, yellow = self._look, self._look.styles.bands[Band.YELLOW]
        bar = look.sign(" " * (self._digits + 2 if index else 1) + "▌ ", yellow)
        texts = (look.text(clean(look.say(it)), yellow) for it in self.remarks.get(index, ()))
        return [bar + row for text in texts for row in wrap(text, self._width - 1 - bar.cell_len)]

    def _code(self, index: int, rank: int, has_cursor: bool, is_selected: bool) -> Iterator[Segment]:
        look, styles, (kind, text, number) = self._look, self._look.styles, self.diff.lines[index]
        paper, ink, word = _line_styles(look, kind, is_selected)
        pieces, text = pieces_of(text, self._room), text[:LONGEST_SHOWN]
        start = sum(map(len, pieces[:rank]))
        gutter = styles.heading if has_cursor else styles.muted if kind == "same" else ink
        yield Segment(look.glyphs("▌") if is_selected else " ", styles.accent + paper)
        yield Segment(f"{'' if rank else number:>{self._digits}} ", gutter + paper)
        yield Segment(look.glyphs("┊ ") if rank else f"{_SIGNS[kind]} ", ink + paper)
        # With no background to tint, the colour of its text is all that marks a changed line.
        is_plain = kind != "same" and not _line_styles(look, kind, False)[0].bgcolor
        spans = [] if is_plain and kind == "removed" else [*self._colouring.of(index)]
        spans += [(*it, word) for it in self.diff.changed_words(index)] if kind != "same" else []
        spans += [
            (*it, styles.bands[Band.YELLOW] + Style(reverse=True)) for it in places_of(self.query_text, text)
        ]
        stop, plain = start + len(pieces[rank]), (ink if is_plain else styles.text) + paper
        spans = [it for it in spans if it[0] < stop and it[1] > start]
        edges = {start, stop, *(edge for it in spans for edge in it[:2] if start < edge < stop)}
        for first, last in pairwise(sorted(edges)):
            yield Segment(text[first:last], sum((it[2] for it in spans if it[0] <= first < it[1]), plain))
        yield Segment(" " * (self._room + 1 - cell_len(pieces[rank])), paper)


@lru_cache(maxsize=12)
def _line_styles(look: Look, kind: str, is_selected: bool) -> tuple[Style, Style, Style]:
    """The styles of a line's background, of its sign, and of its changed words."""
    theme, styles = look.theme, look.styles
    if kind == "same":
        return styles.selection if is_selected else Style(), styles.muted, Style()
    colour = theme.green if kind == "added" else theme.red
    base = theme.selection if is_selected and theme.selection.startswith("#") else theme.background
    paper = blend(base, colour, CURSOR_TINT if is_selected else LINE_TINT)
    if paper is None:
        return (
            styles.selection if is_selected else Style(),
            Style(color=colour),
            Style(underline=True, bold=True),
        )
    return Style(bgcolor=paper), Style(color=colour), Style(bgcolor=blend(base, colour, WORD_TINT))
