"""Notes: the user's own words for the agent, and the words of a note about a task.

Each note is stored before it is sent, and goes with an id by which the transcript and the plan can name it.
Once it has gone, no secret of it is kept. Notes that wait for an agent are in `changes/kept.py`.
"""

import os
import random
import re
import string
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sessionwatch import state as store
from sessionwatch.changes.kept import ABOUT_WORK
from sessionwatch.journal.file import project_key
from sessionwatch.model.actions import Steer
from sessionwatch.model.agent import EventKind
from sessionwatch.model.decoding import MASK, mask_secrets
from sessionwatch.model.orders import Request
from sessionwatch.model.progress import Document
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.tasks import Task, heading_name
from sessionwatch.model.text import MAX_TYPED, Message, Refusal, cannot_write, msg, typeable
from sessionwatch.system.files import Signature, signature
from sessionwatch.system.locks import alone_in
from sessionwatch.tasks.workflows.marking import task_reference

MAX_NOTES = 200
MAX_NOTE = MAX_TYPED - len("n_xxxxx: ")
_ID = re.compile("n_[a-z0-9]{5}(?=:)")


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
    is_answer: bool = False
    is_sent: bool = False

    @property
    def words(self) -> str:
        return f"{self.id}: {self.text}"

    def as_sent(self) -> "Note":
        """With no secret left in it. An answer can be one whatever it looks like, so all of it goes."""
        text = f"{self.text.partition('“')[0]}“{MASK}”" if self.is_answer else mask_secrets(self.text)[0]
        return self._replace(text=text, is_sent=True)


def note_id(words: str) -> str | None:
    """The id that these words begin with, if they are a note's."""
    found = _ID.match(words)
    return found[0] if found else None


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

    def write(self, text: str, now: float, *, is_answer: bool = False) -> Note:
        """A note that never arrived keeps its id when it is sent again."""
        text = typeable(text)
        unsent = (note for note in self.all if note.state is NoteState.WAITING and note.text == text)
        if note := next(unsent, None):
            return note
        taken, alphabet = {note.id for note in self.all}, string.ascii_lowercase + string.digits
        while (new_id := "n_" + "".join(random.choices(alphabet, k=5))) in taken:
            continue
        self._store((*self.all, note := Note(new_id, text, now, is_answer=is_answer)))
        return note

    def mark_sent(self, sent_id: str) -> None:
        """The agent has the words now, so they need no longer be kept in clear."""
        if any(note.id == sent_id for note in self.all):
            self._store(tuple(note.as_sent() if note.id == sent_id else note for note in self.all))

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
            versions = note, merged.get(note.id, note)
            merged[note.id] = max(versions, key=lambda it: (_STATES.index(it.state), it.is_sent))
        self.all = tuple(merged.values())[-MAX_NOTES:]


def _parse(row: Mapping[str, object]) -> Note | None:
    name, text, state, result = (store.string(row.get(key)) for key in ("id", "text", "state", "result"))
    if not name or state not in list(NoteState):
        return None
    is_answer = row.get("is_answer", "`Answer: ...`" in text) is True  # release 0.3 did not say
    at, is_sent = store.number(row.get("at")) or 0, row.get("is_sent") is True
    return Note(name, text, at, NoteState(state), result, is_answer, is_sent)


def _followed(note: Note, snapshot: Snapshot, acted_on: Mapping[str, str]) -> Note:
    if note.state is not NoteState.WAITING and not note.is_sent:
        note = note.as_sent()
    if note.id in acted_on:
        return note._replace(state=NoteState.ACTED_ON, result=acted_on[note.id])
    if note.state is NoteState.WAITING and any(
        event.kind is EventKind.PROMPT and f"{note.id}:" in event.text
        for event in snapshot.conversation.events
    ):
        return note.as_sent()._replace(state=NoteState.DELIVERED)
    return note


def task_named(name: str, snapshot: Snapshot) -> tuple[int, Task]:
    """The task of the list that the user means, and its key. Raises Refusal.

    The list's own ids come first. Only a number that is no task's id is one from the latest report.
    """
    tasks, wanted = keyed_tasks(snapshot.progress.work), name.strip().casefold()
    names = {key: it.id or heading_name(it.title) or "" for key, it in tasks.items()}
    keys = [key for key in tasks if names[key].casefold() == wanted]
    if len(keys) > 1:
        keys = [key for key in keys if not tasks[key].state.finished] or keys
    if len(keys) > 1:
        raise Refusal(msg("several tasks have the id {task}; use its number in the report", task=name))
    key = keys[0] if keys else _numbered(wanted, names, snapshot.project) if wanted.isdigit() else None
    if key is None or not wanted:
        raise Refusal(msg("no task has the id or the number {task}", task=name))
    if key not in tasks:
        raise Refusal(msg("that task is no longer in the list"))
    return key, tasks[key]


def _numbered(number: str, names: Mapping[int, str], project: Path) -> int | None:
    """The report's task of that number. Raises Refusal if the user may mean another, such as T3 for 3."""
    from sessionwatch.reports.report import task_key  # the first frame does not need the report

    key = task_key(project, number)
    alike = [it for it, name in names.items() if re.fullmatch(rf"\D+0*{number}", name)]
    is_only_name = key is not None and not names.get(key)
    if alike and key not in alike and not is_only_name:
        raise Refusal(msg("if you mean {task}, give that id in full", task=names[alike[0]]))
    return key


def task_of(request: Request, snapshot: Snapshot) -> tuple[Document, Task]:
    """The unfinished task that a request is about. Raises Refusal if the list has none."""
    work = snapshot.progress.work
    task = keyed_tasks(work).get(request.task or 0)
    if work is None or task is None:
        raise Refusal(msg("that task is no longer in the list"))
    if task.state.finished:
        raise Refusal(msg("{task} is already finished", task=task.label))
    return work, task


def task_note(request: Request, text: str, snapshot: Snapshot) -> Message:
    """What the agent is told. A task is named by its id or line, since a repository chooses its title."""
    if request.steer in ABOUT_WORK:
        from sessionwatch.changes.revising import opening  # the first frame does not need it

        return Message("{opening} {text}", (("opening", opening(request, snapshot.progress)), ("text", text)))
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
        "This answers the question on task {task}. Replace the question with `Answer: ...`, but write no "
        "secret in the list. Mark the task open again. Do not start on it now. The answer: “{text}”",
        task=task,
        text=text,
    )
