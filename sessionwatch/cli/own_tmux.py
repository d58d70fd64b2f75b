"""The tmux server that `sessionwatch claude` starts, set up so that nobody needs to know tmux.

Each launch has a server of its own. So the agent inherits this shell's environment, limits and login as any
child would, and no config, session or paste buffer is shared with another.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionwatch.cli import agent_pane
from sessionwatch.cli.screens import monitor_room
from sessionwatch.state import files_by_age, number, read_json, string
from sessionwatch.system import tmux

HOP_KEY, HOP_LABEL = "C-\\", "Ctrl+\\"
"""Claude Code reserves it, so that no user can have bound it, and Codex has no use for it."""
AGENT_PANE = "%0"
SHIFT_ENTER = "\x1b[13;2u"
_OPTIONS = {
    "prefix": "None",  # Ctrl+B is the agent's
    "status": "off",
    "mouse": "on",
    "mode-keys": "emacs",
    "escape-time": "10",
    "history-limit": "50000",
    "focus-events": "on",
    "extended-keys": "on",
    "extended-keys-format": "csi-u",
    "allow-passthrough": "on",
    "set-clipboard": "on",
    "set-titles": "on",
    "set-titles-string": "#{P:#{?#{==:#{pane_index},0},#{pane_title},}}",  # always the agent's
    "pane-active-border-style": "default",
}
_CLIPBOARDS = (
    ("HOME", "pbcopy"),
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
    ("WSL_DISTRO_NAME", "clip.exe"),
)
"""For terminals that take no text for the clipboard from tmux: a variable that must be set, and a command."""
_SCROLLING = {
    "WheelUpPane": "select-pane ; send -X -N 3 scroll-up",
    "WheelDownPane": "select-pane ; send -X -N 3 scroll-down",
    "PPage": "send -X page-up",
    "NPage": "send -X page-down",
    "MouseDown1Pane": "select-pane ; send -X clear-selection",
    "MouseDrag1Pane": "select-pane ; send -X begin-selection",
    "MouseDragEnd1Pane": "send -X copy-pipe-and-cancel",
    "DoubleClick1Pane": "send -X select-word ; run -d 0.3 ; send -X copy-pipe-and-cancel",
    "TripleClick1Pane": "send -X select-line ; run -d 0.3 ; send -X copy-pipe-and-cancel",
    "Escape": "send -X cancel",
    # As in any terminal, typing jumps back to the prompt. A mouse event has a pane, and a key has none.
    "Any": "if -F '#{mouse_pane}' '' 'send -X cancel ; send'",
}
"""All that is bound while a pane is scrolled back."""
_MENUS = ("MouseDown3Pane", "M-MouseDown3Pane")
"""tmux's own, in which one click kills the agent."""
_SESSION_ROW = "#{session_attached} #{?SSH_CONNECTION,ssh,} #{@launch} #{session_name}"
"""tmux takes that variable from each terminal that attaches."""


class CannotStart(Exception):
    """tmux started nothing, as on a terminal that it does not know."""


class Launch(NamedTuple):
    """What a server was started for."""

    kind: str
    folder: str
    arguments: int
    """A checksum of them, since they can hold a long prompt or a secret."""


class LeftRunning(NamedTuple):
    """An agent that the user may want to return to."""

    server: str
    launch: Launch
    is_shown_over_ssh: bool
    """A connection that has dropped can look open for hours."""


class Ending(NamedTuple):
    status: int
    last_lines: str


