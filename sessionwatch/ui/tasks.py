"""The Plan and Todo panes: how each is drawn, which has the focus, and how both are narrowed."""

from functools import lru_cache
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import Band, hours_text, span_text
from sessionwatch.model.progress import Document, Progress
from sessionwatch.model.saving import CHECKPOINT_DUE
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.tasks import Task, TaskState, tally
from sessionwatch.model.text import Message, clean, msg
from sessionwatch.monitor.summary import list_title, tally_text
from sessionwatch.ui.look import Look, cut, fill, frame, overflow, spread, with_sides, wrap, wrapped
from sessionwatch.ui.outline import Outline

CURRENT_TASK_LINES = 3
TEXT_LINES = 200
_MARKS = {
    TaskState.OPEN: "○",
    TaskState.ACTIVE: "▶",
    TaskState.DONE: "✓",
    TaskState.BLOCKED: "⊘",
    TaskState.CANCELLED: "-",
}


def rows_wanted(outline: Outline) -> int:
    document = outline.document
    return max(len(outline.rows), 1) if document and document.tasks else 4


def task_mark(look: Look, task: Task) -> Text:
    styles = look.styles
    style = {
        TaskState.ACTIVE: styles.accent,
        TaskState.DONE: styles.bands[Band.GREEN],
        TaskState.BLOCKED: styles.bands[Band.RED],
    }.get(task.state, styles.muted)
    return look.sign(_MARKS[task.state] + " ", style)


def question_lines(look: Look, question: str, width: int) -> list[Text]:
    yellow = look.styles.bands[Band.YELLOW]
    mark = look.sign("? ", yellow + look.styles.strong)
    return wrap(look.text(clean(question), yellow), width, mark) if question else []


def draw_pane(
    look: Look,
    snapshot: Snapshot,
    name: str,
    outline: Outline,
    size: tuple[int, int],
    *,
    has_focus: bool,
    note: Text,
) -> list[Text]:
    """`note` says how the rows are narrowed."""
    (width, height), styles, document = size, look.styles, outline.document
    title = look.text(
        list_title(document, is_plan=name == "plan"),
        styles.heading if has_focus else styles.strong,
    )
    if document is None or not outline.rows:
        lines = _instead_of_tasks(look, snapshot, outline, width - 4)
        window, outline.in_sight = outline.window(height - 2, len(lines)), []
        corner = (
            [look.text(msg("no tasks recognised"), styles.muted)] if document and not document.tasks else []
        )
        foot = note if note.plain else overflow(look, window.start, len(lines) - window.stop)
        return frame(look, title, lines[window.start :], size, corner=corner, foot=foot)
    extra = min(extra_lines(look, outline, width), max(height - 3, 0))
    window = outline.window(height - 2 - extra, len(outline.rows))
    if extra and outline.current_row not in window:
        window, extra = outline.window(height - 2, len(outline.rows)), 0
    drawn = [
        (index, line)
        for index in window
        for line in _lines_of(look, outline, index, width, has_focus, 1 + extra)
    ]
    outline.in_sight = [index for index, _ in drawn]
    partial = look.text(msg("not all counted") if document.is_partial else "", styles.bands[Band.YELLOW])
    foot = look.joined(
        [it for it in (note, partial, overflow(look, window.start, len(outline.rows) - window.stop)) if it]
    )
    body = [line for _, line in drawn]
    return frame(look, title, body, size, corner=_corner(look, snapshot, document), foot=foot, has_sides=True)


def extra_lines(look: Look, outline: Outline, width: int) -> int:
    """What the current task needs beyond its first line. It alone is wrapped, and the others are cut."""
    index = outline.current_row
    if index is None:
        return 0
    return len(_lines_of(look, outline, index, width, False, CURRENT_TASK_LINES)) - 1


def _lines_of(look: Look, outline: Outline, index: int, width: int, has_focus: bool, most: int) -> list[Text]:
    row, is_current = outline.rows[index], index == outline.current_row
    shape = _Shape(row.last_of, row.is_folded, outline.is_tree, width, most if is_current else 1)
    emphasis = _Emphasis(has_focus and index == outline.cursor.row, is_current, row.key in outline.marked)
    return _row(look, _TaskKey(row.task), shape, emphasis)


def _corner(look: Look, snapshot: Snapshot, document: Document) -> list[Text]:
    hours = document.tally.hours_left
    progress, muted = snapshot.progress, look.styles.muted
    parts = [look.text(tally_text(document))]
    if hours:
        parts.append(look.text(msg("{hours} left", hours=hours_text(hours)), muted))
    if progress.checkpoint_at is not None and document is progress.documents[0]:
        span = span_text(snapshot.now - progress.checkpoint_at)
        span += f"/{span_text(CHECKPOINT_DUE)}" if progress.traits.times_checkpoints else ""
        parts.append(look.text(msg("saved {span}", span=span), muted))
    return [look.joined(parts[:count]) for count in range(len(parts), 0, -1)]


class _Shape(NamedTuple):
    last_of: tuple[bool, ...]
    is_folded: bool
    is_tree: bool
    width: int
    most_lines: int


