"""`diff`, `undo`, `recover`."""

import os
import sys
import time
from pathlib import Path

import click

from sessionwatch.agents.claude.recovery import Recovered, find_transcripts, recover, transcripts_folder
from sessionwatch.changes.patches import patch_lines, patch_of
from sessionwatch.changes.undo import Proposal, carry_out, preview_lines, propose_redo, propose_undo
from sessionwatch.cli.log import journal_project, run_option
from sessionwatch.cli.options import folder_option, paint, with_scope, with_settings
from sessionwatch.cli.report import lines_text
from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import Settings, say
from sessionwatch.model.decoding import decode
from sessionwatch.model.text import Message, Refusal, cannot_write, clean_block, msg
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.reports.lookup import (
    exact_change,
    find_run,
    find_task,
    require_restore_points,
    run_that_lost_tasks,
)
from sessionwatch.reports.wording import file_lines, sharing
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system.files import create_file
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import shown_name
from sessionwatch.tasks.locate import Scope, find_project
from sessionwatch.tasks.protocols.track_session import PROGRESS

# SEAM `sessionwatch diff`.

_COLOURS = {"added": "green", "removed": "red", "hunk": "cyan"}


@click.command("diff")
@click.argument("name", metavar="[TASK]", required=False)
@run_option
@click.option("--stat", "is_stat", is_flag=True, help="Only the files, with their lines added and removed.")
@with_scope(files=False)
@with_settings()
def diff_command(name: str | None, run: str | None, is_stat: bool, scope: Scope, settings: Settings) -> None:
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


# SEAM `sessionwatch undo`.


@click.command("undo")
@click.argument("name", metavar="[TASK]", required=False)
@run_option
@click.option("--redo", "is_redo", is_flag=True, help="Bring back what the last undo took.")
@click.option("--yes", "-y", "is_agreed", is_flag=True, help="Do not ask.")
@with_scope()
@with_settings()
def undo_command(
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


# SEAM `sessionwatch recover`.

PROGRESS_BAR_BYTES = 50_000_000


@click.command("recover")
@folder_option
@click.option(
    "--plan",
    metavar="FILE",
    type=click.Path(readable=False, path_type=Path),
    help=f"The file to rebuild, relative to the project. Default: {PROGRESS}.",
)
@click.option("--stdout", "prints", is_flag=True, help="Print the result and write nothing.")
@click.option("--yes", "-y", "is_agreed", is_flag=True, help="Do not ask before restoring a list.")
def recover_command(folder: Path | None, plan: Path | None, prints: bool, is_agreed: bool = False) -> None:
    """Bring back a lost progress file.

    After a run that ended as tasks-lost, this offers the list from its restore point. Otherwise, and
    with --plan, it rebuilds the file from Claude Code's transcripts.
    """
    root = Path(os.path.abspath(folder)) if folder else find_project(Path.cwd())
    if plan is None and _offer_lost_list(root.resolve(), prints, is_agreed):
        return
    target = Path(os.path.abspath(root / (plan or Project(root).find(PROGRESS) or PROGRESS)))
    file, language = shown_name(target, root), load_settings().language
    if not prints and os.path.lexists(target):
        raise Refusal(
            msg("{file} exists and is never overwritten; --stdout prints the rebuilt text", file=file)
        )

    recovered = _search(target, language)
    content = recovered.text.encode(errors="replace")
    if prints:
        click.echo(clean_block(recovered.text) if sys.stdout.isatty() else content, nl=False)
    else:
        try:
            create_file(target, content)
        except OSError as error:
            raise Refusal(cannot_write(file, error.strerror)) from None
        restored = msg("Restored {file} as it was at {time}", file=file, time=recovered.as_of)
        click.echo(say(restored, language))
    for gap in recovered.gaps:
        click.echo(say(msg("The result is partial: {cause}", cause=gap), language), err=True)


def _offer_lost_list(project: Path, prints: bool, is_agreed: bool) -> bool:
    """False if no recent run lost tasks, or their list is back."""
    report = run_that_lost_tasks(project)
    if not (report and report.lost_list):
        return False
    from sessionwatch.changes.undo import propose_lost_list
    from sessionwatch.restore.store import RestorePoints

    if not (proposal := propose_lost_list(project, report)):
        return False
    (file, tree), settings = report.lost_list, load_settings()
    if prints:
        points = RestorePoints(proposal.root)
        content = b"".join(points.read(tree, it.path) or b"" for it in proposal.plan.changes)
        click.echo(clean_block(decode(content)[0]) if sys.stdout.isatty() else content, nl=False)
        return True
    click.echo(say(msg("Autopilot ended: {reason}", reason=report.text), settings.language))
    confirm(proposal, msg("Put the list back as it was before they were lost?"), is_agreed, settings)
    click.echo(
        say(msg("Restored {file}. sessionwatch undo --redo takes that back.", file=file), settings.language)
    )
    return True


def _search(target: Path, language: str) -> Recovered:
    transcripts = find_transcripts(transcripts_folder())
    size = sum(transcripts.values())
    label = say(msg("Reading transcripts"), language)
    hidden = size < PROGRESS_BAR_BYTES
    with click.progressbar(length=size, label=label, file=sys.stderr, hidden=hidden) as bar:
        return recover(target, transcripts, bar.update)
