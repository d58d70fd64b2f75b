"""A shell command from the user's own flags or config, run beside us."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

NOT_STARTED = 127
"""What a shell returns for a command that it cannot find."""
GRACE = 1.0


class UserCommand:
    """Starts at once, in a process group of its own, with its output discarded."""

    def __init__(self, command: str, folder: Path, timeout: float, stdin: bytes = b"") -> None:
        self.status: int | None = None
        """None while it runs, and after a timeout or `stop`."""
        self._deadline = time.monotonic() + timeout
        self._process: subprocess.Popen[bytes] | None = None
        quiet = subprocess.DEVNULL
        try:
            # A pipe would block us if the command did not read it.
            with tempfile.TemporaryFile() as given:
                given.write(stdin)
                given.seek(0)
                self._process = subprocess.Popen(
                    command,
                    shell=True,
                    cwd=folder,
                    stdin=given,
                    stdout=quiet,
                    stderr=quiet,
                    start_new_session=True,
                )
        except (OSError, ValueError):
            self.status = NOT_STARTED

    def poll(self) -> bool:
        """Whether it has ended. One that is out of time is stopped."""
        if self._process and (code := self._process.poll()) is not None:
            self.status, self._process = code if code >= 0 else 128 - code, None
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
            killer = threading.Timer(GRACE, _kill, [process])
            killer.daemon = False
            try:
                killer.start()
            except RuntimeError:  # Python is exiting, and starts no more threads
                _kill(process)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    # Until it is waited for, the group's id cannot pass to another process.
    _signal_group(process, signal.SIGKILL)
    process.wait()


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(process.pid, number)
