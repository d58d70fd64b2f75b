"""A patch on screen."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.color import Color, blend_rgb
from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult

from sessionwatch.changes.patches import PatchLine, Role, path_in
from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import Band
from sessionwatch.model.text import Words, msg
from sessionwatch.ui.keys import rows_moved
from sessionwatch.ui.look import Look, fill, spread
from sessionwatch.ui.report_rows import Rows, counts_text
from sessionwatch.ui.screens import GuardedScreen, ReadingScreen, Result, RunAction, in_background
from sessionwatch.ui.sheet_host import SheetHost

TINT = 0.13
_NOTES = {
    "new file": msg("new file"),
    "deleted file": msg("deleted"),
    "new mode": msg("permissions changed"),
    "\\ No newline": msg("no line break at the end"),
    "GIT binary": msg("binary"),
}


class DiffFile(NamedTuple):
    row: int
    path: str
    added: int = 0
    removed: int = 0


class Layout(NamedTuple):
    width: int = 0
    rows: Sequence[tuple[Role, str, Words]] = ()
    """Each with the sign in its margin."""
    files: Sequence[DiffFile] = ()


def lay_out(lines: Sequence[PatchLine], width: int) -> Layout:
    """Of git's headers, only what tells a reader something."""
    rows, room = list[tuple[Role, str, Words]](), max(width - 3, 4)
    starts, counts = list[tuple[int, str]](), list[dict[Role, int]]()
    for role, text in lines:
        if role == "file":
            rows += [("same", " ", "")] * bool(rows)
            starts.append((len(rows), path_in(text)))
            counts.append({"added": 0, "removed": 0, "same": 0})
            rows.append((role, " ", ""))
        elif role == "hunk":
            start = text.partition("+")[2].split(" ")[0].split(",")[0]
            rows += [(role, " ", msg("line {line}", line=start))] * (start not in ("0", "1"))
        elif role in ("header", "binary"):
            rows += [(role, " ", note) for prefix, note in _NOTES.items() if text.startswith(prefix)]
        elif role == "note":
            rows.append((role, " ", text))
        elif counts:
            counts[-1][role] += 1
            first, *rest = _pieces(text[1:], room)
            rows += [(role, text[:1] or " ", first), *((role, "┊", piece) for piece in rest)]
    files = [DiffFile(*start, it["added"], it["removed"]) for start, it in zip(starts, counts, strict=True)]
    return Layout(width, rows, files)


def _pieces(text: str, room: int) -> list[str]:
    if text.isascii():
        return [text[at : at + room] for at in range(0, len(text), room)] or [""]
    pieces, at = [], 0
    while text[at : at + room + 1].isascii():  # measuring is slow, and code is mostly ASCII up to its comment
        pieces.append(text[at : (at := at + room)])
    return pieces + ([text[at:]] if cell_len(text[at:]) <= room else chop_cells(text[at:], room))


