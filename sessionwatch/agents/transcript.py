"""Reads a transcript of any size into a Conversation: the tail first, then only what is appended.

`Transcript` finds the lines, and a `Digest` folds them. Each agent's package says what its lines mean.
"""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Generic, Self, TypeVar

from sessionwatch.model.agent import (
    Activity,
    ActivityKind,
    AgentState,
    Conversation,
    Event,
    EventKind,
    Failure,
    Limit,
    ToolCall,
)
from sessionwatch.model.decoding import mask_command, mask_secrets
from sessionwatch.model.gauges import plausible_time
from sessionwatch.model.text import MAX_TYPED, clean, clean_block
from sessionwatch.state import string
from sessionwatch.system.files import (
    Signature,
    line_start,
    lines_with,
    open_to_read,
    parse,
    signature,
    whole_lines,
)

MAX_EVENTS = 200
MAX_TOOLS = 50
MAX_MESSAGE = 2000
MAX_LAST_MESSAGE = 20_000
"""Of a longer one both ends are kept, since a question can be at either."""
MAX_SHOWN = 200
_MARGIN = 8000
"""Text is cut after it is masked, with room for a private key that straddles the cut."""
_CUT = "\n…\n"
PAUSE = 600
"""A longer silence inside a turn is a wait for the user, not work."""
AUTO_WORDS = {"auto on": True, "auto off": False}
ENDS_TURN = (EventKind.TURN_END, EventKind.INTERRUPT, EventKind.LIMIT, EventKind.ERROR)
TAIL = 64 << 10
READ_BEFORE_TAIL = 512 << 10
SKIMMED = 4 << 20
FAR_SEARCH_LIMIT = 64 << 20
LONGEST_TAIL = 64 << 20
AUTO_SEARCH_STEP = 4 << 20
AUTO_SEARCH_LIMIT = 256 << 20
_FINGERPRINT = 64
CLOCK_SKEW = 60
UNDATED_LIMIT_LASTS = 300


def shown(text: str) -> str:
    """The start of a client's text, fit for one line of the screen."""
    return clean(mask_command(clean_block(text[:_MARGIN])))[:MAX_SHOWN]


def idle_activity(conversation: Conversation, since: float | None = None) -> Activity:
    """The error that ended the last turn, else the end of its last message."""
    words = clean(conversation.last_message or "")[-MAX_SHOWN:]
    ended, failure = conversation.last(*ENDS_TURN), conversation.failure
    return Activity(ActivityKind.IDLE, failure.text if failure else words, since or (ended and ended.at))


def _both_ends(text: str, length: int) -> str:
    half = (length - len(_CUT)) // 2
    return text if len(text) <= length else text[:half] + _CUT + text[-half:]


@lru_cache(maxsize=1)
def _masked(text: str) -> str:
    return _both_ends(mask_secrets(clean_block(text))[0].strip(), MAX_LAST_MESSAGE)


