"""The one line that the user types into. Imported when it is first needed."""

from collections.abc import Callable

from textual import events
from textual.widgets import Input

from sessionwatch.core.text import clean_block


class EntryField(Input):
    def __init__(self, value: str, limit: int, on_change: Callable[[str], None]) -> None:
        super().__init__(value, max_length=limit, compact=True)
        self.cursor_blink = False
        self._on_change = on_change

    def on_mount(self) -> None:
        self.watch(self, "value", self._on_change, init=False)

    def on_paste(self, event: events.Paste) -> None:
        """Textual would keep only the first line, and any control characters in it."""
        event.prevent_default().stop()
        self.replace(" ".join(clean_block(event.text.replace("\r", "\n")).splitlines()), *self.selection)
