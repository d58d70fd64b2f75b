"""The hook's slow half: works out the line for the model, and when there could be another."""

import os
import time
from pathlib import Path
from typing import Any

from sessionwatch.agents.claude.readings import WINDOWS, context_reading, window_reading
from sessionwatch.bridge.record import compaction_settings, has_quota, modified
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.model.actions import FileChoice
from sessionwatch.model.agent import Conversation
from sessionwatch.model.gauges import Band, Gauge, GaugeName, Reading, gauge_of, percent_text
from sessionwatch.model.progress import Progress
from sessionwatch.monitor.project import ProjectReader
from sessionwatch.state import number, string, table
from sessionwatch.tasks.locate import find_project
from sessionwatch.tasks.workflows.wording import typed_paths

Json = dict[str, Any]
_FAR = 1e15
# In order of precedence, as in the advice.
_TO_DO = {
    (GaugeName.FIVE_HOUR, Band.RED): "finish this task, then wrap up; compacting will not help",
    (GaugeName.CTX, Band.RED): "save, then ask for /compact",
    (GaugeName.SEVEN_DAY, Band.RED): "blocking tasks only",
    (GaugeName.CTX, Band.YELLOW): "prepare to compact",
    (GaugeName.FIVE_HOUR, Band.YELLOW): "one task at a time",
    (GaugeName.SEVEN_DAY, Band.YELLOW): "light tasks only",
}


def compose(payload: Json, written: str, told: Json, record: Json) -> tuple[str, Json]:
    """The line, which may be empty, and what to remember."""
    now = time.time()
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or string(payload.get("cwd")) or os.getcwd()
    project = ProjectReader(find_project(Path(os.path.realpath(folder))), FileChoice(), load_settings())
    progress = project.read(now, kind="claude")
    is_compacted = payload.get("hook_event_name") == "SessionStart" and payload.get("source") == "compact"
    compacted_at = now if is_compacted else number(told.get("compacted_at")) or 0
    windows = record if has_quota(record) else {}
    readings = {name: window_reading(table(windows.get(name))) or Reading() for name in WINDOWS}
    compacts_by = compaction_settings(record)
    context = context_reading(record, Conversation()).compacting_by(compacts_by[0])
    is_current = (context.as_of or 0) > compacted_at
    readings[GaugeName.CTX] = context if is_current else Reading(compacts_at=context.compacts_at)
    gauges = [gauge_of(name, readings[name].at(now), it) for name, it in project.thresholds(progress).items()]

    # An unknown gauge keeps the band that the model last heard of.
    heard = {gauge.name: table(told.get("bands")).get(gauge.name, Band.GREEN) for gauge in gauges}
    bands = {gauge.name: heard[gauge.name] if gauge.band is Band.UNKNOWN else gauge.band for gauge in gauges}
    is_saved = bool(written) and Path(os.path.realpath(written)) in map(
        Path.resolve, progress.checkpoint_files
    )
    is_saved |= bool(told) and progress.checkpoint_at not in (None, told.get("checkpoint_at"))
    if is_compacted:
        line, bands = _reread(progress, project.root), {**heard, GaugeName.CTX: Band.GREEN}
    else:
        line = _numbers(gauges) if bands != heard or is_saved else ""
    # The root folder changes with every file that the agent creates.
    watched = {*progress.sources, project.settings_file, config_file()} - {project.root}
    return line, {
        "bands": bands,
        "compacted_at": compacted_at,
        "compacts_by": compacts_by,
        "checkpoint_at": progress.checkpoint_at,
        "ranges": {gauge.name: _range(gauge, Band(bands[gauge.name])) for gauge in gauges},
        "files": {str(path): modified(path) for path in watched},
    }


def _numbers(gauges: list[Gauge]) -> str:
    parts = [
        f"{gauge.name} {percent_text(gauge.reading.percent)}"
        + f" {gauge.band}" * (gauge.band is not Band.GREEN)
        for gauge in gauges
        if gauge.band is not Band.UNKNOWN
    ]
    bands = {(gauge.name, gauge.band) for gauge in gauges}
    to_do = next((f": {words}" for key, words in _TO_DO.items() if key in bands), "")
    return " · ".join(parts) + to_do


def _reread(progress: Progress, root: Path) -> str:
    names = typed_paths([*progress.checkpoint_files, *filter(None, [progress.rule_file])], root)
    return f"The conversation was compacted. Reread {', '.join(names)} before you go on." if names else ""


def _range(gauge: Gauge, band: Band) -> tuple[str, float, float]:
    """The values that round into this band."""
    threshold = gauge.threshold
    yellow, red = threshold.yellow - 0.5, threshold.red + 0.5
    low, high = {Band.YELLOW: (yellow, red), Band.RED: (red, _FAR)}.get(band, (-_FAR, yellow))
    return "tokens" if threshold.in_tokens else "percent", low, high
