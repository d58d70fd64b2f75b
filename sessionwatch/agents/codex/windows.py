"""When Codex's tool calls could have written files."""

import os
from pathlib import Path
from typing import Any

from sessionwatch.agents.codex import rollouts
from sessionwatch.agents.codex.calls import CALLS, OUTPUTS, Call, read_call
from sessionwatch.agents.transcript import shown
from sessionwatch.agents.windows import CallLog, Window, only_reads
from sessionwatch.state import path_string, string, table

LONGEST_SILENCE = 600
"""A rollout that has not grown for this long is taken to have no call under way."""
_WRITE_NOTHING = (
    *("update_plan", "view_image", "web_search", "tool_search", "request_user_input", "sleep"),
    *("spawn_agent", "wait_agent", "send_message", "followup_task", "list_agents", "close_agent"),
)


class CodexCalls(CallLog):
    """A command that outlasts its call is a background job, except while a further call waits for it."""

    def __init__(self, path: Path, home: Path) -> None:
        super().__init__(path, home)
        self._folder = self._command = ""
        self._active_at = 0.0
        self._threads: dict[str, Path | None] = {}

    def interpret(self, line: dict[str, Any], at: float) -> None:
        payload = table(line.get("payload"))
        match line.get("type"), payload:
            case "session_meta" | "turn_context", {"cwd": folder}:
                self._folder = path_string(folder)
            case "response_item", {"type": kind} if kind in CALLS:
                self._call(read_call(payload, at))
            case "response_item", {"type": kind} if kind in OUTPUTS:
                self.end(string(payload.get("call_id")), at)
            case "event_msg", {"item": {"type": "FileChange", "status": "completed", "changes": dict(files)}}:
                for window in (it for it in self._open.values() if it.paths):
                    window.has_written = True
                    window.paths = tuple({*window.paths, *filter(None, map(path_string, files))})
            case "event_msg", {"item": {"type": "SubAgentActivity", "agent_thread_id": str(thread)}}:
                self._threads.setdefault(thread, None)
            case "event_msg", {"type": "task_complete" | "turn_aborted"}:
                self.end_all(at)
            case "event_msg", {"type": "task_started"}:
                self.end_all(self._active_at)  # it crashed in a call, and nobody knows when
                self.began_at = at  # a subagent can be set to work again

    def _call(self, call: Call) -> None:
        self._active_at = call.at
        if call.patched and not call.commands and not call.is_mixed:
            paths = (os.path.normpath(os.path.join(self._folder, path)) for path in call.patched)
            self.begin(call.id, Window(call.at, paths=tuple(filter(None, map(path_string, paths)))))
        elif call.commands:
            self._command = shown("; ".join(call.commands))
            if call.is_mixed or not all(map(only_reads, call.commands)):
                self.begin(call.id, Window(call.at, label=self._command))
        elif call.is_mixed or call.name not in _WRITE_NOTHING:
            awaited = self._command if call.name in ("write_stdin", "wait") else ""
            self.begin(call.id, Window(call.at, label=awaited or shown(call.name)))

    def subagent_files(self, since: float) -> list[Path]:
        for thread, path in self._threads.items():
            if path is None and (rollout := rollouts.find_rollout(self.home, thread)):
                self._threads[thread] = rollout.path
        # A subagent's rollout can begin with a copy of its parent's, which names the subagent itself.
        paths = (it for it in self._threads.values() if it and it.name > self.path.name)
        return [it for it in paths if rollouts.modified_at(it) >= since - 1]

    @classmethod
    def conversations_in(cls, folder: Path, home: Path | None, since: float) -> list[CallLog]:
        home = home or rollouts.codex_home()
        recent = rollouts.recent_rollouts(home, since - LONGEST_SILENCE)
        return [cls(it.path, home) for it in recent if it.is_users and Path(it.folder).is_relative_to(folder)]
