"""The commands that show, take back and delete what was recorded: `diff`, `undo`, `forget` and `recover`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sessionwatch.cli.log import journal_project, run_option
from sessionwatch.cli.options import echo, folder_option, in_words, paint, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Message, Refusal, cannot_write, clean_block, msg
from sessionwatch.tasks.locate import Scope, find_project

if TYPE_CHECKING:
    from sessionwatch.agents.claude.recovery import Recovered
    from sessionwatch.changes.selection import Selection
    from sessionwatch.changes.undoing.proposal import Proposal

PROGRESS_BAR_BYTES = 50_000_000
_COLOURS = {"added": "green", "removed": "red", "hunk": "cyan"}

_task_argument = click.argument("name", metavar="[TASK]", required=False)
_turn_option = click.option("--turn", metavar="NUMBER", help="A turn from `sessionwatch turns`, or `last`.")
_yes_option = click.option("--yes", "-y", "is_agreed", is_flag=True, help="Do not ask.")


@click.command("diff")
@_task_argument
@run_option
@_turn_option
@click.option("--stat", "is_stat", is_flag=True, help="Only the files, with their lines added and removed.")
@with_scope(files=False)
@with_settings()
def diff_command(
    name: str | None, run: str | None, turn: str | None, is_stat: bool, scope: Scope, settings: Settings
) -> None:
    """Print what a task, a turn or a whole run changed, as a patch.

    TASK is an id, or the number that the report shows.
    """
    from sessionwatch.changes.patches import patch_lines, patch_of
    from sessionwatch.reports.net_change import counted

    selection = _select(journal_project(scope), name, run, turn)
    _introduce(selection, name)
    if is_stat and (change := counted(selection.changes)).files:
        from sessionwatch.cli.report import lines_text
        from sessionwatch.reports.task_lines import file_lines

        click.echo("\n".join(lines_text([*file_lines(change, change.file_count)])))
    elif is_stat or not (patch := patch_of(selection)):
        echo(msg("No file was changed."), err=True)
    elif sys.stdout.isatty():
        lines = (paint(text, _COLOURS.get(role), bold=role == "file") for role, text in patch_lines(patch))
        click.echo_via_pager("\n".join(lines))
    else:
        click.echo(patch, nl=False)


def _select(project: Path, name: str | None, run: str | None, turn: str | None) -> "Selection":
    from sessionwatch.changes.selection import select

    if turn is not None and (name is not None or run is not None):
        raise click.UsageError("--turn goes without a task or --run")
    return select(project, name, run, turn)


def _introduce(selection: "Selection", name: str | None) -> None:
    """Says which task was taken, and what the patch leaves out. Standard output is only for the patch."""
    if name is not None and name not in [task.id for task in selection.tasks]:
        echo(selection.title, err=True)
    if len(selection.tasks) > 1:
        echo(msg("{tasks} share this change.", tasks=selection.name), err=True)
    if selection.caveat:
        echo(selection.caveat, err=True)
    if selection.is_shelved:
        echo(msg("This work is on the shelf, and not in the project."), err=True)
    if files := ", ".join(sorted({file.path for change in selection.unsure for file in change.files})):
        echo(msg("Not shown, since it may be someone else's: more in {files}", files=files), err=True)


@click.command("undo")
@_task_argument
@run_option
@_turn_option
@click.option("--only", metavar="PATH", multiple=True, help="Only this file or folder, even if it is mixed.")
@click.option("--except", "except_", metavar="PATH", multiple=True, help="Leave this file or folder alone.")
@click.option("--also", metavar="PATH", multiple=True, help="Take this mixed or doubtful file back too.")
@click.option("--drop", is_flag=True, help="Cancel the task, so that no run does it again.")
@click.option("--by-agent", is_flag=True, help="Have the agent take it out, where later work is in the way.")
@click.option("--redo", "is_redo", is_flag=True, help="Bring back the last undo, or TASK's undo or shelf.")
@_yes_option
@with_scope()
@with_settings()
def undo_command(
    name: str | None,
    run: str | None,
    turn: str | None,
    only: tuple[str, ...],
    except_: tuple[str, ...],
    also: tuple[str, ...],
    drop: bool,
    by_agent: bool,
    is_redo: bool,
    is_agreed: bool,
    scope: Scope,
    settings: Settings,
) -> None:
    """Take back what one task or turn changed, and open the task again.

    TASK is an id, or the number that the report shows. Later work and your own edits stay.
    """
    from sessionwatch.changes.undoing.proposal import Conflict
    from sessionwatch.changes.undoing.undo import propose_redo, propose_undo

    is_named = name is not None or turn is not None
    if not is_named and (run is not None or not is_redo):
        raise click.UsageError(
            "name a task, by its id or its number in `sessionwatch report`, or give --turn"
        )
    if (is_redo or by_agent) and (only or except_ or also):
        raise click.UsageError("--redo and --by-agent take the whole change, so they go without paths")
    if is_redo and (drop or by_agent):
        raise click.UsageError("--redo goes without --drop and --by-agent")
    if drop and turn is not None:
        raise click.UsageError("--drop cancels a task, and a turn has none")
    project = journal_project(scope)
    selection = _select(project, name, run, turn) if is_named else None
    if is_redo or selection is None:
        proposal = propose_redo(project, settings, selection)
        echo(_confirm(proposal, proposal.question, is_agreed, settings))
        return
    if by_agent:
        from sessionwatch.cli.send import take_out_by_agent

        take_out_by_agent(selection, is_agreed, scope, settings, drop=drop)
        return
    if todo := scope.files.todo or scope.files.plan:
        selection = selection._replace(list_file=str(todo))
    try:
        proposal = propose_undo(selection, settings, only, except_, also, drop, scope.folder or Path.cwd())
    except Conflict as conflict:
        if not conflict.later:
            raise
        raise Refusal(
            msg("{reason}. Or have the agent take it out, with --by-agent", reason=conflict.reason)
        ) from None
    outcome = _confirm(proposal, proposal.question, is_agreed, settings)
    echo(msg("{outcome} sessionwatch undo --redo brings it back.", outcome=outcome))
    if unsure := [it.path for it in proposal.files if not it.is_taken and it.certainty != "sure"]:
        echo(msg("To take all of such a file back, run this again with --only {file}", file=unsure[0]))


def _confirm(proposal: "Proposal", question: Message, is_agreed: bool, settings: Settings) -> Message:
    """Shows it, asks, and carries it out. Returns what came of it."""
    from sessionwatch.changes.undoing.preview import preview_lines
    from sessionwatch.changes.undoing.undo import carry_out
    from sessionwatch.cli.report import lines_text

    click.echo("\n".join(lines_text([*preview_lines(proposal)])))
    _ask(question, is_agreed)
    return carry_out(proposal, settings)


def _ask(question: Message, is_agreed: bool) -> None:
    if not (is_agreed or click.confirm(in_words(question))):
        raise Refusal(msg("nothing was changed"))


@click.command("forget")
@click.option("--all", "is_all", is_flag=True, help="Of every project.")
@_yes_option
@with_scope(pane=False, files=False)
@with_settings()
def forget_command(is_all: bool, is_agreed: bool, scope: Scope, settings: Settings) -> None:
    """Delete a project's restore points, notes and journal.

    No file of the project's is touched. Reports, diff and undo of what came before are gone.
    """
    from sessionwatch.changes.forgetting import forget, propose_forgetting

    project = None if is_all else scope.project()
    found = propose_forgetting(project)
    whose = msg("every project") if project is None else str(project)
    if not (found.stores or found.files):
        echo(msg("Nothing is stored about {project}.", project=msg("any project") if is_all else whose))
        return
    echo(msg("This deletes the journal, reports, notes and restore points of {project}.", project=whose))
    for root in sorted({*found.stores.values()} - {project}):
        echo(msg("That includes all the restore points of {folder}.", folder=root))
    for shelf in found.shelves:
        text = msg(
            "The shelved work on {tasks} has no other copy, and will be lost.",
            tasks=", ".join(shelf.subject.titles),
        )
        click.echo(paint(in_words(text), "yellow"))
    _ask(msg("Delete them?"), is_agreed)
    forget(found)
    echo(msg("Deleted."))


@click.command("recover")
@folder_option
@click.option(
    "--plan",
    metavar="FILE",
    type=click.Path(readable=False, path_type=Path),
    help="The file to rebuild, relative to the project. Default: SESSION_PROGRESS.md.",
)
@click.option("--stdout", "prints", is_flag=True, help="Print the result and write nothing.")
@click.option("--yes", "-y", "is_agreed", is_flag=True, help="Do not ask before restoring a list.")
def recover_command(folder: Path | None, plan: Path | None, prints: bool, is_agreed: bool = False) -> None:
    """Bring back a lost progress file.

    After a run that ended as tasks-lost, this offers the list from its restore point. Otherwise, and
    with --plan, it rebuilds the file from Claude Code's transcripts.
    """
    from sessionwatch.system.files import create_file
    from sessionwatch.tasks.files.project import Project
    from sessionwatch.tasks.files.source import shown_name
    from sessionwatch.tasks.protocols.track_session import PROGRESS

    root = Path(os.path.abspath(folder)) if folder else find_project(Path.cwd())
    if plan is None and _offer_lost_list(root.resolve(), prints, is_agreed):
        return
    target = Path(os.path.abspath(root / (plan or Project(root).find(PROGRESS) or PROGRESS)))
    file = shown_name(target, root)
    if not prints and os.path.lexists(target):
        raise Refusal(
            msg("{file} exists and is never overwritten; --stdout prints the rebuilt text", file=file)
        )

    recovered = _search(target)
    content = recovered.text.encode(errors="replace")
    if prints:
        click.echo(clean_block(recovered.text) if sys.stdout.isatty() else content, nl=False)
    else:
        try:
            create_file(target, content)
        except OSError as error:
            raise Refusal(cannot_write(file, error.strerror)) from None
        echo(msg("Restored {file} as it was at {time}", file=file, time=recovered.as_of))
    for gap in recovered.gaps:
        echo(msg("The result is partial: {cause}", cause=gap), err=True)


def _offer_lost_list(project: Path, prints: bool, is_agreed: bool) -> bool:
    """False if no recent run lost tasks, or their list is back."""
    from sessionwatch.changes.undoing.lost_list import propose_lost_list
    from sessionwatch.config.settings import load_settings
    from sessionwatch.model.decoding import decode
    from sessionwatch.reports.lookup import run_that_lost_tasks
    from sessionwatch.restore.store import RestorePoints

    report = run_that_lost_tasks(project)
    if not (report and report.lost_list and (proposal := propose_lost_list(project, report))):
        return False
    if prints:
        root, plan, *_ = proposal.parts[0]
        content = b"".join(RestorePoints(root).content(step.new) for step in plan.steps if step.new)
        click.echo(clean_block(decode(content)[0]) if sys.stdout.isatty() else content, nl=False)
        return True
    echo(msg("Autopilot ended: {reason}", reason=report.text))
    _confirm(proposal, msg("Put the list back as it was before they were lost?"), is_agreed, load_settings())
    echo(msg("Restored {file}. sessionwatch undo --redo takes that back.", file=report.lost_list[0]))
    return True


def _search(target: Path) -> "Recovered":
    from sessionwatch.agents.claude.recovery import find_transcripts, recover, transcripts_folder

    transcripts = find_transcripts(transcripts_folder())
    size = sum(transcripts.values())
    label = in_words(msg("Reading transcripts"))
    hidden = size < PROGRESS_BAR_BYTES
    with click.progressbar(length=size, label=label, file=sys.stderr, hidden=hidden) as bar:
        return recover(target, transcripts, bar.update)
