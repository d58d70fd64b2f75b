"""A rectangle of ready-made lines that repaints only those that differ."""

from rich.style import Style
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


def place(widget: Widget, region: Region) -> None:
    styles = widget.styles
    styles.offset, styles.width, styles.height = region.offset, region.width, region.height


class Panel(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.lines: list[Text] = []
        self.area = Region()
        self._base = Style()
        self._strips: dict[int, Strip] = {}

    def show(self, area: Region, lines: list[Text], base: Style) -> None:
        before, self.lines = self.lines, lines
        if area != self.area or base != self._base:
            self.area, self._base = area, base
            self._strips.clear()
            self.display = bool(area)
            place(self, area)
            self.refresh()
            return
        # A list that scrolls shows the same lines in other places.
        rendered = {id(before[y]): strip for y, strip in self._strips.items() if y < len(before)}
        for y in range(area.height):
            if before[y : y + 1] != lines[y : y + 1]:
                self._strips.pop(y, None)
                if y < len(lines) and id(lines[y]) in rendered:
                    self._strips[y] = rendered[id(lines[y])]
                self.refresh(Region(0, y, area.width, 1))

    def render_line(self, y: int) -> Strip:
        if y not in self._strips:
            segments = self.lines[y].render(self.app.console) if y < len(self.lines) else ()
            strip = Strip(segments).apply_style(self._base)
            self._strips[y] = strip.adjust_cell_length(self.area.width, self._base).simplify()
        return self._strips[y]
