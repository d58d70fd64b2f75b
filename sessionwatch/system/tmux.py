"""The tmux servers that we may ask: the one that we run under, and those that `sessionwatch claude` started.

A pane of the server that we run under is named as tmux names it, `%3`. One of another server has that
server's number in front, `4711:%3`, and every function here takes either. No other server is ever asked.
"""

import contextlib
import os
import re
import shlex
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.text import Refusal, msg

TIMEOUT = 2.0
LAUNCHED = "sessionwatch-"
"""With a number, the name of a server that `sessionwatch claude` started."""
HOP_VARIABLE = "SESSIONWATCH_HOP_KEY"
_HOLD = "@sessionwatch_hold"
# A title can hold anything, so it comes last.
_PANE_FIELDS = (
    "pane_id window_id session_id pane_pid pane_in_mode pane_synchronized pane_input_off "
    "window_active pane_width pane_height cursor_x cursor_y pane_current_command pane_title"
)
_PANE_FORMAT = "\t".join(f"#{{{field}}}" for field in _PANE_FIELDS.split())


class TmuxError(Exception):
    """tmux is missing, hangs or refused."""


class Pane(NamedTuple):
    id: str
    window: str
    session: str
    pid: int
    in_mode: bool
    is_synchronized: bool
    is_input_off: bool
    is_in_active_window: bool
    command: str
    title: str
    size: tuple[int, int] = (0, 0)
    """Columns and rows."""
    cursor: tuple[int, int] = (0, 0)


class Client(NamedTuple):
    name: str
    pane: str
    last_key_at: float
    has_focus: bool


def is_inside() -> bool:
    return bool(os.environ.get("TMUX"))


def hop_key() -> str | None:
    """The key that moves between the agent and the monitor, on a server that we have set up."""
    return os.environ.get(HOP_VARIABLE) if own_server() else None


def socket_of(server: str) -> str:
    """Where tmux keeps the socket of one of our servers, given its number."""
    return f"{os.environ.get('TMUX_TMPDIR') or '/tmp'}/tmux-{os.getuid()}/{LAUNCHED}{server}"


def own_server() -> str | None:
    """The number of the server that we run under, if `sessionwatch claude` started it."""
    return _number_in(os.path.basename(os.environ.get("TMUX", "").rsplit(",", 2)[0]))


def other_servers() -> list[str]:
    """The numbers of the other servers that it started. Some may have ended since."""
    folder = os.path.dirname(socket_of(""))
    try:
        # As tmux itself does, trust no folder in which another user could have put a socket.
        status = os.lstat(folder)
        names = os.listdir(folder) if status.st_uid == os.getuid() and not status.st_mode & 0o007 else []
    except OSError:
        return []
    return sorted(set(filter(None, map(_number_in, names))) - {own_server() or ""})


def _number_in(name: str) -> str | None:
    found = re.fullmatch(f"{LAUNCHED}([0-9]+)", name)
    return found[1] if found else None


def _split(pane: str) -> tuple[str, str]:
    """Its server's number, which is empty for the one that we run under, and its id there."""
    found = re.fullmatch("([0-9]+):(%[0-9]+)", pane)
    return (found[1], found[2]) if found else ("", pane)


def own_id(pane: str) -> str:
    """The pane's name on its own server."""
    return _split(pane)[1]


def program() -> str | None:
    paths = (os.path.abspath(os.path.join(folder, "tmux")) for folder in os.get_exec_path())
    return next((path for path in paths if os.access(path, os.X_OK)), None)


def require_installed() -> None:
    if program() is None:
        raise Refusal(msg("tmux is missing; install it with `sudo apt install tmux` or `brew install tmux`"))


def run(*arguments: str, stdin: str = "", server: str = "") -> str:
    """Runs a command on `server`, or else on the server of the pane that follows `-t`."""
    words = list(arguments)
    for index in range(1, len(words)):
        if words[index - 1] == "-t":
            named, words[index] = _split(words[index])
            server = server or named
    if not (server or is_inside()):
        raise TmuxError("not inside tmux")
    command = ["tmux", "-u", *(("-S", socket_of(server)) if server else ()), *words]
    try:
        result = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise TmuxError("no answer") from None
    except OSError as error:
        raise TmuxError(error.strerror) from None
    if result.returncode:
        raise TmuxError(result.stderr.decode(errors="replace").strip())
    return result.stdout.decode(errors="replace")


