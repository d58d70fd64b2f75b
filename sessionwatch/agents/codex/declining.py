"""Declines Codex's unanswered dialogs during an autopilot run, through its background server."""

import os
import time
from collections.abc import Iterator
from typing import Any

from sessionwatch.agents.codex.app_server import AppServer, connect_to_thread
from sessionwatch.agents.codex.dialogs import Dialog, read_dialog
from sessionwatch.agents.codex.digest import OUR_MESSAGE
from sessionwatch.agents.unattended import Declined, DeclinePolicy
from sessionwatch.bridge.store import table
from sessionwatch.core.agent import Agent, AgentState
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.system import tmux

TYPING_PAUSE = 10.0
"""However short the wait that the user chose, someone who pressed a key this recently is still there."""
KEYS_HELD = 3.0
LATE_ENTER = 1.5
"""Keys stay held for at least this long after a dialog closes."""
RETRY_AFTER = 10.0

RequestId = int | str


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
        if not (snapshot.in_tmux and self._agent.pane):
            return msg("Codex's dialogs can be declined only inside tmux")
        try:
            connect_to_thread(self._agent, snapshot.session).close()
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

        # The end of an earlier hold would cut a new one short.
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
