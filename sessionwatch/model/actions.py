"""The names that users type: actions with their keys, requests about a task, files, and kinds of alert.

`ACTIONS` is the one table behind the keys, the footer, help, the command palette and the manual's key list.
"""

from collections.abc import Mapping
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.text import Message, msg


class Action(StrEnum):
    SAVE = "save"
    STOP = "stop"
    FINISH = "finish"
    STATUS = "status"
    START = "start"
    DONE = "done"
    CONTINUE = "continue"
    RESUME = "resume"
    VERIFY = "verify"
    AUTO = "auto"
    AUTO_ON = "auto-on"
    AUTO_OFF = "auto-off"
    NOTE = "note"
    CYCLE = "cycle"
    INTERRUPT = "interrupt"
    COMPACT = "compact"
    AUTOPILOT = "autopilot"
    CANCEL = "cancel"
    CHOOSE = "choose"
    CONNECT = "connect"
    DETAILS = "details"
    EDIT = "edit"
    DOWN = "down"
    UP = "up"
    FOLD = "fold"
    NEXT_PANE = "next-pane"
    CURRENT = "current"
    HIDE_DONE = "hide-done"
    FILTER = "filter"
    ZOOM = "zoom"
    THEME = "theme"
    PALETTE = "palette"
    HELP = "help"
    QUIT = "quit"
    CLEAR = "clear"
    REPORT = "report"
    PICK_LIST = "pick-list"
    OVERVIEW = "overview"
    ADVICE = "advice"
    DIFF = "diff"
    UNDO = "undo"


class Kind(Enum):
    SENDS_NOW = auto()
    SENDS_WHEN_IDLE = auto()
    STEERS = auto()
    VIEWS = auto()
    MOVES = auto()


class ActionSpec(NamedTuple):
    key: str | None
    """None for a step that only another action takes."""
    kind: Kind
    label: Message
    description: Message
    asks_first: bool = False
    halts: bool = False
    """Also cancels the cycle and autopilot."""

    @property
    def sends(self) -> bool:
        return self.kind in (Kind.SENDS_NOW, Kind.SENDS_WHEN_IDLE)

    @property
    def waits_for_idle(self) -> bool:
        return self.kind is Kind.SENDS_WHEN_IDLE


_NOW, _IDLE, _STEERS, _VIEWS, _MOVES = Kind

ACTIONS: dict[Action, ActionSpec] = {
    Action.ADVICE: ActionSpec("m", _STEERS, msg("go on"), msg("Do what the advice says")),
    Action.SAVE: ActionSpec("s", _NOW, msg("save"), msg("Have it write its progress down")),
    Action.STOP: ActionSpec("x", _NOW, msg("stop"), msg("Have it stop and wait for you"), halts=True),
    Action.FINISH: ActionSpec(
        "f", _NOW, msg("finish"), msg("Wrap up the session"), asks_first=True, halts=True
    ),
    Action.STATUS: ActionSpec("i", _NOW, msg("status"), msg("Ask where the work stands")),
    Action.START: ActionSpec("b", _IDLE, msg("start"), msg("Have it start on the list")),
    Action.DONE: ActionSpec("d", _IDLE, msg("done"), msg("Have it tick the finished task")),
    Action.CONTINUE: ActionSpec("c", _IDLE, msg("continue"), msg("Have it carry on")),
    Action.RESUME: ActionSpec("r", _IDLE, msg("resume"), msg("Have it reread its notes after a compaction")),
    Action.VERIFY: ActionSpec("v", _IDLE, msg("verify"), msg("Have it check the ticked tasks")),
    Action.AUTO: ActionSpec("a", _NOW, msg("auto"), msg("Let the agent go on by itself, or not")),
    Action.AUTO_ON: ActionSpec(None, _NOW, msg("auto on"), msg("Switch auto on")),
    Action.AUTO_OFF: ActionSpec(None, _NOW, msg("auto off"), msg("Switch auto off")),
    Action.NOTE: ActionSpec("n", _NOW, msg("note"), msg("Send the agent a note")),
    Action.CYCLE: ActionSpec("C", _IDLE, msg("cycle"), msg("Save, compact, resume")),
    Action.INTERRUPT: ActionSpec("X", _NOW, msg("interrupt"), msg("Interrupt the turn"), halts=True),
    Action.COMPACT: ActionSpec(None, _IDLE, msg("compact"), msg("Compact the conversation")),
    Action.CLEAR: ActionSpec(None, _IDLE, msg("clear"), msg("Begin a new conversation")),
    Action.AUTOPILOT: ActionSpec(
        "A", _STEERS, msg("autopilot"), msg("Work while you are away"), asks_first=True
    ),
    Action.CANCEL: ActionSpec("backspace", _STEERS, msg("cancel"), msg("Cancel what is waiting")),
    Action.CHOOSE: ActionSpec("w", _STEERS, msg("agent"), msg("Choose the agent")),
    Action.CONNECT: ActionSpec("S", _STEERS, msg("connect"), msg("Connect the agent's gauges")),
    Action.DETAILS: ActionSpec("enter", _VIEWS, msg("details"), msg("Open the selected task")),
    Action.REPORT: ActionSpec("R", _VIEWS, msg("report"), msg("See what autopilot did")),
    Action.DIFF: ActionSpec("D", _VIEWS, msg("diff"), msg("Review what a turn changed")),
    Action.UNDO: ActionSpec("u", _VIEWS, msg("undo"), msg("Undo a turn")),
    Action.OVERVIEW: ActionSpec("o", _VIEWS, msg("overview"), msg("Show every agent")),
    Action.PICK_LIST: ActionSpec("p", _VIEWS, msg("list"), msg("Choose the task list")),
    Action.EDIT: ActionSpec("e", _VIEWS, msg("edit"), msg("Open the task in $EDITOR")),
    Action.DOWN: ActionSpec("j", _MOVES, msg("down"), msg("Move down")),
    Action.UP: ActionSpec("k", _MOVES, msg("up"), msg("Move up")),
    Action.FOLD: ActionSpec("space", _MOVES, msg("fold"), msg("Fold or unfold")),
    Action.NEXT_PANE: ActionSpec("tab", _MOVES, msg("pane"), msg("Switch between Plan and Todo")),
    Action.CURRENT: ActionSpec("g", _VIEWS, msg("current"), msg("Go to the current task")),
    Action.HIDE_DONE: ActionSpec("h", _VIEWS, msg("hide done"), msg("Hide or show finished tasks")),
    Action.FILTER: ActionSpec("/", _VIEWS, msg("filter"), msg("Filter the tasks")),
    Action.ZOOM: ActionSpec("z", _VIEWS, msg("zoom"), msg("Zoom this pane")),
    Action.THEME: ActionSpec("t", _VIEWS, msg("theme"), msg("Choose a theme")),
    Action.PALETTE: ActionSpec("ctrl+p", _VIEWS, msg("commands"), msg("Search all commands")),
    Action.HELP: ActionSpec("?", _VIEWS, msg("help"), msg("Show the keys")),
    Action.QUIT: ActionSpec("q", _VIEWS, msg("quit"), msg("Quit")),
}

