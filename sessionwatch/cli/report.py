"""`sessionwatch report`, and how any command prints a report's lines."""

import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sessionwatch.cli.log import journal_project, run_option
from sessionwatch.cli.options import in_words, paint, paint_counts, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Message, clean, msg, to_ascii
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.reports.report import Report
    from sessionwatch.reports.task_lines import ReportLine
    from sessionwatch.reports.wording import ReportSection

MAX_COLUMN = 44
"""Figures stand in one column, after the longest text that is no wider than this."""


@click.command("report")
@click.option("--json", "for_script", is_flag=True, help="For a script.")
@run_option
@click.option("--list", "is_list", is_flag=True, help="The runs that are kept, newest first.")
@click.option("--all", "is_for_all", is_flag=True, help="The last 24 hours' runs in every project.")
@with_scope(files=False)
@with_settings(ascii=True)
def report_command(
    for_script: bool,
    scope: Scope,
    settings: Settings,
    run: str | None = None,
    is_list: bool = False,
    is_for_all: bool = False,
) -> None:
    """Say what an autopilot run did, and why it ended."""
    from sessionwatch.reports.as_json import report_json
    from sessionwatch.reports.lookup import completed, find_run
    from sessionwatch.reports.report import mark_seen

    if (run is not None) + is_list + is_for_all > 1:
        raise click.UsageError("--run, --list and --all cannot be used together")
    if is_for_all and scope != Scope():
        raise click.UsageError("--all shows every project, so it takes no project or pane")
    if is_for_all:
        _print(_all_projects(for_script, settings.language), settings)
        return
    project = journal_project(scope)
    if is_list:
        _print(_list(project, for_script, settings.language), settings)
        return
    report = _with_commits(completed(project, find_run(project, run)))
    if for_script:
        _print(report_json(report, settings.language), settings)
        return
    _print(_whole(report, project, is_chosen=run is not None), settings)
    if report.reason and not report.is_seen:
        mark_seen(project, report.run)


def _with_commits(report: "Report") -> "Report":
    """What the agent committed shows as committed."""
    if not (report.commits and report.changes):
        return report
    from sessionwatch.changes.committing.commit import with_commits

    return with_commits(report)


def _print(content: object, settings: Settings) -> None:
    if isinstance(content, str):
        click.echo(to_ascii(content) if settings.ascii else content)
    else:
        click.echo(json.dumps(content, indent=2))


def _whole(report: "Report", project: Path, *, is_chosen: bool) -> str:
    from sessionwatch.reports.wording import report_sections

    sections = report_sections(report, time.time())
    height = sum(len(section.lines) + 2 for section in sections)
    if sys.stdout.isatty() and height > os.get_terminal_size().lines > 0:
        sections.sort(key=lambda section: not section.is_list)  # what matters must not scroll away
    hints: list[Message] = []
    if report.project not in (None, project):
        hints.append(msg("This run started in {folder}.", folder=report.project))
    if any(task.every_change for task in report.tasks):
        diff = "sessionwatch diff TASK" + (f" --run {report.run}" if is_chosen else "")
        hints.append(msg("{command} shows a task's change; commit, revise and undo act on it.", command=diff))
    if report.other_unread:
        other = report.other_unread[0].run
        hints.append(msg("Another report is unread: sessionwatch report --run {run}", run=other))
    ending = "\n".join(paint(in_words(hint), dim=True) for hint in hints)
    return "\n\n".join(filter(None, [*map(_section_text, sections), ending]))


def _list(project: Path, for_script: bool, language: str) -> object:
    from sessionwatch.reports.as_json import summary_json
    from sessionwatch.reports.lookup import every_run
    from sessionwatch.reports.wording import task_totals

    reports = every_run(project)
    if for_script:
        return {"runs": [summary_json(it, language) | {"tasks_done": len(it.tasks_done)} for it in reports]}
    rows = []
    for report in reports:
        start = paint(time.strftime("%m-%d %H:%M", time.localtime(report.started_at)), dim=True)
        flag = paint(in_words(msg("unread")), "yellow") if report.reason and not report.is_seen else ""
        place = clean(str(report.project)) if report.project not in (None, project) else ""
        said = map(in_words, (task_totals(report), report.text))
        rows.append("  ".join(filter(None, [clean(report.run), start, *said, paint(place, dim=True), flag])))
    return "\n".join(rows) or in_words(msg("Autopilot has not run in this project."))


def _all_projects(for_script: bool, language: str) -> object:
    """As text it leaves out the lists, so it does not count as reading a report."""
    from sessionwatch.reports.as_json import report_json
    from sessionwatch.reports.lookup import last_night
    from sessionwatch.reports.wording import report_sections

    now = time.time()
    runs = last_night(now)
    if for_script:
        return {"runs": [report_json(_with_commits(it.report), language) for it in runs]}
    parts = []
    for name, report in runs:
        sections = [it for it in report_sections(report, now) if it.is_summary]
        title = paint(clean(str(report.project or name)), "cyan", bold=True)
        parts.append(f"{title}  {paint(f'--run {clean(report.run)}', dim=True)}")
        parts[-1] += "".join(f"\n{_section_text(it)}" for it in sections).replace("\n", "\n  ")
    return "\n\n".join(parts) or in_words(msg("Autopilot has not run in the last 24 hours."))


def _section_text(section: "ReportSection") -> str:
    return "\n".join([paint(in_words(section.title), bold=True), *lines_text(section.lines)])


def lines_text(lines: Sequence["ReportLine"]) -> list[str]:
    """Indented, with their figures in one column."""
    digits = max((len(line.number) for line in lines), default=0)
    rows = []
    for line in lines:
        lead = f"{line.number:>{digits}} " if line.number else " " * max(digits + 1, 2) * line.is_under
        detail = paint_counts(*line.counts) if line.counts else paint(in_words(line.detail), dim=True)
        rows.append((lead, in_words(line.text), detail))
    widths = (_width(lead + text) for lead, text, detail in rows if detail)
    column = max((width for width in widths if width <= MAX_COLUMN), default=0)
    printed = []
    for line, (lead, text, detail) in zip(lines, rows, strict=True):
        gap = " " * (max(column - _width(lead + text), 0) + 2) if detail else ""
        is_muted = line.tone == "muted"
        words = paint(text, None if is_muted else line.tone, bold=bool(line.task), dim=is_muted)
        printed.append(f"  {lead}{words}{gap}{detail}".rstrip())
    return printed


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
