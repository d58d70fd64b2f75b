"""`sessionwatch status`: one agent's reading, or with `--all` every agent in the overview's order."""

import json
import os
import time
from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.cli.status_bar import bar_line
from sessionwatch.config.values import Settings, say
from sessionwatch.journal.history import unread_run
from sessionwatch.model.gauges import (
    BAND_MARKS,
    Gap,
    Gauge,
    brief_span_text,
    percent_text,
    span_text,
    tokens_text,
)
from sessionwatch.model.run import RunStatus
from sessionwatch.model.saving import compacted_unsaved
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Words, clean, msg, to_ascii
from sessionwatch.monitor.advice import advise, needs_you
from sessionwatch.monitor.attention import state_since
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.owner_file import run_status
from sessionwatch.monitor.roster import Listed, Roster, accounts_of
from sessionwatch.monitor.status_json import SCHEMA, as_json, completed, other_windows, read_once
from sessionwatch.monitor.summary import (
    BAND_NAMES,
    GAP_NAMES,
    STATE_NAMES,
    activity_words,
    age,
    cache_warning,
    job_counts,
    outlook,
    run_terms,
    several_agents,
    tally_text,
    waiting_count,
    welcome_back,
)
from sessionwatch.tasks.locate import Scope

LONGEST_NEED = 200
GITS_AT_ONCE = 4


@click.command("status")
@click.option("--json", "for_script", is_flag=True, help="For a script.")
@click.option("--tmux", "for_tmux", is_flag=True, help="One line for tmux's status bar.")
@click.option("--all", "is_for_all", is_flag=True, help="Every agent, those that need you first.")
@with_scope()
@with_settings(ascii=True)
def status_command(
    for_script: bool, for_tmux: bool, scope: Scope, settings: Settings, is_for_all: bool
) -> None:
    """Print one reading."""
    if for_script and for_tmux:
        raise click.UsageError("--json and --tmux cannot be used together")
    if is_for_all:
        if scope != Scope():
            raise click.UsageError("--all shows every agent, so it takes no project, pane or file")
        click.echo(every_agent(settings, for_script=for_script, for_tmux=for_tmux))
        return
    if for_tmux:
        click.echo(bar_line(scope, settings))
        return
    if for_script:
        click.echo(json.dumps(read_once(scope, settings), indent=2))
        return
    snapshot = completed(Monitor(scope, settings).settled_snapshot(time.time()))
    rows = [
        (say(label, settings.language), say(value, settings.language))
        for label, value in _rows(snapshot, run_status(snapshot), settings)
    ]
    column = max(cell_len(label) for label, _ in rows) + 2
    for label, value in rows:
        click.echo(label + " " * (column - cell_len(label)) + value)


def _rows(snapshot: Snapshot, run: RunStatus | None, settings: Settings) -> Iterator[tuple[Words, Words]]:
    def listed(*parts: Words | None) -> str:
        return ", ".join(say(part, settings.language) for part in parts if part)

    yield from welcome_back(snapshot)
    advice = advise(snapshot, on_autopilot=run is not None)
    if advice.reason != "needs-you" and (question := needs_you(snapshot)):
        yield "?", question
    for gauge in (*snapshot.gauges.values(), *other_windows(snapshot)):
        yield str(gauge.name), listed(*_gauge(gauge, snapshot.now))
    for line in outlook(snapshot):
        yield msg("Forecast"), line
    if advice.action and snapshot.agent and not run:
        yield (
            msg("Advice"),
            msg("{advice} (sessionwatch send {action})", advice=advice.text, action=advice.action),
        )
    else:
        yield msg("Advice"), advice.text
    if snapshot.agent and (activity := snapshot.session.activity) and activity_words(activity):
        since = brief_span_text(snapshot.now - activity.since) if activity.since else None
        yield msg("Now"), listed(activity_words(activity), since, *job_counts(snapshot.session.jobs))
    if snapshot.agent and (goal := snapshot.session.goal):
        yield msg("Goal"), listed(goal.objective, None if goal.is_active else msg("paused"))
    if run:
        yield msg("Autopilot"), listed(*run_terms(run, snapshot.now), run.pause)
        if run.task:
            yield msg("Task"), run.task
    if unread := unread_run(snapshot.project):
        words = msg("unread: {reason} (sessionwatch report --run {run})", reason=unread.text, run=unread.run)
        yield msg("Report"), words
    if cache := cache_warning(snapshot):
        yield msg("Warning"), cache
    if compacted_unsaved(snapshot):
        yield msg("Warning"), msg("Compacted with no save before it: the files may be behind.")
    for warning in snapshot.warnings:
        yield msg("Warning"), warning
    if agent := snapshot.agent:
        yield msg("Agent"), listed(DRIVERS[agent.kind].TITLE, agent.pane, STATE_NAMES[snapshot.state])
    elif snapshot.choices:
        yield msg("Agent"), several_agents(snapshot)
    else:
        yield msg("Agent"), msg("no agent")
    protocol = snapshot.progress.protocol if snapshot.progress.documents else msg("no progress files")
    is_auto = snapshot.progress.has_rules_section and snapshot.conversation.auto
    yield msg("Project"), listed(clean(str(snapshot.project)), protocol, msg("auto on") if is_auto else None)
    for problem in snapshot.problems[:5]:
        yield msg("Problem"), problem.located
    if len(snapshot.problems) > 5:
        yield "", msg("and {count} more", count=len(snapshot.problems) - 5)


