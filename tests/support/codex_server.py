"""A stand-in for Codex's background server, on a real socket in the scratch home."""

import base64
import contextlib
import hashlib
import json
import re
import socket
import threading

from websocket import ABNF
from websocket._abnf import frame_buffer

from sessionwatch.agents.codex.app_server import SOCKET
from sessionwatch.agents.codex.rollouts import codex_home

_WEBSOCKET_GUID = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class CodexServer:
    def __init__(self, path, thread):
        self.heard, self.open_requests = [], []
        self.results = {"thread/loaded/list": lambda: {"data": [thread]}}
        """What each method answers. A result of None is an error."""
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        (codex_home() / SOCKET).parent.mkdir(parents=True)
        (codex_home() / SOCKET).symlink_to(path)
        threading.Thread(target=self._serve, daemon=True).start()

    def send(self, **message):
        self._client.sendall(ABNF(1, 0, 0, 0, ABNF.OPCODE_TEXT, 0, json.dumps(message).encode()).format())

    def methods(self):
        return [it.get("method", "reply") for it in self.heard]

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                self._client, _ = self._listener.accept()
                with self._client, contextlib.suppress(OSError):
                    self._talk()

    def _read(self, size):
        if not (data := self._client.recv(size)):
            raise ConnectionResetError
        return data

    def _talk(self):
        key = re.search(rb"Key: (\S+)", self._read(4096))[1]
        accept = base64.b64encode(hashlib.sha1(key + _WEBSOCKET_GUID).digest())
        self._client.sendall(
            b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %b\r\n\r\n" % accept
        )
        frames = frame_buffer(self._read, True)
        while True:
            self.heard.append(message := json.loads(frames.recv_frame().data))
            if "method" in message and "id" in message:
                for request in self.open_requests if message["method"] == "thread/resume" else ():
                    self.send(**request)
                result = self.results.get(message["method"], dict)()
                outcome = {"error": {"message": "no"}} if result is None else {"result": result}
                self.send(id=message["id"], **outcome)
