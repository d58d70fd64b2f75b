"""Which of a transcript's calls could have written files, and when."""

import math

import pytest

from sessionwatch.agents.claude.windows import ClaudeCalls
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.codex.windows import CodexCalls
from sessionwatch.agents.windows import only_reads
from tests.support import claude, codex

T = 1_798_000_000
PATCH = "*** Begin Patch\\n*** Update File: a.py\\n*** End Patch"


def spans(log):
    return [(it.start - T, it.end - T, it.paths or it.label) for it in log.windows(0)]


def output(call_id, at):
    return codex.response({"type": "function_call_output", "call_id": call_id}, at)


@pytest.mark.parametrize(
    "command", ["ls -l | head", "git status && git diff", "grep -r 'a > b' . 2>/dev/null"]
)
def test_a_command_that_only_reads(command):
    assert only_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        "cat a > b",
        'echo "$(make)"',
        "ls; make",
        "git commit -m x",
        "sed -n -i p a",
        "cat a | tee b",
        "cat-files",
        "",
    ],
)
def test_a_command_that_may_write(command):
    assert not only_reads(command)


def test_a_result_that_is_too_long_to_read_ends_with_the_next_request(tmp_path):
    path = tmp_path / "one.jsonl"
    claude.append(path, claude.calls("Bash", at=T, command="make"))
    log = ClaudeCalls(path, tmp_path)
    assert spans(log) == [(0, math.inf, "make")]
    claude.append(path, claude.request(at=T + 2), claude.reply(at=T + 9))
    assert spans(log) == [(0, 2, "make")]


def test_codex_patches_name_their_files_and_other_scripts_may_write_anything():
    calls = [
        codex.script(f'await tools.apply_patch("{PATCH}")', "a"),
        codex.script(f'await tools.apply_patch("{PATCH}"); await tools.exec_command({{cmd: built}})', "b"),
        codex.function("exec_command", "c", cmd="npm install"),
        codex.function("write_stdin", "d", session_id=1),
        codex.function("exec_command", "e", cmd="ls"),
        codex.function("wait_agent", "f"),
    ]
    lines = [
        line
        for index, call in enumerate(calls)
        for line in (codex.response(call, T + 2 * index), output(call["call_id"], T + 2 * index + 1))
    ]
    log = CodexCalls(codex.rollout("/blog", codex.thread_id(1), *lines), codex_home())
    assert spans(log) == [
        (0, 1, ("/blog/a.py",)),
        (2, 3, "exec_command"),
        (4, 5, "npm install"),
        (6, 7, "npm install"),
    ]


def test_a_codex_subagents_calls_are_read_from_its_own_rollout():
    started = codex.item("SubAgentActivity", agent_thread_id=codex.thread_id(2), kind="started")
    call = codex.response(codex.function("exec_command", cmd="make"), T + 5)
    codex.rollout(
        "/blog", codex.thread_id(2), started, codex.event("task_started", T), call, output("call", T + 6)
    )
    log = CodexCalls(codex.rollout("/blog", codex.thread_id(1), started), codex_home())
    assert [(it.start, it.end, it.asked_at) for it in log.windows(0)] == [(T + 5, T + 6, T)]
