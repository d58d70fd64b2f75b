"""`sessionwatch setup`."""

from pathlib import Path

import click

from sessionwatch.agents.claude.setup import apply_change, obstructions, plan_change
from sessionwatch.bridge.record import claude_home
from sessionwatch.cli.options import folder_option, with_settings
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.monitor.scope import Scope

_COLOURS = {"+": "green", "-": "red"}


@click.command("setup")
@click.option("--hooks", is_flag=True, help="Also tell the agent its numbers. With --undo: remove only that.")
@click.option("--undo", is_flag=True, help="Put your own status line back, and remove our hooks.")
@click.option("--dry-run", is_flag=True, help="Show the change and write nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@folder_option
@with_settings()
def command(
    hooks: bool, undo: bool, dry_run: bool, yes: bool, folder: Path | None, settings: Settings
) -> None:
    """Connect Claude Code's status line, keeping your own."""

    def tell(text: Message, *, err: bool = False) -> None:
        click.echo(say(text, settings.language), err=err)

    home = Path(claude_home())
    change = plan_change(home, hooks=hooks, undo=undo)
    for obstruction in () if undo else obstructions(home, Scope(folder).project()):
        tell(msg("Warning: {text}", text=obstruction), err=True)
    if not change.is_needed:
        tell(msg("Nothing to undo.") if undo else msg("Already connected; nothing to change."))
        return
    tell(msg("Changes to {file}:", file=change.path))
    for line in change.diff():
        click.secho(line, fg=_COLOURS.get(line[:1]))
    if dry_run:
        return
    if not yes and not _agrees(say(msg("Write this?"), settings.language)):
        raise Refusal(msg("nothing was written; answer y, or use --yes"))
    if backup := apply_change(change):
        tell(msg("Backup: {file}", file=backup))
    tell(
        msg("Undone.")
        if undo
        else msg("Connected. Claude Code needs no restart; `setup --undo` reverses this.")
    )


def _agrees(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        click.echo()
        return False
