"""The status line for a user who has none."""

from sessionwatch.bridge.record import WINDOWS, context_tokens, is_false_zero
from sessionwatch.bridge.store import number, string, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def default_line(payload: "dict[str, Any]", now: float) -> str:
    """`[Claude Sonnet 4.6 ctx:12% tok:8.3k+1.2k cache:74% 5h:22% 7d:9%]`"""
    model = "".join(filter(str.isprintable, string(table(payload.get("model")).get("display_name"))))[:60]
    context = table(payload.get("context_window"))
    tokens, percent = context_tokens(context), context.get("used_percentage")
    if is_false_zero(percent, tokens, context.get("context_window_size")):
        percent = None
    parts = [
        model if model.startswith("Claude") else f"Claude {model}".strip(),
        f"ctx:{_percent(percent if tokens or percent else None)}",
    ]
    if tokens:
        usage = table(context.get("current_usage"))
        output = number(usage.get("output_tokens")) or number(context.get("total_output_tokens")) or 0
        parts.append(f"tok:{_count(tokens)}+{_count(output)}")
        if (cached := number(usage.get("cache_read_input_tokens"))) is not None:
            parts.append(f"cache:{_percent(100 * cached / tokens)}")
    for name, key in WINDOWS.items():
        window = table(table(payload.get("rate_limits")).get(key))
        if window:
            has_ended = (number(window.get("resets_at")) or float("inf")) <= now
            parts.append(f"{name}:{_percent(None if has_ended else window.get('used_percentage'))}")
    return f"[{' '.join(parts)}]"


def _percent(value: object) -> str:
    percent = number(value)
    return f"{int(percent + 0.5)}%" if percent is not None and 0 <= percent <= 100 else "--"


def _count(tokens: float) -> str:
    return f"{tokens / 1000:.1f}k" if tokens >= 1000 else str(int(tokens))
