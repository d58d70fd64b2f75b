"""`sessionwatch turns`: the turns that the monitor has recorded."""

import json
import time
from typing import TYPE_CHECKING

import click

from sessionwatch.cli.options import echo, in_words, paint, paint_counts, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import clean, msg, shorten
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.journal.turns import Turn

SCHEMA = 1
SHOWN = 20


@click.command("turns")
@click.option("--json", "for_script", is_flag=True, help="Print all of them as JSON.")
@click.option("--all", "shows_all", is_flag=True, help=f"List more than the last {SHOWN}.")
@with_scope(files=False)
@with_settings()
def turns_command(for_script: bool, shows_all: bool, scope: Scope, settings: Settings) -> None:
    """List your recorded turns, for `diff`, `undo` and `commit` with --turn."""
    from sessionwatch.cli.log import journal_project
    from sessionwatch.journal.turns import turns_of

    project = journal_project(scope)
    turns = turns_of(project)
    if for_script:
        click.echo(
            json.dumps({"schema": SCHEMA, "project": str(project), "turns": [*map(_json, turns)]}, indent=2)
        )
    elif turns:
        for turn in turns if shows_all else turns[-SHOWN:]:
            click.echo(_line(turn, len(str(turns[-1].number))))
        echo(msg("See one with `sessionwatch diff --turn {number}`.", number=turns[-1].number), err=True)
    elif settings.record_turns:
        echo(msg("No turns yet in {project}. They are recorded while the monitor is open.", project=project))
    else:
        echo(
            msg(
                "Turns are not recorded. Say yes in the monitor, or put `record_turns = true` in your config."
            )
        )


def _line(turn: "Turn", width: int) -> str:
    from sessionwatch.model.gauges import clock_text

    files = turn.files
    what = msg("{count} files", count=turn.file_count) if files else msg("no changes")
    marks = {
        msg("under way"): turn.is_under_way,
        msg("undone"): turn.is_undone,
        msg("partly recorded"): turn.is_partial,
        msg("{count} unsure", count=len(turn.unsure_files)): turn.unsure_files,
    }
    parts = (
        paint(f"{turn.number:>{width}}", bold=True),
        paint(in_words(clock_text(turn.at, time.time())), dim=True),
        shorten(clean(turn.prompt), 50),
        paint(shorten(clean(files[0].path), 30) if turn.file_count == 1 else in_words(what), dim=True),
        paint_counts(*turn.counts),
        *(paint(in_words(mark), "yellow") for mark, is_so in marks.items() if is_so),
    )
    return "  ".join(filter(None, parts))


def _json(turn: "Turn") -> dict[str, object]:
    from sessionwatch.model.gauges import iso_time

    return {
        "number": turn.number,
        "started_at": iso_time(turn.at),
        "seconds": turn.seconds,
        "agent": turn.agent,
        "prompt": turn.prompt,
        "root": str(turn.changes[-1].root) if turn.changes else None,
        "files": [file._asdict() for file in turn.files],
        "file_count": turn.file_count,
        "unsure_files": list(turn.unsure_files),
        "tokens": turn.tokens,
        "ctx": turn.ctx,
        "under_way": turn.is_under_way,
        "partial": turn.is_partial,
        "undone": turn.is_undone,
        "verdict": turn.verdict,
    }
