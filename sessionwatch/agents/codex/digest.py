"""What the lines of a Codex rollout mean."""

import math
import os
from typing import Any, Self

from sessionwatch.agents.codex.calls import CALLS, OUTPUTS, Call, UnderWay, is_refusal_of_plan, read_call
from sessionwatch.agents.codex.limits import (
    GOAL_LANDMARKS,
    GoalRecord,
    UsageWindows,
    is_context_full,
    is_goal_turn,
    is_permanent,
    words_of,
)
from sessionwatch.agents.transcript import ENDS_TURN, Digest, idle_activity, shown
from sessionwatch.model.agent import Activity, ActivityKind, AgentState, Conversation, EventKind
from sessionwatch.model.gauges import Gap, Reading, checked_reading
from sessionwatch.state import number, path_string, string, table, tables

BASELINE_TOKENS = 12_000
"""Codex leaves its fixed instructions out of the percentage that it shows."""
OUR_MESSAGE = "sessionwatch-declined-"
"""Begins the client id of what we tell the model about a declined dialog. The user did not type that."""
_SETTINGS = ("model", "cwd", "approval_policy", "approvals_reviewer")


def percent_used(tokens: float, window: int) -> float:
    return round(100 * max(tokens - BASELINE_TOKENS, 0) / (window - BASELINE_TOKENS), 2)


class CodexDigest(Digest):
    FAR_LANDMARKS = (b'"compacted"', b"update_plan", b'"turn_context"', *GOAL_LANDMARKS)
    LANDMARKS = (
        *FAR_LANDMARKS,
        *(b'"UserMessage"', b'"user_message"', b'"task_started"', b'"task_complete"', b'"turn_aborted"'),
        b'"SubAgentActivity"',
    )
    REPLY = b'"token_count"'

    def __init__(self, folder: str = "", end: float = math.inf, start: int = 0) -> None:
        """`folder` is where the thread began. A fork or a rewind shares this file's lines only up to `end`.

        Positions count from `start`, so that they keep rising when a rewind begins a new file.
        """
        super().__init__()
        self.context = Reading(gap=Gap.AWAITING_REPLY)
        self.goal = GoalRecord()
        self.is_planning: bool | None = None
        """Whether it is in Plan mode; None until a line says."""
        self.window_tokens: int | None = None
        self.settings: dict[str, Any] = {}
        """Of the latest turn."""
        self.under_way = UnderWay()
        self.plan: Call | None = None
        """The latest call that set the plan."""
        self.turn_seen_at = 0.0
        self._first_folder, self._start, self._end = folder, start, end
        self._plan_before: Call | None = None
        self._spent: object = None
        self._usage = UsageWindows()
        self._patched: set[str] = set()
        self._has_spoken = self._has_asked = False

    @property
    def folder(self) -> str:
        return path_string(self.settings.get("cwd")) or self._first_folder

    @property
    def windows(self) -> dict[str, Reading]:
        return self._usage.readings

    def add(self, line: dict[str, Any], position: int) -> None:
        self.goal = self.goal.after(table(line.get("payload")))  # a rewind does not take a goal back
        if position <= self._end:
            super().add(line, self._start + position)
            self.turn_seen_at = self.at if self.is_in_turn and _is_work(line) else self.turn_seen_at

    def inherit(self, older: Self) -> None:
        super().inherit(older)
        self.plan, self.settings = self.plan or older.plan, self.settings or older.settings
        self.goal = self.goal.over(older.goal)
        self.is_planning = older.is_planning if self.is_planning is None else self.is_planning

    def end_skim(self) -> None:
        super().end_skim()
        self.under_way.calls.clear()

    def interpret(self, line: dict[str, Any]) -> None:
        payload = table(line.get("payload"))
        match line.get("type"), payload:
            case "compacted", _:
                self._compact()
            case ("turn_context", settings) | ("event_msg", {"thread_settings": dict(settings)}):
                self.settings = self.settings | {key: settings[key] for key in _SETTINGS if key in settings}
                self.is_planning = table(settings.get("collaboration_mode")).get("mode") == "plan"
            case "response_item", {"type": kind} if kind in CALLS:
                self._call(read_call(payload, self.at))
            case "response_item", {"type": kind} if kind in OUTPUTS:
                self._output(string(payload.get("call_id")), _text_of(payload.get("output")))
            case "world_state", {"state": {"command_sessions": {"sessions": dict(sessions)}}}:
                self.under_way.list_shells(sessions)
            case "event_msg", {"type": "item_completed", "item": dict(item)}:
                self._item(item)
            case "event_msg", _:
                self._event(payload)

    def _event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "task_started"}:
                if is_goal_turn(event):
                    self.note(EventKind.WAKE)
                else:
                    self.start_turn()
                self._take_window(event)
                self.under_way.calls.clear()
                self._has_spoken = self._has_asked = False
            case {"type": "user_message", "message": str(text)}:
                self._prompt(text, event)
            case {"type": "agent_message", "message": str(text)}:
                self._say(text)
            case {"type": "token_count"}:
                self._count(table(event.get("info")), table(event.get("rate_limits")))
            case {"type": "turn_aborted"}:
                self.note(EventKind.INTERRUPT)
            case {"type": "task_complete"}:
                if not self._has_spoken:
                    self._say(string(event.get("last_agent_message")))
                self._complete(table(event.get("error")))

    def _item(self, item: dict[str, Any]) -> None:
        match item:
            case {"type": "UserMessage", "content": content}:
                self._prompt(_text_of(content), item)
            case {"type": "AgentMessage", "content": content} | {"type": "Plan", "text": content}:
                self._say(_text_of(content))
                self._has_asked |= bool(item.get("questions"))
            case {"type": "FileChange", "status": "completed", "changes": dict(changes)}:
                for path in sorted(changes.keys() - self._patched):  # a script built this patch
                    self.use_tool(path=path, writes=True)
            case {"type": "ContextCompaction"} if self.tokens is not None:
                self._compact()  # its own line was too long to read
            case _:
                self.under_way.note_item(item, self.at)

    def _prompt(self, text: str, message: dict[str, Any]) -> None:
        if not string(message.get("client_id")).startswith(OUR_MESSAGE):
            self.note(EventKind.PROMPT, text)

    def _say(self, text: str) -> None:
        # Codex can ask and work on. Nothing that it says later in the turn answers the question.
        self.say(text, goes_on=self._has_asked)
        self._has_spoken |= bool(text.strip())

    def _compact(self) -> None:
        self.context = Reading(gap=Gap.AWAITING_REPLY)
        self.note(EventKind.COMPACTION)

    def _call(self, call: Call) -> None:
        self.under_way.begin(call)
        paths = [os.path.normpath(os.path.join(self.folder, path)) for path in call.patched]
        self._patched = set(paths)
        for command in call.commands:
            self.use_tool(command=command)
        for path in paths:
            self.use_tool(path=path, writes=True)
        if call.plan is not None:
            self._plan_before, self.plan = self.plan, call
        elif not (call.commands or paths):
            self.use_tool()
        self.note(EventKind.TOOL, "\n".join((*paths, *call.commands)))

    def _output(self, call_id: str, output: str) -> None:
        self.under_way.end(call_id, output)
        if self.plan and self.plan.id == call_id and is_refusal_of_plan(output):
            self.plan = self._plan_before

    def _take_window(self, values: dict[str, Any]) -> None:
        window = int(number(values.get("model_context_window")) or 0)
        self.window_tokens = window if window > 0 else None

    def _count(self, info: dict[str, Any], limits: dict[str, Any]) -> None:
        # A count is repeated at the start of a request, and estimated after a compaction.
        # After a prompt that was too long, it has no input.
        spent = table(info.get("total_token_usage")).get("total_tokens")
        last = table(info.get("last_token_usage"))
        tokens = int(number(last.get("total_tokens")) or 0)
        is_reply = tokens > 0 and last.get("input_tokens") != 0 and (spent is None or spent != self._spent)
        self._spent = spent if info else self._spent
        if is_reply:
            self.reply(tokens)
            self._take_window(info)
            self.context = self._context(tokens, self.window_tokens)
        self._usage.take(limits, self.at, is_reply=is_reply, is_in_turn=self.is_in_turn)

    def _context(self, tokens: int, window: int | None) -> Reading:
        if not window or window <= BASELINE_TOKENS:
            return Reading(tokens=tokens, as_of=self.at, gap=Gap.NOT_REPORTED)
        return checked_reading(percent_used(tokens, window), self.at, tokens=tokens)

    def _complete(self, error: dict[str, Any]) -> None:
        self.limit = self._usage.end_turn(error, self.at)
        if self.limit:
            self.note(EventKind.LIMIT)
        elif error:
            self.fail(words_of(error), is_permanent=is_permanent(error))
            self.failure = self.failure and self.failure._replace(is_context_full=is_context_full(error))
        else:
            self.note(EventKind.TURN_END)


