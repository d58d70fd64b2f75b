"""`sessionwatch recover`."""

import os
import sys
from pathlib import Path

import click

from sessionwatch.agents.claude.recovery import Recovered, find_transcripts, recover, transcripts_folder
from sessionwatch.cli.options import folder_option
from sessionwatch.config.language import say
from sessionwatch.config.settings import load_settings
from sessionwatch.core.decoding import decode
from sessionwatch.core.message import Refusal, cannot_write, msg
from sessionwatch.core.text import clean_block
from sessionwatch.morning.review import run_that_lost_tasks
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import shown_name
from sessionwatch.protocols.formats.track_session import PROGRESS
from sessionwatch.protocols.locate import find_project
from sessionwatch.system.files import create_file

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
def command(folder: Path | None, plan: Path | None, prints: bool, is_agreed: bool = False) -> None:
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
    from sessionwatch.cli.undo import confirm
    from sessionwatch.morning.lost_list import propose_lost_list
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
