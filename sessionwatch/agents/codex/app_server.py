"""A connection to the background process that runs Codex's threads: JSON-RPC over a local WebSocket.

Codex adds the name of the client that connected last to the user agent of all its threads' requests. It
exempts only the names of its own programs, and we do not pose as one. So we connect only to do what the user
has asked for: to decline a dialog that is open, or to pause a goal that is active.
"""

import contextlib
import json
import os
import select
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sessionwatch import __version__
from sessionwatch.agents.codex.terminal import read_settings
from sessionwatch.agents.codex.threads import held_by, loaded_threads, terminal_of, view_of
from sessionwatch.agents.transcript import shown
from sessionwatch.model.agent import Agent, AgentState, Session
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.state import string, table
from sessionwatch.system.files import parse
from sessionwatch.system.processes import Process

SOCKET = "app-server-control/app-server-control.sock"
TIMEOUT = 2.0
_SILENT = msg("Codex's background server does not answer")


class AppServer:
    """Every method raises Refusal if Codex cannot be reached, is silent or says no.

    Codex also sends requests, one for each dialog. Any reply decides that dialog, even an error, so
    nothing here replies by itself.
    """

    def __init__(self, home: Path) -> None:
        import websocket  # with TLS, which we do not use, it takes 5 MB

        self._faults = (OSError, websocket.WebSocketException)
        self._news: list[dict[str, Any]] = []
        self._calls = 0
        with self._talking():
            self._socket = _open_socket(home)
        try:
            with self._talking():
                self._link = websocket.create_connection(
                    "ws://localhost/", socket=self._socket, suppress_origin=True, skip_utf8_validation=True
                )
            self.call("initialize", clientInfo={"name": "sessionwatch", "version": __version__})
            self._send(method="initialized")
        except Refusal:
            self.close()
            raise

    def call(self, method: str, **params: object) -> dict[str, Any]:
        self._calls += 1
        self._send(id=self._calls, method=method, params=params)
        deadline = time.monotonic() + TIMEOUT
        while (left := deadline - time.monotonic()) > 0 and (message := self._receive(left)) is not None:
            if "method" in message:
                self._news.append(message)
            elif message.get("id") == self._calls and "error" in message:
                reason = shown(string(table(message["error"]).get("message")))
                raise Refusal(msg("Codex refused: {reason}", reason=reason))
            elif message.get("id") == self._calls:
                return table(message.get("result"))
        raise Refusal(_SILENT)

    def news(self) -> list[dict[str, Any]]:
        """The notifications and requests that have come since the last time. It does not wait for any."""
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline and (message := self._receive(0)) is not None:
            self._news.append(message)
        news, self._news = self._news, []
        return news

    def reply(self, request: object, result: object) -> None:
        self._send(id=request, result=result)

    def close(self) -> None:
        """Open dialogs stay open."""
        self._socket.close()

    def _send(self, **message: object) -> None:
        with self._talking():
            self._link.send(json.dumps(message))

    def _receive(self, timeout: float) -> dict[str, Any] | None:
        with self._talking():
            if not select.select([self._socket], [], [], timeout)[0]:
                return None
            return parse(self._link.recv_data(control_frame=True)[1])

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (*self._faults, ValueError):  # ValueError: the socket has been closed
            raise Refusal(_SILENT) from None


def require_server(agent: Agent, session: Session) -> None:
    """Raises Refusal unless `session.id` is surely the thread in the agent's pane, and a server is there.

    The server does whatever is asked to whichever thread is named, on screen or not. Nothing is sent to it.
    """
    if not (agent.home / SOCKET).exists() or held_by(Process(agent.pid).open_files()):
        raise _no_server()
    if session.id is None or session.state is AgentState.UNKNOWN or not _is_on_screen(agent, session.id):
        raise Refusal(
            msg(
                "it is not certain which conversation Codex shows; "
                'add "thread-id" to tui.terminal_title in its config.toml'
            )
        )
    try:
        _open_socket(agent.home).close()
    except OSError:
        raise Refusal(_SILENT) from None


def connect_to_thread(agent: Agent, session: Session) -> AppServer:
    """Connects only if `require_server` allows it, and the server runs that thread. Raises Refusal."""
    require_server(agent, session)
    with contextlib.ExitStack() as on_failure:
        server = on_failure.enter_context(contextlib.closing(AppServer(agent.home)))
        loaded = server.call("thread/loaded/list").get("data")
        if not (isinstance(loaded, list) and session.id in loaded):
            raise _no_server()  # it serves another terminal
        on_failure.pop_all()
    return server


def _open_socket(home: Path) -> socket.socket:
    with contextlib.ExitStack() as on_failure:
        link = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        link.settimeout(TIMEOUT)
        link.connect(os.path.realpath(home / SOCKET))  # the link's own path can be too long
        on_failure.pop_all()
    return link


def _no_server() -> Refusal:
    return Refusal(msg("this Codex runs without its background server; start it without --no-daemon"))


def _is_on_screen(agent: Agent, thread: str) -> bool:
    """With no name or id on show, the thread that was used last is a fair guess for a gauge, but no more."""
    process, loaded = Process(agent.pid), loaded_threads(agent.home)
    if (ours := next((it for it in loaded if it.id == thread), None)) is None:
        return False
    if len(loaded) == 1 or (agent.pane and read_settings(agent.home, process.arguments()).shows_names):
        return True
    labels = terminal_of(process, agent.folder, agent.home, view_of(agent.pane)).labels
    return labels.has_id_of(ours)


def pause_goal(agent: Agent, session: Session) -> Message | None:
    """None once no goal is active, or else why it could not be paused. The running turn goes on."""
    try:
        with contextlib.closing(connect_to_thread(agent, session)) as server:
            goal = table(server.call("thread/goal/get", threadId=session.id).get("goal"))
            if goal.get("status") == "active":
                server.call("thread/goal/set", threadId=session.id, status="paused")
    except Refusal as refusal:
        return refusal.reason
    return None
