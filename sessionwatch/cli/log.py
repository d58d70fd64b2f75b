"""`sessionwatch log`, and which project's journal a command reads."""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sessionwatch.cli.options import echo, paint, with_scope, with_settings
from sessionwatch.config.values import Settings, say
from sessionwatch.model.text import clean, msg
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.journal.entries import JournalEntry

LOOK_EVERY = 0.25
_COLOURS = {
    **dict.fromkeys(("failed", "error"), "red"),
    **dict.fromkeys(
        ("dialog", "limit", "question", "parked", "shelved", "not-shelved", "warning", "declined"), "yellow"
    ),
    **dict.fromkeys(("tick", "commit"), "green"),
}
"""By the entry's kind."""

run_option = click.option(
    "--run", metavar="ID", help="An earlier run, from `report --list`. Default: the latest."
)


@click.command("log")
@click.option("--json", "for_script", is_flag=True, help="One JSON object a line.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing what happens, until Ctrl+C.")
@with_scope(files=False)
@with_settings()
def log_command(for_script: bool, follow: bool, scope: Scope, settings: Settings) -> None:
    """Print the project's journal: what was sent, and what was seen."""
    from sessionwatch.journal.file import JournalReader, released_entries

    def show(entries: list["JournalEntry"]) -> None:
        shown = entries if for_script else [it for it in entries if it.is_news]
        if shown:
            click.echo("\n".join((_json if for_script else event_line)(it, settings) for it in shown))

    project = journal_project(scope)
    journal = JournalReader(project)
    past = [*released_entries(project), *journal.read()]
    show(past)
    if not past and not for_script:
        echo(msg("Nothing has been recorded for {project} yet.", project=project), err=True)
    with contextlib.suppress(KeyboardInterrupt):
        while follow:
            time.sleep(LOOK_EVERY)
            show(journal.read())


def event_line(entry: "JournalEntry", settings: Settings) -> str:
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at))
    source = f"{stamp} {clean(entry.agent or '')}".strip()
    text = clean(say(entry.headline, settings.language))
    return f"{paint(source, dim=True)}  {paint(text, _COLOURS.get(entry.kind))}"


def _json(entry: "JournalEntry", settings: Settings) -> str:
    from sessionwatch.journal.entries import entry_json
    from sessionwatch.model.decoding import mask_command

    # Release 0.3 stored the check as it was given.
    commands = {it: mask_command(str(entry.values[it])) for it in ("check", "command") if it in entry.values}
    stored = entry_json(entry._replace(values={**entry.values, **commands}))
    return json.dumps({**stored, "text": say(entry.text, settings.language)})


def journal_project(scope: Scope) -> Path:
    """That of `-C` or `--pane`, else this folder's. If that has none, that of the agent that it follows."""
    here = scope.project()
    if scope.folder or not (scope.pane or os.environ.get("TMUX")):
        return here
    from sessionwatch.journal.file import journal_file

    if not scope.pane and os.path.exists(journal_file(here)):
        return here
    from sessionwatch.monitor.following import Following

    following = Following(scope)
    following.refresh(time.time())
    return following.project if scope.pane or os.path.exists(journal_file(following.project)) else here
