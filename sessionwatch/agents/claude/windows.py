"""When Claude Code's tool calls and hooks could have written files."""

import glob
from pathlib import Path
from typing import Any

from sessionwatch.agents.claude.digest import FILE_TOOLS, LIST_TOOLS, READING_TOOLS, SUBAGENT_TOOLS
from sessionwatch.agents.claude.sessions import Host, host_of, live_sessions
from sessionwatch.agents.transcript import shown
from sessionwatch.agents.windows import CallLog, Window, fingerprint, only_reads
from sessionwatch.bridge.record import claude_home
from sessionwatch.state import files_by_age, path_string, string, table, tables

_WRITE_NOTHING = (
    *READING_TOOLS,
    *LIST_TOOLS,
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "Skill", "SendMessage", "TaskStop", "Sleep"),
)


class ClaudeCalls(CallLog):
    """A call's hooks run before its result is stamped, so what a formatter hook writes is in its window."""

    _answering: object = None
    _answered_at = 0.0

    def interpret(self, line: dict[str, Any], at: float) -> None:
        match line:
            case {"type": "assistant", "message": dict(message)}:
                if message.get("id") != self._answering:
                    self.end_all(at)
                self._answering, self._answered_at = message.get("id"), at
                for block in tables(message.get("content")):
                    if block.get("type") == "tool_use":
                        self._call(block, at)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in tables(blocks):
                    window = self.end(string(block.get("tool_use_id")), at)
                    if window and window.paths and not block.get("is_error"):
                        _note_result(window, table(line.get("toolUseResult")))
            case {"type": "system", "subtype": "stop_hook_summary"} if self._answered_at:
                self.begin("", Window(self._answered_at, label="Stop hook"))
                self.end("", at)
            case {"type": "system", "subtype": "turn_duration"}:
                self.end_all(at)
            case {"type": "api-request", "querySource": str(source)} if source.startswith("repl_main_thread"):
                self.end_all(at)
            case {"type": "user", "origin": _} if at > self._answered_at:
                self.end_all(self._answered_at)  # it crashed in a call, and nobody knows when

    def _call(self, block: dict[str, Any], at: float) -> None:
        name, given, call_id = string(block.get("name")), table(block.get("input")), string(block.get("id"))
        command = string(given.get("command"))
        if name in FILE_TOOLS:
            if path := path_string(given.get("file_path") or given.get("notebook_path")):
                self.begin(call_id, Window(at, paths=(path,)))
        elif name not in _WRITE_NOTHING and not (name == "Bash" and only_reads(command)):
            self.begin(call_id, Window(at, label=shown(command or name), is_subagent=name in SUBAGENT_TOOLS))

    def subagent_files(self, since: float) -> list[Path]:
        folder = self.path.with_suffix("") / "subagents"
        folders = [str(folder), *map(str, folder.glob("workflows/*"))]
        files = (file for it in folders for file in files_by_age(it))
        return [Path(path) for modified, path in files if modified >= since - 1 and path.endswith(".jsonl")]

    @classmethod
    def conversations_in(cls, folder: Path, home: Path | None, since: float) -> list[CallLog]:
        home = home or Path(claude_home())
        return [
            cls(path, home)
            for session, process in live_sessions(home)
            if Path(session.folder).is_relative_to(folder) and host_of(session, process) is not Host.SCRIPT
            for path in home.glob(f"projects/*/{glob.escape(Path(session.session_id).name)}.jsonl")
        ]


def _note_result(window: Window, result: dict[str, Any]) -> None:
    window.has_written = True
    original, left = result.get("originalFile"), result.get("content")
    if isinstance(original, str):
        window.found = fingerprint(original.encode(errors="replace"))
        if old := string(result.get("oldString")):
            left = original.replace(
                old, string(result.get("newString")), -1 if result.get("replaceAll") else 1
            )
    if isinstance(left, str):
        window.left = fingerprint(left.encode(errors="replace"))
