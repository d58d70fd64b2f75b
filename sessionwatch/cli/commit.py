"""`sessionwatch commit`: shows the commits that it would make, asks, and makes them."""

import os
import shlex
import signal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sessionwatch.cli.log import journal_project, run_option
from sessionwatch.cli.options import echo, in_words, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Refusal, msg
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.changes.committing.commit import CommitProposal


@click.command("commit")
@click.argument("names", metavar="[TASK]...", nargs=-1)
@click.option("--branch", metavar="NAME", help="Start this branch here, and switch to it.")
@run_option
@click.option(
    "--turn", "turns", metavar="NUMBER|last", multiple=True, help="A turn of your own, from `turns`."
)
@click.option(
    "--include", "included", metavar="PATH", multiple=True, help="Say yes to the question about this file."
)
@click.option(
    "--yes",
    "-y",
    "is_agreed",
    is_flag=True,
    help="Do not ask, and leave out each file that needs a question.",
)
@with_scope(files=False)
@with_settings()
def commit_command(
    names: tuple[str, ...],
    branch: str | None,
    run: str | None,
    turns: tuple[str, ...],
    included: tuple[str, ...],
    is_agreed: bool,
    scope: Scope,
    settings: Settings,
) -> None:
    """Make one commit for each task, with none of your own edits.

    TASK is an id, or else the number that the report shows. With none, it takes every finished task that is
    left, and then the saves. It changes no working file, and never pushes.
    """
    from sessionwatch.changes.committing import commit
    from sessionwatch.changes.selection import select
    from sessionwatch.cli.report import lines_text
    from sessionwatch.journal.history import history_of

    project, is_named = journal_project(scope), bool(names or turns)
    chosen = [*(select(project, name, run) for name in names), *(select(project, turn=it) for it in turns)]
    if not is_named:
        if not history_of(project).runs:
            raise Refusal(
                msg("autopilot has not run in {project}; to commit a turn, give --turn", project=project)
            )
        chosen = commit.left_to_commit(project, run)
    propose = partial(commit.propose_commit, project, chosen, branch, with_saves=not is_named, run=run)
    proposal, asked = propose(), set[str]()
    if included:
        proposal = propose({_asked_about(name, proposal, scope.folder or Path.cwd()) for name in included})
    while not is_agreed and (
        question := next((it for it in proposal.questions if it.path not in asked), None)
    ):
        asked.add(question.path)
        if click.confirm(in_words(question.text)):
            proposal = propose({*proposal.included, question.path})
    if is_agreed and (required := next((it for it in proposal.questions if it.is_required), None)):
        raise Refusal(
            msg(
                "{reason}; to commit them too, add --include {file}",
                reason=required.left_out,
                file=shlex.quote(required.path),
            )
        )
    commit.require_complete(proposal)
    if not proposal.drafts:
        for remark in (*(it.left_out for it in proposal.questions), *proposal.remarks):
            echo(remark)
        echo(msg("Nothing is left to commit."))
        return
    echo("\n".join(lines_text([*commit.commit_lines(proposal)])))
    if is_agreed and proposal.questions:
        echo(msg("To commit such a file, now or later: sessionwatch commit TASK --include FILE"))
    if not (is_agreed or click.confirm(in_words(msg("Commit this?")))):
        raise Refusal(msg("nothing was committed"))
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that a commit under way is settled first
        signal.signal(number, signal.default_int_handler)
    commit.make_commits(proposal, has_terminal=True, tell=echo)


def _asked_about(name: str, proposal: "CommitProposal", folder: Path) -> str:
    """Git's name for a file that is given from `folder`, or as the question shows it."""
    from_folder = os.path.relpath(folder.resolve() / name, proposal.checkout.top)
    return from_folder if any(it.path == from_folder for it in proposal.questions) else os.path.normpath(name)
