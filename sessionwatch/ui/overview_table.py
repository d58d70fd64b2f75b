"""The overview's table and the lines above it, at any width."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.widgets import DataTable

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.gauges import Band, Gauge, span_text
from sessionwatch.model.text import Words, clean, msg
from sessionwatch.monitor.attention import Urgency, state_since
from sessionwatch.monitor.roster import Account, Listed, accounts_of
from sessionwatch.monitor.summary import age, tally_text, waiting_count
from sessionwatch.ui.gauges import gauge_number
from sessionwatch.ui.header import state_text
from sessionwatch.ui.look import Look, cut, fill, spread, widest_that_fits, wrapped

ONE_LINE_EACH_FROM = 88
"""In a narrower pane an agent takes several lines, and there are no headings."""
_GAP = 2
_MARKS = {Urgency.DIALOG: "? ", Urgency.ANSWER: "? ", Urgency.TROUBLE: "! "}
_HEADINGS: tuple[Words, ...] = (msg("Project"), msg("State"), "ctx", msg("Tasks"), msg("Now"))


class Grid(NamedTuple):
    headings: tuple[Text, ...]
    widths: tuple[int, ...]
    rows: Mapping[int, tuple[Text, ...]]
    """By the agent's pid, in order. A cell may hold several lines."""


def grid_of(look: Look, agents: Sequence[Listed], width: int, now: float) -> Grid:
    """The table's first cell in each line is left for the cursor's mark."""
    facts: dict[int, tuple[Text, ...]] = {
        it.agent.pid: (place, _state(look, it, now), _context(look, it), _tasks(look, it), _need(look, it))
        for it, place in zip(agents, _places(look, agents), strict=True)
    }
    if width >= ONE_LINE_EACH_FROM:
        return _in_columns(look, facts, width - 1)
    rows = {it.agent.pid: (_stacked(look, it, facts[it.agent.pid], max(width - 2, 4)),) for it in agents}
    return Grid((), (width - 1,), rows)


