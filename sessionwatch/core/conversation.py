"""What an agent's transcript shows, in terms that do not depend on the agent."""

import re
import unicodedata
from collections.abc import Collection
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.message import Message
from sessionwatch.core.text import first_sentence, shorten


class EventKind(Enum):
    PROMPT = auto()
    """Typed or pasted, and given to the model."""
    QUEUED = auto()
    """Typed or pasted, and held by the client."""
    WAKE = auto()
    """A prompt that nobody typed."""
    TOOL = auto()
    TURN_END = auto()
    """Its text is the end of the turn's last message."""
    INTERRUPT = auto()
    COMPACTION = auto()
    LIMIT = auto()
    ERROR = auto()
    UNKNOWN_COMMAND = auto()


class Event(NamedTuple):
    kind: EventKind
    position: int
    """Orders events. Timestamps cannot: they run backwards around a compaction."""
    at: float
    text: str = ""


class Place(NamedTuple):
    """A point in a conversation's transcript."""

    session_id: str | None = None
    position: int = -1


class Limit(NamedTuple):
    resets_at: float | None
    is_weekly: bool = False
    name: Message | None = None
    """Which limit it is, such as "the weekly Opus limit". None if the client did not say."""


class Failure(NamedTuple):
    """An API error that ended a turn."""

    text: str
    is_permanent: bool = False
    """A matter of login, billing or a bad request, which no retry mends."""
    is_context_full: bool = False
    """The prompt was too long for the model. A compaction may mend it, and a retry will not."""

    @property
    def gist(self) -> str:
        """What follows the name of a permanent error says how to mend it."""
        return shorten(self.text, 160) if self.is_permanent else first_sentence(self.text)


class ToolCall(NamedTuple):
    position: int
    at: float
    path: str = ""
    """The file that it reads or writes."""
    command: str = ""
    """The shell command that it runs."""
    writes: bool = False
    """It writes `path`."""
    only_reads: bool = False
    """It is a tool that only looks, such as a search. A shell command never counts as one."""


class Conversation(NamedTuple):
    events: tuple[Event, ...] = ()
    """The latest ones. Of several tool calls in a row, only the last is kept."""
    tokens: int | None = None
    """The context given to the latest reply; None since a compaction."""
    tokens_before_compaction: int | None = None
    replied_at: float | None = None
    limit: Limit | None = None
    """The usage limit that ended the latest turn."""
    auto: bool | None = False
    """The last `auto on` or `auto off`; None while unknown."""
    work: tuple[tuple[float, float], ...] = ()
    """Spans of time in which the agent was working."""
    failure: Failure | None = None
    """The API error that ended the latest turn."""
    last_message: str | None = ""
    """The end of what the agent last said in the latest turn, masked; None if that cannot be read."""
    tools: tuple[ToolCall, ...] = ()
    """The latest tool calls, with none missing but those that only keep the client's own task list."""

    @property
    def position(self) -> int:
        return self.events[-1].position if self.events else -1

    @property
    def is_new(self) -> bool:
        return self.replied_at is None and self.last(EventKind.PROMPT, EventKind.COMPACTION) is None

    @property
    def is_just_compacted(self) -> bool:
        latest = self.last(EventKind.PROMPT, EventKind.COMPACTION)
        return latest is not None and latest.kind is EventKind.COMPACTION

    def after(self, position: int) -> list[Event]:
        return [event for event in self.events if event.position > position]

    def last(self, *kinds: EventKind, before: Event | None = None) -> Event | None:
        for event in reversed(self.events):
            if event.kind in kinds and (before is None or event.position < before.position):
                return event
        return None

    def worked(self, start: float, end: float) -> float:
        return sum(max(0.0, min(end, stop) - max(start, begin)) for begin, stop in self.work)

    def saved_just_before(self, prompt: Event, files: Collection[Path], written_at: float) -> bool:
        """Whether the last thing that the turn before `prompt` did was to write a progress file."""
        tool = self.last(EventKind.TOOL, EventKind.PROMPT, EventKind.WAKE, before=prompt)
        return (
            tool is not None
            and tool.kind is EventKind.TOOL
            and tool.at - 1 <= written_at <= prompt.at
            and any(file.name in tool.text for file in files)
        )


def same_words(first: str, second: str) -> bool:
    """A prompt box wraps lines and a transcript trims them, so white space does not count."""
    return _bare(first) == _bare(second)


def _bare(text: str) -> str:
    # A plugin's skill runs as /name, and is recorded as /plugin:name.
    text = re.sub(r"^/[\w.-]+:(?=\w)", "/", text) if text[:1] == "/" else text
    if not text.isascii():  # a client composes accents, and drops joiners that it finds pointless
        text = unicodedata.normalize("NFC", re.sub("[\u200c\u200d\ufe00-\ufe0f]", "", text))
    return "".join(text.split())
