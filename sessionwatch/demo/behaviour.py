"""Turns, and the files they leave."""

import json
import os
import re
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sessionwatch.agents.claude.sessions import session_path
from sessionwatch.bridge.record import claude_home
from sessionwatch.demo import sample
from sessionwatch.demo.sample import FEATURES, VIEWS, Item, TodoList, fill_stub, write_module
from sessionwatch.state import read_json, string, table
from sessionwatch.system.files import replace_file
from sessionwatch.system.processes import Process

# SEAM The files that Claude Code leaves, written the same way: session file, transcript, status line.

WINDOW_TOKENS = 400_000
FIVE_HOURS = 240
"""The demo's 5h window lasts four minutes, so that it can be seen to reset."""


class Footprint:
    def __init__(self, project: Path) -> None:
        self._home, self._project = Path(claude_home()), project
        self._started_at = time.time()
        self._session_file = session_path(self._home, os.getpid())
        self._session_file.parent.mkdir(parents=True, exist_ok=True)
        self._api_ms = 0
        self.ctx: float | None = None
        self.five_hour, self._seven_day = 34.0, 61.0
        self._resets_at = time.time() + FIVE_HOURS
        self.status_line = ""
        self.new_conversation()

    def new_conversation(self) -> None:
        self._session_id, self.ctx = str(uuid.uuid4()), None
        slug = re.sub("[^A-Za-z0-9]", "-", str(self._project))[:200]
        self._transcript = self._home / "projects" / slug / f"{self._session_id}.jsonl"
        self._transcript.parent.mkdir(parents=True, exist_ok=True)
        self.set_status("idle")
        self.run_status_line()

    def set_status(self, status: str) -> None:
        tick = Process(os.getpid()).start_tick()
        session = {
            "pid": os.getpid(),
            "sessionId": self._session_id,
            "cwd": str(self._project),
            "startedAt": int(self._started_at * 1000),
            "procStart": "" if tick is None else str(round(tick)),
            "kind": "interactive",
            "status": status,
        }
        replace_file(self._session_file, json.dumps(session).encode())

    def leave(self) -> None:
        self._session_file.unlink(missing_ok=True)

    def write(self, kind: str, **fields: Any) -> None:
        line = {"type": kind, "timestamp": datetime.now(UTC).isoformat(), **fields}
        with self._transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line, ensure_ascii=False) + "\n")

    def prompt(self, text: str) -> None:
        message = {"role": "user", "content": text}
        self.write("user", message=message, origin={"kind": "human"}, permissionMode="dontAsk")

    def reply(self, cost: float, edited: Path | None = None) -> None:
        """`cost` is the percentage of the context that it takes."""
        if time.time() >= self._resets_at:
            self.five_hour, self._resets_at = 0.0, time.time() + FIVE_HOURS
        self.ctx = min((self.ctx or 14) + cost, 100)
        self.five_hour = min(self.five_hour + cost * 0.5, 99)
        self._seven_day = min(self._seven_day + cost * 0.12, 99)
        self._api_ms += 900
        tools = [{"type": "tool_use", "name": "Edit", "input": {"file_path": str(edited)}}] if edited else []
        self.write("assistant", message={"model": "simulated", "content": tools, "usage": self._usage()})
        self.run_status_line()

    def say(self, text: str) -> None:
        content = [{"type": "text", "text": text}]
        self.write("assistant", message={"id": str(uuid.uuid4()), "model": "simulated", "content": content})

    def fail(self, text: str) -> None:
        message = {"model": "<synthetic>", "content": [{"type": "text", "text": text}]}
        self.write(
            "assistant", message=message, isApiErrorMessage=True, error="server_error", apiErrorStatus=529
        )

    def reset_within(self, seconds: float) -> None:
        self._resets_at = min(self._resets_at, time.time() + seconds)

    def compact(self) -> None:
        self.ctx = None
        self._api_ms += 900
        self.write("system", subtype="compact_boundary")
        self.run_status_line()

    def _usage(self) -> dict[str, int]:
        tokens = round((self.ctx or 0) * WINDOW_TOKENS / 100)
        return {
            "input_tokens": tokens // 10,
            "cache_read_input_tokens": tokens - tokens // 10,
            "output_tokens": 800,
        }

    def run_status_line(self) -> None:
        command = string(table(read_json(self._home / "settings.json").get("statusLine")).get("command"))
        windows = {
            "five_hour": {"used_percentage": round(self.five_hour, 1), "resets_at": int(self._resets_at)},
            "seven_day": {
                "used_percentage": round(self._seven_day, 1),
                "resets_at": int(self._started_at) + 270_000,
            },
        }
        payload = {
            "session_id": self._session_id,
            "transcript_path": str(self._transcript),
            "cwd": str(self._project),
            "model": {"display_name": "(simulated)"},
            "cost": {"total_api_duration_ms": self._api_ms},
            "context_window": {
                "used_percentage": self.ctx and round(self.ctx),
                "current_usage": self._usage() if self.ctx else None,
            },
            **({"rate_limits": windows} if self._api_ms else {}),
        }
        if command:
            result = subprocess.run(
                command, shell=True, input=json.dumps(payload), capture_output=True, text=True
            )
            self.status_line = result.stdout.strip()


