"""Our lines in Claude Code's settings: adding them, finding them and taking them out again."""

import copy
import os
import shlex
import sys
import sysconfig
from typing import Any

from sessionwatch.bridge.statusline import WRAP
from sessionwatch.bridge.store import string, table
from sessionwatch.core.message import Refusal, msg

STATUS_LINE = "sessionwatch-statusline"
HOOK = "sessionwatch-hook"
HOOK_EVENTS = ("UserPromptSubmit", "PostToolUse", "SessionStart")
HOOK_TIMEOUT = 5

ClaudeSettings = dict[str, Any]


def program_path(name: str) -> str:
    """Absolute, because the agent's PATH may lack it, and a version manager's shim is slow."""
    folders = (os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts"))
    for folder in folders:
        if os.access(path := os.path.join(folder, name), os.X_OK):
            return path
    raise Refusal(msg("{program} is not installed beside sessionwatch; install it again", program=name))


def our_words(entry: object, program: str) -> list[str] | None:
    """The words of a status line's or hook's command, if it is a call of our program."""
    try:
        words = shlex.split(string(table(entry).get("command")))
    except ValueError:
        return None
    return words if words and os.path.basename(words[0]) == program else None


def has_status_line(settings: ClaudeSettings) -> bool:
    """Also true where the user has put our program in a command of their own."""
    return STATUS_LINE in string(table(settings.get("statusLine")).get("command"))


def has_hooks(settings: ClaudeSettings) -> bool:
    return all(_our_hooks(table(settings.get("hooks")).get(event)) for event in HOOK_EVENTS)


def with_status_line(settings: ClaudeSettings) -> ClaudeSettings:
    entry = settings.get("statusLine") or {}
    if not isinstance(entry, dict) or entry.get("type", "command") != "command":
        raise Refusal(msg("statusLine is not a command, so it cannot be wrapped"))
    if not isinstance(entry.get("command", ""), str):
        raise Refusal(msg("statusLine is not a command, so it cannot be wrapped"))
    if has_status_line(settings) and _wrapped(entry) is None:
        return settings
    original = _wrapped(entry) if has_status_line(settings) else entry.get("command")
    command = shlex.quote(program_path(STATUS_LINE)) + (f" {WRAP} {_quote(original)}" if original else "")
    return {**settings, "statusLine": {**entry, "type": "command", "command": command}}


def without_status_line(settings: ClaudeSettings) -> ClaudeSettings:
    entry = table(settings.get("statusLine"))
    original = _wrapped(entry)
    if original is None:
        if has_status_line(settings):
            raise Refusal(
                msg("statusLine calls {program} in a command of your own; edit it", program=STATUS_LINE)
            )
        return settings
    # The client requires a command, so an entry that holds the user's options keeps an empty one.
    if original or entry.keys() - {"type", "command"}:
        return {**settings, "statusLine": {**entry, "command": original}}
    return {key: value for key, value in settings.items() if key != "statusLine"}


def with_hooks(settings: ClaudeSettings) -> ClaudeSettings:
    changed = copy.deepcopy(settings)
    hooks = changed.setdefault("hooks", {})
    command = shlex.quote(program_path(HOOK))
    for event in HOOK_EVENTS:
        if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
            raise Refusal(msg("hooks.{event} is not a list of hooks", event=event))
        if not _our_hooks(hooks[event]):
            hooks[event].append({"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT}]})
        for hook in _our_hooks(hooks[event]):
            hook["command"] = command
    return changed


def without_hooks(settings: ClaudeSettings) -> ClaudeSettings:
    """Also removes whatever is empty only because ours has gone."""
    changed = copy.deepcopy(settings)
    hooks = table(changed.get("hooks"))
    for event, groups in list(hooks.items()):
        for group in list(groups) if _our_hooks(groups) else ():
            if ours := _our_hooks([group]):
                group["hooks"] = [hook for hook in group["hooks"] if hook not in ours]
                if not group["hooks"]:
                    groups.remove(group)
            if not groups:
                del hooks[event]
    if not hooks and table(settings.get("hooks")):
        del changed["hooks"]
    return changed


def _our_hooks(groups: object) -> list[dict[str, Any]]:
    lists = (table(group).get("hooks") for group in groups) if isinstance(groups, list) else ()
    return [hook for hooks in lists if isinstance(hooks, list) for hook in hooks if our_words(hook, HOOK)]


def _wrapped(entry: ClaudeSettings) -> str | None:
    """The user's command inside ours: empty if there is none, None if the line is not as we write it."""
    match our_words(entry, STATUS_LINE):
        case [_]:
            return ""
        case [_, flag, original] if flag == WRAP:
            return original
    return None


def _quote(command: str) -> str:
    """Double quotes where they are safe and single ones would chop the command up."""
    if "'" in command and not set(command) & set('"$`\\!'):
        return f'"{command}"'
    return "'" + command.replace("'", "'\\''") + "'"
