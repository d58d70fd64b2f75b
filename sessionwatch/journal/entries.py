"""One line of the journal, and how a typed record is put into it and read back.

An entry holds a message's template and values, so that any language can show it. Its facts are a record
from `records.py`, stored as a flat JSON object under the names of the record's fields.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from enum import StrEnum
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin

from sessionwatch.model.text import Message, msg
from sessionwatch.state import number, string, table

VERSION = 1
_STORED_NAMES = {"label": "task", "five_hour": "5h", "seven_day": "7d"}
"""The fields that are stored under another name."""

Record = tuple[Any, ...]
"""A NamedTuple that is marked with `stored_as`."""
R = TypeVar("R", bound=Record)


class EntryKind(StrEnum):
    """Stored by value. `records.py` says what each one means, and what it holds."""

    ASKED = "asked"
    SENT = "sent"
    PROVEN = "proven"
    FAILED = "failed"
    NOTICE = "notice"
    TICK = "tick"
    UNTICK = "untick"
    REPLACED = "replaced"
    COMMIT = "commit"
    COMPACTION = "compaction"
    DIALOG = "dialog"
    ERROR = "error"
    LIMIT = "limit"
    RUN_STARTED = "run-started"
    TERMS = "terms"
    TURN = "turn"
    QUESTION = "question"
    CHECK = "check"
    CHECK_DEFERRED = "check-deferred"
    WAITED = "waited"
    ACCOUNT = "account"
    RUN_ENDED = "run-ended"
    RUN_SEEN = "run-seen"
    RESTORE_POINT = "restore-point"
    CHANGE = "change"
    USER_TURN = "user-turn"
    PARKED = "parked"
    UNPARKED = "unparked"
    SHELVED = "shelved"
    NOT_SHELVED = "not-shelved"
    BROUGHT_BACK = "brought-back"
    WARNING = "warning"
    DECLINED = "declined"
    ANSWERED = "answered"
    UNDO = "undo"
    REDO = "redo"
    VERDICT = "verdict"


_KINDS: dict[type[Record], tuple[EntryKind, ...]] = {}
_RECORDS: dict[EntryKind, type[Record]] = {}


def stored_as(*kinds: EntryKind) -> Callable[[type[R]], type[R]]:
    """Makes a NamedTuple the record of these kinds of entry.

    A field may be a `str`, `int`, `float`, `bool` or `StrEnum`, a tuple of such, or any of these or None.
    A field that is itself a NamedTuple is spread out among the others. Inside a tuple, a NamedTuple is
    stored as a list, so new fields go at its end.
    """

    def register(record: type[R]) -> type[R]:
        _KINDS[record] = kinds
        _RECORDS.update(dict.fromkeys(kinds, record))
        return record

    return register


class JournalEntry(NamedTuple):
    at: float
    kind: EntryKind
    text: Message
    agent: str | None = None
    """Its kind and pid."""
    conversation: str | None = None
    values: Mapping[str, Any] = {}
    """As stored. Use `read` or `record`."""

    @classmethod
    def of(cls, at: float, text: Message, record: Record, run: str | None = None) -> "JournalEntry":
        """The entry that stores a record, as a part of the run with that id."""
        values = ({"run": run} if run else {}) | stored_values(record)
        return cls(at, _KINDS[type(record)][0], text, values=values)

    @property
    def run(self) -> str | None:
        """The id of the autopilot run that it belongs to."""
        return string(self.values.get("run")) or None

    @property
    def record(self) -> Record | None:
        """Its facts, for a `match` statement. Changes and the user's turns have readers of their own."""
        record = _RECORDS.get(self.kind)
        return _read_record(record, self.values) if record else None

    def read(self, record: type[R]) -> R | None:
        """Its facts, or None if it is of another kind. A missing or unfit value reads as the default."""
        return _read_record(record, self.values) if self.kind in _KINDS[record] else None

    @property
    def is_news(self) -> bool:
        """False for bookkeeping: the user's own edits, and a turn that is written again when it ends."""
        return self.values.get("owner") != "other" and not self.values.get("is_under_way")

    @property
    def headline(self) -> Message:
        """Its text as a line among others."""
        if self.kind is EntryKind.RUN_ENDED:
            return msg("autopilot off: {reason}", reason=self.text)
        return self.text


def stored_values(record: Any, *, keeps_defaults: bool = False) -> dict[str, Any]:
    """A record's fields by their stored names, without those that say nothing."""
    values: dict[str, Any] = {}
    for name, value in record._asdict().items():
        if not keeps_defaults and value == record._field_defaults.get(name):
            continue
        if hasattr(value, "_fields"):
            values |= stored_values(value, keeps_defaults=True)
        elif value not in (None, ""):
            values[_STORED_NAMES.get(name, name)] = _as_json(value)
    return values


def _as_json(value: object) -> object:
    return [_as_json(it) for it in value] if isinstance(value, tuple | list) else value


Reader = Callable[[Any], Any]
"""Gives a stored value as its field's type, or None if it does not fit."""


class _Field(NamedTuple):
    stored_name: str
    default: object
    read: Reader
    is_spread: bool


def _read_record(record: type[R], values: Mapping[str, Any]) -> R:
    found: list[Any] = []
    for name, default, read, is_spread in _fields(record):
        value = read(values) if is_spread else read(values[name]) if name in values else None
        found.append(default if value is None else value)
    return cast(R, cast(Any, record)(*found))


@cache
def _fields(record: Any) -> tuple[_Field, ...]:
    fields = []
    for name, hint in record.__annotations__.items():
        is_spread = hasattr(hint, "_fields")
        read = partial(_read_record, hint) if is_spread else _reader(hint)
        default = record._field_defaults.get(name, _empty(hint))
        fields.append(_Field(_STORED_NAMES.get(name, name), default, read, is_spread))
    return tuple(fields)


def _empty(hint: Any) -> object:
    """What a field with no default reads as when it is missing."""
    plain = get_origin(hint) or hint
    return plain() if plain in (str, int, float, bool, tuple) else None


def _reader(hint: Any) -> Reader:
    parts = get_args(hint)
    if isinstance(hint, UnionType):
        return _reader(next(it for it in parts if it is not NoneType))
    if hasattr(hint, "_fields"):
        names = [field.stored_name for field in _fields(hint)]
        return lambda row: (
            _read_record(hint, dict(zip(names, row, strict=False))) if isinstance(row, list | tuple) else None
        )
    if parts and parts[-1] is ...:
        read = _reader(parts[0])
        return lambda items: (
            tuple(it for it in map(read, items) if it is not None)
            if isinstance(items, list | tuple)
            else None
        )
    if issubclass(hint, StrEnum):
        members = {it.value: it for it in hint}
        return lambda value: members.get(string(value))
    return _PLAIN_READERS[hint]


_PLAIN_READERS: dict[type, Reader] = {
    str: lambda value: string(value) or None,
    int: lambda value: None if number(value) is None else int(value),
    float: number,
    bool: lambda value: value if isinstance(value, bool) else None,
}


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