# SEAM What the simulated agent does with a prompt. A turn is a generator that yields to take time.

Turn = Iterator[float]
RED_CTX, RED_FIVE_HOUR = 70, 85
UNTIL_ANSWERED = float("inf")
SHORT_REST = 15
OVERLOADED = "API Error: 529 Overloaded"
_ERROR_AT, _QUESTION_AT = "T2.1", "T2.3"
QUESTION = "May I delete the 212 unreviewed comments?"
_WORK = ("start", "continue", "done")
_SAVE = re.compile(r"(?i)^save\b|\bsave now\b|保存|执行.{0,6}save")
_BRIEF = re.compile("Unattended run|无人值守|Nobody is here|现在没有人在")
_ANSWER = re.compile(r"(?i)\banswer|回答|答复")
_DO_NEXT = re.compile(r"(?i)\bnext\b|接下来|下一个")


class Behaviour:
    def __init__(
        self, project: Path, footprint: Footprint, say: Callable[[str], None], is_lifelike: bool = False
    ) -> None:
        """A lifelike agent also writes code, commits, meets an API error and asks a question."""
        self._project, self._footprint, self._show = project, footprint, say
        self._is_lifelike, self._todo = is_lifelike, TodoList(project)
        self.is_auto = False
        self.queued: list[str] = []
        self.dialog: str | None = None
        self._is_halted = self._has_failed = False
        self._mishaps_to_come = {_ERROR_AT, _QUESTION_AT} if is_lifelike else set()

    def turn(self, prompt: str) -> Turn:
        footprint = self._footprint
        if prompt == "/compact":
            self._show("Compacting...")
            yield 2.5
            footprint.compact()
            self._show("Compacted.")
        elif prompt == "/clear":
            self.is_auto = False
            footprint.new_conversation()
        elif prompt.startswith("/"):
            footprint.write(
                "system", subtype="informational", content=f"Unknown command: {prompt.split()[0]}"
            )
            self._show(f"Unknown command: {prompt.split()[0]}")
        else:
            footprint.prompt(prompt)
            self._is_halted = self._has_failed = False
            yield 0.6
            yield from self._answer(prompt)
            if not self._has_failed:
                footprint.write("system", subtype="turn_duration")

    def _say(self, text: str) -> None:
        self._footprint.say(text)
        self._show(text)

    def _answer(self, prompt: str) -> Turn:
        project, footprint = self._project, self._footprint
        # Autopilot's brief follows the protocol's keyword or sentence, which alone says what is wanted.
        opening, *brief = _BRIEF.split(prompt, maxsplit=1)
        keyword = re.split("[.。]", opening, maxsplit=1)[0].strip()
        named = self._todo.named_in(brief[0] if brief else prompt)
        if brief:
            footprint.reply(4 if keyword == "resume" else 0.5)
            if task := named or self._todo.current():
                yield from self._do(task, "[!]" if "[!]" in prompt else "⛔")
            else:
                self._say("No open task is left.")
        elif named and _ANSWER.search(prompt):
            footprint.reply(0.5, self._todo.path)
            self._mishaps_to_come.discard(named.id)
            self._todo.unblock(named.id)
            self._say(f"Recorded your answer. {named.id} is open again.")
        elif keyword == "finish" or _SAVE.search(opening):
            yield 1.0
            footprint.reply(0.5, project / sample.PLAN)
            sample.save(project)
            self._is_halted |= prompt != "save"
            self._say("Saved, and wrapped up." if prompt == "finish" else f"Saved to {sample.PLAN}.")
        elif keyword in _WORK:
            yield from self._work()
        elif named and _DO_NEXT.search(prompt):
            yield from self._do(named)
        elif prompt == "ask":
            self.dialog = "Run `rm -r build`?"
            footprint.set_status("waiting")
            yield UNTIL_ANSWERED
            footprint.set_status("busy")
            footprint.reply(0.5)
            self._say("You approved the tool.")
        else:
            self.is_auto = {"auto on": True, "auto off": False}.get(prompt, self.is_auto)
            self._is_halted |= prompt == "stop"
            footprint.reply(4 if keyword == "resume" else 0.5)
            task = self._todo.current()
            upcoming = f"Next: {task.label if task else 'nothing'}."
            replies = {"stop": "Stopped.", "status": upcoming, "resume": f"Files reread. {upcoming}"}
            self._say(replies.get(keyword, "Noted."))

    def _work(self) -> Turn:
        """One task, or with auto on as many as the context allows."""
        while task := self._todo.current():
            yield from self._do(task)
            is_full = (self._footprint.ctx or 0) > RED_CTX
            if self._is_halted or self._has_failed or is_full or not self.is_auto:
                return
        self._footprint.reply(0.5)
        self._say("No open task is left.")

    def _do(self, task: Item, blocked_mark: str = "⛔") -> Turn:
        project, footprint = self._project, self._footprint
        self._say(f"Working on {task.label}")
        if self._meets_a_mishap(task, blocked_mark):
            return
        for _ in range(3):
            footprint.reply(3.5, project / VIEWS)
            if self._is_lifelike and footprint.five_hour > RED_FIVE_HOUR - 2:
                footprint.reset_within(SHORT_REST)
            yield 0.9
            yield from self._absorb()
            if self._is_halted:
                return
        footprint.reply(0.5, self._todo.path)
        write_module(project, task.id)
        fill_stub(project, task.id)
        self._todo.finish(task.id)
        if self._is_lifelike:
            sample.commit(project, task.label)
        if (footprint.ctx or 0) > RED_CTX:
            self._say("Done. My context is high, and I cannot compact it myself.")
        elif self._is_lifelike and (feature := FEATURES.get(task.id)):
            self._say(f"Done. The view now calls {feature.call}.")
        else:
            self._say(f"Finished {task.label}.")

    def _meets_a_mishap(self, task: Item, blocked_mark: str) -> bool:
        if task.id not in self._mishaps_to_come:
            return False
        self._mishaps_to_come.remove(task.id)
        if task.id == _ERROR_AT:
            self._footprint.reply(0.5)
            self._has_failed = True
            self._footprint.fail(OVERLOADED)
            self._show(OVERLOADED)
        else:
            self._footprint.reply(0.5, self._todo.path)
            write_module(self._project, task.id)
            self._todo.block(task.id, QUESTION, blocked_mark)
            self._say(
                f"The queue is written, but switching it on deletes old comments. {task.id} waits for you."
            )
        return True

    def _absorb(self) -> Turn:
        """Like the real client, it takes queued prompts between tool calls, but no slash command."""
        while self.queued and not self.queued[0].startswith("/"):
            prompt = self.queued.pop(0)
            queued = {"type": "queued_command", "prompt": prompt, "origin": {"kind": "human"}}
            self._footprint.write("attachment", attachment=queued)
            if prompt not in _WORK:
                yield from self._answer(prompt)
