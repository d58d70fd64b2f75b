"""What Codex's tool calls ask for, and which of them are still running.

Some models call each tool by name. Newer ones call `exec` with JavaScript that calls the tools, and the
rollout keeps only that source, so its string literals are read. Nothing is evaluated.
"""

import json
import re
from collections import deque
from typing import Any, NamedTuple

from sessionwatch.agents.transcript import shown
from sessionwatch.model.agent import Job
from sessionwatch.state import string, table, tables
from sessionwatch.system.files import parse

CALLS = ("function_call", "custom_tool_call", "local_shell_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
_PLAN_TOOL = "update_plan"
_TOKEN = r"""//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?|(["'`])(?:(?!\1)[^\\]|\\.)*+\1?|[\w$]++|\S"""
_ESCAPE = r"(?:\\u[0-9a-fA-F]{4})+|\\(.)"
_ESCAPED = {"n": "\n", "t": "\t", "r": "", "\n": ""}
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.{1,1000})$"
_MOST_FILES = 50
_MOST = 100
_STILL_RUNNING = r'Process running with session ID (\d+)|"wall_time_seconds":[\d.e-]+,"session_id":(\d+)'


class PlanStep(NamedTuple):
    title: str
    status: str


class Call(NamedTuple):
    id: str
    name: str
    at: float
    commands: tuple[str, ...] = ()
    patched: tuple[str, ...] = ()
    """Paths as the patch gives them."""
    plan: tuple[PlanStep, ...] | None = None
    """The whole plan that it sets. Empty also for one that is computed, and so cannot be read."""
    is_mixed: bool = False
    """It is a script that calls several tools, or computes a command, so it may do more than is known."""


class _Token(NamedTuple):
    text: str
    is_string: bool = False


def read_call(payload: dict[str, Any], at: float) -> Call:
    call = Call(string(payload.get("call_id")), string(payload.get("name")), at)
    source = string(payload.get("input"))
    if call.name == "exec":
        return _read_script(call, _tokens(source))
    given = table(payload.get("action")) or parse(string(payload.get("arguments")).encode(errors="replace"))
    if call.name == _PLAN_TOOL and isinstance(given.get("plan"), list):
        steps = (PlanStep(string(it.get("step")), string(it.get("status"))) for it in tables(given["plan"]))
        return call._replace(plan=tuple(steps))
    command = _command(given.get("cmd") or given.get("command"))
    patched = _patched([source, string(given.get("input")), command])
    return call._replace(commands=(command,) if command else (), patched=patched)


def is_refusal_of_plan(output: str) -> bool:
    """The tool is off unless the user has switched it on."""
    return f"unsupported call: {_PLAN_TOOL}" in output or f"{_PLAN_TOOL} is not a function" in output


def _command(given: object) -> str:
    match given:
        case [_, "-lc" | "-c", str(script)]:
            return script
        case list(words):
            return " ".join(map(string, words))
    return string(given)


def _patched(texts: list[str]) -> tuple[str, ...]:
    patches = (text for text in texts if "*** Begin Patch" in text)
    paths = (path.strip() for patch in patches for path in re.findall(_PATCHED_FILE, patch))
    return tuple(dict.fromkeys(paths))[-_MOST_FILES:]


def _read_script(call: Call, tokens: list[_Token]) -> Call:
    uses = [
        (index, tokens[index].text)
        for index in range(2, len(tokens))
        if tokens[index - 2 : index] == [_Token("tools"), _Token(".")]
    ]
    plans = [index for index, tool in uses if tool == _PLAN_TOOL]
    # The steps are in the last call, or else in a variable before it.
    plan = _steps(_arguments(tokens, plans[-1])) if plans else None
    if len(plans) == 1 and not _values(_arguments(tokens, plans[0]), "step"):
        plan = _steps(tokens[: plans[0]])
    return call._replace(
        name=next(
            (tool for _, tool in reversed(uses) if tool != _PLAN_TOOL), _PLAN_TOOL if plans else call.name
        ),
        commands=tuple(filter(None, _values(tokens, "cmd"))),
        patched=_patched([token.text for token in tokens if token.is_string]),
        plan=plan,
        is_mixed=len({tool for _, tool in uses} - {_PLAN_TOOL}) > 1 or None in _values(tokens, "cmd"),
    )


def _arguments(tokens: list[_Token], call: int) -> list[_Token]:
    depth = 0
    for index in range(call + 1, len(tokens)):
        depth += (tokens[index] == _Token("(")) - (tokens[index] == _Token(")"))
        if depth <= 0:
            return tokens[call:index]
    return []


def _steps(tokens: list[_Token]) -> tuple[PlanStep, ...]:
    titles, states = _values(tokens, "step"), _values(tokens, "status")
    is_spread = any(tokens[index : index + 3] == [_Token(".")] * 3 for index in range(len(tokens)))
    if is_spread or len(titles) != len(states) or None in titles + states:
        return ()
    return tuple(PlanStep(string(title), string(state)) for title, state in zip(titles, states, strict=True))


def _values(tokens: list[_Token], key: str) -> list[str | None]:
    """What objects hold under this key. None where it is no plain string."""
    padded = [*tokens, *[_Token("")] * 3]
    return [
        padded[index + 2].text if _is_plain_value(*padded[index + 1 : index + 4]) else None
        for index in range(1, len(tokens))
        if tokens[index].text == key and tokens[index - 1] in (_Token("{"), _Token(","))
    ]


def _is_plain_value(before: _Token, value: _Token, after: _Token) -> bool:
    return before == _Token(":") and value.is_string and after in (_Token(","), _Token("}"))


def _tokens(source: str) -> list[_Token]:
    return [
        _Token(re.sub(_ESCAPE, _unescaped, found[0][1:-1], flags=re.S), True)
        if found[1]
        else _Token(found[0])
        for found in re.finditer(_TOKEN, source, re.S)
        if not found[0].startswith(("//", "/*"))
    ]


def _unescaped(escape: re.Match[str]) -> str:
    return _ESCAPED.get(escape[1], escape[1]) if escape[1] else string(json.loads(f'"{escape[0]}"'))


class UnderWay:
    """The tool calls, background shells and subagents that a rollout shows to be running."""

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
