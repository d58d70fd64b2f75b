"""`sessionwatch-hook`: tells the model its numbers when they matter, and of an undo. It is otherwise silent.

The agent waits for this after every tool call. So the slow half leaves a note of the ranges and files within
which there is nothing to say, and this half only compares against it.

As a hook in the settings, it tells the numbers in every project. The mod also runs it, and then it tells them
only where the project's rules say what to do about them.
"""

import gc
import json
import os
import re
import sys

from sessionwatch.bridge.record import compaction_settings, load_record, modified
from sessionwatch.state import files_by_age, load, number, save, state_file, state_folder, string, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVENTS = ("UserPromptSubmit", "PostToolUse", "PostToolBatch", "SessionStart")
FROM_MOD = "--from-mod"
_RULE_FILES = (
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    "docs/process/session-protocol.md",
)
_RULE = r"(?i)(?<![a-z.(])ctx(?![a-z.,)]).*(?:\bred\b|红|\d%)"
_MOST_RULES = 1 << 18
_PROGRESS_ENDINGS = (".md", ".json", ".jsonl", ".yaml", ".yml")


def main() -> None:
    gc.freeze()  # spares the collection at exit
    if sys.platform == "win32":
        from sessionwatch.state import NEEDS_WSL

        sys.exit(NEEDS_WSL)
    is_from_mod = len(sys.argv) == 3 and sys.argv[1] == FROM_MOD
    if not is_from_mod and (sys.argv[1:] or os.isatty(0)):
        print("Claude Code runs this with JSON on stdin; `sessionwatch setup --hooks` installs it.")
        return
    try:
        if is_from_mod:
            os.environ["CLAUDE_PID"] = str(os.getppid())  # as the client sets it for a hook
        given = sys.argv[2] if is_from_mod else sys.stdin.buffer.read().decode(errors="replace")
        _respond(table(json.loads(given)), is_from_mod)
    except Exception:  # a hook's failure would show in the user's conversation
        return


def _respond(payload: "dict[str, Any]", is_from_mod: bool) -> None:
    event, folder = payload.get("hook_event_name"), os.path.realpath(string(payload.get("cwd")))
    if event not in EVENTS or not string(payload.get("session_id")) or payload.get("agent_id"):
        return  # a subagent has a context of its own
    lines = [_numbers(payload)] if not is_from_mod or _has_rule_for_ctx(folder) else []
    if event == "UserPromptSubmit":
        lines += [
            it for it in _take_news(folder, payload["session_id"]) if it not in string(payload.get("prompt"))
        ]
    if context := "\n".join(filter(None, lines)):
        print(json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}))


def _numbers(payload: "dict[str, Any]") -> str:
    path = state_file("told", payload["session_id"])
    told, record = load(path), load_record(payload["session_id"])
    written = (
        ""
        if payload.get("tool_name") == "Read"
        else string(table(payload.get("tool_input")).get("file_path"))
    )
    is_routine = payload["hook_event_name"] != "SessionStart" and not written.lower().endswith(
        _PROGRESS_ENDINGS
    )
    if is_routine and (not record or (told and _is_quiet(told, record))):
        return ""
    from sessionwatch.hook.line import compose

    line, told = compose(payload, written, told, record)
    save(path, told)  # first: with no memory, the same line would come after every tool call
    return line


def _is_quiet(told: "dict[str, Any]", record: "dict[str, Any]") -> bool:
    if told.get("compacts_by") != compaction_settings(record):
        return False
    for name, (field, low, high) in table(told.get("ranges")).items():
        value = number(table(record.get(name)).get(field))
        if value is not None and not low <= value < high:
            return False
    return all(modified(path) == stamp for path, stamp in table(told.get("files")).items())


def _has_rule_for_ctx(folder: str) -> bool:
    """Whether the rules here or above have a line such as "When ctx is red, save"."""
    for name in _RULE_FILES:
        try:
            with open(os.open(os.path.join(folder, name), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                rules = (file.read(_MOST_RULES) or b"").decode(errors="replace")
        except OSError:
            continue
        if re.search(_RULE, rules):
            return True
    parent = os.path.dirname(folder)
    return parent != folder and _has_rule_for_ctx(parent)


def _take_news(folder: str, conversation: str) -> list[str]:
    """What `changes/untold.py` has left for this agent. Without any, that module is not even loaded."""
    taken = []
    for _, path in files_by_age(state_folder("untold")):
        project = string(load(path).get("project"))
        if path.endswith(".json") and project and f"{folder}/".startswith(f"{project}/"):
            from pathlib import Path

            from sessionwatch.changes.untold import Listener, take_news
            from sessionwatch.tasks.locate import belongs_to

            if belongs_to(folder, Path(project)):
                pid = os.environ.get("CLAUDE_PID")
                taken.append(take_news(Path(project), Listener(pid and f"claude-{pid}", conversation)))
    return taken