def _is_work(line: dict[str, Any]) -> bool:
    """Resuming a thread writes its settings, which does not revive a turn that was cut off."""
    return table(line.get("payload")).get("type") in ("task_started", "token_count", *CALLS)


def _text_of(content: object) -> str:
    return string(content) or "".join(string(part.get("text")) for part in tables(content))


def activity_of(
    state: AgentState, digest: CodexDigest, conversation: Conversation, on_screen: Activity | None
) -> Activity | None:
    """What Codex is doing, from its rollout and from what only its screen tells."""
    running = next(reversed(digest.under_way.calls.values()), None) if digest.is_in_turn else None
    if state is AgentState.WAITING:
        is_shown = on_screen is not None and on_screen.kind is ActivityKind.ASKING
        question = on_screen.text if on_screen and is_shown else ""
        since = running.at if running else on_screen and on_screen.since
        return Activity(ActivityKind.ASKING, shown(question or (_label(running) if running else "")), since)
    if state is AgentState.BUSY:
        if on_screen and on_screen.kind in (ActivityKind.RETRYING, ActivityKind.COMPACTING):
            return on_screen._replace(text=shown(on_screen.text.partition(", url:")[0]))
        if running:
            return Activity(ActivityKind.TOOL, shown(_label(running)), running.at)
        return Activity(ActivityKind.THINKING, since=digest.turn_seen_at if digest.is_in_turn else None)
    has_rested = state is not AgentState.UNKNOWN and conversation.last(*ENDS_TURN)
    return idle_activity(conversation) if has_rested else None


def _label(call: Call) -> str:
    if call.commands:
        return f"Shell {'; '.join(call.commands)}"
    return f"Edit {', '.join(call.patched)}" if call.patched else call.name
