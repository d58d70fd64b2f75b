"""`sessionwatch-hook`: tells the model its numbers when they matter, and is otherwise silent.

The agent waits for this after every tool call. So the slow half leaves a note of the ranges and
files within which there is nothing to say, and this half only compares against it.
"""

import json
import os
import sys

from sessionwatch.bridge.record import compaction_settings, modified, record_path
from sessionwatch.state import load, number, save, state_file, string, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVENTS = ("UserPromptSubmit", "PostToolUse", "SessionStart")
_PROGRESS_ENDINGS = (".md", ".json", ".jsonl", ".yaml", ".yml")


def main() -> None:
    if sys.platform == "win32":
        from sessionwatch.state import NEEDS_WSL

        sys.exit(NEEDS_WSL)
    if sys.argv[1:] or os.isatty(0):
        print("Claude Code runs this with JSON on stdin; `sessionwatch setup --hooks` installs it.")
        return
    try:
        _respond(table(json.loads(sys.stdin.buffer.read().decode(errors="replace"))))
    except Exception:  # a hook's failure would show in the user's conversation
        return


def _respond(payload: "dict[str, Any]") -> None:
    event, session_id = payload.get("hook_event_name"), string(payload.get("session_id"))
    if event not in EVENTS or not session_id or payload.get("agent_id"):
        return  # a subagent has a context of its own
    path = state_file("told", session_id)
    told, record = load(path), load(record_path(session_id))
    written = (
        string(table(payload.get("tool_input")).get("file_path"))
        if payload.get("tool_name") != "Read"
        else ""
    )
    if (
        told
        and event != "SessionStart"
        and not written.lower().endswith(_PROGRESS_ENDINGS)
        and _is_quiet(told, record)
    ):
        return
    from sessionwatch.hook.line import compose

    line, told = compose(payload, written, told, record)
    save(path, told)  # first: with no memory, the same line would come after every tool call
    if line:
        print(json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": line}}))


def _is_quiet(told: "dict[str, Any]", record: "dict[str, Any]") -> bool:
    if told.get("compacts_by") != compaction_settings(record):
        return False
    for name, (field, low, high) in table(told.get("ranges")).items():
        value = number(table(record.get(name)).get(field))
        if value is not None and not low <= value < high:
            return False
    return all(modified(path) == stamp for path, stamp in table(told.get("files")).items())
