"""`sessionwatch undo`."""

import time

import click

from sessionwatch.cli.journal_place import journal_project, run_option
from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.cli.report_text import lines_text
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.scope import Scope
from sessionwatch.morning.preview import preview_lines
from sessionwatch.morning.review import find_run, find_task
from sessionwatch.morning.undo import Proposal, carry_out, propose_redo, propose_undo


@click.command("undo")
@click.argument("name", metavar="[TASK]", required=False)
@run_option
@click.option("--redo", "is_redo", is_flag=True, help="Bring back what the last undo took.")
@click.option("--yes", "-y", "is_agreed", is_flag=True, help="Do not ask.")
@with_scope()
@with_settings()
def command(
    name: str | None, run: str | None, is_redo: bool, is_agreed: bool, scope: Scope, settings: Settings
) -> None:
    """Take back what one task changed, and open it again.

    TASK is an id, or the number that the report shows. Later work and your own edits stay.
    """
    if is_redo and (name is not None or run is not None):
        raise click.UsageError("--redo brings back the last undo, so it takes no task or run")
    if name is None and not is_redo:
        raise click.UsageError("name a task: an id, or its number in `sessionwatch report`")
    project = journal_project(scope)
    if name is None:
        confirm(propose_redo(project, settings), msg("Bring this back?"), is_agreed, settings)
        click.echo(say(msg("Brought back."), settings.language))
        return
    report = find_run(project, run)
    task = find_task(report, name)
    shown = Monitor(scope._replace(folder=project), settings).settled_snapshot(time.time()).progress
    confirm(propose_undo(project, report, task, shown, settings), msg("Undo this?"), is_agreed, settings)
    click.echo(say(msg("Undone. sessionwatch undo --redo brings it back."), settings.language))


def confirm(proposal: Proposal, question: Message, is_agreed: bool, settings: Settings) -> None:
    """Shows it, asks, and carries it out. Raises Refusal if the answer is no."""
    click.echo("\n".join(lines_text([*preview_lines(proposal)], settings.language)))
    if not (is_agreed or click.confirm(say(question, settings.language))):
        raise Refusal(msg("nothing was changed"))
    carry_out(proposal, settings)
