"""What both halves of the hook compare, to tell whether anything has changed since it last spoke."""

import os

from sessionwatch.bridge import store
from sessionwatch.bridge.store import number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def compaction_settings(record: "dict[str, Any]") -> "list[float | None]":
    """What moves the ctx thresholds: the percentage that the mod has recorded, and the user's override."""
    beat = store.read_json(f"{store.state_file('mail', os.environ.get('CLAUDE_PID', ''), '')}/heartbeat")
    threshold, scale = number(beat.get("threshold")), number(beat.get("scale"))
    return [100 * threshold / scale if threshold and scale else None, number(record.get("compact_override"))]


def modified(path: "str | os.PathLike[str]") -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
