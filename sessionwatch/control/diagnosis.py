"""What `doctor` checks: each link from the agent to the screen, with what to do about a broken one."""

import tempfile
import time
from collections.abc import Iterator

from sessionwatch.agents.extras import FAIL, NOTE, OK, Finding
from sessionwatch.agents.registry import DRIVERS, connections
from sessionwatch.bridge.record import READINGS
from sessionwatch.config.themes import load_themes
from sessionwatch.config.values import Settings
from sessionwatch.model.gauges import Gap, percent_text
from sessionwatch.model.orders import Obstacle
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Refusal, cannot_write, msg
from sessionwatch.monitor.monitor import Monitor, unreachable
from sessionwatch.monitor.summary import GAP_NAMES, STATE_NAMES, done_of_total, several_agents
from sessionwatch.sending.guard import Guard
from sessionwatch.state import make_folder, state_folder, state_root
from sessionwatch.system import tmux
from sessionwatch.tasks.locate import Scope


def diagnose(scope: Scope, settings: Settings) -> list[Finding]:
    """It changes nothing, and reports a fault instead of raising."""
    monitor = Monitor(scope, settings)
    snapshot = monitor.snapshot(time.time())
    return [
        _tmux(snapshot),
        *_agent(snapshot, monitor),
        *(finding for it in connections(snapshot.agent) for finding in it.diagnose(snapshot, settings)),
        _state_folder(),
        *_readings(snapshot),
        *_files(snapshot, settings),
    ]


def _tmux(snapshot: Snapshot) -> Finding:
    try:
        tmux.require_installed()
        target = ("-t", snapshot.agent.pane) if snapshot.agent and snapshot.agent.pane else ()
        version = tmux.run("display", "-p", *target, "#{version}")
        return Finding(OK, msg("inside tmux {version}", version=version))
    except Refusal as refusal:
        missing = Finding(FAIL, refusal.reason)
    except tmux.TmuxError as error:
        remedy = msg(
            "Start the agent with `sessionwatch claude` or `sessionwatch codex`, "
            "or a key only copies its prompt."
        )
        missing = Finding(FAIL, msg("tmux: {reason}", reason=error), remedy)
    if snapshot.direct_channel:
        return Finding(OK, msg("no tmux, which the mod does not need"))
    return missing


def _agent(snapshot: Snapshot, monitor: Monitor) -> Iterator[Finding]:
    agent = snapshot.agent
    if snapshot.choices:
        yield Finding(FAIL, several_agents(snapshot))
    elif snapshot.agent_elsewhere:
        yield Finding(FAIL, snapshot.agent_elsewhere, msg("Run sessionwatch in that folder."))
    elif agent is None:
        programs = " / ".join(DRIVERS)
        remedy = msg("Start an agent ({programs}) here, and answer its trust dialog.", programs=programs)
        yield Finding(FAIL, msg("no agent was found"), remedy)
    else:
        title, state = DRIVERS[agent.kind].TITLE, STATE_NAMES[snapshot.state]
        yield Finding(
            OK, msg("{agent} is running (pid {pid}): {state}", agent=title, pid=agent.pid, state=state)
        )
        if agent.pane and monitor.following.follower:
            obstacle = Guard(agent, agent.pane, monitor.following.follower).look().obstacle
            yield _keys(obstacle, agent.pane, are_needed=not snapshot.direct_channel)
        elif not snapshot.direct_channel and (reason := unreachable(snapshot)):
            yield Finding(FAIL, reason, msg("Run it directly in a pane, not through ssh or an editor."))


def _keys(obstacle: Obstacle | None, pane: str, *, are_needed: bool) -> Finding:
    if obstacle is None:
        return Finding(OK, msg("its prompt is recognised in pane {pane}", pane=pane))
    level = FAIL if obstacle.is_final and are_needed else NOTE
    return Finding(level, msg("nothing can be typed now: {reason}", reason=obstacle.value))


def _state_folder() -> Finding:
    folder = state_folder(READINGS)
    try:
        make_folder(folder)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        failure = cannot_write(folder, error.strerror)
        return Finding(FAIL, failure, msg("Free some space, fix its permissions, or set XDG_STATE_HOME."))
    return Finding(OK, msg("the state folder is {folder}", folder=state_root()))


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
    for found in snapshot.progress.lists:
        why = msg("shown: {why}", why=found.why) if found.why else msg("found, but not shown")
        yield Finding(
            OK, msg("{file} ({workflow}) is {state}", file=found.file, workflow=found.workflow, state=why)
        )
    if not snapshot.progress.documents:
        missing = msg("no progress files in {folder}", folder=snapshot.project)
        yield Finding(NOTE, missing, msg("Run sessionwatch init, or name one with --plan FILE."))
    for problem in (*snapshot.problems, *load_themes(settings).problems):
        level = NOTE if problem in snapshot.progress.problems else FAIL
        yield Finding(level, problem.located)
