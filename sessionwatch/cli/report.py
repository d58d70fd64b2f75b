"""`sessionwatch report`."""

import json
import shutil
import sys
import time
from pathlib import Path

import click

from sessionwatch.cli.journal_place import journal_project, run_option
from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.cli.paint import paint
from sessionwatch.cli.report_json import report_json, summary_json
from sessionwatch.cli.report_text import section_text
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.message import Message, msg
from sessionwatch.core.text import clean, to_ascii
from sessionwatch.journal.report import Report, mark_seen
from sessionwatch.journal.report_sections import report_sections, totals
from sessionwatch.monitor.scope import Scope
from sessionwatch.morning.review import completed, every_run, find_run, last_night


@click.command("report")
@click.option("--json", "for_script", is_flag=True, help="For a script.")
@run_option
@click.option("--list", "is_list", is_flag=True, help="The runs that are kept, newest first.")
@click.option("--all", "is_for_all", is_flag=True, help="The last 24 hours' runs in every project.")
@with_scope(files=False)
@with_settings(ascii=True)
def command(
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
                {"project": it.project and str(it.project), **report_json(it.report, language)} for it in runs
            ]
        }
    parts = []
    for project, name, report in runs:
        sections = [it for it in report_sections(report, now) if it.is_summary]
        title = paint(clean(str(project or name)), "cyan", bold=True)
        parts.append(f"{title}  {paint(f'--run {clean(report.run)}', dim=True)}")
        parts[-1] += "".join(f"\n{section_text(it, language)}" for it in sections).replace("\n", "\n  ")
    return "\n\n".join(parts) or say(msg("Autopilot has not run in the last 24 hours."), language)
