"""What a Codex rollout shows to be running: tool calls, background shells and subagents."""

import re
from collections import deque
from typing import Any

from sessionwatch.agents.codex.calls import Call
from sessionwatch.agents.digest import shown
from sessionwatch.bridge.store import string, table
from sessionwatch.core.activity import Job

_MOST = 100
_STILL_RUNNING = r'Process running with session ID (\d+)|"wall_time_seconds":[\d.e-]+,"session_id":(\d+)'


class UnderWay:
    def __init__(self) -> None:
        self.calls: dict[str, Call] = {}
        """Those of this turn that have no output yet."""
        self.shells: dict[str, Job] = {}
        self.subagents: dict[str, Job] = {}
        """By the id of their thread."""
        self._latest = Call("", "", 0)
        self._unfinished: list[str] = []
        """The latest call's commands, until each is seen to end."""
        self._ended: deque[str] = deque(maxlen=_MOST)

    def begin(self, call: Call) -> None:
        self._latest, self._unfinished = call, list(call.commands)
        if len(self.calls) < _MOST:
            self.calls[call.id] = call

    def end(self, call_id: str, output: str) -> None:
        call = self.calls.pop(call_id, None)
        if call and call.commands:
            for plain, scripted in re.findall(_STILL_RUNNING, output):
                self._add_shell(plain or scripted)

    def list_shells(self, sessions: dict[str, Any]) -> None:
        """Only what has changed is listed."""
        for shell, change in sessions.items():
            if table(change).get("status") == "Running":
                self._add_shell(shell)
            elif change is None or "status" in table(change):
                self.shells.pop(shell, None)

    def note_item(self, item: dict[str, Any], at: float) -> None:
        match item:
            case {"type": "CommandExecution", "process_id": str(shell), "command": [*_, script]}:
                self._ended.append(shell)
                self.shells.pop(shell, None)
                self._unfinished = [command for command in self._unfinished if command != script]
            case {"type": "SubAgentActivity", "agent_thread_id": str(thread), "kind": kind}:
                is_set_to_work = self._latest.name == "followup_task" and item.get("id") == self._latest.id
                if (kind == "started" or is_set_to_work) and len(self.subagents) < _MOST:
                    name = string(item.get("agent_path")).rpartition("/")[2]
                    self.subagents[thread] = Job(True, shown(name), at)
                elif kind != "interacted":
                    self.subagents.pop(thread, None)

    def _add_shell(self, shell: str) -> None:
        if shell not in self.shells and shell not in self._ended and len(self.shells) < _MOST:
            command = self._unfinished.pop(0) if self._unfinished else ""
            self.shells[shell] = Job(False, shown(command), self._latest.at)
