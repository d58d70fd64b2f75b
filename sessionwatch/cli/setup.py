"""`sessionwatch setup`."""

from pathlib import Path

import click

from sessionwatch.agents.registry import connections
from sessionwatch.cli.options import folder_option, with_settings
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.monitor.scope import Scope

_COLOURS = {"+": "green", "-": "red"}


@click.command("setup")
@click.option("--hooks", is_flag=True, help="Also tell the agent its numbers. With --undo: remove only that.")
@click.option("--no-mod", is_flag=True, help="Leave out the mod, which sends with no keystrokes and no tmux.")
@click.option("--undo", is_flag=True, help="Put your own status line back, and remove the hooks and mod.")
@click.option("--dry-run", is_flag=True, help="Show the change and write nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@folder_option
@with_settings()
def command(
    hooks: bool,
    undo: bool,
    dry_run: bool,
    yes: bool,
    folder: Path | None,
    settings: Settings,
    no_mod: bool = False,
) -> None:
    """Connect the agent's status line, keeping your own, and install the mod."""

    def tell(text: Message, *, err: bool = False) -> None:
        click.echo(say(text, settings.language), err=err)

    project = Scope(folder).project()
    plans = [it.plan_setup(None, project, hooks=hooks, mod=not no_mod, undo=undo) for it in connections(None)]
    edits = [edit for plan in plans for edit in plan.edits]
    for warning in (warning for plan in plans for warning in plan.warnings):
        tell(msg("Warning: {text}", text=warning), err=True)
    if not edits:
        tell(msg("Nothing to undo.") if undo else msg("Already connected; nothing to change."))
        return
    for edit in edits:
        tell(edit.title)
        for line in edit.diff:
            click.secho(line, fg=_COLOURS.get(line[:1]))
    if dry_run:
        return
    if not yes and not _agrees(say(msg("Write this?"), settings.language)):
        raise Refusal(msg("nothing was written; answer y, or use --yes"))
    for edit in edits:
        for backup in edit.apply():
            tell(msg("Backup: {file}", file=backup))
    tell(msg("Undone.") if undo else msg("Connected, with no restart needed; `setup --undo` reverses this."))
    for edit in edits:
        if edit.next_step:
            tell(edit.next_step)


def _agrees(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        click.echo()
        return False