class DiffView(Rows):
    def __init__(self, look: Look, on_change: Callable[[], None] = lambda: None) -> None:
        """`on_change` is called when it has something else to show."""
        super().__init__(look, self._row)
        self.patch = Layout()
        self._look, self._on_change = look, on_change
        self._lines: list[PatchLine] = []
        self._read: Callable[[], list[PatchLine]] | None = None
        self._styles: dict[Role, Style] = {
            "added": _tinted(look, Band.GREEN),
            "removed": _tinted(look, Band.RED),
            "same": look.styles.text,
        }

    def load(self, read: Callable[[], list[PatchLine]] | None) -> None:
        """`read` is called off the UI thread. With None, it shows nothing."""

        def have(lines: list[PatchLine]) -> None:
            if self._read is read:
                self._lines = lines or [PatchLine("note", self._look.say(msg("No file was changed.")))]
                self._fit()

        self.go_to(0)
        self._read, self._lines, self.patch = read, [], Layout()
        self.show(0)
        if read:
            self._in_background(read, have)

    def on_resize(self, event: events.Resize) -> None:
        if event.size.width != self.patch.width:
            self._fit()

    def _fit(self) -> None:
        def show(layout: Layout) -> None:
            if lines is self._lines and layout.width == self.size.width:
                share = self.top / max(self.count, 1)
                self.patch = layout
                self.show(len(layout.rows))
                self.go_to(int(share * len(layout.rows)))
                self._on_change()

        if lines := self._lines:
            self._in_background(partial(lay_out, lines, self.size.width), show)

    def _in_background(self, work: Callable[[], Result], then: Callable[[Result], None]) -> None:
        assert isinstance(self.screen, SheetHost)
        in_background(self.screen, work, then)

    def file_at(self, row: int) -> int:
        return max(bisect_right(self.patch.files, row, key=lambda it: it.row) - 1, 0)

    def _row(self, index: int) -> Text:
        look, styles, (width, rows, files) = self._look, self._look.styles, self.patch
        role, sign, words = rows[index]
        if role == "file":
            file = files[self.file_at(index)]
            counts = counts_text(look, file.added, file.removed)
            excess = cell_len(file.path) + counts.cell_len + 4 - width
            name = (
                look.glyphs("…") + file.path[excess + 1 :] if excess > 0 else file.path
            )  # its end tells most
            row = (
                Text(" ")
                + spread(look, look.text(name, styles.accent + styles.strong), counts, width - 3)
                + " "
            )
            row.stylize(styles.selection)
            return row
        if role == "hunk":
            label = look.sign("── ", styles.border) + look.text(words, styles.muted) + " "
            return label + look.sign("─" * (width - 1 - label.cell_len), styles.border)
        style = self._styles.get(role, styles.muted)
        margin = look.sign(f"{sign} ", style + styles.muted if sign == "┊" else style)
        row = fill(look, margin + look.text(words, style), width - 1)
        row.stylize(Style(bgcolor=style.bgcolor))
        return row


def _tinted(look: Look, band: Band) -> Style:
    """Its colour, on a trace of that colour where the theme names its background."""
    style, paper = look.styles.bands[band], Color.parse(look.theme.background).triplet
    if style.color and style.color.triplet and paper:
        return style + Style(bgcolor=Color.from_triplet(blend_rgb(paper, style.color.triplet, TINT)))
    return style


_FILE_STEPS = {"right": 1, "left": -1}


class DiffScreen(ReadingScreen):
    def __init__(self, look: Look, title: Words, read: Callable[[], list[PatchLine]], run: RunAction) -> None:
        """`read` gives the patch. It is called off the UI thread."""
        super().__init__(look, run)
        self.body = DiffView(look, self.redraw)
        self._title, self._read = title, read

    def compose(self) -> ComposeResult:
        yield from (self.head, self.body, self.foot)

    def on_mount(self) -> None:
        self.watch(self.body, "scroll_y", self.redraw, init=False)
        self.body.load(self._read)

    def redraw(self) -> None:
        super().redraw()
        look, files, at = self.look, self.body.patch.files, self.body.file_at(self.body.top)
        # Once a file's name has scrolled away, the title holds it.
        title = files[at].path if files and self.body.top > files[at].row else self._title
        place = msg("file {number}/{count}", number=at + 1, count=len(files)) if len(files) > 1 else ""
        self.show_title(
            look.text(title, look.styles.text + look.styles.strong), look.text(place, look.styles.muted)
        )

    def follow(self, view: View) -> None:
        if isinstance(beneath := self.app.screen_stack[-2], GuardedScreen):
            beneath.follow(view)

    def hints(self) -> Sequence[tuple[str, Words]]:
        arrows = "Left/Right" if self.look.settings.ascii else "←/→"
        files = [(arrows, msg("file"))] * (len(self.body.patch.files) > 1)
        return [("j/k", msg("scroll")), *files, ("q", msg("close"))]

    def take_at_once(self, key: str) -> bool:
        body, action, files = self.body, self.keys.actions.get(key), self.body.patch.files
        if rows := body.page if action is Action.FOLD else rows_moved(key, action, body.page):
            body.go_to(body.top + rows)
        elif step := _FILE_STEPS.get(key):
            ahead = (it.row for it in files[::step] if (it.row - body.top) * step > 0)
            body.go_to(next(ahead, body.top))
        elif key in ("escape", "enter"):
            self.leave()
        else:
            return False
        return True
