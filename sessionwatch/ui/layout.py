"""Where each part of the main screen goes at any size, and the `Panel` that shows one part there."""

from collections.abc import Callable
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

FULL_WIDTH, FULL_HEIGHT = 30, 12
STRIP_WIDTH, STRIP_HEIGHT = 64, 5
WIDE_WIDTH, TALL_HEIGHT = 88, 18
ONE_ROW_FOOTER = 72
FRAME = 2
PANE_MINIMUM = FRAME + 1


class Needs(NamedTuple):
    panes: dict[str, int]
    """The rows that each task pane has to show, in the order of the screen."""
    focus: str
    notice_lines: Callable[[int], int]
    """At a given width."""
    essential_notices: int
    outcome_lines: Callable[[int], int]
    has_plot: bool


def _is_strip(size: Size) -> bool:
    return size.width >= STRIP_WIDTH and STRIP_HEIGHT <= size.height < TALL_HEIGHT


def notices_width(size: Size) -> int:
    return min(max(size.width * 2 // 5, 34), 56) if _is_strip(size) else size.width


def arrange(size: Size, needs: Needs) -> dict[str, Region]:
    width, height = size
    if _is_strip(size):
        return _strip(size, needs)
    if width < FULL_WIDTH or height < FULL_HEIGHT:
        return _tiny(size)
    is_wide = width >= WIDE_WIDTH
    has_plot = is_wide and needs.has_plot
    usage = (9 if height >= 34 else 7) if has_plot and height >= 24 else 5 if height >= 16 else 3
    tasks_wanted = sum(rows + FRAME for rows in needs.panes.values())
    has_blank_rows = height > 3 + usage + needs.notice_lines(width) + tasks_wanted
    footer = 2 if width < ONE_ROW_FOOTER and (height >= 20 or has_blank_rows) else 1
    spare = height - footer - usage - 2 - PANE_MINIMUM
    notices = min(needs.notice_lines(width), max(spare // 2, min(spare, needs.essential_notices + 1)))
    outcome = min(needs.outcome_lines(width), 1 + spare - notices)
    heights = {
        "header": 1,
        "usage": usage,
        "notices": notices,
        "tasks": None,
        "outcome": outcome,
        "footer": footer,
    }
    regions = _stack(size.region, heights)
    if has_plot:
        regions["usage"], regions["plot"] = regions["usage"].split_vertical(width // 2)
    tasks = regions.pop("tasks")
    return regions | (_side_by_side(tasks, needs) if is_wide else _one_above_other(tasks, needs))


def _strip(size: Size, needs: Needs) -> dict[str, Region]:
    """Under the agent: the gauges and advice on the left, the tasks on the right."""
    width, height = size
    regions = _stack(size.region, {"header": int(height >= 6), "body": None, "last": 1})
    left_width = notices_width(size)
    left, tasks = regions.pop("body").split_vertical(left_width)
    outcome_width = width // 2 if needs.outcome_lines(width // 2) == 1 else width - len(" ? help ")
    regions["outcome"], regions["footer"] = regions.pop("last").split_vertical(outcome_width)
    is_framed = left.height >= 5 + min(needs.notice_lines(left_width), 3)
    regions |= _stack(left, {"usage": 5 if is_framed else 3, "notices": None})
    return regions | (_side_by_side if tasks.width >= 72 else _one_above_other)(tasks, needs)


def _tiny(size: Size) -> dict[str, Region]:
    usage = 3 if size.height >= 4 or size.width < 26 else 1
    outcome = int(size.height > usage + 1)
    return _stack(size.region, {"usage": min(usage, size.height), "notices": None, "outcome": outcome})


def _side_by_side(area: Region, needs: Needs) -> dict[str, Region]:
    if len(needs.panes) < 2:
        return dict.fromkeys(needs.panes, area)
    return dict(zip(needs.panes, area.split_vertical(area.width // 2), strict=True))


def _one_above_other(area: Region, needs: Needs) -> dict[str, Region]:
    if len(needs.panes) < 2 or area.height < 2 * PANE_MINIMUM + 2:
        return {needs.focus: area}
    (upper, upper_rows), (lower, lower_rows) = needs.panes.items()
    fair_share = area.height // 2 if needs.focus == upper else area.height * 2 // 5
    height = min(upper_rows + FRAME, max(fair_share, area.height - lower_rows - FRAME))
    return _stack(area, {upper: max(height, PANE_MINIMUM), lower: None})


def _stack(area: Region, heights: dict[str, int | None]) -> dict[str, Region]:
    """None takes what is left."""
    rest = max(area.height - sum(filter(None, heights.values())), 0)
    regions, y = {}, area.y
    for name, wanted in heights.items():
        height = rest if wanted is None else wanted
        regions[name] = Region(area.x, y, area.width, height)
        y += height
    return regions


def place(widget: Widget, region: Region) -> None:
    styles = widget.styles
    styles.offset, styles.width, styles.height = region.offset, region.width, region.height


class Panel(Widget):
    """A rectangle of ready-made lines that repaints only those that differ."""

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
