"""The review screen: one diff after another, a verdict on each, and then the offer to commit what was kept.

`reader` has the keys that work inside one diff, `undoing` and `questions` ask the questions, and
`items` says what there is to review. None of it is imported before a review is wanted.
"""

from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal

from sessionwatch.changes.verdicts import Comment, Review, load_review, set_verdict
from sessionwatch.control.engine import View
from sessionwatch.journal.records import Verdict
from sessionwatch.model.orders import Status
from sessionwatch.model.text import Words, msg
from sessionwatch.reports.task_lines import ReportLine
from sessionwatch.system import tmux
from sessionwatch.ui.cursor import Cursor
from sessionwatch.ui.keys import key_name
from sessionwatch.ui.look import Look
from sessionwatch.ui.report_rows import draw_line
from sessionwatch.ui.review.diff_lines import Diff
from sessionwatch.ui.review.items import Item, next_left, read_ahead, read_diff
from sessionwatch.ui.review.questions import CommitOffer, ask_to_send_back
from sessionwatch.ui.review.reader import DiffReader
from sessionwatch.ui.review.sides import draw_keys, draw_side, draw_title
from sessionwatch.ui.review.undoing import Undoing, is_taken_out
from sessionwatch.ui.screens import Lines, ReadingScreen, RunAction, in_background
from sessionwatch.ui.sheets import Page
from sessionwatch.ui.task_menu import Send, open_task_menu

SIDE_FROM, SIDE_WIDTH = 110, 36
NARROW = 80
READS_AHEAD_AFTER = 0.3
WORD_WITHIN = 0.2
"""A letter this soon after the key that keeps shows that both were typed in the wrong pane."""


