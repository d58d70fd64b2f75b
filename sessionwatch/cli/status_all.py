"""`status --all`: every agent, in the overview's order."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from rich.cells import cell_len

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.control.roster import Listed, Roster, accounts_of
from sessionwatch.control.status_json import SCHEMA, as_json, completed
from sessionwatch.core.attention import state_since
from sessionwatch.core.gauges import BAND_MARKS, Gauge
from sessionwatch.core.message import Words, msg
from sessionwatch.core.summary import STATE_NAMES, age, tally_text, waiting_count
from sessionwatch.core.text import clean, to_ascii
from sessionwatch.core.units import percent_text, span_text

LONGEST_NEED = 200
GITS_AT_ONCE = 4


def every_agent(settings: Settings, *, for_script: bool, for_tmux: bool) -> str:
    now, language = time.time(), settings.language
    agents = Roster(settings).read(now)
    if for_tmux:
        waiting = sum(it.need.waits_for_user for it in agents)
        count = say(waiting_count(waiting), language)
        return (
            f"#[fg=black,bg=yellow]{count}#[default]" if waiting and not os.environ.get("NO_COLOR") else count
        )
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
            *(_gauge(gauge, settings) for gauge in (it.five_hour, it.seven_day)),
            age(it.five_hour, now) or age(it.seven_day, now) or "",
            clean(str(it.home)),
        )
        for it in accounts_of(agents)
    ]
    rows = [tuple(_facts(it, settings)) for it in agents]
    return "\n".join([*_aligned(accounts, language), "", *_aligned(rows, language)])


def _gauge(gauge: Gauge, settings: Settings) -> str:
    text = f"{gauge.name} {BAND_MARKS[gauge.band]}{percent_text(gauge.reading.percent)}"
    return to_ascii(text) if settings.ascii else text


def _facts(it: Listed, settings: Settings) -> Iterator[Words]:
    snapshot, since = it.snapshot, state_since(it.snapshot)
    yield it.agent.pane or str(it.agent.pid)
    yield clean(snapshot.project.name or "/")
    yield snapshot.worktree.branch if snapshot.worktree else ""
    yield STATE_NAMES[snapshot.state]
    yield "" if since is None else span_text(snapshot.now - since)
    yield _gauge(snapshot.ctx, settings)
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
