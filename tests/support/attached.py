"""The user's terminal: a tmux client on a pty that answers colour queries, as real terminals do."""

import contextlib
import os
import pty
import re
import subprocess
import termios
import threading

_COLOURS = {b"10": b"dddd/dddd/dddd", b"11": b"1e1e/1e1e/2e2e"}


class Terminal:
    def __init__(self, server, target, size):
        """`size` is the window's; tmux's status line takes one more row."""
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (size[1] + 1, size[0]))
        self.name = os.ttyname(theirs)
        self._client = subprocess.Popen(
            ["tmux", "-u", "-L", server.name, "attach", "-t", target],
            env={**server.environment, "TERM": "xterm-256color"},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        self._reader = threading.Thread(target=self._answer, daemon=True)
        self._reader.start()

    def type(self, keys):
        """As the user, into the pane that has the focus. "\\r" is Enter and "\\x1b" Escape."""
        os.write(self._ours, keys.encode())

    def _answer(self):
        with contextlib.suppress(OSError):
            while output := os.read(self._ours, 65536):
                for number in re.findall(rb"\x1b\](1[01]);\?", output):
                    os.write(self._ours, b"\x1b]%b;rgb:%b\x1b\\" % (number, _COLOURS[number]))

    def close(self):
        self._client.kill()
        self._client.wait()
        self._reader.join(5)
        os.close(self._ours)
