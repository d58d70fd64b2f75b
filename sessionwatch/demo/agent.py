"""A simulated agent in a terminal, with Claude Code's prompt box and its hazards.

python -m sessionwatch.demo.agent [--pace SECONDS] [--lifelike] [PROMPT ...]
"""

import argparse
import codecs
import os
import re
import select
import termios
import textwrap
import time
import tty
from pathlib import Path

from rich.cells import chop_cells, set_cell_size

from sessionwatch.demo.behaviour import Behaviour, Turn
from sessionwatch.demo.footprint import Footprint

_BANNER = "SIMULATED AGENT: no model, no account, no network"
_TIPS = (
    "In the monitor on the right, press:",
    "  s save   x stop   m go on   C cycle   ? keys   q quit",
    "  D    the last turn's diff, where u undoes it",
    "  A y  a night on autopilot, in two minutes, and its review",
    "Click here and type `ask` to see keys wait for a dialog.",
)
_PROMPT_LINES = 2
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|\x1b\[[0-9;]*[A-Za-z~]|.", re.DOTALL)


class SimulatedAgent:
    def __init__(self, pace: float, prompts: list[str], is_lifelike: bool = False) -> None:
        self._pace, self._draft = pace, ""
        self._history: list[str] = []
        self._footprint = Footprint(Path.cwd())
        self._behaviour = Behaviour(
            Path.cwd(), self._footprint, lambda text: self._history.append(f"● {text}"), is_lifelike
        )
        self._opening = prompts
        self._turn: Turn | None = None
        self._resume_at = 0.0
        self._is_running = True

    def run(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        pending = ""
        while self._is_running:
            self._advance()
            self._draw()
            timeout = min(max(self._resume_at - time.monotonic(), 0), 1) if self._turn else 1
            if select.select([0], [], [], timeout)[0]:
                typed = os.read(0, 65536)
                self._is_running = bool(typed)
                pending += decoder.decode(typed)
                if pending.rfind(_PASTE_START) <= pending.rfind(_PASTE_END):  # a long paste comes in pieces
                    for key in _KEY.finditer(pending):
                        self._press(key[0], key[1])
                    pending = ""
        self._footprint.leave()

    def _advance(self) -> None:
        behaviour = self._behaviour
        while True:
            if self._turn and time.monotonic() >= self._resume_at:
                pause = next(self._turn, None)
                self._resume_at = time.monotonic() + (pause or 0) * self._pace
                if pause is None:
                    self._end_turn()
            if self._turn or not (self._opening or behaviour.queued):
                return
            if self._opening:
                self._history.append(f"❯ {self._opening[0]}")
            self._footprint.set_status("busy")
            self._turn = behaviour.turn((self._opening or behaviour.queued).pop(0))

    def _end_turn(self) -> None:
        self._turn, self._behaviour.dialog, self._resume_at = None, None, 0
        self._footprint.set_status("idle")

    def _press(self, key: str, pasted: str | None) -> None:
        behaviour = self._behaviour
        if key == "\x1b" and self._turn:
            interruption = {
                "role": "user",
                "content": [{"type": "text", "text": "[Request interrupted by user]"}],
            }
            self._footprint.write("user", message=interruption)
            self._history.append("● Interrupted.")
            self._end_turn()
        elif behaviour.dialog:
            if key in ("\r", "1"):  # as in the real client, which is why sending needs a guard
                behaviour.dialog, self._resume_at = None, 0
        elif key == "\r":
            self._submit()
        elif key in ("\x7f", "\x15", "\x03"):
            self._draft = self._draft[:-1] if key == "\x7f" else ""
        elif pasted is not None or key.isprintable():
            self._draft += key if pasted is None else " ".join(pasted.splitlines())

    def _submit(self) -> None:
        prompt, self._draft = self._draft.strip(), ""
        if prompt == "/exit":
            self._is_running = False
        elif prompt.startswith("!"):
            self._history.append(f"● A real agent would have run: {prompt[1:]}")
        elif prompt:
            self._history.append(f"❯ {prompt}")
            self._behaviour.queued.append(prompt)
            if self._turn:
                self._footprint.write("queue-operation", operation="enqueue", content=prompt)

    def _draw(self) -> None:
        width, height = os.get_terminal_size(1)
        rule, dialog = f"\x1b[2m{'─' * width}\x1b[0m", self._behaviour.dialog
        if dialog:
            bottom = [rule, f" {dialog}", " ❯ 1. Yes", "   2. No (Esc)"]
        else:
            marker, typed = ("!", self._draft[1:]) if self._draft.startswith("!") else ("❯", self._draft)
            box = "\n  ".join(chop_cells(typed, max(width - 3, 2)))
            box = f"{marker}\N{NO-BREAK SPACE}{box}\x1b[7m \x1b[0m"
            status = f"\x1b[2m{set_cell_size('  ' + self._footprint.status_line, width)}\x1b[0m"
            bottom = [
                "\x1b[36m* Working...\x1b[0m" if self._turn else "",
                rule,
                *box.split("\n"),
                rule,
                status,
            ]
        top = [f"\x1b[1;30;43m{set_cell_size(' ' + _BANNER, width)}\x1b[0m"]
        top += [f"\x1b[2m {tip[: width - 1]}\x1b[0m" for tip in (*_TIPS, "")]
        room = max(height - len(top) - len(bottom), 0)
        said = [part for line in self._history[-height:] for part in _wrapped(line, width - 1)]
        said = said[max(len(said) - room, 0) :]
        lines = [*top, *said, *[""] * (room - len(said)), *bottom][-height:]
        os.write(1, "".join(f"\x1b[{row};1H\x1b[2K{line}" for row, line in enumerate(lines, 1)).encode())


def _wrapped(line: str, width: int) -> list[str]:
    """A long prompt, such as autopilot's, is dimmed and cut short, so that the agent's words stand out."""
    lines = textwrap.wrap(line, max(width, 10), subsequent_indent="  ")
    parts = [
        part for it in lines for part in chop_cells(it, width)
    ]  # textwrap counts a wide character as one
    if line.startswith("❯") and len(parts) > _PROMPT_LINES:
        parts = [*parts[: _PROMPT_LINES - 1], parts[_PROMPT_LINES - 1][:-1] + "…"]
        return [f"\x1b[2m{part}\x1b[0m" for part in parts]
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=_BANNER)
    parser.add_argument("--pace", type=float, default=1.0, help="multiplies every delay")
    parser.add_argument("--lifelike", action="store_true", help="meet an error and ask a question")
    parser.add_argument("prompts", nargs="*")
    arguments = parser.parse_args()
    mode = termios.tcgetattr(0)
    tty.setraw(0)
    os.write(1, b"\x1b[?1049h\x1b[?2004h\x1b[?25l")
    try:
        SimulatedAgent(arguments.pace, arguments.prompts, arguments.lifelike).run()
    finally:
        os.write(1, b"\x1b[?25h\x1b[?2004l\x1b[?1049l")
        termios.tcsetattr(0, termios.TCSANOW, mode)


if __name__ == "__main__":
    main()
