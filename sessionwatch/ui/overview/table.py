"""The overview's table. Its cursor stays with an agent, wherever that one's row goes."""

from bisect import bisect_right
from itertools import accumulate

from rich.text import Text
from textual import events
from textual.widgets import DataTable

from sessionwatch.ui.overview.cells import Grid


class AgentTable(DataTable[Text], can_focus=False):
    def __init__(self, chosen: int | None, cursor_mark: Text) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable", cell_padding=0)
        self.grid = Grid((), (), {})
        self._chosen, self._cursor_mark = chosen, cursor_mark

    @property
    def selected(self) -> int | None:
        """None once the selected agent has gone: a key that was meant for it must reach no other."""
        return self._chosen if self._chosen in self.grid.rows else None

    @property
    def page(self) -> int:
        return self.size.height * self.row_count // max(self.virtual_size.height, 1)

    def show(self, grid: Grid) -> None:
        before, self.grid = self.grid, grid
        if _shape(before) != _shape(grid):
            self._rebuild()
        self._update_cells()

    def move(self, rows: int) -> None:
        pids = list(self.grid.rows)
        index = 0 if self.selected is None else pids.index(self.selected) + rows
        if pids:
            self._select(pids[max(min(index, len(pids) - 1), 0)])

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        ends = list(accumulate(map(_height, self.grid.rows.values())))
        index = bisect_right(ends, event.y - self.show_header + self.scroll_offset.y)
        if event.y >= self.show_header and index < len(ends):
            self._select(list(self.grid.rows)[index])

    def _select(self, pid: int | None) -> None:
        self._chosen, self.show_cursor = pid, pid in self.grid.rows
        if pid in self.grid.rows:
            self.move_cursor(row=self.get_row_index(str(pid)))
        self._update_cells()

    def _rebuild(self) -> None:
        grid = self.grid
        self.clear(columns=True)
        self.show_header = bool(grid.headings and grid.rows)
        self.add_column("", width=1, key="0")
        for column, width in enumerate(grid.widths):
            self.add_column(grid.headings[column] if grid.headings else "", width=width, key=str(column + 1))
        for pid, cells in grid.rows.items():
            self.add_row(Text(), *cells, height=_height(cells), key=str(pid))
        self._select(self._chosen or next(iter(grid.rows), None))

    def _update_cells(self) -> None:
        for pid, cells in self.grid.rows.items():
            mark = Text("\n").join([self._cursor_mark] * _height(cells)) if pid == self._chosen else Text()
            for column, cell in enumerate((mark, *cells)):
                if self.get_cell(str(pid), str(column)) != cell:
                    self.update_cell(str(pid), str(column), cell)


def _height(cells: tuple[Text, ...]) -> int:
    return cells[0].plain.count("\n") + 1


def _shape(grid: Grid) -> object:
    return grid.widths, [(pid, _height(cells)) for pid, cells in grid.rows.items()]