class _Emphasis(NamedTuple):
    has_cursor: bool
    is_current: bool
    is_marked: bool


class _TaskKey:
    """A task as a cache key: by identity, because comparing its whole branch costs more than drawing it."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def __hash__(self) -> int:
        return id(self.task)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _TaskKey) and other.task is self.task


@lru_cache(maxsize=160)
def _row(look: Look, same: _TaskKey, shape: _Shape, emphasis: _Emphasis) -> list[Text]:
    styles, task, room = look.styles, same.task, shape.width - 4
    levels = shape.last_of[-max(room // 8, 1) :]  # deep trees keep room for their words
    guides = "".join("  " if is_last else "│ " for is_last in levels[:-1])
    guides = f"  {guides}{'└' if levels[-1] else '├'} " if levels else ""
    arrow = ("▸ " if shape.is_folded else "▾ ") if task.children else "  " * (shape.is_tree and not levels)
    style = styles.muted if task.state.finished or task.is_spare else styles.text
    if emphasis.is_current:
        style = styles.heading
    elif task.state is TaskState.CANCELLED:
        style += Style(strike=True)
    left = look.sign(guides, styles.border) + look.sign(arrow, styles.muted) + task_mark(look, task)
    label = look.text(task.label[: shape.width * shape.most_lines], style)
    aside = _aside(look, task, room - left.cell_len - label.cell_len - 1, room)
    parts = [label]
    if shape.most_lines > 1:
        beside = room - left.cell_len - aside.cell_len - bool(aside)
        parts = wrapped(look, label, beside, shape.most_lines)
    below = look.sign(guides.replace("├", "│").replace("└", " ").ljust(left.cell_len), styles.border)
    rows = [spread(look, left + parts[0], aside, room), *(fill(look, below + it, room) for it in parts[1:])]
    gutter = look.sign("▌" if emphasis.has_cursor else " ", styles.accent)
    if emphasis.is_marked:
        gutter = look.sign("◆", styles.bands[Band.YELLOW])
    lines = [gutter + row + " " for row in rows]
    for line in lines if emphasis.has_cursor else ():
        line.stylize(styles.selection)
    return [with_sides(look, line, shape.width) for line in lines]


def _aside(look: Look, task: Task, spare: int, room: int) -> Text:
    muted = look.styles.muted
    hours = hours_text(task.tally.hours_left) if task.tally.hours_left else ""
    if task.children:
        total, done, _ = tally(task.children)
        both = look.sign(f"{hours} · {done}/{total}", muted)
        return both if hours and both.cell_len <= spare else look.text(f"{done}/{total}", muted)
    if task.waits_for and not task.state.finished:
        after = look.text(
            msg("after: {tasks}", tasks=", ".join(it[:room] for it in task.waits_for[:9])), muted
        )
        return cut(look, after, max(spare - 1, room // 3))
    if task.is_spare:
        return look.text(msg("optional"), muted)
    if task.is_linked:
        return look.text(msg("this plan"), look.styles.accent)
    return look.text(hours, muted)


def _instead_of_tasks(look: Look, snapshot: Snapshot, outline: Outline, width: int) -> list[Text]:
    def paragraph(words: Message) -> list[Text]:
        return wrap(look.text(words, look.styles.muted), width)

    document = outline.document
    # Advice to add Markdown would spoil a JSON or YAML list that merely cannot be read.
    is_broken = document and not document.tasks and document.path.suffix.lower() != ".md"
    problems = (
        it
        for it in snapshot.progress.problems
        if document is None or (is_broken and it.file == document.file)
    )
    if problem := next(problems, None):
        return paragraph(msg("{file}: {problem}", file=problem.file, problem=problem.message))
    if document is None:
        own = msg("No progress files. The agent's own list will show here when it makes one.")
        return [
            *paragraph(own),
            *paragraph(msg("Or run sessionwatch init, or name a file with --plan FILE.")),
        ]
    if document.tasks and outline.is_filtered:
        return paragraph(msg("No match. Esc clears the filter."))
    if document.tasks:
        return paragraph(msg("All finished. {key} shows them.", key=look.key(Action.HIDE_DONE)))
    lines = [clean(line[:400]) for line in document.text.split("\n", TEXT_LINES)[:TEXT_LINES]]
    advice = paragraph(msg("Add lines such as - [ ] task to {file}.", file=document.file))
    return [*([] if document.is_agents_own else advice), *(look.text(line) for line in lines if line)]


class Panes:
    """Both panes together."""

    def __init__(self) -> None:
        self.outlines = {"plan": Outline(), "todo": Outline()}
        self.query = ""
        self.hides_done = self.is_zoomed = False
        self.in_sight: list[str] = []
        self._work = "plan"
        self._chosen: str | None = None

    @property
    def present(self) -> list[str]:
        """A file with no tasks gets no box beside one that has some."""
        found = {name: it.document for name, it in self.outlines.items() if it.document}
        return [name for name, it in found.items() if it.tasks] or list(found) or ["todo"]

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
