"""`report`."""

import json
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from sessionwatch.cli.log import journal_project, run_option
from sessionwatch.cli.options import paint, paint_counts, with_scope, with_settings
from sessionwatch.config.values import Settings, say
from sessionwatch.model.gauges import GaugeName, iso_time
from sessionwatch.model.text import Message, clean, msg, to_ascii
from sessionwatch.reports.lookup import completed, every_run, find_run, last_night
from sessionwatch.reports.report import Report, mark_seen
from sessionwatch.reports.tasks import CheckResult, RunTask
from sessionwatch.reports.wording import ReportLine, ReportSection, report_sections, totals
from sessionwatch.tasks.locate import Scope

# SEAM `sessionwatch report --json`. A field is never removed, and never changes its meaning.


def summary_json(report: Report, language: str) -> dict[str, Any]:
    return {
        "run": report.run,
        "started_at": iso_time(report.started_at),
        "ended_at": iso_time(report.ended_at),
        "reason": report.reason,
        "text": say(report.text, language),
        "unread": bool(report.reason and not report.is_seen),
    }


def report_json(report: Report, language: str) -> dict[str, Any]:
    by_key: dict[int | None, RunTask] = {task.key: task for task in report.tasks}
    limit = report.limit
    return {
        **summary_json(report, language),
        "needs_you": report.needs_you,
        "questions": report.questions,
        "tasks_done": [
            _done_json(task) | _work_json(by_key.get(task.key), by_key) for task in report.tasks_done
        ],
        "parked": [
            {"task": task.label, "why": task.why, "question": task.question, "answer": task.answer}
            | _work_json(task, by_key)
            for task in report.tasks
            if task.why
        ],
        "commits": [commit._asdict() for commit in report.commits],
        "check": _check_json(report.last_check),
        "errors": report.errors,
        "compactions": report.compactions,
        "compactions_unsaved": report.unsaved_compactions,
        "waited_seconds": round(report.waited_seconds),
        "files": report.files,
        "last_message": report.last_message,
        "partial": report.is_partial,
        "waiting_for": report.waiting and say(report.waiting[0], language),
        "open_dialog": report.open_dialog,
        "check_at_start": _check_json(report.check_at_start),
        "warnings": [
            {
                "about": it.about,
                "text": say(it.text, language),
                "file": it.file,
                "task": by_key[it.key].label if it.key in by_key else None,
            }
            for it in report.warnings
        ],
        "declined": [
            {"tool": it.tool, "target": it.target, "rule": it.rule, "task": it.task.label or None}
            for it in report.declined
        ],
        "limit": limit
        and {"name": limit.name, "text": say(limit.text, language), "resets_at": iso_time(limit.resets_at)},
    }


def _work_json(task: RunTask | None, by_key: dict[int | None, RunTask]) -> dict[str, Any]:
    """`task` is None in a run of an earlier release."""
    return {
        "number": task and task.number,
        "id": task and task.id,
        "files": [file._asdict() for file in task.change.files] if task else [],
        "shared_with": [by_key[key].number for key in task.shared_with] if task else [],
        "last_message": task and task.last_message,
        "undone": bool(task and task.is_undone),
    }


def _done_json(task: RunTask) -> dict[str, Any]:
    return {
        "task": task.label,
        "done_at": iso_time(task.done_at),
        "seconds": None if task.seconds is None else round(task.seconds),
        "used": {name: round(task.used[name], 1) if name in task.used else None for name in GaugeName},
        "commits": [commit.hash for commit in task.commits],
        "check": _check_json(task.check),
    }


def _check_json(check: CheckResult | None) -> dict[str, Any] | None:
    return {"command": check.command, "status": check.status, "passed": check.has_passed} if check else None


# SEAM A report's lines as a command prints them.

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


# SEAM `sessionwatch report`.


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
    report = completed(project, find_run(project, run))
    if for_script:
        _print(report_json(report, settings.language), settings)
        return
    _print(_whole(report, settings.language, is_chosen=run is not None), settings)
    if report.reason and not report.is_seen:
        mark_seen(project, report.run)


def _print(content: object, settings: Settings) -> None:
    if isinstance(content, str):
        click.echo(to_ascii(content) if settings.ascii else content)
    else:
        click.echo(json.dumps(content, indent=2))


def _whole(report: Report, language: str, *, is_chosen: bool) -> str:
    sections = report_sections(report, time.time())
    height = sum(len(section.lines) + 2 for section in sections)
    if sys.stdout.isatty() and height > shutil.get_terminal_size().lines:
        sections.sort(key=lambda section: not section.is_list)  # what matters must not scroll away
    hints: list[Message] = []
    if any(task.change.spans for task in report.tasks):
        diff = "sessionwatch diff N" + (f" --run {report.run}" if is_chosen else "")
        hints.append(msg("{command} shows task N's change, and undo takes it back.", command=diff))
    if report.other_unread:
        other = report.other_unread[0].run
        hints.append(msg("Another report is unread: sessionwatch report --run {run}", run=other))
    ending = "\n".join(paint(say(hint, language), dim=True) for hint in hints)
    return "\n\n".join(filter(None, [*(section_text(it, language) for it in sections), ending]))


def _list(project: Path, for_script: bool, language: str) -> object:
    reports = every_run(project)
    if for_script:
        return {"runs": [summary_json(it, language) | {"tasks_done": len(it.tasks_done)} for it in reports]}
    if not reports:
        return say(msg("Autopilot has not run in this project."), language)
    rows = []
    for report in reports:
        start = time.strftime("%m-%d %H:%M", time.localtime(report.started_at))
        count = totals(report._replace(commits=(), change=report.change._replace(file_count=0)))
        flag = paint(say(msg("unread"), language), "yellow") if report.reason and not report.is_seen else ""
        said = (say(words, language) for words in (count, report.text))
        rows.append("  ".join([clean(report.run), paint(start, dim=True), *said, flag]).rstrip())
    return "\n".join(rows)


def _all_projects(for_script: bool, language: str) -> object:
    """As text it leaves out the lists, so it does not count as reading a report."""
    now = time.time()
    runs = last_night(now)
    if for_script:
        return {
            "runs": [
                {"project": it.report.project and str(it.report.project), **report_json(it.report, language)}
                for it in runs
            ]
        }
    parts = []
    for name, report in runs:
        sections = [it for it in report_sections(report, now) if it.is_summary]
        title = paint(clean(str(report.project or name)), "cyan", bold=True)
        parts.append(f"{title}  {paint(f'--run {clean(report.run)}', dim=True)}")
        parts[-1] += "".join(f"\n{section_text(it, language)}" for it in sections).replace("\n", "\n  ")
    return "\n\n".join(parts) or say(msg("Autopilot has not run in the last 24 hours."), language)
