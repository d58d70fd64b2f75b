"""What `sessionwatch` offers to a script."""

import json
import os
from pathlib import Path
from typing import Any

from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import say
from sessionwatch.model.actions import SENDABLE, Action
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.tasks.locate import Scope

Folder = str | os.PathLike[str] | None


def status(folder: Folder = None, *, pane: str | None = None) -> dict[str, Any]:
    """One reading, as `sessionwatch status --json` prints it."""
    from sessionwatch.monitor.status_json import read_once

    reading = read_once(_scope(folder, pane), load_settings())
    plain: dict[str, Any] = json.loads(json.dumps(reading))
    return plain


def send(
    action: Action | str,
    text: str = "",
    *,
    folder: Folder = None,
    pane: str | None = None,
    wait: float = 0,
    force: bool = False,
) -> str:
    """What `sessionwatch send` does. Returns the outcome in words, or raises Refusal with the reason."""
    from sessionwatch.control.asking import send_and_wait
    from sessionwatch.model.orders import Request

    if action not in SENDABLE:
        raise ValueError(f"{action!r} is not one of {', '.join(SENDABLE)}")
    if bool(text) != (action == Action.NOTE):
        raise ValueError(f"{action} takes no text" if text else "a note needs its text")
    settings = load_settings()
    request = Request(Action(action), text, is_forced=force and action != Action.CYCLE)
    return say(
        send_and_wait(Monitor(_scope(folder, pane), settings), settings, request, wait), settings.language
    )


def _scope(folder: Folder, pane: str | None) -> Scope:
    if folder is not None and not Path(folder).is_dir():
        raise NotADirectoryError(f"{os.fspath(folder)} is not a folder")
    return Scope(None if folder is None else Path(folder), pane)
