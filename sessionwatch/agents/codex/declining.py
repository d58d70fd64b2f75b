"""Declines Codex's unanswered dialogs during an autopilot run, through its background server.

Behind each dialog is a request from the server. `read_dialog` says which of them can be refused, with what
reply, and how the report names them. `DialogDecliner` chooses the moment, and keeps the user's keys safe.
"""

import json
import os
import shlex
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.codex.app_server import AppServer, connect_to_thread, require_server
from sessionwatch.agents.codex.digest import OUR_MESSAGE
from sessionwatch.agents.extras import Declined, DeclinePolicy
from sessionwatch.agents.transcript import shown
from sessionwatch.model.agent import Agent, AgentState
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.state import string, table, tables
from sessionwatch.system import tmux

TYPING_PAUSE = 10.0
"""However short the wait that the user chose, someone who pressed a key this recently is still there."""
KEYS_HELD = 3.0
LATE_ENTER = 1.5
"""Keys stay held for at least this long after a dialog closes."""
RETRY_AFTER = 10.0

RequestId = int | str

_DECLINE = {"decision": "decline"}
_NO_ANSWERS: dict[str, object] = {"answers": {}}
_NO_PERMISSIONS: dict[str, object] = {"permissions": {}}
_DECLINE_FORM = {"action": "decline"}


class Dialog(NamedTuple):
    turn: str
    refusal: Mapping[str, object]
    """The reply. The four in this module are the only ones that we ever send."""
    declined: Declined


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


class DialogDecliner:
    """Codex's `RunSupport`. It is connected only while the agent's pane shows a dialog.

    A decline shows the next dialog at once, and an Enter meant for the first would approve that one. So
    the pane's keys are held first. A key from before the hold calls the decline off, and any later one is
    dropped, which also means that the model is never told of a refusal that the user's answer overtook.

    A subagent's dialog is left alone: Codex takes no message for a subagent, and leaves its dialog on
    the screen after a decline.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._server: AppServer | None = None
        self._thread: str | None = None
        self._requests: dict[RequestId, tuple[float, dict[str, Any]]] = {}
        """Those that are open, by id, each with the time at which we first saw it."""
        self._told: set[RequestId] = set()
        """Those that the model has been told of."""
        self._held_until = self._retry_at = 0.0

    def why_cannot_decline(self, snapshot: Snapshot) -> Message | None:
        """It does not introduce us to the server, since there may never be a dialog to decline."""
        if not (snapshot.in_tmux and self._agent.pane):
            return msg("Codex's dialogs can be declined only inside tmux")
        try:
            require_server(self._agent, snapshot.session)
        except Refusal as refusal:
            return refusal.reason
        return None

    def step(self, snapshot: Snapshot, policy: DeclinePolicy | None) -> list[Declined]:
        pane, declined = self._agent.pane, list[Declined]()
        is_waiting = snapshot.state is AgentState.WAITING
        if not is_waiting or snapshot.session.id != self._thread or policy is None:
            self.close()
        if not (is_waiting and policy and pane) or time.monotonic() < self._retry_at:
            return declined
        try:
            server = self._server or self._connect(snapshot)
            self._read_news(server)
            overdue = {
                key: dialog
                for key, (seen_at, request) in self._requests.items()
                if time.monotonic() - seen_at >= policy.after and (dialog := read_dialog(request, snapshot))
            }
            if overdue and self._hold_keys(pane, max(policy.after, TYPING_PAUSE)):
                declined.extend(self._decline(server, overdue, policy.message))
        except (Refusal, tmux.TmuxError):  # the dialog waits, as it does on a normal day
            self.close()
            self._retry_at = time.monotonic() + RETRY_AFTER
        return declined

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._server, self._thread, self._requests, self._told = None, None, {}, set()

    def _connect(self, snapshot: Snapshot) -> AppServer:
        self._server, self._thread = connect_to_thread(self._agent, snapshot.session), snapshot.session.id
        # For a thread that is loaded this only subscribes, and Codex then repeats its open requests.
        self._server.call("thread/resume", threadId=self._thread, excludeTurns=True)
        return self._server

    def _read_news(self, server: AppServer) -> None:
        for message in server.news():
            params = table(message.get("params"))
            if params.get("threadId") != self._thread:
                continue
            match message, params:
                case {"method": "serverRequest/resolved"}, {"requestId": int(key) | str(key)}:
                    self._requests.pop(key, None)
                case {"method": "turn/completed"}, _:
                    self._requests.clear()
                case {"id": int(key) | str(key)}, _:
                    self._requests.setdefault(key, (time.monotonic(), message))

    def _hold_keys(self, pane: str, quiet_for: float) -> bool:
        """True if no key has come for a while, and none can come now."""

        def is_user_there() -> bool:
            return time.time() - tmux.last_key_at(pane) < quiet_for

        # Between two holds, the user's keys get through for a moment.
        if time.monotonic() < self._held_until + 1 or is_user_there():
            return False
        self._held_until = time.monotonic() + KEYS_HELD
        is_ours = tmux.hold_keys(pane, KEYS_HELD)
        if not is_user_there():
            return True
        if is_ours:
            tmux.release_keys(pane)
        return False

    def _decline(self, server: AppServer, dialogs: dict[RequestId, Dialog], text: str) -> Iterator[Declined]:
        """A refusal carries no words, so they go first. The model reads them after the tool's result."""
        self._read_news(server)
        if untold := dialogs.keys() & self._requests.keys() - self._told:
            server.call(
                "turn/steer",
                threadId=self._thread,
                expectedTurnId=dialogs[untold.pop()].turn,
                clientUserMessageId=OUR_MESSAGE + os.urandom(8).hex(),
                input=[{"type": "text", "text": text}],
            )
            self._told |= dialogs.keys()
            self._read_news(server)
        for key, dialog in dialogs.items():
            # On a slow machine the hold may be nearly over. The next one will do.
            if time.monotonic() < self._held_until - LATE_ENTER and key in self._requests:
                del self._requests[key]
                server.reply(key, dialog.refusal)
                yield dialog.declined
