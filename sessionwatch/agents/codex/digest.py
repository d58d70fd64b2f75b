"""What the lines of a Codex rollout mean."""

from typing import Any

from sessionwatch.agents.digest import Digest
from sessionwatch.bridge.store import number, string, table
from sessionwatch.core.conversation import EventKind, Limit
from sessionwatch.core.gauges import Gap, GaugeName, Reading, checked_reading
from sessionwatch.core.units import plausible_time

BASELINE_TOKENS = 12_000
"""Codex leaves its fixed instructions out of the percentage that it shows."""
# Either window can arrive as `primary`, so only its length says which it is.
_WINDOW_MINUTES = {GaugeName.FIVE_HOUR: 300, GaugeName.SEVEN_DAY: 10_080}


class CodexDigest(Digest):
    LANDMARKS = (b'"UserMessage"', b'"user_message"', b'"task_', b'"turn_aborted"', b'"compacted"')
    REPLY = b'"token_count"'

    def __init__(self) -> None:
        super().__init__()
        self.context = Reading(gap=Gap.AWAITING_REPLY)
        self.windows: dict[GaugeName, Reading] = {}
        self._spent: object = None

    def interpret(self, line: dict[str, Any]) -> None:
        payload = table(line.get("payload"))
        match line.get("type"), payload:
            case "compacted", _:
                self.context = Reading(gap=Gap.AWAITING_REPLY)
                self.note(EventKind.COMPACTION)
            case "response_item", {"type": "function_call" | "custom_tool_call" | "local_shell_call"}:
                self.note(EventKind.TOOL, string(payload.get("arguments")) or string(payload.get("input")))
            case "event_msg", {"type": "task_started"}:
                self.start_turn()
            case "event_msg", {"type": "user_message", "message": str(text)}:
                self.note(EventKind.PROMPT, text)
            case "event_msg", {
                "type": "item_completed",
                "item": {"type": "UserMessage", "content": list(parts)},
            }:
                self.note(EventKind.PROMPT, "".join(string(table(part).get("text")) for part in parts))
            case "event_msg", {"type": "token_count"}:
                self._count(table(payload.get("info")), table(payload.get("rate_limits")))
            case "event_msg", {"type": "turn_aborted"}:
                self.note(EventKind.INTERRUPT)
            case "event_msg", {"type": "task_complete"}:
                self._complete(table(payload.get("error")))

    def _count(self, info: dict[str, Any], limits: dict[str, Any]) -> None:
        # A count is repeated at the start of a request, and estimated after a compaction.
        spent = table(info.get("total_token_usage")).get("total_tokens")
        last = table(info.get("last_token_usage"))
        tokens = int(number(last.get("total_tokens")) or 0)
        is_reply = tokens > 0 and last.get("input_tokens") != 0 and (spent is None or spent != self._spent)
        self._spent = spent if info else self._spent
        if is_reply:
            self.reply(tokens)
            self.context = self._context(tokens, number(info.get("model_context_window")))
        if limits.get("limit_id") not in (None, "codex"):
            return  # a single model's own quota
        for window in map(table, (limits.get("primary"), limits.get("secondary"))):
            minutes = number(window.get("window_minutes")) or 0
            name = next(
                (name for name, length in _WINDOW_MINUTES.items() if abs(minutes - length) <= 1), None
            )
            resets_at = plausible_time(window.get("resets_at"))
            reading = checked_reading(window.get("used_percent"), self.at, resets_at=resets_at)
            old = self.windows.get(name) if name else None
            if name and (
                is_reply or old is None or (old.percent, old.resets_at) != (reading.percent, resets_at)
            ):
                self.windows[name] = reading

    def _context(self, tokens: int, window: float | None) -> Reading:
        if not window or window <= BASELINE_TOKENS:
            return Reading(tokens=tokens, as_of=self.at, gap=Gap.NOT_REPORTED)
        percent = round(100 * max(tokens - BASELINE_TOKENS, 0) / (window - BASELINE_TOKENS), 2)
        return checked_reading(percent, self.at, tokens=tokens)

    def _complete(self, error: dict[str, Any]) -> None:
        if error.get("codex_error_info") == "usage_limit_exceeded":
            full = {name: it.resets_at for name, it in self.windows.items() if (it.percent or 0) >= 100}
            self.limit = Limit(max(filter(None, full.values()), default=None), GaugeName.SEVEN_DAY in full)
            self.note(EventKind.LIMIT)
        elif error:
            self.note(EventKind.ERROR, string(error.get("message")))
        else:
            self.note(EventKind.TURN_END)
