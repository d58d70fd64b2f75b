"""The state folder, which is private, versioned and pruned, and guards for reading JSON from outside.

A release that changes a stored format moves to a new version folder, so two releases never overwrite each
other's files. The status line imports this, so it imports only json, os and time.
"""

import json
import os
import time

TYPE_CHECKING = False  # importing typing would cost the status line a fifth of its time
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
MAX_FILES = 600
MAX_AGE = 30 * 86400
MAX_BYTES = 1 << 20
_NAME_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")
# What our programs say on native Windows. It is in both languages, since no settings are read there.
NEEDS_WSL = """sessionwatch does not run on native Windows: it needs WSL.
Run `wsl --install`, then install and run both sessionwatch and your agent inside WSL.
sessionwatch 不能直接在 Windows 上运行：请在 WSL 中安装并运行它和你的 agent。"""


def state_root() -> str:
    base = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.local/state"), "sessionwatch")


def state_folder(kind: str) -> str:
    return os.path.join(state_root(), f"v{FORMAT}", kind)


def state_file(kind: str, name: str, suffix: str = ".json") -> str:
    """Names come from payloads, so they are kept from naming a path."""
    safe = "".join(character if character in _NAME_CHARACTERS else "_" for character in name[:120])
    return os.path.join(state_folder(kind), safe + suffix)


def make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        os.makedirs(state_root(), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)


def table(value: object) -> "dict[str, Any]":
    """JSON from outside can hold anything where an object belongs."""
    return value if isinstance(value, dict) else {}


def tables(value: object) -> "list[dict[str, Any]]":
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def number(value: object) -> float | None:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15:
        return value
    return None


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def path_string(value: object) -> str:
    """Empty unless the system can take it as a path."""
    try:
        return "" if b"\0" in os.fsencode(string(value)) else string(value)
    except UnicodeError:
        return ""


def read_json(path: "str | os.PathLike[str]") -> "dict[str, Any]":
    """Empty for a file that is missing, torn, oversized or special."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            return table(json.loads(file.read(size))) if 0 < size <= MAX_BYTES else {}
    except (OSError, ValueError, RecursionError):
        return {}


def load(path: str) -> "dict[str, Any]":
    stored = read_json(path)
    return stored if stored.get("format") == FORMAT else {}


def save(path: str, content: "dict[str, Any]") -> None:
    """Atomic. Raises OSError when the folder is full or read-only."""
    folder = os.path.dirname(path)
    make_folder(folder)
    if not os.path.exists(path):
        prune(folder)
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(json.dumps({**content, "format": FORMAT}).encode())
        os.replace(temporary, path)
    except OSError:
        _remove(temporary)
        raise


def files_by_age(folder: str) -> list[tuple[float, str]]:
    """Modification times and paths, newest first."""
    found = []
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    for name in names:
        path = f"{folder}/{name}"
        try:
            found.append((os.stat(path).st_mtime, path))
        except OSError:
            continue
    return sorted(found, reverse=True)


def prune(folder: str) -> None:
    now = time.time()
    # Notes and picked lists are the user's own words and choices, so age alone never removes them.
    max_age = float("inf") if folder in (state_folder("notes"), state_folder("lists")) else MAX_AGE
    for rank, (modified, path) in enumerate(files_by_age(folder)):
        if rank >= MAX_FILES or now - modified > (60 if path.endswith(".tmp") else max_age):
            _remove(path)


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return


def is_full() -> bool:
    """Whether the state folder's disk has no room for another file."""
    try:
        disk = os.statvfs(state_root())
    except OSError:
        return False
    return bool((disk.f_blocks and not disk.f_bavail) or (disk.f_files and not disk.f_favail))
