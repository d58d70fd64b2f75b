"""`sessionwatch report`."""

import json
import shutil
import sys
import time
from typing import Any

import click

from sessionwatch.cli.journal_place import journal_project
from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.cli.paint import paint
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.gauges import GaugeName
from sessionwatch.core.message import Refusal, msg
from sessionwatch.core.text import to_ascii
from sessionwatch.core.units import iso_time
from sessionwatch.journal.report import Report, latest_run, mark_seen
from sessionwatch.journal.report_sections import ReportSection, report_sections
from sessionwatch.journal.tasks_done import CheckResult, TaskDone
from sessionwatch.monitor.scope import Scope

MAX_COLUMN = 44


@click.command("report")
@click.option("--json", "for_script", is_flag=True, help="For a script.")
@with_scope(files=False)
@with_settings(ascii=True)
def command(for_script: bool, scope: Scope, settings: Settings) -> None:
    """Say what the latest autopilot run did, and why it ended."""
    project = journal_project(scope)
    report = latest_run(project)
    if report is None:
        raise Refusal(
            msg("autopilot has not run in {project}; start it with sessionwatch autopilot", project=project)
        )
    if for_script:
        click.echo(json.dumps(report_json(report, settings.language), indent=2))
        return
    sections = report_sections(report, time.time())
    height = sum(len(section.lines) + 2 for section in sections)
    if sys.stdout.isatty() and height > shutil.get_terminal_size().lines:
        sections.sort(key=lambda section: not section.is_list)  # what matters must not scroll away
    text = "\n\n".join("\n".join(_lines(section, settings)) for section in sections)
    click.echo(to_ascii(text) if settings.ascii else text)
    if report.reason and not report.is_seen:
        mark_seen(project, report.run)


def _lines(section: ReportSection, settings: Settings) -> list[str]:
    from rich.cells import cell_len

    rows = [
        (say(it.text, settings.language), say(it.detail, settings.language), it.tone) for it in section.lines
    ]
    column = min(max((cell_len(text) for text, detail, _ in rows if detail), default=0), MAX_COLUMN)
    lines = [paint(say(section.title, settings.language), bold=True)]
    for text, detail, tone in rows:
        gap = " " * (max(column - cell_len(text), 0) + 2) if detail else ""
        lines.append(f"  {paint(text, tone)}{gap}{paint(detail, dim=True)}")
    return lines


def report_json(report: Report, language: str) -> dict[str, Any]:
    return {
        "run": report.run,
        "started_at": iso_time(report.started_at),
        "ended_at": iso_time(report.ended_at),
        "reason": report.reason,
        "text": say(report.text, language),
        "needs_you": report.needs_you,
        "questions": report.questions,
        "tasks_done": [_task_json(task) for task in report.tasks_done],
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
    }


def _task_json(task: TaskDone) -> dict[str, Any]:
    return {
        "task": task.label,
        "done_at": iso_time(task.at),
        "seconds": None if task.seconds is None else round(task.seconds),
        "used": {name: round(task.used[name], 1) if name in task.used else None for name in GaugeName},
        "commits": [commit.hash for commit in task.commits],
        "check": _check_json(task.check),
    }


def _check_json(check: CheckResult | None) -> dict[str, Any] | None:
    return {**check._asdict(), "passed": check.status == 0} if check else None
