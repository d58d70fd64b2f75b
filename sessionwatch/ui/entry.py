"""The one line that the user types into. Imported when it is first needed."""

from collections.abc import Callable

from textual import actions
from textual.binding import Binding
from textual.widgets import Input

from sessionwatch.model.text import typeable

_EDITS = {
    it.key: actions.parse(it.action)[1:]
    for it in Binding.make_bindings(Input.BINDINGS)
    if it.action not in ("submit", "copy")
}


class EntryField(Input):
    def __init__(self, value: str, limit: int, on_change: Callable[[str], None]) -> None:
        super().__init__(value, max_length=limit, compact=True, select_on_focus=False)
        self.cursor_blink = False
        self.select_all()  # now, and not once the focus comes, which may be after the first keys
        self._on_change = on_change

    def on_mount(self) -> None:
        self.watch(self, "value", self._on_change, init=False)

    def take(self, text: str) -> bool:
        """False if there is no room for it. Pasted lines become one, without their control characters."""
        # The dots stand for the text around it, so that a space or a joiner at either end is kept.
        line = typeable(f"…{' '.join(text.splitlines())}…")[1:-1]
        fits = len(self.value) - len(self.selected_text) + len(line) <= (self.max_length or 0)
        if fits:
            self.replace(line, *self.selection)
        return fits

    def edit(self, key: str) -> bool:
        """Takes a key that deletes or moves the caret. Left to Textual, it would act after later letters."""
        if key in _EDITS:
            name, arguments = _EDITS[key]
            getattr(self, f"action_{name}")(*arguments)
        return key in _EDITS
