"""The `sessionwatch` program: a short cut for tmux's status bar, and otherwise the command line."""

import atexit
import gc
import io
import sys

_BRIEF = (
    *("claude", "codex", "diff", "undo", "commit", "revise", "report", "turns", "--help"),
    *("status", "check", "config", "doctor", "answer", "task"),
)


def main() -> None:
    if sys.platform == "win32":
        from sessionwatch.state import NEEDS_WSL

        sys.exit(NEEDS_WSL)
    arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title may hold what the locale cannot write
    # tmux runs this every few seconds, and importing click would be a third of its cost.
    if arguments[:1] == ["status"] and "--tmux" in arguments:
        gc.disable()
        from sessionwatch.cli.status_bar import try_quickly

        if try_quickly(arguments[1:]):
            gc.freeze()  # spares the collection at exit
            return
    if arguments and arguments[0] in _BRIEF:
        # These mostly load code, which makes no garbage. Looking for some costs a quarter of their time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    from sessionwatch.cli.root import command

    command(prog_name="sessionwatch")
