"""`sessionwatch setup`, which connects each client, and `sessionwatch doctor`, which checks the result."""

from pathlib import Path

import click

from sessionwatch.cli.options import echo, folder_option, in_words, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Refusal, msg
from sessionwatch.tasks.locate import Scope

_COLOURS = {"+": "green", "-": "red"}


@click.command("setup")
@click.option("--hooks", is_flag=True, help="Tell the agent its numbers everywhere; --undo removes that.")
@click.option("--no-mod", is_flag=True, help="Leave out the mod, which sends with no keystrokes and no tmux.")
@click.option("--undo", is_flag=True, help="Put your own status line back, and remove the hooks and mod.")
@click.option("--dry-run", is_flag=True, help="Show the change and write nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@folder_option
@with_settings()
def setup_command(
    hooks: bool,
    undo: bool,
    dry_run: bool,
    yes: bool,
    folder: Path | None,
    settings: Settings,
    no_mod: bool,
) -> None:
    """Connect the agent's status line, keeping your own, and install the mod."""
    from sessionwatch.agents.registry import connections

    project = Scope(folder).project()
    plans = [it.plan_setup(None, project, hooks=hooks, mod=not no_mod, undo=undo) for it in connections(None)]
    edits = [edit for plan in plans for edit in plan.edits]
    for warning in (warning for plan in plans for warning in plan.warnings):
        echo(msg("Warning: {text}", text=warning), err=True)
    if not edits:
        echo(msg("Nothing to undo.") if undo else msg("Already connected; nothing to change."))
        _mention_forget(undo and not hooks)
        return
    for edit in edits:
        echo(edit.title)
        for line in edit.diff:
            click.secho(line, fg=_COLOURS.get(line[:1]))
    if dry_run:
        return
    if not yes and not _agrees(in_words(msg("Write this?"))):
        raise Refusal(msg("nothing was written; answer y, or use --yes"))
    for edit in edits:
        for backup in edit.apply():
            echo(msg("Backup: {file}", file=backup))
    echo(msg("Undone.") if undo else msg("Connected, with no restart needed; `setup --undo` reverses this."))
    for edit in edits:
        if edit.next_step:
            echo(edit.next_step)
    _mention_forget(undo and not hooks)


def _mention_forget(is_leaving: bool) -> None:
    if is_leaving:
        echo(msg("Restore points, notes and journals are kept. `sessionwatch forget --all` deletes them."))


def _agrees(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        click.echo()
        return False


@click.command("doctor")
@with_scope()
@with_settings()
def doctor_command(scope: Scope, settings: Settings) -> None:
    """Check each link from agent to screen, and say how to fix it."""
    from sessionwatch.agents.extras import FAIL
    from sessionwatch.control.diagnosis import diagnose

    findings = diagnose(scope, settings)
    for (label, colour), text, remedy in findings:
        click.echo(f"{click.style(label.ljust(4), fg=colour)}  {in_words(text)}")
        if remedy:
            click.echo(f"      {in_words(remedy)}")
    if failures := sum(finding.level is FAIL for finding in findings):
        raise Refusal(msg("{count} of {total} checks failed", count=failures, total=len(findings)))
