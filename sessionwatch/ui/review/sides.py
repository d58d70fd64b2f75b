"""What stands around the diff in the review: the title, the list of tasks and files, and the keys."""

from collections.abc import Collection, Sequence

from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.journal.records import Verdict
from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.gauges import Band
from sessionwatch.model.text import msg
from sessionwatch.ui.cursor import Cursor, cursor_row
from sessionwatch.ui.look import Look, counts_text, fill, rule, spread, wrap
from sessionwatch.ui.review.diff import DiffView, path_text
from sessionwatch.ui.review.diff_lines import Diff
from sessionwatch.ui.review.items import Item

_MARKS = {
    Verdict.KEPT: ("✓", Band.GREEN),
    Verdict.COMMITTED: ("●", Band.GREEN),
    Verdict.SENT_BACK: ("↻", Band.YELLOW),
    Verdict.DROPPED: ("✗", Band.RED),
}
_KEYS = {
    msg("Verdicts"): (
        ("a", msg("Keep it, and go to the next")),
        ("b", msg("Send it back with your comments")),
        ("d", msg("Drop it: undo it for good")),
        ("u", msg("Undo it, or bring it back")),
        ("C", msg("Commit what is kept")),
        ("Enter", msg("Answer it, or steer the work")),
    ),
    msg("The diff"): (
        ("c", msg("Comment on this line; no text deletes it")),
        ("v", msg("Select a range to comment on")),
        ("Space", msg("Mark this file as reviewed")),
        ("e", msg("Open this line in $EDITOR")),
        ("w", msg("Every round, or only what is new")),
        ("z", msg("Zoom the pane")),
    ),
    msg("Moving about"): (
        ("j k", msg("Line; ^d ^u half a page; g G the ends")),
        ("[ ]", msg("Hunk")),
        ("← →", msg("File")),
        ("Tab", msg("Task or turn; Shift+Tab goes back")),
        ("/ n N", msg("Search; the next match, the one before")),
    ),
}
_LEGEND = msg("✓ kept  ● committed  ↻ sent back  ✗ dropped  ⊘ not finished")


def item_mark(look: Look, item: Item) -> Text:
    mark, band = ("○", Band.UNKNOWN) if item.is_finished else ("⊘", Band.YELLOW)
    if item.verdict or item.selection.is_undone:
        mark, band = _MARKS[item.verdict or Verdict.DROPPED]
    return look.sign(f"{mark} ", look.styles.bands[band])


def draw_title(look: Look, items: Sequence[Item], at: int, body: DiffView, width: int) -> list[Text]:
    """The rule under the title names the file at the top once its heading has scrolled away."""
    styles, item, diff = look.styles, items[at], body.diff
    title = look.text(item.selection.title, styles.text + styles.strong)
    title = item_mark(look, item) + title if any(item.name) else title
    left = sum(it.is_left for it in items)
    count = look.text(msg("{count} left", count=left), styles.heading)
    aside = count if left else look.text(msg("all reviewed") if item.selection.tasks else "", styles.muted)
    top = body.file_at_top
    file = diff.file_at(top.start if top else body.cursor)
    place = msg("file {number}/{count}", number=file + 1, count=len(diff.files)) if diff.files[1:] else ""
    right, room = look.text(place, styles.muted), width - body.left
    name = path_text(look, top.path if top else "", room - right.cell_len - 8, styles.accent)
    joint = "─" if look.settings.ascii else "┬"
    over_side = look.sign("─" * (body.left - 1) + joint * bool(body.left), styles.border)
    return [Text(" ") + spread(look, title, aside, width - 2), over_side + rule(look, name, right, room)]


def draw_side(
    look: Look, items: Sequence[Item], at: int, body: DiffView, cursor: Cursor, size: tuple[int, int]
) -> list[Text]:
    """Every task, with the files of the open one under it."""
    (width, height), styles, diff = size, look.styles, body.diff
    file = diff.file_at(body.cursor)
    cursor.row = at + 1 + file if diff.files else at
    rows = []
    for row in cursor.window(height, len(items) + len(diff.files), margin=min(height // 3, 3)):
        if at < row <= at + len(diff.files):
            place = row - at - 1
            text = _file_row(look, diff, place, body.reviewed, width - 3, is_open=place == file)
        else:
            item = items[row if row <= at else row - len(diff.files)]
            style = (
                styles.text + styles.strong if row == at else styles.text if item.is_left else styles.muted
            )
            text = fill(look, item_mark(look, item) + look.text(item.selection.title, style), width - 3)
        rows.append(cursor_row(look, text, is_chosen=row == at))
    rows += [Text(" " * (width - 1))] * (height - len(rows))
    return [row + look.sign("│", styles.border) for row in rows]


def _file_row(
    look: Look, diff: Diff, place: int, reviewed: Collection[int], width: int, *, is_open: bool
) -> Text:
    styles, file = look.styles, diff.files[place]
    mark = look.sign("  ✓ " if place in reviewed else "    ", styles.bands[Band.GREEN])
    if file.doubt and place not in reviewed:
        mark = look.sign("  ? ", styles.bands[Band.YELLOW])
    counts = counts_text(look, file.added, file.removed)
    style = styles.heading if is_open else styles.muted if place in reviewed else styles.text
    return spread(look, mark + path_text(look, file.path, width - counts.cell_len - 5, style), counts, width)


def draw_keys(look: Look, _: View, width: int) -> list[Text]:
    styles, lines = look.styles, []
    stops = [(look.key(it), ACTIONS[it].description) for it in (Action.STOP, Action.INTERRUPT)]
    for title, keys in (*_KEYS.items(), (msg("The agent"), stops)):
        lines.append(look.text(title, styles.strong))
        for key, words in keys:
            name = "Arrows" if look.settings.ascii and not key.isascii() else key
            lines += wrap(look.text(words), width, fill(look, look.text(name, styles.heading), 7))
        lines.append(Text())
    return lines + wrap(look.text(_LEGEND, styles.muted), width)
