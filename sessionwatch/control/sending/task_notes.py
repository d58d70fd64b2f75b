"""Notes about a task: their words, and the store that keeps them until there is an agent or a run."""

import contextlib
import os
from pathlib import Path

from sessionwatch.bridge import store
from sessionwatch.control.request import Request
from sessionwatch.core.actions import Action
from sessionwatch.core.ledger import identities
from sessionwatch.core.message import Message, Refusal, cannot_write, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.steering import Steer
from sessionwatch.core.tasks import Task
from sessionwatch.journal.file import project_key
from sessionwatch.protocols.marking import task_reference
from sessionwatch.system.locks import alone_in


def task_of(request: Request, snapshot: Snapshot) -> tuple[Document, Task]:
    """The unfinished task that a request is about. Raises Refusal if the list has none."""
    work = snapshot.progress.work
    task = identities(work.tasks).get(request.task or 0) if work else None
    if work is None or task is None:
        raise Refusal(msg("that task is no longer in the list"))
    if task.state.finished:
        raise Refusal(msg("{task} is already finished", task=task.label))
    return work, task


def task_note(request: Request, text: str, snapshot: Snapshot) -> Message:
    """What the agent is told. A task is named by its id or line, since a repository chooses its title."""
    if request.steer is Steer.ADD:
        return msg(
            "Add this as an open task to the task list, in the list's own style. "
            "Do not start on it now: “{text}”",
            text=text,
        )
    task = task_reference(*task_of(request, snapshot))
    if request.steer is Steer.NEXT:
        return msg("Do task {task} next.", task=task)
    return msg(
        "This answers the question on task {task}. Replace the question with `Answer: ...`, and mark "
        "the task open again. Do not start on it now. The answer: “{text}”",
        task=task,
        text=text,
    )


class KeptRequests:
    """A project's notes about tasks that nobody could take yet. Each is taken once, by one process."""

    def __init__(self, project: Path) -> None:
        self._path = store.state_file("notes", f"kept-{project_key(project)}")

    def keep(self, request: Request) -> None:
        """Raises Refusal when the state folder cannot be written."""
        row = {"steer": request.steer, "task": request.task, "text": request.text}
        try:
            with alone_in(os.path.dirname(self._path)):
                rows = store.tables(store.load(self._path).get("kept"))
                store.save(self._path, {"kept": [*rows, row | {"is_from_agent": request.is_from_agent}]})
        except OSError as error:
            raise Refusal(cannot_write(self._path, error.strerror)) from None

    def take(self, *, has_run: bool) -> Request | None:
        """The oldest that can be acted on now. Only a run can skip a task."""
        if not os.path.exists(self._path):
            return None
        wanted = [it for it in Steer if has_run or it is not Steer.SKIP]
        with contextlib.suppress(OSError), alone_in(os.path.dirname(self._path)):
            rows = store.tables(store.load(self._path).get("kept"))
            if row := next((it for it in rows if it.get("steer") in wanted), None):
                rows.remove(row)
                store.save(self._path, {"kept": rows}) if rows else os.unlink(self._path)
                return Request(
                    Action.NOTE,
                    store.string(row.get("text")),
                    steer=Steer(row["steer"]),
                    task=int(store.number(row.get("task")) or 0),
                    is_from_agent=row.get("is_from_agent") is True,
                )
        return None
