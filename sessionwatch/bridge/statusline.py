"""`sessionwatch-statusline`: records the payload that Claude Code gives its status line.

Then it passes the payload on to the user's own status line, or prints a line for a user who has none.
"""

import gc
import json
import os
import sys
import time

from sessionwatch.bridge.record import WINDOWS, context_tokens, is_false_zero, record_payload
from sessionwatch.state import number, string, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WRAP, PASS_ON = "--wrap", "--pass-on"
_FITS_IN_A_PIPE = 4096
_USAGE = f"""usage: sessionwatch-statusline [{WRAP} COMMAND | {PASS_ON}]

Claude Code runs this with JSON on stdin; `sessionwatch setup` connects it.
It records the numbers. Then it runs COMMAND on that input, prints the input, or prints its own line."""


def main() -> None:
    gc.freeze()  # spares the collection at exit
    arguments = sys.argv[1:]
    if arguments[:1] in (["--help"], ["-h"]) or (not arguments and os.isatty(0)):
        print(_USAGE)
        return
    raw, payload, now = b"", {}, time.time()
    # The client ends this run when it starts the next, so the record comes first.
    try:
        raw = sys.stdin.buffer.read()
        payload = table(json.loads(raw.decode(errors="replace")))
        record_payload(payload, now)
    except Exception:  # whatever went wrong, the user's line must still appear
        pass
    try:
        if len(arguments) == 2 and arguments[0] == WRAP:
            _become(arguments[1], raw)
        elif arguments == [PASS_ON]:
            while raw:
                raw = raw[os.write(1, raw) :]
        else:
            os.write(1, f"{default_line(payload, now)}\n".encode(errors="replace"))
    except OSError:
        return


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


def _become(command: str, stdin: bytes) -> None:
    """Replace this process, so that output, exit status and signals are the command's own."""
    import signal

    reader, writer = os.pipe()
    if len(stdin) <= _FITS_IN_A_PIPE:
        os.write(writer, stdin)
    elif os.fork() == 0:
        try:
            for inherited in (reader, 1, 2):
                os.close(inherited)
            with open(writer, "wb") as pipe:
                pipe.write(stdin)
        finally:
            os._exit(0)
    os.dup2(reader, 0)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv("/bin/sh", ["sh", "-c", command])
