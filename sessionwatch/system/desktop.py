"""The user's own programs: notifications, the clipboard and the editor."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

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
