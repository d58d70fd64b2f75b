"""The user's machine: notifications, the clipboard, the editor, sleep, and the terminal's hang-up."""

import glob
import os
import queue
import shlex
import shutil
import subprocess
import sys
import threading
import time
from functools import cache
from pathlib import Path

ANSWERS_WITHIN = 3.0
"""How long a desktop may take to say whether it will stay awake."""
# `time.monotonic` stands still during sleep on both systems. On macOS, CLOCK_MONOTONIC does not.
if sys.platform == "linux":
    _CLOCK = time.CLOCK_BOOTTIME
else:
    _CLOCK = time.CLOCK_MONOTONIC

_CLIPBOARDS = (
    (["pbcopy"], "utf-8"),
    (["wl-copy"], "utf-8"),
    (["xclip", "-selection", "clipboard"], "utf-8"),
    # WSL. It would read UTF-8 in the console's code page. The PATH may leave Windows's folders out.
    (["clip.exe"], "utf-16-le"),
    (["/mnt/c/Windows/System32/clip.exe"], "utf-16-le"),
)
_MAC_NOTIFICATION = (
    "on run argv",
    'display notification (item 1 of argv) with title "sessionwatch"',
    "end run",
)
_LINE_AFTER_NAME = {
    "code": ["--goto"],
    "codium": ["--goto"],
    "cursor": ["--goto"],
    "subl": [],
    "zed": [],
    "hx": [],
}


def _run(command: list[str], stdin: bytes = b"") -> bool:
    quiet = subprocess.DEVNULL
    try:
        return not subprocess.run(command, input=stdin, stdout=quiet, stderr=quiet, timeout=2).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def notify(text: str) -> None:
    if shutil.which("osascript"):
        _run(["osascript", *(part for line in _MAC_NOTIFICATION for part in ("-e", line)), "--", text])
    else:
        # The summary is plain text, whereas a body would be read as markup.
        _run(["notify-send", "--app-name=sessionwatch", "--", text])


def copy(text: str) -> bool:
    """Puts the text on the clipboard with the first program that works. False if none does."""
    return any(_run(command, text.encode(encoding, "replace")) for command, encoding in _CLIPBOARDS)


def editor_command(path: Path, line: int) -> list[str]:
    """Raises ValueError for an `$EDITOR` with an unclosed quote."""
    editor = shlex.split(os.environ.get("EDITOR") or os.environ.get("VISUAL") or "") or ["vi"]
    flags = _LINE_AFTER_NAME.get(os.path.basename(editor[0]))
    place = [f"+{line}", str(path.absolute())] if flags is None else [*flags, f"{path.absolute()}:{line}"]
    return [*editor, *place]


class Awake:
    """Keeps the machine from going to sleep. The screen may still lock."""

    def __init__(self) -> None:
        self._released = threading.Event()

    def begin(self) -> bool:
        """False when this machine cannot be kept awake."""
        self.end()
        if "microsoft" in os.uname().release.lower():
            return False  # under WSL, Windows goes to sleep whatever Linux has been promised
        self._released = threading.Event()
        answer: queue.SimpleQueue[bool] = queue.SimpleQueue()
        # wakepy must be entered and left on one thread, and a desktop can be slow to answer it.
        threading.Thread(target=_hold, args=(answer, self._released), name="awake", daemon=True).start()
        try:
            return answer.get(timeout=ANSWERS_WITHIN)
        except queue.Empty:
            return False

    def end(self) -> None:
        self._released.set()


def _hold(answer: "queue.SimpleQueue[bool]", released: threading.Event) -> None:
    import logging

    logging.getLogger("wakepy").setLevel(logging.CRITICAL)
    try:
        from wakepy import keep

        with keep.running(on_fail="pass") as mode:
            answer.put(bool(mode.active))
            if mode.active:
                released.wait()
    except Exception:  # a traceback from this thread would be drawn over the screen
        answer.put(False)


@cache
def can_stay_awake() -> bool:
    """Tries it for a moment, which can take a few seconds the first time."""
    awake = Awake()
    is_held = awake.begin()
    awake.end()
    return is_held


@cache
def has_lid() -> bool:
    """Whether this is a laptop, which sleeps when it is closed even while it is kept awake."""
    if sys.platform != "darwin":
        return bool(glob.glob("/proc/acpi/button/lid/*") or glob.glob("/sys/class/power_supply/BAT*"))
    try:
        return (
            b"InternalBattery"
            in subprocess.run(["pmset", "-g", "batt"], capture_output=True, timeout=2).stdout
        )
    except (OSError, subprocess.TimeoutExpired):
        return False


def elapsed() -> float:
    """Seconds since the machine started, with sleep except under WSL. Setting the date does not move it."""
    return time.clock_gettime(_CLOCK)


def exit_on_hangup() -> None:
    """With SIGHUP ignored, Textual would spin on the dead terminal for ever."""

    def guard() -> None:
        while os.isatty(0):
            time.sleep(1)
        os._exit(129)

    threading.Thread(target=guard, name="hangup", daemon=True).start()
