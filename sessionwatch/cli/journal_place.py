"""Whose journal `log`, `report`, `diff` and `undo` read."""

import os
import time
from pathlib import Path

import click

from sessionwatch.journal.file import journal_file
from sessionwatch.monitor.scope import Scope

run_option = click.option(
    "--run", metavar="ID", help="An earlier run, from `report --list`. Default: the latest."
)


def journal_project(scope: Scope) -> Path:
    """That of `-C`, else of the agent in `--pane` or in this tmux window, else of this folder."""
    here = scope.project()
    if scope.folder or not (scope.pane or os.environ.get("TMUX")):
        return here
    from sessionwatch.monitor.following import Following

    following = Following(scope)
    following.refresh(time.time())
    return following.project if scope.pane or os.path.exists(journal_file(following.project)) else here
