"""The tmux server that we run under. Outside tmux, no server is asked."""

import os
import shlex
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.text import Refusal, msg

TIMEOUT = 2.0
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


def _program() -> str | None:
    paths = (os.path.abspath(os.path.join(folder, "tmux")) for folder in os.get_exec_path())
    return next((path for path in paths if os.access(path, os.X_OK)), None)


def require_installed() -> None:
    if _program() is None:
        raise Refusal(msg("tmux is missing; install it with `sudo apt install tmux` or `brew install tmux`"))


def run(*arguments: str, stdin: str = "") -> str:
    if not is_inside():
        raise TmuxError("not inside tmux")
    try:
        result = subprocess.run(
            ["tmux", "-u", *arguments], input=stdin.encode(), capture_output=True, timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise TmuxError("no answer") from None
    except OSError as error:
        raise TmuxError(error.strerror) from None
    if result.returncode:
        raise TmuxError(result.stderr.decode(errors="replace").strip())
    return result.stdout.decode(errors="replace")


def _parse_panes(output: str) -> list[Pane]:
    panes = []
    for line in output.split("\n"):
        match line.split("\t", 13):
            case [
                pane,
                window,
                session,
                pid,
                modes,
                synchronized,
                input_off,
                active,
                *shape,
                command,
                title,
            ] if len(shape) == 4 and all(map(str.isdecimal, (pid, *shape))):
                width, height, x, y = map(int, shape)
                flags = (modes != "0", synchronized == "1", input_off == "1", active == "1")
                panes.append(
                    Pane(pane, window, session, int(pid), *flags, command, title, (width, height), (x, y))
                )
    return panes


def list_panes() -> list[Pane]:
    return _parse_panes(run("list-panes", "-a", "-F", _PANE_FORMAT))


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
    panes = _parse_panes(facts)
    if not panes:
        raise TmuxError(f"can't find pane: {pane}")
    return panes[0], screen


def paste(pane: str, text: str) -> None:
    """A bracketed paste: no character of it is a key name, a shortcut or a vim command."""
    buffer = f"sessionwatch-{os.getpid()}"
    run(
        "load-buffer",
        "-b",
        buffer,
        "-",
        ";",
        "paste-buffer",
        "-p",
        "-d",
        "-b",
        buffer,
        "-t",
        pane,
        stdin=text,
    )


def press(pane: str, key: str, times: int = 1) -> bool:
    """False if the key would have gone astray. tmux checks and presses in one step."""
    astray = "#{||:#{pane_in_mode},#{||:#{pane_synchronized},#{pane_input_off}}}"
    keys = f"send-keys -t {pane}" + f" {key}" * times
    return not run("if", "-F", "-t", pane, astray, "display -p astray", keys).strip()


def hold_keys(pane: str, seconds: float) -> bool:
    """Drops every key meant for this pane for a while. False if the user has switched its input off already.

    tmux itself lets keys through again, so that happens even if we are killed.
    """
    if look(pane)[0].is_input_off:
        return False
    release = shlex.join([_program() or "tmux", "select-pane", "-e", "-t", pane])
    # A job that prints or fails would cover the pane with its output.
    job = f"sleep {seconds}; {literal(release)} >/dev/null 2>&1; true"
    run("run-shell", "-b", job, ";", "select-pane", "-d", "-t", pane)
    return True


def release_keys(pane: str) -> None:
    """Ends a `hold_keys` early."""
    run("select-pane", "-e", "-t", pane)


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
    if beside is not None:
        try:
            return run("split-window", "-h", "-b", "-t", beside, *words).strip()
        except TmuxError as error:
            if not str(error).startswith(("can't find", "no space")):
                raise  # it may have started all the same
    return run("new-window", *words).strip()


def jump_to(pane: str) -> None:
    """Shows this pane, in its window and session, to the client that we were started from."""
    run("select-window", "-t", pane, ";", "select-pane", "-t", pane, ";", "switch-client", "-t", pane)


def list_clients() -> list[Client]:
    output = run("list-clients", "-F", "#{client_name}\t#{pane_id}\t#{client_activity}\t#{client_flags}")
    rows = (line.split("\t") for line in output.split("\n"))
    return [
        Client(row[0], row[1], float(row[2]), "focused" in row[3])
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
        return max((it.last_key_at + 1 for it in list_clients() if it.pane == pane), default=0)
    except TmuxError:
        return time.time() if is_inside() else 0  # when tmux does not say, someone may be typing