def start(launch: Launch, command: Sequence[str], monitor: Sequence[str]) -> str:
    """Shows the agent and its monitor until the agent exits or the terminal lets go. Returns the server."""
    server = str(os.getpid())
    while server in tmux.other_servers():
        server += "0"
    size, is_below = monitor_room()
    open_monitor = ("split-window", "-v" if is_below else "-h", "-l", str(size), "--", *monitor)
    is_agent_alone = f"#{{&&:#{{==:#{{window_panes}},1}},#{{==:#{{pane_id}},{AGENT_PANE}}}}}"
    hop = ("if", "-F", is_agent_alone, shlex.join(open_monitor), "select-pane -t :.+")
    commands = [
        *_settings(),
        *(("bind", "-T", table, HOP_KEY, *hop) for table in ("root", "copy-mode")),
        ("set", "-g", "@launch", json.dumps(launch).encode().hex()),
        ("new-session", "-s", agent_pane.SESSION, "--", sys.executable, "-P", "-m", agent_pane.__name__),
        (open_monitor[0], "-d", *open_monitor[1:]),
    ]
    words = [word for command in commands for word in (";", *map(tmux.argument, command))]
    variables = {**agent_pane.handing_over(launch.kind, command), tmux.HOP_VARIABLE: HOP_LABEL}
    if failure := _show(server, ["start-server", *words], variables):
        raise CannotStart(failure)
    return server


def return_to(server: str) -> None:
    """Takes the agent from any terminal that still shows it."""
    if failure := _show(server, ["attach", "-d", "-t", agent_pane.SESSION], {}):
        raise CannotStart(failure)


def left_running() -> Iterator[LeftRunning]:
    """The servers that may have lost their terminal. It also clears away what ended ones left behind."""
    for modified, path in files_by_age(os.path.dirname(tmux.socket_of(""))):
        socket = path.removesuffix(agent_pane.ending_file(""))
        if (
            socket.startswith(tmux.socket_of(""))
            and not os.path.exists(socket)
            and time.time() - modified > 60
        ):
            agent_pane.remove(path)
    for server in tmux.other_servers():
        try:
            rows = tmux.run("ls", "-F", _SESSION_ROW, server=server)
        except tmux.TmuxError as error:
            if str(error).startswith("no server running"):
                agent_pane.remove(tmux.socket_of(server))
            continue
        for row in rows.splitlines():
            match row.split(" ", 3):
                case [terminals, ssh, launch, agent_pane.SESSION] if launch and (terminals == "0" or ssh):
                    yield LeftRunning(server, Launch(*json.loads(bytes.fromhex(launch))), terminals != "0")


def is_running(server: str) -> bool:
    try:
        tmux.run("has-session", "-t", f"={agent_pane.SESSION}", server=server)
    except tmux.TmuxError:
        return False
    return True


def take_ending(server: str) -> Ending | None:
    """None if the agent has not exited, or its server was killed."""
    path = agent_pane.ending_file(tmux.socket_of(server))
    stored = read_json(path)
    agent_pane.remove(path)
    return Ending(int(number(stored.get("status")) or 0), string(stored.get("lines"))) if stored else None


def _show(server: str, words: list[str], variables: dict[str, str]) -> str:
    """Returns why tmux could not take the terminal, if so."""
    environment = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
    # tmux draws on its standard input. Its standard output would get only "[exited]".
    client = subprocess.run(
        ["tmux", "-u", "-f", os.devnull, "-L", tmux.LAUNCHED + server, *words],
        env=environment | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    return client.stderr.decode(errors="replace").strip() if client.returncode else ""


def _settings() -> Iterator[tuple[str, ...]]:
    options = dict(_OPTIONS)
    clipboards = (it for name, it in _CLIPBOARDS if os.environ.get(name) and shutil.which(it.split()[0]))
    if clipboard := next(clipboards, None):
        options["copy-command"] = clipboard
    # -q passes over an option that an older tmux does not have.
    yield from (("set", "-gq", name, value) for name, value in options.items())
    yield "if", "-F", "#{==:#{default-terminal},screen}", "set -g default-terminal screen-256color"
    features = ["extkeys", "clipboard", "focus", "title", *["RGB"] * agent_pane.has_true_colour()]
    yield "set", "-gaq", "terminal-features", f",*:{':'.join(features)}"
    # tmux would turn it into Enter for a client that has not asked for such keys in tmux's own way.
    yield "bind", "-n", "S-Enter", "send", "-l", SHIFT_ENTER
    yield from (("unbind", "-n", key) for key in _MENUS)
    yield "unbind", "-a", "-T", "copy-mode"
    yield from (("bind", "-T", "copy-mode", key, command) for key, command in _SCROLLING.items())
