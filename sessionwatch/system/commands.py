"""A shell command from the user's own flags or config, run beside us."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import IO

NOT_STARTED = 127
"""What a shell returns for a command that it cannot find."""
GRACE = 1.0
KEPT_BYTES = 64 << 10

# Standard error arrives as the reading end of a pipe whose other end only we hold. A watcher in the
# command's process group reads it: a line sends the watcher away, and the pipe's end means that we died.
_WATCHED = f"""
exec 3<&2 2>/dev/null
( (trap '' TERM; read -r _ <&3 || {{ kill -s TERM 0; sleep {GRACE:.0f}; kill -s KILL 0; }}) >&2 & )
exec /bin/sh -c "$1" 3<&- 2>&1
"""


class UserCommand:
    """Starts at once, in a process group of its own, with its output discarded unless `keeps_output`.

    It does not outlive this process, even one that is killed with `kill -9`.
    """

    def __init__(
        self, command: str, folder: Path, timeout: float, stdin: bytes = b"", *, keeps_output: bool = False
    ) -> None:
        self.status: int | None = None
        """None while it runs, and after a timeout or `stop`."""
        self._deadline = time.monotonic() + timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._lifeline: int | None = None
        self._tail = b""
        self._reader: threading.Thread | None = None
        try:
            watched, self._lifeline = os.pipe()
            # A pipe would block us if the command did not read its input.
            with open(watched, "rb") as reading_end, tempfile.TemporaryFile() as given:
                given.write(stdin)
                given.seek(0)
                self._process = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCHED, "sh", command],
                    cwd=folder,
                    stdin=given,
                    stdout=subprocess.PIPE if keeps_output else subprocess.DEVNULL,
                    stderr=reading_end,
                    start_new_session=True,
                )
        except (OSError, ValueError):
            self.status = NOT_STARTED
            self._let_go()
        if self._process and (pipe := self._process.stdout):
            self._reader = threading.Thread(target=self._read, args=(pipe,), name="output", daemon=True)
            self._reader.start()

    def _read(self, pipe: IO[bytes]) -> None:
        """Keeps only the end, however much the command prints."""
        with pipe:
            while chunk := os.read(pipe.fileno(), KEPT_BYTES):
                self._tail = (self._tail + chunk)[-KEPT_BYTES:]

    def output(self) -> str:
        """The last whole lines of both streams, once it has ended."""
        if self._reader:
            self._reader.join(0.2)  # a server that it left running may hold the pipe open for ever
        tail = self._tail
        return (tail if len(tail) < KEPT_BYTES else tail.partition(b"\n")[2]).decode(errors="replace")

    def poll(self) -> bool:
        """Whether it has ended. One that is out of time is stopped."""
        if self._process and (code := self._process.poll()) is not None:
            self.status, self._process = code if code >= 0 else 128 - code, None
            self._let_go()
        elif time.monotonic() >= self._deadline:
            self.stop()
        return self._process is None

    def wait(self) -> int | None:
        """Blocks until it ends or is out of time."""
        while self._process and not self.poll():
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(self._deadline - time.monotonic())
        return self.status

    def stop(self) -> None:
        """Asks it and its children to end, and kills what is left a moment later."""
        if process := self._process:
            self._process = None
            _signal_group(process, signal.SIGTERM)
            killer = threading.Timer(GRACE, self._kill, [process])
            killer.daemon = False
            try:
                killer.start()
            except RuntimeError:  # Python is exiting, and starts no more threads
                self._kill(process)

    def _kill(self, process: "subprocess.Popen[bytes]") -> None:
        # Until it is waited for, the group's id cannot pass to another process.
        _signal_group(process, signal.SIGKILL)
        process.wait()
        self._let_go()

    def _let_go(self) -> None:
        """Sends the watcher away, so that what a finished command left running on purpose stays."""
        if (lifeline := self._lifeline) is not None:
            self._lifeline = None
            with contextlib.suppress(OSError):
                os.write(lifeline, b"\n")
            os.close(lifeline)


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(process.pid, number)
