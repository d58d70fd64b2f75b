"""Names a tool call that the mod refused, and the permission rule that would allow it."""

import re
from typing import Any

from sessionwatch.agents.claude.doings import target_of
from sessionwatch.agents.digest import shown
from sessionwatch.agents.unattended import Declined
from sessionwatch.bridge.store import string, table, tables

_ALWAYS_ASK = ("AskUserQuestion", "ExitPlanMode", "EnterPlanMode")
_EDITS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


def describe_call(call: dict[str, Any], folder: str) -> Declined:
    """`call` is as the mod reports it. `folder` is where the agent works."""
    tool, given = string(call.get("tool")), table(call.get("input"))
    target = target_of(given)
    rule = "" if tool in _ALWAYS_ASK or call.get("isForced") else _suggested(call) or _exact(tool, target)
    # A rule that had to be cut short or masked would not work as it is shown.
    usable = rule if rule and shown(rule) == rule else None
    return Declined(shown(tool), shown(target.removeprefix(f"{folder}/")), usable)


def _suggested(call: dict[str, Any]) -> str:
    """What the dialog's own "don't ask again" would have added."""
    updates = (it for it in tables(call.get("suggestions")) if it.get("type") == "addRules")
    rules = (rule for it in updates if it.get("behavior") == "allow" for rule in tables(it.get("rules")))
    return ", ".join(_spell(string(it.get("toolName")), string(it.get("ruleContent"))) for it in rules)


def _exact(tool: str, target: str) -> str:
    """For where the dialog offers a whole mode or folder instead of a rule."""
    if tool == "Bash":
        # The client judges each part of a compound command by itself, and `*` would allow more than this.
        return "" if re.search(r"[;&|<>*`$\n]", target) else _spell(tool, target)
    if tool in _EDITS:
        return _spell("Edit", f"/{target}") if target.startswith("/") else ""
    return tool if tool.startswith("mcp__") else ""


def _spell(tool: str, content: str) -> str:
    escaped = re.sub(r"[\\()]", r"\\\g<0>", content)
    return f"{tool}({escaped})" if content else tool
