"""`sessionwatch diff`."""

import sys

import click

from sessionwatch.cli.journal_place import journal_project, run_option
from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.cli.paint import paint
from sessionwatch.cli.report_text import lines_text
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.message import msg
from sessionwatch.journal.report_lines import file_lines, sharing
from sessionwatch.monitor.scope import Scope
from sessionwatch.morning.patches import patch_lines, patch_of
from sessionwatch.morning.review import exact_change, find_run, find_task, require_restore_points
from sessionwatch.restore.store import RestorePoints

_COLOURS = {"added": "green", "removed": "red", "hunk": "cyan"}


@click.command("diff")
@click.argument("name", metavar="[TASK]", required=False)
@run_option
@click.option("--stat", "is_stat", is_flag=True, help="Only the files, with their lines added and removed.")
@with_scope(files=False)
@with_settings()
def command(name: str | None, run: str | None, is_stat: bool, scope: Scope, settings: Settings) -> None:
    """Print what a task or a whole run changed, as a patch.

    TASK is an id, or the number that the report shows.
    """
    report, language = find_run(journal_project(scope), run), settings.language
    points = RestorePoints(require_restore_points(report))
    task = None if name is None else find_task(report, name)
    change = task.change if task else report.change
    if task and (note := sharing(task, {it.key: it for it in report.tasks})):
        click.echo(say(msg("Task {task} {note}.", task=name, note=note), language), err=True)
    if is_stat and not change.is_exact:
        change = exact_change(points, change)
    patch = b"" if is_stat else patch_of(report, change)
    if not (change.files if is_stat else patch):
        click.echo(say(msg("No file was changed."), language), err=True)
    elif is_stat:
        click.echo("\n".join(lines_text([*file_lines(change, change.file_count)], language)))
    elif sys.stdout.isatty():
        lines = (paint(text, _COLOURS.get(role), bold=role == "file") for role, text in patch_lines(patch))
        click.echo_via_pager("\n".join(lines))
    else:
        click.echo(patch, nl=False)