class Digest(ABC):
    """The running summary of one transcript. An agent's package subclasses it, and `Transcript` feeds it.

    A subclass implements `interpret`, and reports what a line means through `note`, `reply`, `say`,
    `use_tool` and `fail`. Lines come in order, but old ones only if they hold one of the LANDMARKS.
    """

    LANDMARKS: ClassVar[tuple[bytes, ...]]
    """Bytes that mark prompts, ends of turns and compactions, for skimming older lines."""
    FAR_LANDMARKS: ClassVar[tuple[bytes, ...]] = ()
    """Bytes that mark compactions and whatever else `inherit` takes, which are sought back to the start."""
    REPLY: ClassVar[bytes]
    """Bytes that mark a line with a token count."""

    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._work: deque[tuple[float, float]] = deque(maxlen=MAX_EVENTS)
        self._tools: deque[ToolCall] = deque(maxlen=MAX_TOOLS)
        self._said: str | None = None
        self._position = 0
        self.at = 0.0
        self.is_skimming = False
        """Lines were skipped since the last one, so a long gap proves no pause."""
        self.is_in_turn = False
        self.tokens: int | None = None
        self.tokens_before_compaction: int | None = None
        self.replied_at: float | None = None
        self.limit: Limit | None = None
        self.failure: Failure | None = None
        self.auto: bool | None = None
        self.compactions: set[int] = set()
        """Their positions."""

    @abstractmethod
    def interpret(self, line: dict[str, Any]) -> None:
        """Takes in one line. It must ignore a shape that it does not know, and never raise."""

    def add(self, line: dict[str, Any], position: int) -> None:
        self._position = position
        self.at = self.time_of(line) or self.at
        self.interpret(line)

    def inherit(self, older: Self) -> None:
        """Takes what still matters from the digest of some earlier lines."""
        self.auto = older.auto if self.auto is None else self.auto
        self.compactions |= older.compactions

    def end_skim(self) -> None:
        """From here on, no line is skipped."""
        self._tools.clear()

    def time_of(self, line: dict[str, Any]) -> float | None:
        return self.stamp_of(line)

    @staticmethod
    def stamp_of(line: dict[str, Any]) -> float | None:
        try:
            return plausible_time(datetime.fromisoformat(string(line.get("timestamp"))).timestamp())
        except (ValueError, OverflowError, OSError):
            return None

    def note(self, kind: EventKind, text: str = "") -> None:
        """Records an event at the present line, and starts or ends the turn as its kind implies."""
        if kind is EventKind.TOOL and self._events and self._events[-1].kind is kind:
            self._events.pop()
        said = text[: 8 * MAX_TYPED]
        if kind is EventKind.TURN_END and self._said:
            said = _masked(self._said)[-MAX_MESSAGE:]
        self._events.append(Event(kind, self._position, self.at, said))
        if kind is EventKind.PROMPT:
            self.auto = AUTO_WORDS.get(text.strip().lower(), self.auto)
        if kind is EventKind.COMPACTION:
            self.compactions.add(self._position)
            self.tokens_before_compaction, self.tokens = self.tokens or self.tokens_before_compaction, None
        if kind in (EventKind.PROMPT, EventKind.WAKE):
            self.start_turn()
        elif kind in ENDS_TURN and self.is_in_turn:
            self._keep_working()
            self.is_in_turn = False

    def start_turn(self) -> None:
        self._work.append((self.at, self.at))
        self.is_in_turn, self.failure = True, None
        self._said = None if self.is_skimming else ""

    def say(self, text: str, *, goes_on: bool = False) -> None:
        """The agent's words to the user. `goes_on`: they are a further part of the same message."""
        if text.strip():
            whole = f"{self._said}\n{text}" if goes_on and self._said else text
            self._said = _both_ends(whole, MAX_LAST_MESSAGE + 2 * _MARGIN)

    def miss_line(self) -> None:
        """A line was too long to read, and may have been the agent's last word."""
        self._said = None

    def use_tool(
        self, *, path: str = "", command: str = "", writes: bool = False, only_reads: bool = False
    ) -> None:
        """Any call but one that only keeps the client's own task list. It is also a TOOL event."""
        self._tools.append(ToolCall(self._position, self.at, path, command[:MAX_MESSAGE], writes, only_reads))
        self.note(EventKind.TOOL, path if writes else command)

    def fail(self, text: str, *, is_permanent: bool = False, is_context_full: bool = False) -> None:
        """An API error has ended the turn. It is also an ERROR event."""
        self.failure = Failure(shown(text), is_permanent, is_context_full)
        self.note(EventKind.ERROR, self.failure.text)

    def reply(self, tokens: int) -> None:
        """The model has answered, over this much context. That ends any limit or failure."""
        self.tokens, self.replied_at, self.limit, self.failure = tokens, self.at, None, None
        self._keep_working()
        self.is_in_turn, self.is_skimming = True, False

    def _keep_working(self) -> None:
        if self._work and self.is_in_turn and (self.is_skimming or self.at - self._work[-1][1] < PAUSE):
            self._work[-1] = (self._work[-1][0], max(self._work[-1][1], self.at))
        else:
            self._work.append((self.at, self.at))

    def conversation(self) -> Conversation:
        return Conversation(
            tuple(self._events),
            self.tokens,
            self.tokens_before_compaction,
            self.replied_at,
            self.limit,
            self.auto,
            tuple(self._work),
            self.failure,
            self._said and _masked(self._said),
            tuple(self._tools),
        )


D = TypeVar("D", bound=Digest)


