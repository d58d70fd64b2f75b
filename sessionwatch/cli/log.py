"""`log`, whose journal."""

import contextlib
import json
import os
import time
from pathlib import Path

import click

from sessionwatch.cli.options import paint, with_scope, with_settings
from sessionwatch.config.values import Settings, say
from sessionwatch.journal.entries import EntryKind, JournalEntry, entry_json
from sessionwatch.journal.file import JournalReader, journal_file, released_entries
from sessionwatch.model.text import clean, msg
from sessionwatch.tasks.locate import Scope

# SEAM Whose journal `log`, `report`, `diff` and `undo` read.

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


# SEAM `sessionwatch log`.

LOOK_EVERY = 0.25
_COLOURS = {
    **dict.fromkeys((EntryKind.FAILED, EntryKind.ERROR), "red"),
    **dict.fromkeys(
        (
            EntryKind.DIALOG,
            EntryKind.LIMIT,
            EntryKind.QUESTION,
            EntryKind.PARKED,
            EntryKind.WARNING,
            EntryKind.DECLINED,
        ),
        "yellow",
    ),
    **dict.fromkeys((EntryKind.TICK, EntryKind.COMMIT), "green"),
}


@click.command("log")
@click.option("--json", "for_script", is_flag=True, help="One JSON object a line.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing what happens, until Ctrl+C.")
@with_scope(files=False)
@with_settings()
def log_command(for_script: bool, follow: bool, scope: Scope, settings: Settings) -> None:
    """Print the project's journal: what was sent, and what was seen."""

    def show(entries: list[JournalEntry]) -> None:
        if entries:
            click.echo("\n".join((_json if for_script else event_line)(it, settings) for it in entries))

    project = journal_project(scope)
    journal = JournalReader(project)
    past = [*released_entries(project), *journal.read()]
    show(past)
    if not past and not for_script:
        nothing = msg("Nothing has been recorded for {project} yet.", project=project)
        click.echo(say(nothing, settings.language), err=True)
    with contextlib.suppress(KeyboardInterrupt):
        while follow:
            time.sleep(LOOK_EVERY)
            show(journal.read())


def event_line(entry: JournalEntry, settings: Settings) -> str:
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at))
    source, text = (
        f"{stamp} {clean(entry.agent or '')}".strip(),
        clean(say(entry.headline, settings.language)),
    )
    return f"{paint(source, dim=True)}  {paint(text, _COLOURS.get(entry.kind))}"


def _json(entry: JournalEntry, settings: Settings) -> str:
    return json.dumps({**entry_json(entry), "text": say(entry.text, settings.language)})
