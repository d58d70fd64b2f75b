"""A report's lines as a command prints them."""

from collections.abc import Sequence

from sessionwatch.cli.paint import paint, paint_counts
from sessionwatch.config.language import say
from sessionwatch.journal.report_lines import ReportLine
from sessionwatch.journal.report_sections import ReportSection

MAX_COLUMN = 44


def section_text(section: ReportSection, language: str) -> str:
    return "\n".join([paint(say(section.title, language), bold=True), *lines_text(section.lines, language)])


def lines_text(lines: Sequence[ReportLine], language: str) -> list[str]:
    """Indented, with their figures in one column."""
    from rich.cells import cell_len

    digits = max((len(str(line.task.number)) for line in lines if line.task), default=1)
    rows = []
    for line in lines:
        lead = f"{line.task.number:>{digits}} " if line.task else " " * (digits + 1) * line.is_under
        detail = paint_counts(*line.counts) if line.counts else paint(say(line.detail, language), dim=True)
        rows.append((lead, say(line.text, language), detail))
    widths = (cell_len(lead + text) for lead, text, detail in rows if detail)
    column = max((width for width in widths if width <= MAX_COLUMN), default=0)
    printed = []
    for line, (lead, text, detail) in zip(lines, rows, strict=True):
        gap = " " * (max(column - cell_len(lead + text), 0) + 2) if detail else ""
        is_muted = line.tone == "muted"
        words = paint(text, None if is_muted else line.tone, bold=bool(line.task), dim=is_muted)
        printed.append(f"  {lead}{words}{gap}{detail}".rstrip())
    return printed