def _gauge(gauge: Gauge, now: float) -> Iterator[Words | None]:
    reading = gauge.reading
    if reading.percent is None:
        yield msg("unknown ({why})", why=GAP_NAMES[reading.gap or Gap.NO_READING])
    else:
        yield msg("{percent} {band}", percent=percent_text(reading.percent), band=BAND_NAMES[gauge.band])
    if reading.tokens:
        yield msg("{count} tokens", count=tokens_text(reading.tokens))
    if reading.resets_at and reading.percent is not None:
        yield msg("resets in {span}", span=span_text(reading.resets_at - now))
    yield age(gauge, now)


def every_agent(settings: Settings, *, for_script: bool, for_tmux: bool) -> str:
    now, language = time.time(), settings.language
    agents = Roster(settings).read(now)
    if for_tmux:
        waiting = sum(it.need.waits_for_user for it in agents)
        count = say(waiting_count(waiting), language)
        return (
            f"#[fg=black,bg=yellow]{count}#[default]" if waiting and not os.environ.get("NO_COLOR") else count
        )
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(GITS_AT_ONCE) as pool:
        agents = list(pool.map(lambda it: it._replace(snapshot=completed(it.snapshot)), agents))
    if for_script:
        return json.dumps(
            {"schema": SCHEMA, "agents": [as_json(it.snapshot, language, it.run) for it in agents]}, indent=2
        )
    if not agents:
        return say(msg("no agent"), language)
    accounts = [
        (
            DRIVERS[it.kind].TITLE,
            *(_short_gauge(gauge, settings) for gauge in (it.five_hour, it.seven_day)),
            age(it.five_hour, now) or age(it.seven_day, now) or "",
            clean(str(it.home)),
        )
        for it in accounts_of(agents)
    ]
    rows = [tuple(_facts(it, settings)) for it in agents]
    return "\n".join([*_aligned(accounts, language), "", *_aligned(rows, language)])


def _short_gauge(gauge: Gauge, settings: Settings) -> str:
    text = f"{gauge.name} {BAND_MARKS[gauge.band]}{percent_text(gauge.reading.percent)}"
    return to_ascii(text) if settings.ascii else text


def _facts(it: Listed, settings: Settings) -> Iterator[Words]:
    snapshot, since = it.snapshot, state_since(it.snapshot)
    yield it.agent.pane or str(it.agent.pid)
    yield clean(snapshot.project.name or "/")
    yield snapshot.worktree.branch if snapshot.worktree else ""
    yield STATE_NAMES[snapshot.state]
    yield "" if since is None else span_text(snapshot.now - since)
    yield _short_gauge(snapshot.ctx, settings)
    yield tally_text(snapshot.progress.work) if snapshot.progress.work else ""
    yield msg("autopilot") if it.run else ""
    yield say(it.need.text, settings.language)[:LONGEST_NEED]


def _aligned(rows: Sequence[Sequence[Words]], language: str) -> Iterator[str]:
    said = [[say(cell, language) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*said, strict=True)]
    for row in said:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True) if width
        )
        yield "  ".join(cells).rstrip()
