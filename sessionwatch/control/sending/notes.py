"""The notes sent in a project, kept across restarts."""

import os
import random
import string
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sessionwatch.bridge import store
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.message import Message, cannot_write
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.text import MAX_TYPED, typeable
from sessionwatch.journal.file import project_key
from sessionwatch.system.files import Signature, signature
from sessionwatch.system.locks import alone_in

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
