"""The projects, transcripts and recorded conversations that the benchmark runs on."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.bridge.record import record_payload
from tests.support.projects import commit_all, write


class Load(NamedTuple):
    tasks: int
    transcript_mb: int
    conversations: int
    files: int


LOADS = {
    "usual": Load(100, 20, 5, 1000),
    "tenfold": Load(1000, 200, 50, 10_000),
    "extreme": Load(5000, 2000, 500, 100_000),
}
TASKS_IN_A_GROUP = 20
LINES_A_SECOND = 20


def todo_text(load: Load, done: int) -> str:
    lines = []
    for number in range(load.tasks):
        group, place = divmod(number, TASKS_IN_A_GROUP)
        lines += [f"\n## M{group} Milestone {group}\n"] * (place == 0)
        lines.append(f"- [{'x' if number < done else ' '}] T{group}.{place} Build part {number} of it (2h)")
    return "\n".join(lines) + "\n"


def plan_text(load: Load, done: int) -> str:
    """track-session's form, in which each task waits for the one before it in its group."""
    lines = ["---\nschema: cc-dash/session@1\nproject: planned\nstatus: in-progress\n---\n\n## Plan\n"]
    for number in range(load.tasks):
        waits_for = f"t_{number - 1:05}" if number % TASKS_IN_A_GROUP else "none"
        mark = "x" if number < done else " "
        lines.append(f"- [{mark}] <!-- id:t_{number:05} dep:{waits_for} --> Build part {number} of it")
    return "\n".join(lines) + "\n"


def make_project(project: Path, load: Load) -> None:
    write(project / "docs/todolist.md", todo_text(load, 10))
    write(project / "docs/project-status.md", "- ✅ M0 Skeleton\n- 🔄 M1 Articles\n- ⏳ M2 Comments\n")
    for number in range(load.files):
        write(project / f"src/{number // 100}/{number}.py", "")
    commit_all(project)
    for number in range(load.conversations - 1):
        record_payload(payload(f"past-{number}", project, project / "gone.jsonl", 5), time.time())


def transcript_line(number: int, at: float) -> str:
    """A turn is a prompt, nine tool calls with results of 4 kB, and its end."""
    usage = {"input_tokens": 10, "cache_read_input_tokens": 20_000, "output_tokens": 50}
    call = {"type": "tool_use", "name": "Bash", "input": {"command": "make test"}}
    reply = {"id": f"msg_{number}", "model": "claude-sonnet-4-5", "content": [call], "usage": usage}
    result = {"role": "user", "content": [{"type": "tool_result", "content": "a line of output\n" * 235}]}
    line: dict[str, Any] = {
        0: {"type": "user", "message": {"role": "user", "content": "continue"}, "origin": {"kind": "human"}},
        19: {"type": "system", "subtype": "turn_duration"},
    }.get(number % 20) or (
        {"type": "assistant", "message": reply, "requestId": f"req_{number}"}
        if number % 2
        else {"type": "user", "message": result}
    )
    return json.dumps({**line, "timestamp": datetime.fromtimestamp(at, UTC).isoformat()}) + "\n"


def stream(transcript: Path, seconds: int, *, has_turns: bool = True) -> None:
    with transcript.open("a", buffering=1) as file:
        for number in range(seconds * LINES_A_SECOND):
            file.write(transcript_line(number if has_turns else 1 + number % 18, time.time()))
            time.sleep(1 / LINES_A_SECOND)


def make_transcript(path: Path, load: Load) -> None:
    size, start, written, number = load.transcript_mb * 1e6, time.time() - 7200, 0, 0
    with path.open("w") as file:
        while written < size or number % 20:
            written += file.write(transcript_line(number, start + 7000 * written / size))
            number += 1


def payload(session_id: str, project: Path, transcript: Path, percent: int) -> dict[str, Any]:
    usage = {"input_tokens": 10, "output_tokens": 50, "cache_creation_input_tokens": 990}
    usage["cache_read_input_tokens"] = percent * 2000 - 1000
    resets_at = int(time.time()) // 3600 * 3600 + 7200
    return {
        "session_id": session_id,
        "transcript_path": str(transcript),
        "cwd": str(project),
        "model": {"id": "claude-sonnet-4-5", "display_name": "Sonnet 4.5"},
        "workspace": {"current_dir": str(project), "project_dir": str(project)},
        "cost": {"total_cost_usd": 0.2, "total_api_duration_ms": time.time_ns() // 10**6},
        "context_window": {
            "total_input_tokens": percent * 2000,
            "total_output_tokens": 50,
            "context_window_size": 200_000,
            "current_usage": usage,
            "used_percentage": percent,
        },
        "rate_limits": {
            "five_hour": {"used_percentage": percent, "resets_at": resets_at},
            "seven_day": {"used_percentage": 7, "resets_at": resets_at + 300_000},
        },
    }