def _parse_panes(output: str, server: str) -> list[Pane]:
    panes = []
    for row in (line.split("\t", 13) for line in output.split("\n")):
        if len(row) == 14 and all(map(str.isdecimal, numbers := (row[3], *row[8:12]))):
            pid, width, height, x, y = map(int, numbers)
            pane, window, session = (_on(server, name) for name in row[:3])
            flags = (row[4] != "0", row[5] == "1", row[6] == "1", row[7] == "1")
            panes.append(Pane(pane, window, session, pid, *flags, row[12], row[13], (width, height), (x, y)))
    return panes


def _on(server: str, name: str) -> str:
    return f"{server}:{name}" if server else name


def list_panes(*, everywhere: bool = True) -> list[Pane]:
    """Raises TmuxError only for the server that we run under."""
    listing = ("list-panes", "-a", "-F", _PANE_FORMAT)
    panes = _parse_panes(run(*listing), "") if is_inside() else []
    for server in other_servers() if everywhere else ():
        with contextlib.suppress(TmuxError):
            panes += _parse_panes(run(*listing, server=server), server)
    return panes


def own_window(panes: list[Pane]) -> str | None:
    """A key binding has no pane of its own, only a session."""
    if own := os.environ.get("TMUX_PANE"):
        return next((pane.window for pane in panes if pane.id == own), None)
    session = "$" + os.environ.get("TMUX", "").rpartition(",")[2]
    return next((pane.window for pane in panes if pane.session == session and pane.is_in_active_window), None)


def look(pane: str) -> tuple[Pane, str]:
    """A pane and its screen with colours, both from one moment."""
    output = run("capture-pane", "-p", "-e", "-t", pane, ";", "display", "-p", "-t", pane, _PANE_FORMAT)
    screen, _, facts = output.removesuffix("\n").rpartition("\n")
    panes = _parse_panes(facts, _split(pane)[0])
    if not panes:
        raise TmuxError(f"can't find pane: {pane}")
    return panes[0], screen


def paste(pane: str, text: str) -> None:
    """A bracketed paste: no character of it is a key name, a shortcut or a vim command."""
    buffer = f"sessionwatch-{os.getpid()}"
    load = ("load-buffer", "-b", buffer, "-")
    run(*load, ";", "paste-buffer", "-p", "-d", "-b", buffer, "-t", pane, stdin=text)


def press(pane: str, key: str, times: int = 1) -> bool:
    """False if the key would have gone astray. tmux checks and presses in one step."""
    astray = "#{||:#{pane_in_mode},#{||:#{pane_synchronized},#{pane_input_off}}}"
    keys = f"send-keys -t {own_id(pane)}" + f" {key}" * times
    return not run("if", "-F", "-t", pane, astray, "display -p astray", keys).strip()


def hold_keys(pane: str, seconds: float) -> bool:
    """Drops every key meant for this pane for a while. False if the user has switched its input off already.

    tmux itself lets keys through again, so that happens even if we are killed. The pane bears the name of its
    latest hold, so the end of an earlier one does not cut that short.
    """
    if run("display", "-p", "-t", pane, f"#{{pane_input_off}}#{{{_HOLD}}}").strip() == "1":
        return False
    name, own = os.urandom(4).hex(), own_id(pane)
    is_latest = f"#{{==:#{{{_HOLD}}},{name}}}"
    release = shlex.join([program() or "tmux", "if", "-F", "-t", own, is_latest, " ".join(_release(own))])
    # A job that prints or fails would cover the pane with its output.
    job = f"sleep {seconds}; {literal(release)} >/dev/null 2>&1; true"
    hold = ("set", "-p", "-t", pane, _HOLD, name, ";", "select-pane", "-d", "-t", pane)
    run("run-shell", "-b", job, ";", *hold)
    return True


def release_keys(pane: str) -> None:
    """Ends a `hold_keys` early."""
    run(*_release(pane))


def _release(pane: str) -> list[str]:
    return ["select-pane", "-e", "-t", pane, ";", "set", "-pu", "-t", pane, _HOLD]


