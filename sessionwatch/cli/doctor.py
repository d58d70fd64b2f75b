"""`sessionwatch doctor`."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from sessionwatch.agents.claude import settings as lines
from sessionwatch.agents.claude.setup import obstructions, read_settings
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.bridge import store
from sessionwatch.bridge.record import READINGS, claude_home
from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.config.themes import load_themes
from sessionwatch.control.sending.availability import unreachable
from sessionwatch.control.sending.guard import Guard
from sessionwatch.core.gauges import Gap
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.summary import GAP_NAMES, STATE_NAMES, done_of_total
from sessionwatch.core.units import percent_text
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.scope import Scope
from sessionwatch.system import tmux

OK, NOTE, FAIL = ("ok", "green"), ("note", "yellow"), ("FAIL", "red")


class Finding(NamedTuple):
    level: tuple[str, str]
    text: Message
    remedy: Message | None = None


@click.command("doctor")
@with_scope()
@with_settings()
def command(scope: Scope, settings: Settings) -> None:
    """Check each link from agent to screen, and say how to mend it."""
    monitor = Monitor(scope, settings)
    snapshot = monitor.snapshot(time.time())
    findings = [
        _tmux(),
        *_agent(snapshot, monitor),
        *(() if snapshot.agent and snapshot.agent.kind != "claude" else _status_line(snapshot)),
        _state_folder(),
        *_readings(snapshot),
        *_files(snapshot, settings),
    ]
    for (label, colour), text, remedy in findings:
        click.echo(f"{click.style(label.ljust(4), fg=colour)}  {say(text, settings.language)}")
        if remedy:
            click.echo(f"      {say(remedy, settings.language)}")
    if failures := sum(finding.level is FAIL for finding in findings):
        raise Refusal(msg("{count} of {total} checks failed", count=failures, total=len(findings)))


def _tmux() -> Finding:
    try:
        tmux.require_installed()
        return Finding(OK, msg("inside tmux {version}", version=tmux.run("display", "-p", "#{version}")))
    except Refusal as refusal:
        return Finding(FAIL, refusal.reason)
    except tmux.TmuxError as error:
        remedy = msg("Run the agent and sessionwatch in one tmux window; without tmux, keys only copy.")
        return Finding(FAIL, msg("tmux: {reason}", reason=error), remedy)


def _agent(snapshot: Snapshot, monitor: Monitor) -> Iterator[Finding]:
    agent = snapshot.agent
    if snapshot.choices:
        panes = ", ".join(it.pane or str(it.pid) for it in snapshot.choices)
        yield Finding(FAIL, msg("several agents ({panes}); name one with --pane", panes=panes))
    elif agent is None:
        remedy = msg("Start claude or codex in this window, and answer its trust dialog.")
        yield Finding(FAIL, msg("no agent was found"), remedy)
    else:
        title, state = DRIVERS[agent.kind].TITLE, STATE_NAMES[snapshot.state]
        yield Finding(
            OK, msg("{agent} is running (pid {pid}): {state}", agent=title, pid=agent.pid, state=state)
        )
        if agent.pane and monitor.following.follower:
            obstacle = Guard(agent, agent.pane, monitor.following.follower).look().obstacle
            blocked = obstacle and Finding(NOTE, msg("keys cannot go now: {reason}", reason=obstacle.value))
            yield blocked or Finding(OK, msg("its prompt is recognised in pane {pane}", pane=agent.pane))
        elif reason := unreachable(snapshot):
            yield Finding(FAIL, reason, msg("Run it directly in a pane, not through ssh or an editor."))


def _status_line(snapshot: Snapshot) -> Iterator[Finding]:
    home = snapshot.agent.home if snapshot.agent else Path(claude_home())
    try:
        settings = read_settings(home)
    except Refusal as refusal:
        yield Finding(FAIL, refusal.reason, msg("Mend the file, then run sessionwatch setup."))
        return
    words = lines.our_words(settings.get("statusLine"), lines.STATUS_LINE)
    remedy = msg("Run sessionwatch setup.")
    if home != Path(claude_home()):
        remedy = msg("Run sessionwatch setup with CLAUDE_CONFIG_DIR={folder}.", folder=home)
    if not lines.has_status_line(settings):
        yield Finding(FAIL, msg("the status line is not connected in {folder}", folder=home), remedy)
    elif words and os.path.isabs(words[0]) and not os.access(words[0], os.X_OK):
        yield Finding(FAIL, msg("the status line runs {program}, which is gone", program=words[0]), remedy)
    else:
        yield Finding(OK, msg("the status line is connected in {folder}", folder=home))
    for obstruction in obstructions(home, snapshot.agent.folder if snapshot.agent else snapshot.project):
        yield Finding(
            FAIL,
            obstruction,
            msg("Remove that setting, or wrap it: sessionwatch-statusline --wrap 'COMMAND'."),
        )
    if lines.has_hooks(settings):
        yield Finding(OK, msg("the hooks are installed"))
    else:
        yield Finding(
            NOTE, msg("the agent is not told its numbers"), msg("Optional: sessionwatch setup --hooks.")
        )


def _state_folder() -> Finding:
    folder = store.state_folder(READINGS)
    try:
        store.make_folder(folder)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        failure = msg("cannot write {file}: {reason}", file=folder, reason=error.strerror)
        return Finding(FAIL, failure, msg("Free some space, mend its permissions, or set XDG_STATE_HOME."))
    return Finding(OK, msg("the state folder is {folder}", folder=store.state_root()))


def _readings(snapshot: Snapshot) -> Iterator[Finding]:
    for name, gauge in snapshot.gauges.items():
        gap = gauge.reading.gap
        if gap is None:
            yield Finding(
                OK, msg("{gauge} reads {value}", gauge=name, value=percent_text(gauge.reading.percent))
            )
        elif gap is Gap.NOT_CONNECTED and gauge is snapshot.ctx:
            remedy = msg("After setup, check that the agent has the same XDG_STATE_HOME as this shell.")
            yield Finding(FAIL, msg("no reading has come from this conversation"), remedy)
        else:
            yield Finding(
                NOTE,
                msg("{gauge} reads {value}", gauge=name, value=msg("unknown ({why})", why=GAP_NAMES[gap])),
            )


def _files(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    for document in snapshot.progress.documents:
        yield Finding(OK, msg("{file}: {problem}", file=document.file, problem=done_of_total(document)))
    if not snapshot.progress.documents:
        missing = msg("no progress files in {folder}", folder=snapshot.project)
        yield Finding(NOTE, missing, msg("Run sessionwatch init, or name one with --plan FILE."))
    for problem in (*snapshot.problems, *load_themes(settings).problems):
        place = f"{problem.file}:{problem.line}"
        level = NOTE if problem in snapshot.progress.problems else FAIL
        yield Finding(level, msg("{file}: {problem}", file=place, problem=problem.message))
