"""The Plan and Todo panes."""

from functools import lru_cache
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from sessionwatch.core.actions import Action
from sessionwatch.core.checkpoint import CHECKPOINT_DUE
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Message, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.tasks import Task, TaskState, tally
from sessionwatch.core.text import clean
from sessionwatch.core.units import hours_text, span_text
from sessionwatch.ui.lines import cut, frame, overflow, spread, with_sides, wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.outline import Outline

TITLES = {"plan": msg("Plan"), "todo": msg("Todo")}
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
    title = look.text(TITLES[name], styles.strong + styles.accent if has_focus else styles.strong)
    if document is None or not outline.rows:
        lines = _instead_of_tasks(look, snapshot, outline, width - 4)
        window = outline.window(height - 2, len(lines))
        corner = (
            [look.text(msg("no tasks recognised"), styles.muted)] if document and not document.tasks else []
        )
        foot = note if note.plain else overflow(look, window.start, len(lines) - window.stop)
        return frame(look, title, lines[window.start :], size, corner=corner, foot=foot)
    window = outline.window(height - 2, len(outline.rows))
    is_tree = any(task.children for task in document.tasks)
    body = []
    for index in window:
        row = outline.rows[index]
        shape = _Shape(row.last_of, row.is_folded, is_tree, width)
        stress = _Stress(
            has_focus and index == outline.cursor, row.key == outline.current, row.key in outline.marked
        )
        body.append(_row(look, _Same(row.task), shape, stress))
    foot = look.joined(
        [it for it in (note, overflow(look, window.start, len(outline.rows) - window.stop)) if it]
    )
    return frame(look, title, body, size, corner=_corner(look, snapshot, document), foot=foot, has_sides=True)


def _corner(look: Look, snapshot: Snapshot, document: Document) -> list[Text]:
    total, done, hours = document.tally
    progress, muted = snapshot.progress, look.styles.muted
    parts = [look.text(f"{done}/{total}")]
    if hours:
        parts.append(look.text(msg("{hours} left", hours=hours_text(hours)), muted))
    if progress.checkpoint_at is not None and document is progress.documents[0]:
        span = span_text(snapshot.now - progress.checkpoint_at)
        span += f"/{span_text(CHECKPOINT_DUE)}" if progress.customs.times_checkpoints else ""
        parts.append(look.text(msg("saved {span}", span=span), muted))
    return [look.joined(parts[:count]) for count in range(len(parts), 0, -1)]


class _Shape(NamedTuple):
    last_of: tuple[bool, ...]
    is_folded: bool
    is_tree: bool
    width: int


class _Stress(NamedTuple):
    has_cursor: bool
    is_current: bool
    is_marked: bool


class _Same:
    """A task as a cache key: by identity, because comparing its whole branch costs more than drawing it."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def __hash__(self) -> int:
        return id(self.task)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.task is self.task


@lru_cache(maxsize=160)
def _row(look: Look, same: _Same, shape: _Shape, stress: _Stress) -> Text:
    styles, task, room = look.styles, same.task, shape.width - 4
    levels = shape.last_of[-max(room // 8, 1) :]  # deep trees keep room for their words
    guides = "".join("  " if is_last else "│ " for is_last in levels[:-1])
    guides = f"  {guides}{'└' if levels[-1] else '├'} " if levels else ""
    arrow = ("▸ " if shape.is_folded else "▾ ") if task.children else "  " * (shape.is_tree and not levels)
    style = styles.muted if task.state.finished else styles.text
    if stress.is_current:
        style = styles.accent + styles.strong
    elif task.state is TaskState.CANCELLED:
        style += Style(strike=True)
    left = look.sign(guides, styles.border) + look.sign(arrow, styles.muted) + task_mark(look, task)
    left += look.text(task.label[: shape.width], style)
    gutter = look.sign("▌" if stress.has_cursor else " ", styles.accent)
    if stress.is_marked:
        gutter = look.sign("◆", styles.bands[Band.YELLOW])
    line = gutter + spread(look, left, _aside(look, task, room - left.cell_len - 1, room), room) + " "
    if stress.has_cursor:
        line.stylize(styles.selection)
    return with_sides(look, line, shape.width)


def _aside(look: Look, task: Task, spare: int, room: int) -> Text:
    muted = look.styles.muted
    hours = hours_text(task.tally.hours_left) if task.tally.hours_left else ""
    if task.children:
        total, done, _ = tally(task.children)
        both = look.sign(f"{hours} · {done}/{total}", muted)
        return both if hours and both.cell_len <= spare else look.text(f"{done}/{total}", muted)
    if task.waits_for and not task.state.finished:
        after = look.text(msg("after: {tasks}", tasks=", ".join(task.waits_for)), muted)
        return cut(look, after, max(spare - 1, room // 3))
    if task.is_linked:
        return look.text(msg("this plan"), look.styles.accent)
    return look.text(hours, muted)


def _instead_of_tasks(look: Look, snapshot: Snapshot, outline: Outline, width: int) -> list[Text]:
    def paragraph(words: Message) -> list[Text]:
        return wrap(look.text(words, look.styles.muted), width)

    document = outline.document
    if document is None and snapshot.progress.problems:
        problem = snapshot.progress.problems[0]
        return paragraph(msg("{file}: {problem}", file=problem.file, problem=problem.message))
    if document is None:
        return paragraph(msg("No progress files. Run sessionwatch init, or name one with --plan FILE."))
    if document.tasks and outline.is_filtered:
        return paragraph(msg("No match. Esc clears the filter."))
    if document.tasks:
        return paragraph(msg("All finished. {key} shows them.", key=look.key(Action.HIDE_DONE)))
    lines = [clean(line[:400]) for line in document.text.split("\n", TEXT_LINES)[:TEXT_LINES]]
    advice = paragraph(msg("Add lines such as - [ ] task to {file}.", file=document.file))
    return [*advice, *(look.text(line) for line in lines if line)]
