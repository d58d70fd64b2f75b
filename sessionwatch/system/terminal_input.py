"""When a program outside tmux last got a key, read from its terminal's access time as `w` does."""

import os
import stat

import psutil

_RESOLUTION = 8
"""Linux moves a terminal's access time at most this often."""


def last_input_at(pid: int) -> float | None:
    """The latest moment at which the process can have read a key. None if it has no terminal."""
    try:
        status = os.stat(f"/proc/{pid}/fd/0" if psutil.LINUX else psutil.Process(pid).terminal() or "")
    except (OSError, psutil.Error):
        return None
    return status.st_atime + _RESOLUTION if stat.S_ISCHR(status.st_mode) else None
