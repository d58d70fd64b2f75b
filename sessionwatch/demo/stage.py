"""Sets the demo up in a scratch home and a private tmux server, and clears it all away again."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from sessionwatch.agents.claude.setup import apply_change, plan_change
from sessionwatch.config.values import say
from sessionwatch.demo import sample
from sessionwatch.demo.code import write_stubs
from sessionwatch.model.text import Refusal, msg

MONITOR_WIDTH = 44
_KEPT = ("PATH", "TERM", "TERMINFO", "COLORTERM", "NO_COLOR", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "EDITOR")
_HANGUPS = (signal.SIGHUP, signal.SIGTERM)
_TMUX_OPTIONS = {"status": "off", "mouse": "on", "escape-time": "10", "default-shell": "/bin/sh"}


def prepare(home: Path, language: str) -> tuple[Path, dict[str, str]]:
    """The sample project, and an environment that knows nothing of the user's."""
    environment = {name: os.environ[name] for name in _KEPT if name in os.environ}
    environment |= {"HOME": str(home), "CLAUDE_CONFIG_DIR": str(home / ".claude"), "TMUX_TMPDIR": str(home)}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path[1:]))  # a --user install lives in HOME
    project = home / "blog"
    sample.create(project, language)
    write_stubs(project)
    apply_change(plan_change(home / ".claude"))
    config = home / ".config/sessionwatch/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text("record_turns = true\n")
    (home / ".gitconfig").write_text("[user]\nname = demo\nemail = demo@example.com\n")
    sample.commit(project, "Add the article list API", environment)
    return project, environment


def run_demo(language: str, monitor_flags: list[str]) -> None:
    for hangup in _HANGUPS:
        signal.signal(hangup, lambda *_: sys.exit(1))
    home = Path(tempfile.mkdtemp(prefix="sessionwatch-demo-")).resolve()
    tmux = ["tmux", "-u", "-f", os.devnull, "-S", str(home / "tmux")]
    started: list[psutil.Process] = []
    try:
        project, environment = prepare(home, language)
        commands = _commands(monitor_flags)
        opened = subprocess.run(
            [*tmux, *commands], cwd=project, env=environment, capture_output=True, text=True
        )
        if opened.returncode:
            raise Refusal(msg("tmux: {reason}", reason=opened.stderr))
        server, monitor = opened.stdout.split()
        with contextlib.suppress(psutil.Error):
            started = psutil.Process(int(server)).children(recursive=True)
        threading.Thread(target=_open_the_report, args=(tmux, monitor, language), daemon=True).start()
        # Even if we are killed, the server then ends with the terminal.
        attach = ("attach", ";", "set", "destroy-unattached", "on")
        subprocess.run([*tmux, *attach], env=environment, stdout=subprocess.DEVNULL, check=False)
    finally:
        for hangup in _HANGUPS:
            signal.signal(hangup, signal.SIG_IGN)  # a closing terminal can send a second
        subprocess.run([*tmux, "kill-server"], capture_output=True, check=False)
        psutil.wait_procs(started, timeout=2)  # or they would write into the folder as it goes
        shutil.rmtree(home, ignore_errors=True)


def _open_the_report(tmux: list[str], monitor: str, language: str) -> None:
    """Presses `R` once, when the monitor says that the first night has ended."""
    ended = say(msg("Autopilot ended: {reason}", reason=""), language).strip()
    while True:
        time.sleep(1)
        screen = subprocess.run(
            [*tmux, "capture-pane", "-p", "-t", monitor], capture_output=True, check=False
        )
        if screen.returncode or ended.encode() in screen.stdout:
            subprocess.run([*tmux, "send-keys", "-t", monitor, "R"], capture_output=True, check=False)
            return


def _commands(monitor_flags: list[str]) -> list[str]:
    columns, rows = os.get_terminal_size()
    python = (sys.executable, "-P", "-m")
    monitor = shlex.join([*python, "sessionwatch", *monitor_flags])
    beside = ("-h", "-l", str(MONITOR_WIDTH)) if columns >= 76 else ("-v", "-l", "60%")
    commands = [
        *(("set", "-g", option, value) for option, value in _TMUX_OPTIONS.items()),
        (
            "new-session",
            "-d",
            "-x",
            str(columns),
            "-y",
            str(rows),
            *python,
            "sessionwatch.demo.agent",
            "--lifelike",
            "auto on",
            "start",
        ),
        ("split-window", *beside, f"{monitor} || read key; tmux detach-client -s :"),
        ("display", "-p", "#{pid} #{pane_id}"),
    ]
    return ["start-server", *(word for command in commands for word in (";", *command))]
