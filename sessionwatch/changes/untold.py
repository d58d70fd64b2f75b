"""What the agent has still to be told about undos and redos, before it next works.

An agent that does not know would edit from memory, or do the undone work again. The news waits in a file,
and the first to reach the agent takes it: a prompt of ours, the mod or the prompt hook. For a client that has
neither, an open monitor sends a note at once. The news of a turn waits for the agent whose turn it was, for
as long as that is running.
"""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.changes.kept import KeptRequests
from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import say
from sessionwatch.journal.file import project_key
from sessionwatch.journal.turns import turns_of
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg, typeable
from sessionwatch.state import load, save, state_file, string, tables

MOST_NAMED = 4
NEWS_ID = "n_news0:"
"""Begins the note that is sent only to carry the news. Its turn is not one of the user's."""


class Listener(NamedTuple):
    """The agent that is about to work, as far as it is known."""

    name: str | None = None
    conversation: str | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Listener":
        return cls(snapshot.agent.name if snapshot.agent else None, snapshot.session.id)


ANY_AGENT = Listener()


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
    row = {"turn": number, "name": f"“{typeable(prompt)}”", "is_undone": is_undone}
    if turn := next((it for it in turns_of(project) if it.number == number), None):
        row |= {"agent": turn.agent, "conversation": turn.conversation}
    _add(project, row)


def untold(project: Path, listener: Listener = ANY_AGENT) -> tuple[Message, ...]:
    """A few sentences. They hold no title, since a cloned repository chooses those."""
    return _sentences([it for it in _load(project) if _is_for(it, listener)])


def mark_told(project: Path, sentences: Collection[Message], listener: Listener = ANY_AGENT) -> None:
    """`sentences` are from `untold`. What has happened since they were made stays untold."""
    if sentences and (rows := _load(project)):
        heard = [it for it in rows if _is_for(it, listener)]
        _save(project, [it for it in rows if it not in heard or _sentence(it, heard) not in sentences])


def take_news(project: Path, listener: Listener) -> str:
    """For the prompt hook: the words, which then count as told."""
    news = untold(project, listener)
    mark_told(project, news, listener)
    return words_for(news, load_settings().language)


def words_for(news: Iterable[Message], language: str) -> str:
    """Empty if there is no news."""
    sentences = " ".join(say(it, language) for it in news)
    return sentences and say(msg("From sessionwatch: {news}", news=sentences), language)


def untold_file(project: Path) -> str:
    return state_file("untold", project_key(project))


def _is_for(row: dict[str, Any], listener: Listener) -> bool:
    name, conversation = string(row.get("agent")), string(row.get("conversation"))
    if not name or listener == ANY_AGENT or name == listener.name or conversation == listener.conversation:
        return True
    from sessionwatch.system.processes import Process

    pid = name.rpartition("-")[2]
    return not (pid.isdecimal() and Process(int(pid)).is_alive())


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
            "The unfinished work on these tasks was taken out of the files and is kept for later: {tasks}. "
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
        return msg(
            "The user undid the work on these tasks: {tasks}. Reread a file before you edit it.", tasks=listed
        )
    return msg("The user brought back the undone work on these tasks: {tasks}.", tasks=listed)


def _sort_of(row: dict[str, Any]) -> tuple[bool, bool, bool]:
    return "turn" in row, bool(row.get("is_shelf")), bool(row.get("is_undone"))


def _load(project: Path) -> list[dict[str, Any]]:
    return tables(load(untold_file(project)).get("tasks"))


def _save(project: Path, rows: list[dict[str, Any]]) -> None:
    with contextlib.suppress(OSError):  # the agent can still read the files
        if rows:
            save(untold_file(project), {"tasks": rows, "project": str(project)})
        else:
            os.unlink(untold_file(project))
