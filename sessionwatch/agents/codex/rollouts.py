"""Codex's folder: a rollout for each thread, as it calls a conversation, and the lists beside them."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.state import files_by_age, number, path_string, string, table
from sessionwatch.system.files import MAX_LINE, open_to_read, parse, whole_lines

DAYS_SEARCHED = 60
LOCKS = "thread-writer-locks"
"""Holds `<id>.lock` for each loaded thread, written anew when it is resumed."""
TERMINAL_MARKS = "tui-thread-reference-capabilities"
"""Holds `<id>` for each thread that a terminal has opened."""
COMMANDS_USED = "slash_command_usage.json"
"""Written at every slash command."""
_INDEX_TAIL = 256 << 10
_DAY = 86_400


class Rollout(NamedTuple):
    path: Path
    id: str
    folder: str
    is_users: bool
    """Not a subagent's, an editor's or `codex exec`'s."""
    is_main: bool = True
    """Not a subagent's or a side chat's. A terminal can resume it, whoever began it."""
    forked_from: tuple[str, int] | None = None
    """After a fork or a rewind: the id that ends the name of the rollout that it goes on from, and how
    many bytes of that one it takes."""


def codex_home() -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")))


def hints(home: Path, now: float) -> frozenset[Path]:
    """One of these changes when a conversation begins, is resumed, is named or gets a prompt."""
    today = time.strftime("sessions/%Y/%m/%d", time.localtime(now))
    names = (today, "history.jsonl", "session_index.jsonl", TERMINAL_MARKS, LOCKS)
    return frozenset(home / name for name in names)


def size_of(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def modified_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def recent_rollouts(home: Path, since: float = 0) -> Iterator[Rollout]:
    """Most recently written first. A resumed conversation stays in the folder of its first day."""
    days = islice(_folders(str(home / "sessions"), depth=3), DAYS_SEARCHED)
    for modified, path in sorted((file for day in days for file in files_by_age(day)), reverse=True):
        if modified >= since and path.endswith(".jsonl"):
            try:
                yield _read_header(path)
            except (OSError, ValueError):
                continue


def find_rollout(home: Path, thread: str) -> Rollout | None:
    """The file that a thread writes now. None until its first prompt."""
    return _header_of(thread_files(home, thread)[-1:])


def find_base(home: Path, last_id: str) -> Rollout | None:
    """The file that a `forked_from` names."""
    paths = (path for day in _days_of_birth(home, last_id) for path in _rollouts_in(day))
    return _header_of([path for path in paths if path.endswith(f"{last_id}.jsonl")])


def thread_files(home: Path, thread: str) -> list[str]:
    """Oldest first. Each rewind begins a file named `...<thread>_<new id>.jsonl`, on any later day."""
    if not (born := _days_of_birth(home, thread)):
        return []
    days = islice(_folders(str(home / "sessions"), depth=3), DAYS_SEARCHED)
    folders = {*born, *takewhile(lambda day: day > born[0], days)}
    paths = (path for day in folders for path in _rollouts_in(day) if thread in os.path.basename(path))
    return sorted(paths, key=lambda path: os.path.basename(path).partition(f"{thread}_")[2])


def _days_of_birth(home: Path, name: str) -> list[str]:
    """An id begins with its time of birth, which leads to its day's folder in any time zone."""
    try:
        born_at = int(name.replace("-", "")[:12], 16) / 1000
        days = [time.strftime("%Y/%m/%d", time.gmtime(born_at + shift)) for shift in (-_DAY, 0, _DAY)]
    except (OSError, ValueError, OverflowError):
        return []
    return [f"{home}/sessions/{day}" for day in days]


def _rollouts_in(day: str) -> list[str]:
    try:
        return [f"{day}/{name}" for name in os.listdir(day) if name.endswith(".jsonl")]
    except OSError:
        return []


def _header_of(paths: Sequence[str]) -> Rollout | None:
    try:
        return _read_header(paths[0]) if paths else None
    except (OSError, ValueError):
        return None


def _folders(parent: str, depth: int) -> Iterator[str]:
    if not depth:
        yield parent
    elif os.path.isdir(parent) and os.access(parent, os.R_OK):
        for name in sorted(filter(str.isdigit, os.listdir(parent)), reverse=True):
            yield from _folders(f"{parent}/{name}", depth - 1)


@lru_cache(maxsize=1024)
def _read_header(path: str) -> Rollout:
    """Raises for a header that is not there yet, so that this is not cached."""
    with open_to_read(path) as file:
        meta = table(parse(file.readline(MAX_LINE)).get("payload"))
    if not meta:
        raise ValueError(path)
    is_main = meta.get("thread_source") in (None, "user") and not isinstance(meta.get("source"), dict)
    is_users = is_main and meta.get("originator") in (None, "codex-tui", "codex_cli_rs")
    base = table(meta.get("history_base"))
    taken = int(number(base.get("end_byte_offset")) or 0)
    forked_from = (string(base.get("thread_id")), taken) if taken > 0 else None
    folder = path_string(meta.get("cwd"))
    return Rollout(Path(path), string(meta.get("id")), folder, is_users, is_main, forked_from)


def thread_names(home: Path) -> dict[str, str]:
    entries = _last_entries(home / "session_index.jsonl")
    return {string(entry.get("id")): string(entry.get("thread_name")) for entry in entries}


def prompt_times(home: Path) -> dict[str, float]:
    """When each thread was last typed into."""
    entries = _last_entries(home / "history.jsonl")
    return {string(entry.get("session_id")): number(entry.get("ts")) or 0 for entry in entries}


def _last_entries(path: Path) -> list[dict[str, Any]]:
    try:
        with open_to_read(path) as file:
            size = os.fstat(file.fileno()).st_size
            return [parse(line) for _, line in whole_lines(file, max(size - _INDEX_TAIL, 0), size)]
    except OSError:
        return []


def title_parts(title: str) -> list[str]:
    """Without the spinner."""
    return [part.strip() for part in re.sub("[\u2800-\u28ff]", "", title).split(" | ")]


def match_rollout(
    candidates: Sequence[Rollout], names: dict[str, str], title: str, folder: Path, *, has_rival: bool
) -> Rollout | None:
    """For a client that keeps no locks, by its title alone: `thread name | project`.

    With a rival in the folder, only a name proves a match.
    """
    parts = title_parts(title)
    named = [it for it in candidates if any(shortens(part, names.get(it.id, "")) for part in parts[:-1])]
    if has_rival:
        return named[0] if len(named) == 1 else None
    if named:
        return named[0]
    newest = candidates[0] if candidates else None
    is_unnamed_thread = len(parts) == 1 and any(
        shortens(parts[0], it.name) for it in (folder, *folder.parents)
    )
    return None if newest and names.get(newest.id) and is_unnamed_thread else newest


def shortens(shown: str, name: str) -> bool:
    cut = shown.removesuffix("...").removesuffix("…")
    return bool(cut) and (name == shown or (cut != shown and name.startswith(cut)))