def _in_columns(look: Look, facts: dict[int, tuple[Text, ...]], width: int) -> Grid:
    headings = tuple(look.text(it, look.styles.muted) for it in _HEADINGS)
    rooms = [max(cell.cell_len for cell in column) for column in zip(headings, *facts.values(), strict=True)]
    rooms[0] = min(rooms[0], width // 3)
    rooms[-1] = width - 1 - sum(room + _GAP for room in rooms[:-1])

    def fitted(cells: Sequence[Text]) -> tuple[Text, ...]:
        fits = (cut, cut, _right, _right, cut)
        return tuple(fit(look, cell, room) for fit, cell, room in zip(fits, cells, rooms, strict=True))

    widths = (*(room + _GAP for room in rooms[:-1]), rooms[-1] + 1)
    return Grid(fitted(headings), widths, {pid: fitted(cells) for pid, cells in facts.items()})


def _stacked(look: Look, it: Listed, cells: Sequence[Text], width: int) -> Text:
    place, state, context, tasks, need = cells
    parts = [look.text("ctx ", look.styles.muted) + context, tasks]
    # What it asks is the point of its row, and so has lines of its own.
    asked = wrapped(look, need, width - 2, 2) if it.need.urgency in _MARKS else []
    below = [look.joined([part for part in (parts if asked else [*parts, need]) if part]), *asked]
    lines = [spread(look, place, state, width), *(cut(look, Text("  ") + line, width) for line in below)]
    return Text("\n").join(lines)


def _right(look: Look, text: Text, width: int) -> Text:
    return spread(look, Text(), text, width)


def place_name(it: Listed) -> str:
    return clean(it.snapshot.project.name or "/")


def _places(look: Look, agents: Sequence[Listed]) -> list[Text]:
    """Two agents in one checkout are told apart by their panes."""
    names = [(place_name(it), it.snapshot.worktree.branch if it.snapshot.worktree else "") for it in agents]
    counts, muted, places = Counter(names), look.styles.muted, []
    for it, name in zip(agents, names, strict=True):
        pane = look.text(f" {it.agent.pane or it.agent.pid}" if counts[name] > 1 else "", muted)
        parts = [look.text(name[0], look.styles.text + look.styles.strong) + pane, look.text(name[1], muted)]
        places.append(look.joined([part for part in parts if part]))
    return places


def _state(look: Look, it: Listed, now: float) -> Text:
    if it.has_crashed:
        red = look.styles.bands[Band.RED]
        return look.sign("✗ ", red) + look.text(msg("gone"), red)
    since = state_since(it.snapshot)
    lasted = "" if since is None else f" {span_text(now - since)}"
    return state_text(look, it.snapshot.state) + look.text(lasted, look.styles.muted)


def _context(look: Look, it: Listed) -> Text:
    return look.text("--", look.styles.muted) if it.has_crashed else gauge_number(look, it.snapshot.ctx)


def _tasks(look: Look, it: Listed) -> Text:
    work = it.snapshot.progress.work
    return look.text(tally_text(work) if work else "")


def _autopilot(look: Look, it: Listed) -> Text:
    if it.run and it.run.is_paused_by_user:
        return look.text(msg("autopilot paused"), look.styles.bands[Band.YELLOW])
    return look.text(msg("autopilot") if it.run else "", look.styles.accent)


def _need(look: Look, it: Listed) -> Text:
    urgency, styles = it.need.urgency, look.styles
    style = styles.bands[Band.YELLOW] if urgency in _MARKS else styles.muted
    words = look.sign("! " if it.has_crashed else _MARKS.get(urgency, ""), style) + look.text(
        it.need.text, style
    )
    return look.joined([part for part in (_autopilot(look, it), words) if part])


def heading_lines(look: Look, agents: Sequence[Listed], width: int, now: float) -> list[Text]:
    """How many need the user, and each account's 5h and 7d."""
    styles, room = look.styles, width - 2
    waiting = sum(it.need.waits_for_user for it in agents)
    title = look.text(msg("Agents"), styles.strong) + look.text(f" {len(agents)}", styles.muted)
    count = (
        look.text(waiting_count(waiting), styles.bands[Band.YELLOW] + styles.strong) if waiting else Text()
    )
    accounts = accounts_of(agents)
    names = [_account_name(look, account, accounts) for account in accounts]
    column = min(max((name.cell_len for name in names), default=0), room // 3)
    lines = [spread(look, title, count, room)]
    for name, account in zip(names, accounts, strict=True):
        name = fill(look, name, column) + "  "
        lines.append(cut(look, name + _windows(look, account, room - name.cell_len, now), room))
    return [Text(" ") + line for line in lines]


def _account_name(look: Look, account: Account, accounts: Sequence[Account]) -> Text:
    is_alone = sum(other.kind == account.kind for other in accounts) == 1
    return look.text(DRIVERS[account.kind].TITLE if is_alone else clean(account.home.name), look.styles.muted)


def _windows(look: Look, account: Account, width: int, now: float) -> Text:
    gauges = [it._replace(reading=it.reading.at(now)) for it in (account.five_hour, account.seven_day)]
    oldest = min(gauges, key=lambda it: (it.reading.percent is None, it.reading.as_of or 0))
    aged = look.text(age(oldest, now) or "", look.styles.bands[Band.YELLOW])

    def window(gauge: Gauge, detail: int) -> Text:
        text, resets_at = look.text(f"{gauge.name} ") + gauge_number(look, gauge), gauge.reading.resets_at
        if not detail or resets_at is None or gauge.reading.percent is None:
            return text
        span = span_text(resets_at - now)
        words = msg("resets in {span}", span=span) if detail > 1 else span
        return text + " " + look.text(words, look.styles.muted)

    # An age matters more than a time of reset.
    forms = [
        Text("  ").join(filter(None, [*(window(it, detail) for it in gauges), aged])) for detail in (2, 1, 0)
    ]
    return widest_that_fits(forms, width) or forms[-1]


class AgentTable(DataTable[Text], can_focus=False):
    """Its cursor stays with an agent, wherever that agent's row goes."""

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
