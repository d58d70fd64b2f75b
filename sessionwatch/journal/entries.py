"""One line of the journal. It holds a message's template and values, so any language can show it."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from sessionwatch.model.text import Message, msg
from sessionwatch.state import string, table

if TYPE_CHECKING:
    from sessionwatch.model.snapshot import Snapshot
    from sessionwatch.model.tasks import Task

VERSION = 1


class EntryKind(StrEnum):
    """With the names in `values`, where they are known. During an autopilot run, `run` is its id."""

    ASKED = "asked"
    """`action`, `request`."""
    SENT = "sent"
    """`action`, `words`, `channel`."""
    PROVEN = "proven"
    FAILED = "failed"
    NOTICE = "notice"
    """One that tells of a brief has its task's `task`, `key` and `id`."""
    TICK = "tick"
    """`task` (its label), and the `ctx`, `5h` and `7d` percentages at that moment, or null.

    During a run also `key` (see `model.task_keys.identities`), and `id` if the task has one.
    """
    COMMIT = "commit"
    """`hash`, `subject`."""
    COMPACTION = "compaction"
    """`saved`, the `ctx` before it; and `cleared`, where a new conversation took its place."""
    DIALOG = "dialog"
    ERROR = "error"
    """`error`."""
    LIMIT = "limit"
    """`resets_at`."""
    RUN_STARTED = "run-started"
    """`pid` of the agent, the bounds, and `ctx`, `5h` and `7d`."""
    TURN = "turn"
    """A turn of a run has ended: `last_message`, the `key` of its task, `ctx`, `5h`, `7d`.

    Journals from before restore points have `files`, those first changed in the turn.
    """
    QUESTION = "question"
    """`question`. Written only before questions belonged to tasks; see PARKED."""
    CHECK = "check"
    """`command`, `status` (null after a timeout), the `tree` that it ran on, and `is_at_start`."""
    WAITED = "waited"
    """A wait has ended: `seconds`. The text says what for."""
    RUN_ENDED = "run-ended"
    """`reason`, `last_message`, and `needs_you`, a list of what is left for the user.

    If the agent is at a dialog: `is_at_dialog`, and what it asks as `dialog`. Also the `tree` and
    `head` that the run leaves, and its net `files` and `file_count` as in CHANGE. After "tasks-lost":
    `lost` (their labels), the `list` (its path in the project) and the last `list_tree` that had them.
    """
    RUN_SEEN = "run-seen"
    RESTORE_POINT = "restore-point"
    """The run's first restore point: its `tree`, the project's `root`, and git's `head` if there is one."""
    CHANGE = "change"
    """The working tree went from `before` to `after` while the agent worked on the tasks with `keys`.

    `keys` is empty for work that belongs to no task. `files` holds [path, lines added, lines removed] for
    the first few hundred of `file_count` files, with null counts for a binary one.
    """
    PARKED = "parked"
    """A task was set aside: `task`, `key`, `id`, `why` (question, waits, quiet or skipped), `question`."""
    UNPARKED = "unparked"
    """The task with `key` can be worked on again."""
    WARNING = "warning"
    """Something to look at: `about` (check-script, tests-deleted, empty-tick, ...), `file` or `key`."""
    DECLINED = "declined"
    """A dialog was declined: `tool`, `target`, the `rule` that would allow it, `task` and `key`."""
    ANSWERED = "answered"
    """The user's `answer` to the run's task with `key` has gone to the agent."""
    UNDO = "undo"
    """The user took back the change of the run's tasks with `keys`."""
    REDO = "redo"
    """The user brought that change back: `keys`."""


class JournalEntry(NamedTuple):
    at: float
    kind: EntryKind
    text: Message
    agent: str | None = None
    """Its kind and pid."""
    conversation: str | None = None
    values: Mapping[str, Any] = {}

    @property
    def headline(self) -> Message:
        """Its text as a line among others."""
        return (
            msg("autopilot off: {reason}", reason=self.text)
            if self.kind is EntryKind.RUN_ENDED
            else self.text
        )


def usage_values(snapshot: "Snapshot") -> dict[str, object]:
    return {name.value: gauge.reading.percent for name, gauge in snapshot.gauges.items()}


def task_values(task: "Task", key: int) -> dict[str, object]:
    return {"task": task.label[:200], "key": key, "id": task.id, "line": task.line}


def entry_json(entry: JournalEntry) -> dict[str, Any]:
    return {
        "version": VERSION,
        "time": datetime.fromtimestamp(entry.at).astimezone().isoformat(timespec="milliseconds"),
        "agent": entry.agent,
        "conversation": entry.conversation,
        "kind": entry.kind,
        "message": _message_json(entry.text),
        "values": dict(entry.values),
    }


def parse_entry(line: Mapping[str, Any]) -> JournalEntry | None:
    """None for a line that is torn, or that a later release wrote in a way we do not know."""
    try:
        at = datetime.fromisoformat(line["time"]).timestamp()
        kind, text = EntryKind(line["kind"]), _parse_message(line["message"])
        str(text)  # its template must fit its values
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        return None
    agent, conversation = (string(line.get(key)) or None for key in ("agent", "conversation"))
    entry = JournalEntry(at, kind, text, agent, conversation, table(line.get("values")))
    return entry if line.get("version") == VERSION else None


def _message_json(message: Message) -> dict[str, Any]:
    values = {name: it if isinstance(it, str) else _message_json(it) for name, it in message.values}
    return {"template": message.template, "values": values}


def _parse_message(stored: Mapping[str, Any]) -> Message:
    values = (
        (name, it if isinstance(it, str) else _parse_message(it)) for name, it in stored["values"].items()
    )
    return Message(stored["template"], tuple(values))
