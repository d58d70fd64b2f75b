"""Notes about tasks that nobody could take yet. They wait here until there is an agent, or a run.

A repository's worktrees share one file. The `Controller` that watches an agent takes them, one at a time.
"""

import contextlib
import math
import os
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from sessionwatch import state
from sessionwatch.config.values import main_checkout
from sessionwatch.journal.file import project_key
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.text import Refusal, cannot_write
from sessionwatch.system.locks import alone_in

ABOUT_WORK = (Steer.REVISE, Steer.TAKE_OUT, Steer.REOPEN, Steer.DROP, Steer.NEWS)
"""These are about the files of one folder, so no other worktree's agent may take them."""
NEWS_LASTS = 60.0
"""Seconds. Later, a turn that nobody asked for would come as a surprise."""
TRIED_AGAIN_AFTER = 600.0
"""Seconds. A note that cannot be sent must not keep a run from its work."""


class KeptRequests:
    """The kept notes, as one project sees them. Each is taken once, by one process."""

    def __init__(self, project: Path) -> None:
        self._project, self._first = project, main_checkout(project)
        self._path = _file(self._first)

    def keep(self, request: Request, *, has_failed: bool = False) -> None:
        """Raises Refusal when the state folder cannot be written.

        One that `has_failed` waits for a run, since by day the user may just have stopped it.
        """
        row = {
            "steer": request.steer,
            "task": request.task,
            "turn": request.turn,
            "text": request.text,
            "is_from_agent": request.is_from_agent,
            "project": str(self._project),
            "until": time.time() + NEWS_LASTS if request.steer is Steer.NEWS else None,
            "needs_run": has_failed,
            "not_before": time.time() + TRIED_AGAIN_AFTER if has_failed and request.is_kept else 0,
        }
        try:
            with alone_in(os.path.dirname(self._path)):
                state.save(self._path, {"kept": [*_rows(self._path), row]})
        except OSError as error:
            raise Refusal(cannot_write(self._path, error.strerror)) from None

    def take(self, *, has_run: bool, has_news: bool = True) -> Request | None:
        """The oldest that can be acted on now. Without `has_news`, news of an undo is another agent's."""
        for path in filter(os.path.exists, self._files()):
            with contextlib.suppress(OSError), alone_in(os.path.dirname(path)):
                rows = _rows(path)
                due = (it for it in rows if self._is_ours(it) and _is_due(it, has_run))
                if row := next((it for it in due if has_news or it["steer"] != Steer.NEWS), None):
                    rows.remove(row)
                    _save(path, rows)
                    return _request(row)
                if not rows:
                    os.unlink(path)
        return None

    def withdraw(self, keys: Collection[int]) -> None:
        """After a redo, the agent must no longer be asked to open or cancel these tasks."""

        def is_outdated(row: Mapping[str, Any]) -> bool:
            return (
                self._is_ours(row) and row["steer"] in (Steer.REOPEN, Steer.DROP) and row.get("task") in keys
            )

        if any(map(is_outdated, _rows(self._path))):
            with contextlib.suppress(OSError), alone_in(os.path.dirname(self._path)):
                _save(self._path, [it for it in _rows(self._path) if not is_outdated(it)])

    def waiting(self, steer: Steer) -> frozenset[int]:
        """The keys of the tasks about which such a note has still to go."""
        requests = (_request(it) for path in self._files() for it in _rows(path) if self._is_ours(it))
        return frozenset(it.task for it in requests if it.steer is steer and it.task)

    def _files(self) -> list[str]:
        """Release 0.3 gave each worktree a file of its own."""
        return list(dict.fromkeys((_file(self._project), self._path)))

    def _is_ours(self, row: Mapping[str, Any]) -> bool:
        """A note from the first checkout, or from a worktree that has gone, is for any of them."""
        made_in = Path(state.path_string(row.get("project")) or self._first)
        if row.get("steer") not in list(Steer):
            return False
        is_for_any = made_in == self._first or not made_in.is_dir()
        return made_in == self._project or (is_for_any and row["steer"] not in ABOUT_WORK)


def note_files(project: Path) -> list[str]:
    """Where a project's notes are stored, sent or not."""
    return [state.state_file("notes", project_key(project)), *KeptRequests(project)._files()]


def _file(project: Path) -> str:
    return state.state_file("notes", f"kept-{project_key(project)}")


def _rows(path: str) -> list[dict[str, Any]]:
    rows = state.tables(state.load(path).get("kept"))
    return [it for it in rows if time.time() < (state.number(it.get("until")) or math.inf)]


def _save(path: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        state.save(path, {"kept": rows})
    else:
        os.unlink(path)


def _is_due(row: Mapping[str, Any], has_run: bool) -> bool:
    needs_run = row["steer"] == Steer.SKIP or row.get("needs_run") is True
    return (has_run or not needs_run) and time.time() >= (state.number(row.get("not_before")) or 0)


def _request(row: Mapping[str, Any]) -> Request:
    task, turn = (state.number(row.get(name)) for name in ("task", "turn"))
    return Request(
        Action.NOTE,
        state.string(row.get("text")),
        steer=Steer(row["steer"]),
        task=None if task is None else int(task),
        turn=None if turn is None else int(turn),
        is_from_agent=row.get("is_from_agent") is True,
        is_kept=True,
    )
