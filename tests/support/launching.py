"""A plain terminal in which to type `sessionwatch claude`, and the tmux servers that it starts.

The terminal is a pane of the test's own server, whose shell knows nothing of tmux.
"""

import os
import shlex
from pathlib import Path

from tests.support.terminal import Pane, Server, wait

NO_TMUX = ("env", "-u", "TMUX", "-u", "TMUX_PANE", "-u", "TERM_PROGRAM", "-u", "TERM_PROGRAM_VERSION")


def launched(outer):
    """Every server that the launcher has started beside this one."""
    sockets = Path(outer.environment["TMUX_TMPDIR"], f"tmux-{os.getuid()}").glob("sessionwatch-*[0-9]")
    return [Server(it.name, outer.environment) for it in sorted(sockets)]


def agent_and_monitor(outer):
    (server,) = wait(lambda: launched(outer))
    return Pane(server, "%0"), Pane(server, "%1")


def enter(terminal, command):
    terminal.type(command)
    terminal.keys("Enter")


def press(terminal, sequence):
    """The bytes that a terminal sends for a key or the mouse."""
    terminal.keys("-H", *(f"{byte:02x}" for byte in sequence.encode()))


def tap(terminal, file):
    """From now on, all that is written to the terminal also goes to this file."""
    file.touch()
    terminal.server.run("pipe-pane", "-t", terminal.id, f"cat >> {shlex.quote(str(file))}")
    return file
