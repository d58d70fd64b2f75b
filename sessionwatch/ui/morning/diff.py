"""A patch on a screen of its own."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult

from sessionwatch.control.view import View
from sessionwatch.core.actions import Action
from sessionwatch.core.message import Words, msg
from sessionwatch.morning.patches import PatchLine
from sessionwatch.ui.keys import rows_moved
from sessionwatch.ui.look import Look
from sessionwatch.ui.morning.diff_view import DiffView
from sessionwatch.ui.morning.screen import ReadingScreen, RunAction
from sessionwatch.ui.screens import GuardedScreen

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
