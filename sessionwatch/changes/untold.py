"""What the agent has still to be told about undos and redos, before it next works.

An agent that does not know would edit from memory, or do the undone work again. The news waits in a file,
and the first to reach the agent takes it: a prompt of ours, the mod or the prompt hook. The last two read
only the file's `project` and `words`. For a client that has neither, an open monitor sends a note at once.
"""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from sessionwatch.changes.kept import KeptRequests
from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import say
from sessionwatch.journal.file import project_key
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.text import Message, Refusal, msg, typeable
from sessionwatch.state import load, save, state_file, string, tables

MOST_NAMED = 4
NEWS_ID = "n_news0:"
"""Begins the note that is sent only to carry the news. Its turn is not one of the user's."""


def add_untold(
    project: Path, names: Iterable[tuple[int, str]], *, is_undone: bool, is_shelf: bool = False
) -> None:
    """`names` are each task's key, with an id that is safe to type, or its line, or nothing.

    An undo and a redo of which the agent has heard neither cancel out. Work that comes off the shelf is no
    news, since the run's next prompt tells of it.
    """
    for key, name in names:
        if is_shelf and not is_undone:
            _save(project, [it for it in _load(project) if it.get("key") != key])
        else:
            _add(project, {"key": key, "name": name, "is_undone": is_undone, "is_shelf": is_shelf})


def add_untold_turn(project: Path, number: int, prompt: str, *, is_undone: bool) -> None:
    """The agent knows no turn by its number, so it is reminded of the prompt's first words."""
    _add(project, {"turn": number, "name": f"“{typeable(prompt)}”", "is_undone": is_undone})


def untold(project: Path) -> tuple[Message, ...]:
    """A few sentences. They hold no title, since a cloned repository chooses those."""
    return _sentences(_load(project))


def mark_told(project: Path, sentences: Collection[Message]) -> None:
    """`sentences` are from `untold`. What has happened since they were made stays untold."""
    if sentences and (rows := _load(project)):
        _save(project, [it for it in rows if _sentence(it, rows) not in sentences])


def words_for(news: Iterable[Message], language: str) -> str:
    """Empty if there is no news."""
    sentences = " ".join(say(it, language) for it in news)
    return sentences and say(msg("From sessionwatch: {news}", news=sentences), language)


def untold_file(project: Path) -> str:
    return state_file("untold", project_key(project))


def _add(project: Path, row: dict[str, Any]) -> None:
    rows = _load(project)
    same = [it for it in rows if (it.get("key"), it.get("turn")) == (row.get("key"), row.get("turn"))]
    is_cancelled_out = any(it.get("is_undone") != row["is_undone"] for it in same)
    _save(project, [it for it in rows if it not in same] + ([] if is_cancelled_out else [row]))
    if not row.get("is_shelf"):
        with contextlib.suppress(Refusal):  # then it goes with our next prompt
            KeptRequests(project).keep(Request(Action.NOTE, steer=Steer.NEWS))


def _sentences(rows: list[dict[str, Any]]) -> tuple[Message, ...]:
    return tuple(dict.fromkeys(_sentence(row, rows) for row in rows))


def _sentence(row: dict[str, Any], rows: list[dict[str, Any]]) -> Message:
    """The one that tells of this row, and of all the others of its sort."""
    is_turn, is_shelf, is_undone = _sort_of(row)
    names = [string(it.get("name")) or "?" for it in rows if _sort_of(it) == _sort_of(row)]
    listed = ", ".join(names[:MOST_NAMED] + ["..."] * (len(names) > MOST_NAMED))
    if is_shelf:
        return msg(
            "The unfinished work on task {tasks} was taken out of the files and is kept for later. "
            "Do not restore or redo it now.",
            tasks=listed,
        )
    if is_turn and is_undone:
        return msg(
            "The user undid the file changes that you made for these prompts: {prompts}. Reread a file "
            "before you edit it, and do not make those changes again unless asked.",
            prompts=listed,
        )
    if is_turn:
        return msg("The user brought back the undone changes for these prompts: {prompts}.", prompts=listed)
    if is_undone:
        return msg("The user undid the work on these tasks, so reread the files: {tasks}.", tasks=listed)
    return msg("The user brought back the undone work on these tasks: {tasks}.", tasks=listed)


def _sort_of(row: dict[str, Any]) -> tuple[bool, bool, bool]:
    return "turn" in row, bool(row.get("is_shelf")), bool(row.get("is_undone"))


def _load(project: Path) -> list[dict[str, Any]]:
    return tables(load(untold_file(project)).get("tasks"))


def _save(project: Path, rows: list[dict[str, Any]]) -> None:
    with contextlib.suppress(OSError):  # the agent can still read the files
        if rows:
            words = words_for(_sentences(rows), load_settings().language)
            save(untold_file(project), {"tasks": rows, "project": str(project), "words": words})
        else:
            os.unlink(untold_file(project))
