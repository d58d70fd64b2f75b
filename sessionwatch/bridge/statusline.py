"""`sessionwatch-statusline [--wrap COMMAND]`: record the payload, then print the user's line."""

import json
import os
import sys
import time

from sessionwatch.bridge.record import record_payload
from sessionwatch.bridge.store import table

WRAP = "--wrap"
_FITS_IN_A_PIPE = 4096
_USAGE = f"""usage: sessionwatch-statusline [{WRAP} COMMAND]

Claude Code runs this with JSON on stdin; `sessionwatch setup` connects it.
It records the numbers, then runs COMMAND on the same input or prints a line of its own."""


def main() -> None:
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
        from sessionwatch.bridge.line import default_line

        os.write(1, f"{default_line(payload, now)}\n".encode(errors="replace"))
    except OSError:
        return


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
