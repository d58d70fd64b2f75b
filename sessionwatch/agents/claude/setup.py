"""Changing Claude Code's settings file so that nothing in it is lost."""

import contextlib
import difflib
import json
import os
import re
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.claude.settings import (
    ClaudeSettings,
    has_hooks,
    has_status_line,
    with_hooks,
    with_status_line,
    without_hooks,
    without_status_line,
)
from sessionwatch.agents.extras import SetupEdit
from sessionwatch.model.text import Message, Refusal, cannot_write, clean_block, msg
from sessionwatch.system.files import create_file, replace_file

_BOM = "\ufeff"


class SettingsEdit(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes | None

    @property
    def is_needed(self) -> bool:
        return self.before != self.after

    def diff(self) -> list[str]:
        old, new = (clean_block((side or b"").decode()).splitlines() for side in (self.before, self.after))
        return [
            line for line in list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:] if line[:2] != "@@"
        ]


@dataclass(frozen=True)
class _Numeral:
    """A number that Python would spell another way, such as 1e999 or 1.50."""

    text: str


def settings_path(home: Path) -> Path:
    return home / "settings.json"


def plan_change(home: Path, *, hooks: bool = False, undo: bool = False, adds: bool = True) -> SettingsEdit:
    """With `undo`, `hooks` means the hooks alone. Without `adds`, it only mends the lines that are there."""

    def change(settings: ClaudeSettings) -> ClaudeSettings:
        if undo:
            return without_hooks(settings if hooks else without_status_line(settings))
        changed = with_status_line(settings) if adds or has_status_line(settings) else settings
        return with_hooks(changed) if hooks or has_hooks(settings) else changed

    return plan_edit(settings_path(home), change)


def plan_edit(path: Path, change: Callable[[ClaudeSettings], ClaudeSettings]) -> SettingsEdit:
    """Raises Refusal for a file that could not be written back without loss."""
    before = read_file(path)
    settings = parse_settings(path, before)
    changed = change(settings)
    return SettingsEdit(path, before, before if changed == settings else _in_style_of(before or b"", changed))


def as_setup_edits(change: SettingsEdit, next_step: Message | None = None) -> list[SetupEdit]:
    if not change.is_needed:
        return []
    title = msg("Changes to {file}:", file=change.path)
    return [SetupEdit(title, change.diff(), lambda: list(filter(None, [apply_change(change)])), next_step)]


def apply_change(change: SettingsEdit) -> Path | None:
    """Returns the backup, if there was a file to back up."""
    if read_file(change.path) != change.before:
        raise Refusal(msg("{file} changed meanwhile; nothing was written", file=change.path))
    try:
        change.path.parent.mkdir(parents=True, exist_ok=True)
        backup = None if change.before is None else back_up(change.path, change.before)
        replace_file(change.path, change.after or b"")
    except OSError as error:
        raise Refusal(cannot_write(change.path, error.strerror)) from None
    return backup


def read_settings(home: Path) -> ClaudeSettings:
    return parse_settings(settings_path(home), read_file(settings_path(home)))


def parse_settings(path: Path, content: bytes | None) -> ClaudeSettings:
    try:
        text = (content or b"").decode("utf-8-sig")
        settings = json.loads(
            (text.strip() and text) or "{}",
            object_pairs_hook=_without_repeats,
            parse_int=partial(_number, int),
            parse_float=partial(_number, float),
        )
        if not isinstance(settings, dict):
            raise ValueError("not a JSON object")
    except (ValueError, RecursionError) as error:
        raise Refusal(
            msg("cannot parse {file}, so it is left alone: {reason}", file=path, reason=error)
        ) from None
    return settings


def _number(convert: Callable[[str], float], text: str) -> float | _Numeral:
    with contextlib.suppress(ValueError):
        if repr(number := convert(text)) == text:
            return number
    return _Numeral(text)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Writing such an object back would drop one of the values."""
    seen: dict[str, object] = {}
    for key, value in pairs:
        if key in seen:
            raise ValueError(f"the key {key!r} appears twice")
        seen[key] = value
    return seen


def read_file(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise OSError(0, "not a regular file")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Refusal(msg("cannot read {file}: {reason}", file=path, reason=error.strerror)) from None


def _in_style_of(original: bytes, settings: ClaudeSettings) -> bytes:
    """The same indent, line ends and BOM, so that the diff shows our change alone."""
    old = original.decode()
    indent = re.search(r'\n([ \t]+)"', old)
    # The encoder cannot write raw text, so numerals pass through it as marked strings.
    mark = os.urandom(16).hex()
    text = json.dumps(
        settings, indent=indent[1] if indent else 2, ensure_ascii=False, default=lambda it: mark + it.text
    )
    text = re.sub(f'"{mark}([^"]*)"', r"\1", text)
    text += "" if old.strip() and not old.endswith("\n") else "\n"
    text = text.replace("\n", "\r\n") if "\r\n" in old else text
    return ((_BOM if old.startswith(_BOM) else "") + text).encode(errors="backslashreplace")


def back_up(path: Path, content: bytes) -> Path:
    """Keeps the content under a new, dated name beside `path`."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    names = (f"{path}.sessionwatch-{stamp}{f'-{number}' if number else ''}.bak" for number in count())
    backup = Path(next(name for name in names if not os.path.lexists(name)))
    create_file(backup, content, 0o600)
    return backup
