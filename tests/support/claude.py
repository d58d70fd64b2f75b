"""The files that Claude Code writes, made by hand."""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

from sessionwatch.bridge.record import claude_home, record_payload
from sessionwatch.config.values import Settings
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.system.processes import Process
from sessionwatch.tasks.locate import Scope
from tests.support.projects import write


def line(kind, at=None, **fields):
    stamp = datetime.fromtimestamp(time.time() if at is None else at, UTC).isoformat()
    return {"type": kind, "timestamp": stamp, **fields}


def prompt(text, at=None):
    return line("user", at, message={"role": "user", "content": text}, origin={"kind": "human"})


def reply(tokens=20_000, at=None, **fields):
    return line(
        "assistant", at, message={"model": "m", "content": [], "usage": {"input_tokens": tokens}}, **fields
    )


def says(text, message_id="m", at=None):
    message = {
        "id": message_id,
        "content": [{"type": "text", "text": text}],
        "usage": {"input_tokens": 20_000},
    }
    return line("assistant", at, message=message)


def calls(name, call_id="call", at=None, **given):
    block = {"type": "tool_use", "id": call_id, "name": name, "input": given}
    return line("assistant", at, message={"id": "m", "content": [block], "usage": {"input_tokens": 20_000}})


def result(call_id="call", at=None, **fields):
    content = [{"type": "tool_result", "tool_use_id": call_id}]
    return line("user", at, message={"content": content}, toolUseResult=fields)


def request(is_repeat=False, at=None):
    return line("api-request", at, querySource="repl_main_thread", tail=[] if is_repeat else ["message"])


def api_error(text, error="server_error", status=500, at=None):
    message = {"model": "<synthetic>", "content": [{"type": "text", "text": text}]}
    return line("assistant", at, message=message, isApiErrorMessage=True, error=error, apiErrorStatus=status)


def turn_end(at=None):
    return line("system", at, subtype="turn_duration")


def compaction(at=None):
    return line("system", at, subtype="compact_boundary")


def limit(resets_at, at=None, kind="five_hour"):
    quota = {"resetsAt": resets_at, "rateLimitType": kind}
    message = {"model": "<synthetic>", "usage": {"input_tokens": 0}}
    return line(
        "assistant", at, message=message, isApiErrorMessage=True, error="rate_limit", quotaLimits=quota
    )


def append(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(entry) + "\n" for entry in lines)


class Conversation:
    def __init__(self, project, session_id="one"):
        self.project, self.id = project, session_id
        self.transcript = Path(claude_home(), "projects/slug", f"{session_id}.jsonl")
        self.session_file = Path(claude_home(), f"sessions/{os.getpid()}.json")
        self.api_ms = 0

    def payload(self, ctx=10, five_hour=None, seven_day=None, resets_in=3600, repeat=False):
        self.api_ms += 0 if repeat else 100
        windows = {"five_hour": five_hour, "seven_day": seven_day}
        resets_at = int(time.time() + resets_in) // 60 * 60
        tokens = int(ctx * 4000) if isinstance(ctx, int | float) and 0 < ctx <= 100 else 0
        return {
            "session_id": self.id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.project),
            "model": {"display_name": "Sonnet 4.6"},
            "cost": {"total_api_duration_ms": self.api_ms},
            "context_window": {"used_percentage": ctx, "current_usage": {"input_tokens": tokens}},
            "rate_limits": {
                key: {"used_percentage": used, "resets_at": resets_at}
                for key, used in windows.items()
                if used is not None
            },
        }

    def report(self, *values, at=None, **named):
        record_payload(self.payload(*values, **named), time.time() if at is None else at)
        return self

    def add(self, *lines):
        append(self.transcript, *lines)
        return self

    def run(self, status="idle", pid=None, **fields):
        """Claims that a process, by default the test's own, is the agent."""
        pid = pid or os.getpid()
        tick = Process(pid).start_tick()
        session = {"pid": pid, "sessionId": self.id, "cwd": str(self.project), "status": status}
        session |= {
            "startedAt": time.time() * 1000,
            "procStart": str(tick and round(tick)),
            "kind": "interactive",
        }
        write(self.session_file.with_stem(str(pid)), json.dumps(session | fields))
        return self


def look(project, now=None):
    return Monitor(Scope(project), Settings()).settled_snapshot(time.time() if now is None else now)
