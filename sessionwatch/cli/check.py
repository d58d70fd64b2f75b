"""`sessionwatch check`."""

import time

import click

from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.core.message import Problem, Refusal, msg
from sessionwatch.core.text import clean
from sessionwatch.monitor.monitor import branch_problems
from sessionwatch.monitor.project_reader import ProjectReader
from sessionwatch.monitor.scope import Scope
from sessionwatch.system.git import read_worktree


@click.command("check")
@with_scope(pane=False)
@with_settings()
def command(scope: Scope, settings: Settings) -> None:
    """Report problems in the progress files; exit 1 if there are any."""
    project = ProjectReader(scope.project(), scope.files, settings)
    progress = project.read(time.time())
    worktree = read_worktree(project.root) if progress.plan and progress.plan.branch else None
    for notice in (notice for document in progress.documents for notice in document.notices):
        click.echo(_line(notice, settings))
    report(
        [*project.own_settings.problems, *progress.problems, *branch_problems(progress, worktree)], settings
    )


def report(problems: list[Problem], settings: Settings, *, err: bool = False) -> None:
    for problem in problems:
        click.echo(_line(problem, settings), err=err)
    if problems:
        raise Refusal(msg("{count} problems", count=len(problems)) if problems[1:] else msg("1 problem"))


def _line(problem: Problem, settings: Settings) -> str:
    return f"{clean(problem.file)}:{problem.line}: {say(problem.message, settings.language)}"
