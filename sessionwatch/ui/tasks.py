"""The Plan and Todo panes."""

from rich.style import Style
from rich.text import Text

from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Message, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.tasks import Task, TaskState, tally
from sessionwatch.core.text import clean
from sessionwatch.core.units import hours_text, span_text
from sessionwatch.ui.lines import cut, frame, overflow, spread, wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.outline import Outline, Row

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
        lines = _instead_of_tasks(look, snapshot, document, width - 4)
        window = outline.window(height - 2, len(lines))
        corner = (
            [look.text(msg("no tasks recognised"), styles.muted)] if document and not document.tasks else []
        )
        foot = note if note.plain else overflow(look, window.start, len(lines) - window.stop)
        return frame(look, title, lines[window.start :], size, corner=corner, foot=foot)
    window = outline.window(height - 2, len(outline.rows))
    is_tree = any(task.children for task in document.tasks)
    body = [
        _row(look, outline, outline.rows[index], width - 2, is_tree, has_focus and index == outline.cursor)
        for index in window
    ]
    foot = look.joined(
        [it for it in (note, overflow(look, window.start, len(outline.rows) - window.stop)) if it]
    )
    return frame(
        look, title, body, size, corner=_corner(look, snapshot, document), foot=foot, is_padded=False
    )


def _corner(look: Look, snapshot: Snapshot, document: Document) -> list[Text]:
    total, done, hours = document.tally
    progress, muted = snapshot.progress, look.styles.muted
    parts = [look.text(f"{done}/{total}")]
    if hours:
        parts.append(look.text(msg("{hours} left", hours=hours_text(hours)), muted))
    if progress.checkpoint_at is not None and document is progress.documents[0]:
        parts.append(
            look.text(msg("saved {span}", span=span_text(snapshot.now - progress.checkpoint_at)), muted)
        )
    return [look.joined(parts[:count]) for count in range(len(parts), 0, -1)]


def _row(look: Look, outline: Outline, row: Row, width: int, is_tree: bool, has_cursor: bool) -> Text:
    styles, task, room = look.styles, row.task, width - 2
    levels = row.last_of[-max(room // 8, 1) :]  # deep trees keep room for their words
    guides = "".join("  " if is_last else "│ " for is_last in levels[:-1])
    guides = f"  {guides}{'└' if levels[-1] else '├'} " if levels else ""
    arrow = ("▸ " if row.is_folded else "▾ ") if task.children else "  " * (is_tree and not levels)
    style = styles.muted if task.state.finished else styles.text
    if row.key == outline.current:
        style = styles.accent + styles.strong
    elif task.state is TaskState.CANCELLED:
        style += Style(strike=True)
    left = look.sign(guides, styles.border) + look.sign(arrow, styles.muted) + task_mark(look, task)
    left += look.text(task.label[:width], style)
    gutter = look.sign("▌" if has_cursor else " ", styles.accent)
    if row.key in outline.marked:
        gutter = look.sign("◆", styles.bands[Band.YELLOW])
    line = gutter + spread(look, left, _aside(look, task, room - left.cell_len - 1, room), room) + " "
    if has_cursor:
        line.stylize(styles.selection)
    return line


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


def _instead_of_tasks(look: Look, snapshot: Snapshot, document: Document | None, width: int) -> list[Text]:
    def paragraph(words: Message) -> list[Text]:
        return wrap(look.text(words, look.styles.muted), width)

    if document is None and snapshot.progress.problems:
        problem = snapshot.progress.problems[0]
        return paragraph(msg("{file}: {problem}", file=problem.file, problem=problem.message))
    if document is None:
        return paragraph(msg("No progress files. Run sessionwatch init, or name one with --plan FILE."))
    if document.tasks:
        return paragraph(msg("No task to show."))
    lines = [clean(line[:400]) for line in document.text.split("\n", TEXT_LINES)[:TEXT_LINES]]
    advice = paragraph(msg("Add lines such as - [ ] task to {file}.", file=document.file))
    return [*advice, *(look.text(line) for line in lines if line)]
