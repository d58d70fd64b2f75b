"""What the lines of a Claude Code transcript mean."""

import re
from collections import deque
from typing import Any, Self

from sessionwatch.agents.claude.sessions import read_limit
from sessionwatch.agents.claude.under_way import ListNotes, UnderWay
from sessionwatch.agents.transcript import ENDS_TURN, MAX_TOOLS, Digest, shown
from sessionwatch.bridge.record import input_tokens
from sessionwatch.model.agent import EventKind, Goal
from sessionwatch.state import number, path_string, string, table, tables

MOD_NAME = "sessionwatch"
FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
READING_TOOLS = (
    *("Read", "Grep", "Glob", "LS", "LSP", "WebFetch", "WebSearch", "ToolSearch"),
    *("TaskOutput", "BashOutput", "ListMcpResourcesTool", "ReadMcpResourceTool"),
)
SUBAGENT_TOOLS = ("Agent", "Task")
LIST_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TodoWrite")
_PERMANENT_ERRORS = ("authentication_failed", "billing_error", "invalid_request")
_PASSING_STATUSES = (408, 409, 429, 499)
_CLIENT_TAGS = ("<local-command", "<bash-", "<system-reminder")


class ClaudeDigest(Digest):
    LANDMARKS = (
        b'"human"',
        b'"turn_duration"',
        b'"compact_boundary"',
        b'"plugin"',
        b'"sdk"',
        b'"goal_status"',
        *UnderWay.LANDMARKS,
        *ListNotes.LANDMARKS,
    )
    FAR_LANDMARKS = (b'"compact_boundary"', b'"goal_status"', *ListNotes.LANDMARKS)
    REPLY = b'"input_tokens"'

    def __init__(self) -> None:
        super().__init__()
        self.under_way = UnderWay()
        self.lists = ListNotes()
        self.permission_mode = ""
        self.model = ""
        self.continue_armed_at: float | None = None
        """When the client said that it would go on by itself after the limit that it is at."""
        self.goal: Goal | None = None
        self._knows_goal = False
        self.replies: deque[tuple[float, int]] = deque(maxlen=MAX_TOOLS)
        """When the context took each of its latest sizes since the last compaction, and that size."""
        self._speaking_in: object = None
        """The id of the message that the agent last spoke in: each of its blocks is a line."""

    def inherit(self, older: Self) -> None:
        super().inherit(older)
        self.lists.inherit(older.lists)
        if not self._knows_goal:
            self.goal, self._knows_goal = older.goal, older._knows_goal

    def end_skim(self) -> None:
        super().end_skim()
        self.under_way.end_turn()

    def note(self, kind: EventKind, text: str = "") -> None:
        super().note(kind, text)
        if kind in ENDS_TURN:
            self.under_way.end_turn()
        elif kind in (EventKind.PROMPT, EventKind.WAKE):
            self.under_way.tools.clear()  # a crash leaves a call with no result
        elif kind is EventKind.COMPACTION:
            self.replies.clear()

    def time_of(self, line: dict[str, Any]) -> float | None:
        # An attachment is stamped when it was queued, which can be long before the model got it.
        return None if line.get("type") == "attachment" else super().time_of(line)

    def interpret(self, line: dict[str, Any]) -> None:
        if line.get("isSidechain") is True or line.get("isMeta") is True or line.get("isCompactSummary"):
            return
        self.permission_mode = string(line.get("permissionMode")) or self.permission_mode
        self.under_way.interpret(line, self.at)
        if result := table(line.get("toolUseResult")):
            self.lists.interpret(result, self.at)
        match line:
            case {"toolUseResult": {"backgroundedByTurnAbort": True}}:
                self.note(EventKind.INTERRUPT)  # the only trace of an abort by the mod
            case {
                "type": "attachment",
                "attachment": {"type": "plan_mode" | "plan_mode_exit" | "auto_mode" as mode},
            }:
                self._change_mode(mode)
            case {"type": "attachment", "attachment": {"type": "goal_status"} as status}:
                # One that was cleared is recorded as met.
                is_over = status.get("met") is True or status.get("failed") is True
                self.goal = None if is_over else Goal(shown(string(status.get("condition"))), True)
                self._knows_goal = True
            case {"type": "assistant", "isApiErrorMessage": True}:
                self._failure(line)
            case {"type": "assistant", "message": dict(message)}:
                self._assistant(message)
            case {"type": "user", "message": {"content": content}}:
                self._user(_text(content), line)
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt} as queued}:
                self._user(_text(prompt), queued)
            case {"type": "queue-operation", "operation": "enqueue", "content": str(text)} if text[:1] != "<":
                self.note(EventKind.QUEUED, text)
            case {"type": "system", "subtype": "turn_duration"}:
                self.note(EventKind.TURN_END)
            case {"type": "system", "subtype": "compact_boundary"}:
                self.note(EventKind.COMPACTION)
            case {"type": "system", "content": str(text)}:
                self._notice(text)

    def _change_mode(self, mode: str) -> None:
        """A prompt states the mode; these come in mid-turn. Leaving plan mode does not say for which."""
        if mode != "plan_mode_exit":
            self.permission_mode = mode.removesuffix("_mode")
        elif self.permission_mode == "plan":
            self.permission_mode = ""

    def _assistant(self, message: dict[str, Any]) -> None:
        tokens = input_tokens(table(message.get("usage")))
        if tokens and message.get("model") != "<synthetic>":
            self.reply(tokens)
            self.model, self.continue_armed_at = string(message.get("model")), None
            if not self.replies or self.replies[-1][1] != tokens:
                self.replies.append((self.at, tokens))
        for block in tables(message.get("content")):
            match block:
                case {"type": "text", "text": str(text)} if message.get("model") != "<synthetic>":
                    self.say(text, goes_on=message.get("id", "") == self._speaking_in)
                    self._speaking_in = message.get("id")
                case {"type": "tool_use", "name": name} if name in LIST_TOOLS:
                    self.note(EventKind.TOOL)
                case {"type": "tool_use", "name": name}:
                    given = table(block.get("input"))
                    path = path_string(given.get("file_path") or given.get("notebook_path"))
                    command, only_reads = string(given.get("command")), name in READING_TOOLS
                    self.use_tool(
                        path=path, command=command, writes=name in FILE_TOOLS, only_reads=only_reads
                    )

    def _failure(self, line: dict[str, Any]) -> None:
        text, quota = _text(table(line.get("message")).get("content")), table(line.get("quotaLimits"))
        # A passing 429 is a `rate_limit` too, but names no window that is used up.
        is_used_up = quota.get("status", "rejected") == "rejected" if quota else "hit your" in text
        if line.get("error") == "rate_limit" and is_used_up:
            limit = read_limit(quota)
            if limit != self.limit:  # a prompt that fails at the same limit leaves the client's plan alone
                self.continue_armed_at = None
            self.limit = limit
            self.note(EventKind.LIMIT)
            return
        if line.get("apiError") == "prompt_too_long" or text.startswith("Prompt is too long"):
            self.fail(text, is_context_full=True)
            return
        status = number(line.get("apiErrorStatus")) or 0
        is_refused = 400 <= status < 500 and status not in _PASSING_STATUSES
        self.fail(text, is_permanent=is_refused or line.get("error") in _PERMANENT_ERRORS)

    def _user(self, text: str, line: dict[str, Any]) -> None:
        origin = table(line.get("origin")).get("kind")
        origin = "human" if origin == "sdk" else origin  # typed in an editor's panel
        if origin == "plugin" and line["origin"].get("name") == MOD_NAME:
            # It speaks for the user. But its /clear has an origin, which a typed one has not.
            origin = None if _tagged(text, "command-name") in ("/clear", "/compact") else "human"
        if text.startswith("[Request interrupted by user"):
            self.note(EventKind.INTERRUPT)
        elif text.startswith("<command-"):
            # A skill goes to the model; /compact, /model and their like do not.
            if origin == "human" or (origin is None and text.startswith("<command-message>")):
                command = f"{_tagged(text, 'command-name')} {_tagged(text, 'command-args')}"
                self.note(EventKind.PROMPT, command.strip())
        elif text.startswith(_CLIENT_TAGS) or text.startswith("Unknown skill: "):
            self._notice(text)
        elif text and text.split()[:1] != ["/compact"]:  # older clients also record it as plain text
            is_typed = origin == "human" or (origin is None and not text.startswith("<task-notification"))
            self.note(EventKind.PROMPT if is_typed else EventKind.WAKE, text)

    def _notice(self, text: str) -> None:
        if text.startswith(("Unknown command: ", "Unknown skill: ")):
            self.note(EventKind.UNKNOWN_COMMAND, text.partition(": ")[2])
        elif text.startswith("Automatic continue cancelled"):
            self.continue_armed_at = None
        elif re.match("Usage limit reached.*continu(e|ing) automatically", text):
            self.continue_armed_at = self.at
        elif text.startswith("<local-command-stderr>"):
            self.note(EventKind.ERROR, _tagged(text, "local-command-stderr"))


def _text(content: object) -> str:
    return string(content) or " ".join(filter(None, (string(block.get("text")) for block in tables(content))))


def _tagged(text: str, tag: str) -> str:
    found = re.search(f"<{tag}>([^<]*)", text)
    return found[1] if found else ""
