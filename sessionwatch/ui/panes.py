"""The two task panes together: which has the focus, and how both are narrowed."""

from rich.text import Text

from sessionwatch.core.actions import Action
from sessionwatch.core.message import msg
from sessionwatch.core.progress import Document, Progress
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.summary import list_title
from sessionwatch.core.tasks import Task
from sessionwatch.ui.look import Look
from sessionwatch.ui.outline import Outline
from sessionwatch.ui.tasks import draw_pane, rows_wanted


class Panes:
    def __init__(self) -> None:
        self.outlines = {"plan": Outline(), "todo": Outline()}
        self.query = ""
        self.hides_done = self.is_zoomed = False
        self.in_sight: list[str] = []
        self._work = "plan"
        self._chosen: str | None = None

    @property
    def present(self) -> list[str]:
        return [name for name, outline in self.outlines.items() if outline.document] or ["plan"]

    @property
    def focus(self) -> str:
        """The pane with the current task, until the user picks the other."""
        return next(
            name for name in (self._chosen, self._work, *self.present) if name and name in self.present
        )

    @property
    def focused(self) -> Outline:
        return self.outlines[self.focus]

    @property
    def selected(self) -> tuple[Document, Task] | None:
        document, task = self.focused.document, self.focused.selected
        return (document, task) if document and task else None

    @property
    def has_marks(self) -> bool:
        return any(outline.marked for outline in self.outlines.values())

    @property
    def has_rows(self) -> bool:
        return any(outline.rows for outline in self.outlines.values())

    def update(self, progress: Progress, now: float) -> None:
        self._work = "todo" if progress.todo and progress.work is progress.todo else "plan"
        for outline, document in zip(self.outlines.values(), (progress.plan, progress.todo), strict=True):
            outline.update(document, now)
        self._narrow()

    def _narrow(self) -> None:
        for outline in self.outlines.values():
            outline.narrow(self.query, hides_done=self.hides_done)

    def rows_wanted(self) -> dict[str, int]:
        names = [self.focus] if self.is_zoomed else self.present
        return {name: rows_wanted(self.outlines[name]) for name in names}

    def switch(self) -> None:
        self._chosen = next((name for name in self.present if name != self.focus), self.focus)

    def filter(self, query: str) -> None:
        self.query = query.strip()
        self._narrow()

    def toggle_done(self) -> None:
        self.hides_done = not self.hides_done

    def toggle_zoom(self) -> None:
        self.is_zoomed = not self.is_zoomed

    def go_to_current(self) -> None:
        self._chosen, self.query = None, ""
        for outline in self.outlines.values():
            outline.go_to_current()

    def click(self, name: str, row: int, now: float) -> None:
        self._chosen, outline = name, self.outlines[name]
        if 0 <= row < len(outline.in_sight):
            outline.move_to(outline.in_sight[row], now)
            outline.fold(now)

    def draw(self, look: Look, snapshot: Snapshot, name: str, size: tuple[int, int]) -> list[Text]:
        notes = [
            look.text(words, look.styles.accent)
            for words, applies in (
                (f"/{self.query}", self.query),
                (msg("done hidden"), self.hides_done),
                (msg("zoomed"), self.is_zoomed),
            )
            if applies
        ]
        hidden = (other for other in self.present if other not in self.in_sight)
        notes += [look.offer(Action.NEXT_PANE, list_title(None, is_plan=other == "plan")) for other in hidden]
        outline = self.outlines[name]
        return draw_pane(
            look, snapshot, name, outline, size, has_focus=name == self.focus, note=look.joined(notes)
        )