DEFAULT_KEYS: dict[Action, str] = {action: spec.key for action, spec in ACTIONS.items() if spec.key}
SENDABLE = tuple(action for action, spec in ACTIONS.items() if spec.sends and action is not Action.CLEAR)
"""What a command or a script may ask for. Only autopilot clears, and only after a save."""


class Steer(StrEnum):
    """What the user can ask for about one task. The agent edits the list; we only ask it to."""

    ANSWER = "answer"
    """Give the agent the answer to a task's question, to record and unblock."""
    NEXT = "next"
    """Do this task next."""
    SKIP = "skip"
    """Have the run pass this task over."""
    ADD = "add"
    """Have the agent add a new task to the list."""
    REVISE = "revise"
    """Send a finished task back: the agent opens it again, and keeps the comment for the next round."""
    TAKE_OUT = "take-out"
    """Have the agent take a task's change out, where later work is in the way of an undo."""
    REOPEN = "reopen"
    """Have the agent open an undone task again, in a list that only its own tool may write."""
    DROP = "drop"
    """Have the agent cancel an undone task, in such a list."""
    NEWS = "news"
    """Tell of an undo at once, for a client that cannot be given words with the user's next prompt."""


PROTOCOL_NAMES = ("session-protocol", "track-session", "session-memory", "generic")
"""Each is in `tasks.protocols`. When two plans were written at the same moment, the earlier name wins."""


class FileChoice(NamedTuple):
    """What the user named. Paths are absolute, or relative to the project."""

    protocol: str | None = None
    plan: Path | None = None
    todo: Path | None = None


class Remembered(NamedTuple):
    """What is kept for a project between runs. A list is given by its `FoundList.key`."""

    picked: Mapping[str, str] = {}
    """Pane -> the list that the user picked for it."""
    written: Mapping[str, tuple[str, float]] = {}
    """Pane -> the list that an agent wrote last, and when."""
    save_file: str | None = None


class RuleFiles(NamedTuple):
    """The files in a project from which one agent takes its standing instructions."""

    names: tuple[str, ...]
    """The usual one comes first."""
    override: str | None = None
    """Where this one exists, it is read instead."""
    follows_imports: bool = False
    """`@path` in one of them brings in another file."""
    max_bytes: int | None = None
    """It reads no further into the file."""
    private: str | None = None
    """The one among `names` that is not committed, and so is no place for a project's rules."""


class AlertKind(StrEnum):
    """The events that can raise an alert, by the names that the config uses."""

    DIALOG = "dialog"
    NEEDS_YOU = "needs-you"
    RED = "red"
    LIMIT = "limit"
    RESET = "reset"
    AUTOPILOT = "autopilot"
    QUESTION = "question"
    HANG = "hang"
    LONG_TURN = "long-turn"