class Transcript(Generic[D]):
    """Reads one JSON-lines file into a Digest, for a follower.

    The first `refresh` reads only the tail, which is enough for the gauges. Each later one reads what was
    appended, and a further part of the past while `is_searching`. A file that was replaced is read afresh.
    """

    def __init__(self, path: Path, new_digest: Callable[[], D]) -> None:
        self.path = path
        self._new_digest = new_digest
        self._signature: Signature = None
        self._forget()

    def _forget(self) -> None:
        self.digest = self._new_digest()
        self.conversation = Conversation()
        self._offset = self._unsearched = self._search_floor = 0
        self._last_bytes = b""
        self._far_landmarks: tuple[bytes, ...] = ()
        self._has_unread_past = False
        self._unskimmed_tail = 0
        """Where the tail begins, until the lines before it have been skimmed."""

    @property
    def is_searching(self) -> bool:
        """The tail is enough for the gauges. The last prompt, `auto on` and more may lie further back."""
        return bool(self._unskimmed_tail or (self._sought and self._unsearched > self._search_floor))

    @property
    def compactions(self) -> int | None:
        """None unless the whole transcript has been counted."""
        return None if self._has_unread_past or self.is_searching else len(self.digest.compactions)

    @property
    def _sought(self) -> tuple[bytes, ...]:
        return self._far_landmarks + (b'"auto o',) * (self.digest.auto is None)

    def refresh(self) -> Conversation:
        """What the file shows now. One that cannot be read shows an empty conversation."""
        current = signature(self.path)
        if current == self._signature and not self.is_searching:
            return self.conversation
        self._signature = current
        try:
            with open_to_read(self.path) as file:
                self._read(file, os.fstat(file.fileno()).st_size)
        except (OSError, ValueError):
            self._forget()
        if self.digest.auto is None and not self._unsearched:
            self.digest.auto = False
        self.conversation = self.digest.conversation()
        return self.conversation

    def _read(self, file: BinaryIO, size: int) -> None:
        if self._bytes_before(file, self._offset) != self._last_bytes or size - self._offset > LONGEST_TAIL:
            self._forget()  # truncated, replaced, or far ahead of us
        if self._offset == 0:
            self._skip_to_tail(file, size)
        elif self._unskimmed_tail:
            self._skim(file)
        elif self.is_searching:
            self._search_further(file)
        for position, line in whole_lines(file, self._offset, size):
            self._offset = position
            if line:
                self.digest.add(parse(line), position)
            else:
                self.digest.miss_line()
        self._last_bytes = self._bytes_before(file, self._offset)

    def _bytes_before(self, file: BinaryIO, offset: int) -> bytes:
        begin = max(offset - _FINGERPRINT, 0)
        return os.pread(file.fileno(), offset - begin, begin)

    def _skip_to_tail(self, file: BinaryIO, size: int) -> None:
        start, end = max(size - TAIL, 0), size
        while start and size - start < LONGEST_TAIL and not self._has_reply(file, start, end):
            start, end = max(start - (size - start), 0), start
        self._offset = self._unskimmed_tail = self._unsearched = line_start(file, start) if start else 0
        self._search_floor = max(size - AUTO_SEARCH_LIMIT, 0)
        self._far_landmarks = self.digest.FAR_LANDMARKS if size <= FAR_SEARCH_LIMIT else ()
        self._has_unread_past = size > SKIMMED and not self._far_landmarks
        self.digest.auto = None

    def _skim(self, file: BinaryIO) -> None:
        """The tail is then read again, so that the digest gets its lines in order."""
        start = max(self._unskimmed_tail - READ_BEFORE_TAIL, 0)
        self.digest, self._offset, self._unskimmed_tail = self._new_digest(), line_start(file, start), 0
        self._unsearched = max(self._offset - SKIMMED, 0)
        for position, line in lines_with(file, self.digest.LANDMARKS, self._unsearched, self._offset):
            self.digest.is_skimming = True
            self.digest.add(parse(line), position)
        self.digest.end_skim()

    def _has_reply(self, file: BinaryIO, start: int, end: int) -> bool:
        return self._digest_of(file, [self.digest.REPLY], start, end).replied_at is not None

    def _search_further(self, file: BinaryIO) -> None:
        start = max(self._unsearched - AUTO_SEARCH_STEP, 0)
        self.digest.inherit(self._digest_of(file, self._sought, start, self._unsearched + _FINGERPRINT))
        self._unsearched = start

    def _digest_of(self, file: BinaryIO, markers: Sequence[bytes], start: int, end: int) -> D:
        digest = self._new_digest()
        for position, line in lines_with(file, markers, start, end):
            digest.add(parse(line), position)
        return digest


def recency(at: float | None, now: float) -> float:
    """A stamp from the future was made before the clock was set back, so it is not the newest."""
    return 0.0 if at is None else at if at <= now + CLOCK_SKEW else 1.0


def with_limit(state: AgentState, conversation: Conversation, now: float) -> AgentState:
    """Both clients look idle at a usage limit."""
    limit, event = conversation.limit, conversation.last(EventKind.LIMIT)
    if state is not AgentState.IDLE or limit is None or event is None:
        return state
    lasts_until = limit.resets_at or recency(event.at, now) + UNDATED_LIMIT_LASTS
    return AgentState.LIMITED if now < lasts_until else state
