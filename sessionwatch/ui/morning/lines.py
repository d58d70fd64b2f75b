"""Fits the lines of a report to a width."""

from collections.abc import Iterator

from rich.style import Style
from rich.text import Text

from sessionwatch.core.gauges import Band
from sessionwatch.journal.report_lines import ReportLine
from sessionwatch.ui.lines import spread, wrap
from sessionwatch.ui.look import Look


def counts_text(look: Look, added: int, removed: int) -> Text:
    bands = look.styles.bands
    parts = ((f"+{added}", Band.GREEN, added), (f"-{removed}", Band.RED, removed))
    return Text(" ").join(look.text(text, bands[band]) for text, band, count in parts if count)


def draw_line(
    look: Look, line: ReportLine, width: int, *, digits: int = 1, is_listed: bool = True
) -> Iterator[Text]:
    """`digits` is the room for a task's number. In a list, figures stand at the right edge."""
    styles = look.styles
    style = (
        styles.muted if line.tone == "muted" else styles.bands[Band(line.tone)] if line.tone else styles.text
    )
    if line.task:
        lead = look.text(f"{line.task.number:>{digits}} ", styles.accent + styles.strong)
        style += Style(bold=True, strike=line.task.is_undone or None)
    else:
        lead = Text(" " * (digits + 1) * line.is_under)
    text = look.text(line.text, style)
    if text.plain.startswith(look.glyphs("· ")):
        lead, text = lead + text[:2], text[2:]
    if line.counts:
        counts = counts_text(look, *line.counts)
        first, *rest = _wrapped(text, width - counts.cell_len - 1, lead)
        yield from (spread(look, first, counts, width), *rest)
        return
    detail = look.text(line.detail, styles.muted)
    if not detail or lead.cell_len + text.cell_len + detail.cell_len + 2 > width:
        yield from _wrapped(text, width, lead)
        yield from _wrapped(detail, width, Text(" " * (digits + 1 if line.is_under else 2))) if detail else ()
    else:
        yield spread(look, lead + text, detail, width) if is_listed else lead + text + "  " + detail


def _wrapped(text: Text, width: int, lead: Text) -> list[Text]:
    return [lead + text] if lead.cell_len + text.cell_len <= width else wrap(text, width, lead)
