"""The program in the agent's pane on our own tmux server. It stands in for the user's shell.

It runs the agent as a shell would, leaves its exit status and last lines for the command that started it,
and closes the window. The agent's start waits for this module, so it imports the rest only afterwards.
"""

import contextlib
import json
import os
import signal
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

SESSION = "agent"
KEPT_LINES = 500
NOT_STARTED = 127
_PREFIX = "SESSIONWATCH_LAUNCH_"
_TERMINAL_NAMES = ("TERM_PROGRAM", "TERM_PROGRAM_VERSION")
"""tmux puts its own name in these, and clients choose their kind of notification by them."""
_NAMED_BY_TERM = {"xterm-kitty": "kitty", "xterm-ghostty": "ghostty"}
_IGNORED_HERE = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTTOU)
_MARK = "sessionwatch"


def has_true_colour() -> bool:
    return os.environ.get("COLORTERM") in ("truecolor", "24bit")


def handing_over(kind: str, command: "Sequence[str]") -> dict[str, str]:
    """The variables that carry a launch to this program. tmux's own command line holds only 16 kB."""
    wanted = {name: os.environ[name] for name in _TERMINAL_NAMES if name in os.environ}
    if name := _NAMED_BY_TERM.get(os.environ.get("TERM", "")):
        wanted.setdefault("TERM_PROGRAM", name)
    if kind == "claude" and has_true_colour():  # under tmux it would keep to 256 colours
        wanted["CLAUDE_CODE_TMUX_TRUECOLOR"] = os.environ.get("CLAUDE_CODE_TMUX_TRUECOLOR", "1")
    words = {f"{_PREFIX}{index}": word for index, word in enumerate(command)}
    return {**words, f"{_PREFIX}TERMS": json.dumps([len(command), wanted])}


def main() -> None:
    handed = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(_PREFIX)}
    count, wanted = json.loads(handed[f"{_PREFIX}TERMS"])
    command = [handed[f"{_PREFIX}{index}"] for index in range(count)]
    status = _run_as_job(command, {**os.environ, **wanted})
    _close_window(status)


def become(command: "Sequence[str]", environment: dict[str, str]) -> "NoReturn":
    """Replaces this process. Raises OSError."""
    for number in _IGNORED_HERE:
        signal.signal(number, signal.SIG_DFL)  # exec would pass on that Python ignores them
    os.execvpe(command[0], list(command), environment)


def exit_status(code: int) -> int:
    """As a shell gives it: 128 and the signal's number for a program that was killed."""
    return code if code >= 0 else 128 - code


def is_awaited_by_a_run(status: int) -> bool:
    """Whether the agent crashed during an autopilot run, which the monitor may be holding to restart it."""
    if status == 0:
        return False
    from sessionwatch.config.settings import load_settings
    from sessionwatch.monitor.monitor import Monitor
    from sessionwatch.monitor.owner_file import run_status
    from sessionwatch.tasks.locate import Scope

    return run_status(Monitor(Scope(pid=os.getpid()), load_settings()).snapshot(time.time())) is not None


def ending_file(socket: str) -> str:
    """It lies in tmux's private folder, and only until the waiting command has read it."""
    return f"{socket}.ending"


def remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _run_as_job(command: list[str], environment: dict[str, str]) -> int:
    """In a process group that has the terminal, so that Ctrl+C reaches the agent alone."""
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    if (pid := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            os.tcsetpgrp(0, os.getpid())
            become(command, environment)
        except OSError as error:
            os.write(2, f"{command[0]}: {error.strerror}\n".encode(errors="replace"))
        finally:
            os._exit(NOT_STARTED)
    # Ctrl+Z would leave it stopped with no shell in which to type `fg`.
    while os.WIFSTOPPED(status := os.waitpid(pid, os.WUNTRACED)[1]):
        os.killpg(pid, signal.SIGCONT)
    return exit_status(os.waitstatus_to_exitcode(status))


def _close_window(status: int) -> None:
    from sessionwatch.system import tmux

    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    pane, socket = os.environ["TMUX_PANE"], os.environ["TMUX"].rsplit(",", 2)[0]
    with contextlib.suppress(tmux.TmuxError, OSError):
        # Once tmux has this title, it has also drawn all that the agent wrote before it.
        os.write(1, f"\x1b]2;{_MARK}\x07".encode())
        deadline = time.monotonic() + tmux.TIMEOUT
        while tmux.look(pane)[0].title != _MARK and time.monotonic() < deadline:
            time.sleep(0.01)
        lines = tmux.run("capture-pane", "-p", "-e", "-J", "-S", f"-{KEPT_LINES}", "-t", pane)
        if tmux.list_clients():
            with open(ending_file(socket), "w") as file:
                json.dump({"status": status, "lines": lines}, file)
    if is_awaited_by_a_run(status):
        return
    with contextlib.suppress(tmux.TmuxError):
        # A session that the agent started, as for a dev server, lives on.
        is_last = len(tmux.run("list-sessions").splitlines()) == 1
        tmux.run("kill-session", "-t", pane)
        if is_last:
            remove(socket)


if __name__ == "__main__":
    main()
