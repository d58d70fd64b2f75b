"""Finding a Codex process's rollout. A daemon holds the file, so nothing links the two directly."""

import os
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge.store import files_by_age, path_string, string, table
from sessionwatch.system.lines import MAX_LINE, parse, whole_lines

DAYS_SEARCHED = 60
_INDEX_TAIL = 256 << 10


class Rollout(NamedTuple):
    path: Path
    id: str
    folder: str
    is_users: bool
    """Not a subagent's, an editor's or `codex exec`'s."""


def codex_home() -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")))


def hints(home: Path, now: float) -> frozenset[Path]:
    """One of these changes when a conversation begins, is named or gets a prompt."""
    today = time.strftime("sessions/%Y/%m/%d", time.localtime(now))
    names = (today, "history.jsonl", "session_index.jsonl", "tui-thread-reference-capabilities")
    return frozenset(home / name for name in names)


def recent_rollouts(home: Path, since: float = 0) -> Iterator[Rollout]:
    """Most recently written first. A resumed conversation stays in the folder of its first day."""
    days = islice(_folders(str(home / "sessions"), depth=3), DAYS_SEARCHED)
    for modified, path in sorted((file for day in days for file in files_by_age(day)), reverse=True):
        if modified >= since and path.endswith(".jsonl"):
            try:
                yield _read_header(path)
            except (OSError, ValueError):
                continue


def _folders(parent: str, depth: int) -> Iterator[str]:
    if not depth:
        yield parent
    elif os.path.isdir(parent) and os.access(parent, os.R_OK):
        for name in sorted(filter(str.isdigit, os.listdir(parent)), reverse=True):
            yield from _folders(f"{parent}/{name}", depth - 1)


@lru_cache(maxsize=1024)
def _read_header(path: str) -> Rollout:
    """Raises for a header that is not there yet, so that this is not cached."""
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        meta = table(parse(file.readline(MAX_LINE)).get("payload"))
    if not meta:
        raise ValueError(path)
    is_users = (
        meta.get("thread_source") in (None, "user")
        and meta.get("originator") in (None, "codex-tui", "codex_cli_rs")
        and not isinstance(meta.get("source"), dict)
    )
    return Rollout(Path(path), string(meta.get("id")), path_string(meta.get("cwd")), is_users)


def thread_names(home: Path) -> dict[str, str]:
    try:
        with open(home / "session_index.jsonl", "rb") as file:
            size = os.fstat(file.fileno()).st_size
            entries = [parse(line) for _, line in whole_lines(file, max(size - _INDEX_TAIL, 0), size)]
    except OSError:
        return {}
    return {string(entry.get("id")): string(entry.get("thread_name")) for entry in entries}


def match_rollout(
    candidates: Sequence[Rollout], names: dict[str, str], title: str, folder: Path, *, has_rival: bool
) -> Rollout | None:
    """The pane's title is `thread name | folder`. With a rival in the folder, only a name proves a match."""
    parts = [
        part.strip() for part in title.lstrip("".join(map(chr, range(0x2800, 0x2900))) + " ").split(" | ")
    ]
    named = [it for it in candidates if any(_shortens(part, names.get(it.id, "")) for part in parts[:-1])]
    if has_rival:
        return named[0] if len(named) == 1 else None
    if named:
        return named[0]
    newest = candidates[0] if candidates else None
    is_unnamed_thread = len(parts) == 1 and _shortens(parts[0], folder.name)
    return None if newest and names.get(newest.id) and is_unnamed_thread else newest


def _shortens(shown: str, name: str) -> bool:
    cut = shown.removesuffix("...").removesuffix("…")
    return bool(cut) and (name == shown or (cut != shown and name.startswith(cut)))
