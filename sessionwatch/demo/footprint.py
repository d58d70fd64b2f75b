"""The files that Claude Code leaves, written the same way: session file, transcript and status line."""

import contextlib
import json
import os
import re
import subprocess
import time
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sessionwatch.agents.claude.sessions import session_path
from sessionwatch.bridge.record import claude_home
from sessionwatch.state import read_json, string, table
from sessionwatch.system.files import replace_file
from sessionwatch.system.processes import Process

WINDOW_TOKENS = 400_000
FIVE_HOURS = 240
"""The demo's 5h window lasts four minutes, so that it can be seen to reset."""


class Footprint:
    """One simulated session's files. The monitor cannot tell them from the real client's."""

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

    def reply(self, cost: float, calls: Sequence[object] = ()) -> None:
        """`cost` is the percentage of the context that it takes."""
        if time.time() >= self._resets_at:
            self.five_hour, self._resets_at = 0.0, time.time() + FIVE_HOURS
        self.ctx = min((self.ctx or 14) + cost, 100)
        self.five_hour = min(self.five_hour + cost * 0.5, 99)
        self._seven_day = min(self._seven_day + cost * 0.12, 99)
        self._api_ms += 900
        self.write("assistant", message={"model": "simulated", "content": calls, "usage": self._usage()})
        self.run_status_line()

    @contextlib.contextmanager
    def editing(self, cost: float, *paths: Path) -> Iterator[None]:
        """A reply that calls the file tool. Only what is written meanwhile counts as the agent's work."""
        calls = [
            {"type": "tool_use", "id": uuid.uuid4().hex, "name": "Edit", "input": {"file_path": str(path)}}
            for path in paths
        ]
        self.reply(cost, calls)
        yield
        results = [{"type": "tool_result", "tool_use_id": it["id"], "content": "Edited."} for it in calls]
        self.write("user", message={"role": "user", "content": results})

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
