"""What the transcript means."""

import os
import re
import time
from collections import deque
from pathlib import Path
from typing import Any, Self

from sessionwatch import state
from sessionwatch.agents.claude.sessions import SessionFile, read_limit
from sessionwatch.agents.claude.under_way import ListNotes, UnderWay
from sessionwatch.agents.transcript import ENDS_TURN, MAX_TOOLS, Digest, idle_activity, shown
from sessionwatch.bridge.record import input_tokens
from sessionwatch.model.agent import Activity, ActivityKind, AgentState, Conversation, EventKind, Goal, Job
from sessionwatch.state import number, path_string, string, table, tables
from sessionwatch.system import tmux
from sessionwatch.system.files import Signature, lines_with, open_to_read, parse, signature

# SEAM What the lines of a Claude Code transcript mean.

MOD_NAME = "sessionwatch"
FILE_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
READING_TOOLS = (
    *("Read", "Grep", "Glob", "LS", "LSP", "WebFetch", "WebSearch", "ToolSearch"),
    *("TaskOutput", "BashOutput", "ListMcpResourcesTool", "ReadMcpResourceTool"),
)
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
        self.doings = UnderWay()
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
        self.doings.end_turn()

    def note(self, kind: EventKind, text: str = "") -> None:
        super().note(kind, text)
        if kind in ENDS_TURN:
            self.doings.end_turn()
        elif kind in (EventKind.PROMPT, EventKind.WAKE):
            self.doings.tools.clear()  # a crash leaves a call with no result
        elif kind is EventKind.COMPACTION:
            self.replies.clear()

    def time_of(self, line: dict[str, Any]) -> float | None:
        # An attachment is stamped when it was queued, which can be long before the model got it.
        return None if line.get("type") == "attachment" else super().time_of(line)

    def interpret(self, line: dict[str, Any]) -> None:
        if line.get("isSidechain") is True or line.get("isMeta") is True or line.get("isCompactSummary"):
            return
        self.permission_mode = string(line.get("permissionMode")) or self.permission_mode
        self.doings.interpret(line, self.at)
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


# SEAM What Claude Code is doing now, from its session file and its transcripts.

SILENCE_BEFORE_A_LOOK = 5.0
LOOK_EVERY = 3.0
_CALLS_TAIL = 64 << 10
SUBAGENT_TOOLS = ("Agent", "Task")
_RETRY_BANNER = r"(?i)[^\w\s●⏺❯] (.+?) · retrying\b(?:.*· attempt (\d{1,4}))?"


def running_jobs(doings: UnderWay, session: SessionFile) -> tuple[Job, ...]:
    """The transcript names them. The session file says which kinds there can still be."""
    started_at, is_at_prompt = session.started_at or 0, session.state is AgentState.IDLE
    rested_at = max(session.state_since or 0, started_at) if is_at_prompt else started_at
    doings.forget_jobs(
        subagents_before=rested_at, shells_before=started_at if session.has_shell else rested_at
    )
    jobs = tuple(job._replace(name=shown(job.name)) for job in doings.jobs.values())
    if is_at_prompt:
        shells = tuple(job for job in jobs if not job.is_subagent)
        return shells or (Job(False, ""),) if session.has_shell else ()
    unnamed = doings.subagents_left - sum(job.is_subagent for job in jobs)
    return jobs + (Job(True, ""),) * unnamed


def has_ended_turn(conversation: Conversation, session: SessionFile) -> bool:
    """The session file tells of a new prompt a moment before the transcript does."""
    last = conversation.last(EventKind.PROMPT, EventKind.WAKE, EventKind.TOOL, *ENDS_TURN)
    return last is not None and last.kind in ENDS_TURN and last.at >= (session.prompted_at or 0)


def subagents_heard_at(doings: UnderWay, jobs: tuple[Job, ...], transcript: Path) -> float:
    if any(job.is_subagent for job in jobs) or any(it.name in SUBAGENT_TOOLS for it in doings.tools.values()):
        return next((at for at, _ in state.files_by_age(str(_subagents(transcript)))), 0)
    return 0


