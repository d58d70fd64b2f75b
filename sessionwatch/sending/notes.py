"""Notes, also about tasks."""

import contextlib
import os
import random
import string
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sessionwatch import state as store
from sessionwatch.journal.file import project_key
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.agent import EventKind
from sessionwatch.model.orders import Request
from sessionwatch.model.progress import Document
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import identities
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import MAX_TYPED, Message, Refusal, cannot_write, msg, typeable
from sessionwatch.system.files import Signature, signature
from sessionwatch.system.locks import alone_in
from sessionwatch.tasks.workflows.marking import task_reference

# SEAM The notes sent in a project, kept across restarts.

MAX_NOTES = 200
MAX_NOTE = MAX_TYPED - len("n_xxxxx: ")


class NoteState(StrEnum):
    """How far a note has got: written down, seen in the transcript, or recorded in the plan as dealt with."""

    WAITING = "waiting"
    DELIVERED = "delivered"
    ACTED_ON = "acted-on"


_STATES = list(NoteState)


class Note(NamedTuple):
    """Free text for the agent. It is sent after its id, by which the agent can report what it did."""

    id: str
    text: str
    at: float
    state: NoteState = NoteState.WAITING
    result: str = ""

    @property
    def words(self) -> str:
        return f"{self.id}: {self.text}"


class Notes:
    """A project's notes. Each is stored before it is sent, so a failed send loses no words.

    Several processes may write at once, and none drops another's note.
    """

    def __init__(self, project: Path) -> None:
        self.project = project
        self._path = store.state_file("notes", project_key(project))
        self.all: tuple[Note, ...] = ()
        self.failure: Message | None = None
        self._signature: Signature = None
        self._merge()

    def write(self, text: str, now: float) -> Note:
        """A note that never arrived keeps its id when it is sent again."""
        text = typeable(text)
        unsent = (note for note in self.all if note.state is NoteState.WAITING and note.text == text)
        if note := next(unsent, None):
            return note
        taken, alphabet = {note.id for note in self.all}, string.ascii_lowercase + string.digits
        while (note_id := "n_" + "".join(random.choices(alphabet, k=5))) in taken:
            continue
        self._store((*self.all, note := Note(note_id, text, now)))
        return note

    def follow(self, snapshot: Snapshot) -> None:
        if signature(self._path) != self._signature:
            self._merge()
        plan = snapshot.progress.plan
        notes = tuple(_followed(note, snapshot, plan.acted_on if plan else {}) for note in self.all)
        if notes != self.all:
            self._store(notes)

    def _store(self, notes: tuple[Note, ...]) -> None:
        self.all = notes
        try:
            with alone_in(os.path.dirname(self._path)):
                self._merge()
                store.save(self._path, {"notes": [note._asdict() for note in self.all]})
            self.failure = None
        except OSError as error:
            self.failure = cannot_write(self._path, error.strerror)

    def _merge(self) -> None:
        """Another monitor or `send` may have added its own."""
        self._signature = signature(self._path)
        rows = store.load(self._path).get("notes")
        stored = (_parse(store.table(row)) for row in rows) if isinstance(rows, list) else ()
        merged: dict[str, Note] = {}
        for note in filter(None, (*stored, *self.all)):
            merged[note.id] = max(note, merged.get(note.id, note), key=lambda it: _STATES.index(it.state))
        self.all = tuple(merged.values())[-MAX_NOTES:]


def _parse(row: Mapping[str, object]) -> Note | None:
    note_id, text, state, result = (store.string(row.get(key)) for key in ("id", "text", "state", "result"))
    if not note_id or state not in list(NoteState):
        return None
    return Note(note_id, text, store.number(row.get("at")) or 0, NoteState(state), result)


def _followed(note: Note, snapshot: Snapshot, acted_on: Mapping[str, str]) -> Note:
    if note.id in acted_on:
        return note._replace(state=NoteState.ACTED_ON, result=acted_on[note.id])
    if note.state is NoteState.WAITING and any(
        event.kind is EventKind.PROMPT and f"{note.id}:" in event.text
        for event in snapshot.conversation.events
    ):
        return note._replace(state=NoteState.DELIVERED)
    return note


# SEAM Notes about a task: their words, and the store that keeps them until there is an agent or a run.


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