class ReviewScreen(DiffReader):
    MOST_FOOTER_ROWS = 2

    def __init__(
        self,
        look: Look,
        view: View,
        items: Sequence[Item],
        at: int,
        *,
        read_items: Callable[[], list[Item]],
        run: RunAction,
        request: Send,
    ) -> None:
        """It opens on `items[at]`. `read_items` blocks, and gives them as they are now."""
        super().__init__(look, view, run)
        self.items, self.at, self._read_items, self._request = list(items), at, read_items, request
        self._side, self._side_cursor, self._drawn = Lines("side"), Cursor(), object()
        self._is_whole = self._can_zoom = self._has_zoomed = False
        self._reading = object()
        self._once_read: list[Callable[[], None]] = []
        self._pressed_at, self._kept = 0.0, tuple[float, int]((-WORD_WITHIN, 0))
        self.letters |= {
            "a": self._keep,
            "b": self._send_back,
            "d": partial(self._undo, drops=True),
            "u": self._undo,
            "C": self._offer_commit,
            "tab": lambda: self._go_to((self.at + 1) % len(self.items)),
            "shift+tab": lambda: self._go_to((self.at - 1) % len(self.items)),
            "enter": self._open_menu,
            "w": self._switch_rounds,
            "z": self._zoom,
            "?": lambda: self.open(Page(msg("Keys"), draw_keys)),
            "q": self.leave,
        }

    @property
    def item(self) -> Item:
        return self.items[self.at]

    def compose(self) -> ComposeResult:
        yield from (self.head, Horizontal(self._side, self.body), self.foot)

    def on_mount(self) -> None:
        self.watch(self.body, "scroll_y", self.redraw, init=False)
        self._load()
        self._read_again()  # what it was opened with may lack earlier rounds
        if self.app.size.width < NARROW:
            in_background(self, tmux.zoomed_width, self._offer_zoom)

    def on_unmount(self) -> None:
        if self._has_zoomed:
            tmux.set_zoom(False)

    def _offer_zoom(self, width: int) -> None:
        self._can_zoom = width > self.app.size.width
        if self._can_zoom and not (self.flashed or self.sheet):
            self.flash(msg("z widens this pane until you leave."))

    def _zoom(self) -> None:
        def zoom() -> bool:
            self._has_zoomed = not self._has_zoomed and tmux.set_zoom(True)
            return self._has_zoomed or tmux.set_zoom(False)

        def zoomed(has_changed: bool) -> None:
            self.end_flash() if has_changed else self.flash(msg("There is no pane to zoom."))

        in_background(self, zoom, zoomed, in_order=True)

    def _go_to(self, at: int) -> None:
        if at != self.at:
            self.at, self._is_whole = at, False
            self._load()

    def _load(self) -> None:
        selection, is_whole, self.shown = self.item.selection, self._is_whole, None
        lists, review = [it.file for it in self.view.snapshot.progress.documents], Review()

        def read() -> Diff:
            nonlocal review
            review = load_review(selection)
            return read_diff(selection, lists, is_whole=is_whole)

        def shown() -> None:
            self.show_stored(selection, review)
            if (ahead := next_left(self.items, self.at)) is not None:
                self.set_timer(
                    READS_AHEAD_AFTER,
                    partial(in_background, self, partial(read_ahead, self.items[ahead].selection, lists)),
                )

        self.body.intro = self._intro
        self.body.load(read, shown)

    def _intro(self, width: int) -> list[Text]:
        item, lines = self.item, list(self.item.about)
        if item.has_rounds:
            whole = msg("Every round. w shows only what is new.")
            new = msg("Only what is new since you sent it back. w shows it all.")
            lines.insert(0, ReportLine(whole if self._is_whole else new, tone="yellow"))
        if self.body.failure or not self.body.diff.files:
            lines.append(ReportLine(self.body.failure or msg("No file was changed."), tone="yellow"))
        lines = [it._replace(is_under=False) for it in lines]
        rows = [row for it in lines for row in draw_line(self.look, it, min(width, 100), is_listed=False)]
        return rows + [Text()] * bool(rows)

    def _switch_rounds(self) -> None:
        if self.item.has_rounds:
            self._is_whole = not self._is_whole
            self._load()
        else:
            self.flash(msg("This has had only one round."))

    def follow(self, view: View) -> None:
        before = self.view
        super().follow(view)
        if isinstance(beneath := self.app.screen_stack[-2], ReadingScreen):
            beneath.view = view  # it reads its report again when it comes back
        if (view.report, view.turns) != (before.report, before.turns):
            self._read_again()

    def _read_again(self, then: Callable[[], None] | None = None) -> None:
        """Only the latest reading counts, since an earlier one may lack a verdict."""
        self._reading = reading = object()
        self._once_read += [then] if then else []

        def show(items: list[Item]) -> None:
            if reading is not self._reading:
                return
            before = self.item
            if (at := next((at for at, it in enumerate(items) if it.name == before.name), None)) is not None:
                self.items, self.at = items, at
            if self.item.selection.changes != before.selection.changes and not self.sheet:
                self._load()
            elif self.shown and self.item.about != before.about:
                self.body.lay_out()
            self.redraw()
            while self._once_read:
                self._once_read.pop(0)()

        def read(_: None) -> None:
            if reading is self._reading:
                in_background(self, self._read_items, show)

        # It waits for the verdicts that are being saved, but the next diff does not wait for it.
        in_background(self, lambda: None, read, in_order=True)

    def redraw(self) -> None:
        super().redraw()
        look, body, (width, height) = self.look, self.body, self.app.size
        height -= 2 + len(self.foot.lines)
        files = body.diff.file_at(body.cursor), body.file_at_top
        if self._drawn != (drawn := (width, height, self.items, self.at, body.diff, files, {*body.reviewed})):
            self._drawn = drawn
            self._side.styles.width = body.left = side = SIDE_WIDTH if width >= SIDE_FROM else 0
            self.head.show(draw_title(look, self.items, self.at, body, width))
            if side:
                self._side.show(draw_side(look, self.items, self.at, body, self._side_cursor, (side, height)))

    def sheet_width(self, width: int) -> int:
        return width

    def hints(self) -> Sequence[tuple[str, Words]]:
        item, hints = self.item, list[tuple[str, Words]]()
        if self.body.range_end is not None:
            return [("j/k", msg("select")), ("c", msg("comment")), ("Esc", msg("cancel"))]
        if any(item.name) and item.verdict is not Verdict.COMMITTED and not self.look.settings.read_only:
            if item.is_finished:
                hints += [("a", msg("unkeep") if item.verdict is Verdict.KEPT else msg("keep"))]
            hints += [("b", msg("send back"))] * item.is_finished
            hints += [("Enter", msg("answer"))] * any(
                it.question and not it.answer for it in item.selection.tasks
            )
            hints += [("u", msg("bring back"))] * is_taken_out(item.selection)
            if not item.selection.is_undone:
                hints += [("d", msg("drop")) if item.selection.tasks else ("u", msg("undo"))]
            hints += [("c", msg("comment"))] * item.is_finished
        hints += [("C", msg("commit"))] * any(it.verdict is Verdict.KEPT for it in self.items)
        hints += [("z", msg("zoom"))] * self._can_zoom
        hints += [("n/N", msg("match"))] * bool(self.body.query_text)
        hints += [("Tab", msg("next"))] * (len(self.items) > 1)
        hints += [("q", msg("close")), ("[/]", msg("hunk")), ("Space", msg("reviewed")), ("/", msg("search"))]
        return [*hints, ("e", msg("edit")), ("?", msg("keys"))]

    def take(self, event: events.Key) -> bool:
        """Keeping acts at once and asks nothing, so it is taken back if its key began a word."""
        (kept_at, place), self._pressed_at, key = self._kept, event.time, key_name(event)
        if event.time - kept_at < WORD_WITHIN and event.is_printable and key not in "ajk[]xX":
            self._kept = -WORD_WITHIN, 0
            self._judge(place, None)
            self._go_to(place)
            self.keys.ignore(event)
            return True
        return super().take(event)

    def _judge(self, place: int, verdict: Verdict | None) -> None:
        item = self.items[place]
        self.items = [it._replace(verdict=verdict) if it is item else it for it in self.items]
        in_background(self, partial(set_verdict, item.selection, verdict), in_order=True)
        self._read_again()

    def _keep(self) -> None:
        item = self.item
        if not self.is_writable():
            return
        if item.verdict is Verdict.COMMITTED:
            self.flash(msg("{what} is already committed.", what=item.selection.name))
        elif not item.is_finished:
            self.flash(msg("Only finished work that is in the project can be kept."))
        elif item.verdict is Verdict.KEPT:
            self._judge(self.at, None)
            self.flash(msg("{what} has no verdict now.", what=item.selection.name))
        else:
            self._kept = self._pressed_at, self.at
            self._judge(self.at, Verdict.KEPT)
            kept = msg("Kept {what}.", what=item.selection.name)
            unsent = msg("Kept {what}. Its comments were not sent.", what=item.selection.name)
            self.flash(unsent if self.comments else kept, Status.DELIVERED)
            self._move_on(item)

    def _move_on(self, judged: Item) -> None:
        if self.item.name != judged.name or self.sheet:
            return
        if (at := next_left(self.items, self.at)) is not None:
            self._go_to(at)
        elif any(it.verdict is Verdict.KEPT for it in self.items):
            self._offer_commit()

    def _send_back(self) -> None:
        item = self.item
        if not self.is_writable():
            return

        def sent() -> None:
            if self.item.name == item.name:
                self.forget_comments()
            self._read_again(partial(self._move_on, item))

        def add_comment() -> None:
            self.write_comment(
                next((it for it in self.comments if not it.path), Comment("")), self._send_back
            )

        if not item.is_finished:
            self.flash(msg("Only finished work that is in the project can be sent back."))
        elif self.comments:
            ask_to_send_back(
                self, item.selection, tuple(self.comments), self._request, add_comment=add_comment, then=sent
            )
        else:
            add_comment()

    def _undo(self, *, drops: bool = False) -> None:
        item = self.item
        if self.is_writable():
            drops = drops and bool(item.selection.tasks)
            then = partial(self._read_again, partial(self._move_on, item)) if drops else self._read_again
            Undoing(self, item.selection, self._request, drops=drops, then=then).ask()

    def _offer_commit(self) -> None:
        """With nothing kept, a turn's review offers that turn."""
        kept = [it for it in self.items if it.verdict is Verdict.KEPT]
        kept = kept or [self.item] * (self.item.selection.turn is not None)
        if not kept:
            self.flash(msg("Nothing is kept yet. a keeps a task."))
            return
        selections = sorted((it.selection for it in kept), key=lambda it: it.turn or 0)
        is_last = bool(kept[0].selection.tasks) and not any(it.is_left for it in self.items)
        CommitOffer(self, selections, self._read_again, with_saves=is_last).ask()

    def _open_menu(self) -> None:
        for task in self.item.selection.tasks[:1]:
            open_task_menu(self, self._request, task)