def model_calls(transcript: Path) -> Path:
    """The log of the client's requests outside a turn."""
    return _subagents(transcript) / "model-calls/calls.jsonl.record"


def _subagents(transcript: Path) -> Path:
    return transcript.parent / transcript.stem / "subagents"


class ActivityReader:
    def __init__(self, pane: str | None) -> None:
        self._pane = pane
        self._calls: Signature = None
        self._compacting_since: float | None = None
        self._looked_at = float("-inf")
        self._banner: tuple[float, str, int | None] | None = None
        """The wait for an answer in which a retry was on screen, its error and its attempt."""

    def read(
        self,
        session: SessionFile,
        digest: ClaudeDigest,
        transcript: Path | None,
        now: float,
        *,
        is_turn_over: bool,
    ) -> Activity | None:
        conversation, since = digest.conversation(), session.state_since
        tool = next(iter(digest.doings.tools.values()), None)
        named = label(tool.name, tool.target, session.folder) if tool else ""
        if session.state is AgentState.WAITING:
            return Activity(ActivityKind.ASKING, "" if session.waiting_for == "dialog open" else named, since)
        if session.state is AgentState.IDLE:
            return idle_activity(conversation, since)
        if session.state is not AgentState.BUSY or transcript is None:
            return None
        began = self._compaction_began(transcript)
        if began and began >= max(since or 0, digest.doings.requested_at or 0, conversation.replied_at or 0):
            return Activity(ActivityKind.COMPACTING, since=began)
        if is_turn_over:
            return idle_activity(conversation)
        if tool:  # time spent at its dialog is not running time
            return Activity(ActivityKind.TOOL, named, max(tool.since, since or 0))
        if not digest.is_in_turn:
            return None  # a command of the client's own, of which it tells nothing
        return self._awaiting_answer(digest.doings, max(digest.at, since or 0), now)

    def _awaiting_answer(self, doings: UnderWay, heard_at: float, now: float) -> Activity:
        since = doings.requested_at or heard_at
        # Only the screen names the error, and older clients tell of a retry nowhere else.
        if doings.retries or now - since > SILENCE_BEFORE_A_LOOK:
            self._look_for_banner(since)
        if self._banner and self._banner[0] == since:
            _, error, attempt = self._banner
            return Activity(ActivityKind.RETRYING, error, since, max(attempt or 0, doings.retries) or None)
        if doings.retries:
            return Activity(ActivityKind.RETRYING, "", since, doings.retries)
        return Activity(ActivityKind.THINKING, since=since)

    def _look_for_banner(self, since: float) -> None:
        if self._pane is None or time.monotonic() - self._looked_at < LOOK_EVERY:
            return
        self._looked_at = time.monotonic()
        try:
            screen = tmux.run("capture-pane", "-p", "-t", self._pane)
        except tmux.TmuxError:
            return
        if banner := retry_banner(screen):
            self._banner = since, *banner

    def _compaction_began(self, transcript: Path) -> float | None:
        """A compaction's request is logged when it is sent, and again when it has ended."""
        path = model_calls(transcript)
        if (current := signature(path)) != self._calls:
            self._calls, self._compacting_since = current, None
            try:
                with open_to_read(path) as file:
                    size = os.fstat(file.fileno()).st_size
                    found = [*lines_with(file, [b'"model_call"'], max(size - _CALLS_TAIL, 0), size)]
            except (OSError, ValueError):
                return None
            for line in (parse(text) for _, text in found):
                call = state.table(line.get("attachment"))
                if call.get("source") == "compact":
                    self._compacting_since = ClaudeDigest.stamp_of(line) if "sent" in call else None
        return self._compacting_since


def retry_banner(screen: str) -> tuple[str, int | None] | None:
    """The error and the attempt in the spinner's line, which is the last unindented one above the prompt."""
    above = screen.rpartition("\n❯")[0].split("\n")[:-1]
    spinner = next((line for line in reversed(above) if line[:1].strip()), "")
    found = re.match(_RETRY_BANNER, spinner)
    return (shown(found[1]), int(found[2]) if found[2] else None) if found else None


def label(tool: str, target: str, folder: str) -> str:
    return shown(f"{tool} {target.removeprefix(f'{folder}/')}")
