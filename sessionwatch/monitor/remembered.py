"""What the state folder keeps about a project's lists. Every reader of the project follows it."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sessionwatch.bridge import store
from sessionwatch.bridge.store import number, path_string, table
from sessionwatch.core.choice import Remembered
from sessionwatch.core.message import Refusal, cannot_write, msg
from sessionwatch.core.progress import FoundList
from sessionwatch.journal.file import project_key
from sessionwatch.protocols.files.project import is_inside
from sessionwatch.protocols.formats.sentences import is_ordinary_path


def state_files(project: Path) -> tuple[str, str]:
    """The user's choices and the agents' writes, apart, so that a monitor never overwrites a choice."""
    key = project_key(Path(os.path.realpath(project)))
    return store.state_file("lists", key), store.state_file("written", key)


def recall(project: Path) -> Remembered:
    chosen, written = map(store.load, state_files(project))
    writes = {pane: table(write) for pane, write in table(written.get("lists")).items()}
    save_file = path_string(chosen.get("save_file"))
    return Remembered(
        {pane: key for pane, value in table(chosen.get("picked")).items() if (key := path_string(value))},
        {pane: (path_string(it.get("key")), number(it.get("at")) or 0.0) for pane, it in writes.items()},
        save_file if is_ordinary_path(save_file) else None,
    )


def remember_list(project: Path, found: FoundList | None) -> None:
    """None forgets the user's picks."""
    _choose(project, picked={**recall(project).picked, found.pane: found.key} if found else {})


def remember_save_file(project: Path, name: str) -> str:
    """Returns the name as a save will type it."""
    path = Path(os.path.abspath(project / os.path.expanduser(path_string(name.strip()))))
    if not (path.is_relative_to(project) and is_inside(path, project)):
        raise Refusal(msg("{file} is outside the project", file=name))
    if os.path.isdir(path):
        raise Refusal(msg("Name a file, such as PLAN.md, and not a folder"))
    relative = str(path.relative_to(project))
    if not is_ordinary_path(relative):
        raise Refusal(msg("A file's name may have up to 56 letters, digits, dots, slashes, _ and -"))
    if path.suffix.lower() != ".md":
        raise Refusal(msg("Progress is saved as Markdown, so the name must end in .md"))
    _choose(project, save_file=relative)
    return relative


def remember_writes(project: Path, written: Mapping[str, tuple[str, float]]) -> None:
    """Without a state folder, a write still counts for as long as the monitor runs."""
    lists = {pane: {"key": key, "at": at} for pane, (key, at) in written.items()}
    with contextlib.suppress(OSError):
        store.save(state_files(project)[1], {"lists": lists})


def _choose(project: Path, **changes: Any) -> None:
    path = state_files(project)[0]
    try:
        store.save(path, store.load(path) | changes)
    except OSError as error:
        raise Refusal(cannot_write(path, error.strerror)) from None
