"""The requests behind Codex's dialogs: which of them we can refuse, with what, and how to name them."""

import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.digest import shown
from sessionwatch.agents.unattended import Declined
from sessionwatch.bridge.store import string, table, tables
from sessionwatch.core.snapshot import Snapshot


class Dialog(NamedTuple):
    turn: str
    refusal: Mapping[str, object]
    """The reply. The four in this module are the only ones that we ever send."""
    declined: Declined


_DECLINE = {"decision": "decline"}
_NO_ANSWERS: dict[str, object] = {"answers": {}}
_NO_PERMISSIONS: dict[str, object] = {"permissions": {}}
_DECLINE_FORM = {"action": "decline"}


def read_dialog(request: dict[str, Any], snapshot: Snapshot) -> Dialog | None:
    """None for a request that we do not know, which is left to the user."""
    params = table(request.get("params"))
    turn = string(params.get("turnId"))
    match request.get("method"):
        case "item/commandExecution/requestApproval" if params.get("kind") in (None, "command", "writeStdin"):
            return Dialog(turn, _DECLINE, _command(params))
        case "item/fileChange/requestApproval":
            return Dialog(turn, _DECLINE, _file_change(params, snapshot))
        case "item/tool/requestUserInput" if params.get("isBlocking") is not False:
            questions = " ".join(string(it.get("question")) for it in tables(params.get("questions")))
            return Dialog(turn, _NO_ANSWERS, Declined("Question", shown(questions)))
        case "item/permissions/requestApproval":
            return Dialog(turn, _NO_PERMISSIONS, Declined("Permissions", shown(string(params.get("reason")))))
        case "mcpServer/elicitation/request" if turn:  # outside a turn, there is no model to tell
            server, message = (shown(string(params.get(it))) for it in ("serverName", "message"))
            return Dialog(turn, _DECLINE_FORM, Declined(f"MCP {server}", message))
    return None


def _command(params: dict[str, Any]) -> Declined:
    if host := string(table(params.get("networkApprovalContext")).get("host")):
        return Declined("Network", shown(host))
    prefix = params.get("proposedExecpolicyAmendment")
    # The line that Codex itself adds to rules/default.rules for "don't ask again".
    rule = f'prefix_rule(pattern={json.dumps(prefix, ensure_ascii=False)}, decision="allow")'
    return Declined("Shell", shown(_script(string(params.get("command")))), _whole(rule) if prefix else None)


def _script(command: str) -> str:
    """Without the `bash -lc` around it."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else command


def _file_change(params: dict[str, Any], snapshot: Snapshot) -> Declined:
    """The request names no file, but the call that made it is the latest patch in the rollout."""
    writes = [it for it in snapshot.conversation.tools if it.writes]
    latest = snapshot.conversation.tools[-1].position if writes else None
    paths = [Path(it.path) for it in writes if it.position == latest]
    folder = snapshot.agent.folder if snapshot.agent else snapshot.project
    names = [str(it.relative_to(folder) if it.is_relative_to(folder) else it) for it in paths]
    outside = sorted({os.path.dirname(name) for name in names if os.path.isabs(name)})
    rule = f"sandbox_workspace_write.writable_roots = {json.dumps(outside, ensure_ascii=False)}"
    target = ", ".join(names) or string(params.get("grantRoot")) or string(params.get("reason"))
    return Declined("Edit", shown(target), _whole(rule) if outside else None)


def _whole(rule: str) -> str | None:
    """A rule that had to be cut or masked would not work."""
    return rule if shown(rule) == rule else None