def copy(text: str) -> None:
    """Into tmux's paste buffer and, where the terminal allows it, the system clipboard."""
    run("load-buffer", "-w", "-", stdin=text)


def open_pane(beside: str | None, folder: Path, command: str, environment: Mapping[str, str]) -> str:
    """Runs the user's shell command in a new pane, which does not take the focus. Returns its id.

    The pane gets a window of its own if `beside` is gone or has no room.
    """
    variables = [f"-e{name}={value}" for name, value in environment.items()]
    words = ["-d", "-P", "-F", "#{pane_id}", "-c", literal(str(folder)), *variables, "--", command]
    words = [argument(word) for word in words]
    if not folder.is_dir():  # tmux would start it in the home folder
        raise TmuxError(f"no such folder: {folder}")
    server = _split(beside or "")[0]
    if beside is not None:
        try:
            return _on(server, run("split-window", "-h", "-b", "-t", beside, *words).strip())
        except TmuxError as error:
            if not str(error).startswith(("can't find", "no space")):
                raise  # it may have started all the same
    return _on(server, run("new-window", *words, server=server).strip())


def jump_to(pane: str) -> None:
    """Shows this pane, in its window and session, to the client that we were started from."""
    run("select-window", "-t", pane, ";", "select-pane", "-t", pane)
    server = _split(pane)[0]
    attach = [program() or "tmux", "-u", "-S", socket_of(server), "attach"]
    if not server:
        run("switch-client", "-t", pane)
    elif own_server():
        run("detach-client", "-E", shlex.join(attach))
    else:
        run("new-window", "env", "-u", "TMUX", *attach)


def zoomed_width() -> int:
    """The columns that our own pane would have if it were zoomed. 0 outside tmux, or if it is zoomed now."""
    try:
        return int(
            run("display", "-p", "-t", os.environ["TMUX_PANE"], "#{?window_zoomed_flag,0,#{window_width}}")
        )
    except (TmuxError, KeyError, ValueError):
        return 0


def set_zoom(is_on: bool) -> bool:
    """Zooms our own pane, or puts it back. Returns whether that changed anything."""
    with contextlib.suppress(TmuxError, KeyError):
        pane = os.environ["TMUX_PANE"]
        is_zoomed, count = run("display", "-p", "-t", pane, "#{window_zoomed_flag} #{window_panes}").split()
        if count != "1" and (is_zoomed == "1") != is_on:
            run("resize-pane", "-Z", "-t", pane)
            return True
    return False


def list_clients(near: str | None = None) -> list[Client]:
    """The terminals that are attached to this pane's server, or else to the one that we run under."""
    server = _split(near or "")[0]
    fields = "#{client_name}\t#{pane_id}\t#{client_activity}\t#{client_flags}"
    rows = (line.split("\t") for line in run("list-clients", "-F", fields, server=server).split("\n"))
    return [
        Client(row[0], _on(server, row[1]), float(row[2]), "focused" in row[3])
        for row in rows
        if len(row) == 4 and row[2].isdigit()
    ]


def argument(word: str) -> str:
    """A final `;` would end the command."""
    return word[:-1] + r"\;" if word.endswith(";") else word


def literal(text: str) -> str:
    """Text that tmux shows as it is. Formats, styles and jobs all begin with `#`."""
    return text.replace("#", "##")


def show_message(client: Client, text: str) -> None:
    message = argument(literal(text).replace("%", "%%"))  # it also goes through strftime
    display = ("display", "-d", "5000", "-t", client.pane)
    try:
        run(*display, "-c", client.name, "--", message)
    except TmuxError as error:
        if not str(error).startswith("usage:"):
            raise
        run(*display, "--", message)  # tmux 3.2 rejects `-c`, and picks a client itself


def last_key_at(pane: str) -> float:
    """When someone in this pane last pressed a key, rounded up to a second; 0 if nobody is there."""
    try:
        return max((it.last_key_at + 1 for it in list_clients(pane) if it.pane == pane), default=0)
    except TmuxError:
        # When tmux does not say, someone may be typing.
        return time.time() if is_inside() or _split(pane)[0] else 0
