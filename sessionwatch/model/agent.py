"""A coding agent, its session and its conversation, in terms that do not depend on which agent it is."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.model.gauges import GaugeName, Reading
from sessionwatch.model.text import Message, first_sentence, shorten

if TYPE_CHECKING:
    from sessionwatch.model.progress import Document


class ActivityKind(StrEnum):
    THINKING = "thinking"
    TOOL = "tool"
    RETRYING = "retrying"
    COMPACTING = "compacting"
    ASKING = "asking"
    IDLE = "idle"


class Activity(NamedTuple):
    kind: ActivityKind
    text: str = ""
    """The tool and its target, the error, the question, or the end of the last message. Clean and masked."""
    since: float | None = None
    attempt: int | None = None
    """Which retry this is."""


class Job(NamedTuple):
    """A subagent or a shell command that runs beside the conversation."""

    is_subagent: bool
    name: str
    since: float | None = None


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


class AgentState(StrEnum):
    IDLE = "idle"
    BUSY = "busy"
    WAITING = "waiting"
    LIMITED = "limited"
    UNKNOWN = "unknown"


class Agent(NamedTuple):
    kind: str
    pid: int
    folder: Path
    home: Path
    """Its config folder, which stands for one account."""
    pane: str | None = None
    """None when it is not directly in a pane of our tmux server."""
    window: str | None = None

    @property
    def name(self) -> str:
        """In the journal and the state folder."""
        return f"{self.kind}-{self.pid}"


class Goal(NamedTuple):
    """A `/goal`, which makes the client start turn after turn by itself while it is active."""

    objective: str
    is_active: bool


class Session(NamedTuple):
    state: AgentState = AgentState.UNKNOWN
    id: str | None = None
    conversation: Conversation = Conversation()
    readings: Mapping[GaugeName, Reading] = {}
    in_vim_insert: bool = False
    activity: Activity | None = None
    jobs: tuple[Job, ...] = ()
    heard_at: float | None = None
    """The latest sign of life from the conversation or one of its subagents."""
    model: str | None = None
    compactions: int | None = None
    """None unless the whole conversation has been counted."""
    cache_cold_at: float | None = None
    window_tokens: int | None = None
    """The model's real context window."""
    asks_permission: str | None = None
    """The name of the permission mode in force, if it is one that opens dialogs."""
    continues_after_limit: bool = True
    """The client goes on by itself once a 5h limit has reset."""
    own_list: "Document | None" = None
    """The task list or plan that the client itself keeps."""
    has_crashed: bool = False
    """The agent that we followed has gone, and nobody told it to."""
    is_turn_over: bool = False
    """It is busy only with a background subagent: its own turn has ended, and it takes a prompt."""
    goal: Goal | None = None
    other_windows: tuple[tuple[str, Reading], ...] = ()
    """Usage windows that are neither 5h nor 7d, each under its own length, such as "30d"."""
    mode_warning: Message | None = None
    """Why the client's present mode can open a dialog in an unattended run, and how to change that."""
    transcript: Path | None = None
    state_since: float | None = None
    """When it entered its present state, if the client says so."""
