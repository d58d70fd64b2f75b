"""What a rollout tells autopilot and the activity line."""

import json
import os
import subprocess
import sys
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.agents.codex import threads as pane
from sessionwatch.agents.codex.calls import read_call
from sessionwatch.agents.codex.digest import CodexDigest
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.codex.terminal import read_screen
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.agent import Agent, EventKind
from tests.support.claude import append, line
from tests.support.codex import (
    EMPTY,
    Followed,
    count,
    ends,
    event,
    function,
    item,
    load,
    output,
    response,
    rollout,
    says,
    screen,
    script,
    thread_id,
    window,
)
from tests.support.projects import write
from tests.support.strategies import damaged

ID = thread_id(1)
SECRET = "ghp_" + "a1" * 15
PATCH = "*** Begin Patch\n*** Update File: docs/a b.md\n*** Move to: /b.md\n*** End Patch"


@pytest.fixture
def codex(blog):
    return Followed(blog)


def plan(*states, call_id="plan"):
    steps = [{"step": f"Step {number}", "status": state} for number, state in enumerate(states)]
    return response(function("update_plan", call_id, plan=steps))


def http(status):
    return {"http_connection_failed": {"http_status_code": status}}


@pytest.mark.parametrize(
    ("message", "info", "text", "is_permanent"),
    [
        ("too many", http(429), "too many", False),
        ("gateway, url: http://host/v1", http(502), "gateway", False),
        ("no route", http(None), "no route", False),
        ("busy", "server_overloaded", "busy", False),
        ("stream closed", "other", "stream closed", False),
        (f"bad key {SECRET}", http(401), "bad key •••", True),
        ('{"error": {"message": "bad field"}}', "other", "bad field", True),
        ("Check your billing.", "usage_limit_exceeded", "Check your billing.", True),
        ("spent", "project_spend_limit_exceeded", "spent", True),
    ],
)
def test_an_error_is_named_and_is_no_limit(codex, message, info, text, is_permanent):
    session = codex.after(count(20_000, 1, window(300, 40)), ends(message, info))
    assert (session.state, session.conversation.failure) == ("idle", (text, is_permanent, False))
    assert (session.conversation.events[-1].kind, session.activity.text) == (EventKind.ERROR, text)
    assert codex.after(event("task_started")).conversation.failure is None


def test_limited_until_the_full_window_resets(codex):
    full = window(300, 100)
    session = codex.after(
        count(20_000, 1, full, window(10_080, 50, 9000)), ends("usage limit", "usage_limit_exceeded")
    )
    assert (session.state, session.conversation.limit[:2]) == ("limited", (full["resets_at"], False))
    assert not session.continues_after_limit
    assert codex.after(now=full["resets_at"]).state == "idle"


def test_a_limit_is_never_seen_as_a_busy_agent_in_the_red(codex, monkeypatch):
    monkeypatch.setattr(pane, "view_of", lambda _: pane.PaneView("⠙ a spinner that lags"))
    session = codex.after(count(20_000, 1, window(300, 40)), count(20_000, 1, window(300, 100)))
    assert (session.state, session.readings["5h"].percent) == ("busy", 40)
    session = codex.after(ends("usage limit", "usage_limit_exceeded"))
    assert (session.state, session.readings["5h"].percent) == ("limited", 100)


@pytest.mark.parametrize(
    ("words", "reset", "is_weekly"),
    [
        ("12:05 PM", datetime(2027, 1, 1, 12, 6), False),
        ("Jan 3rd, 2027 12:59 AM", datetime(2027, 1, 3, 1), True),
    ],
)
def test_with_no_full_window_the_message_gives_the_reset(codex, words, reset, is_weekly):
    at = datetime(2027, 1, 1, 9).timestamp()
    session = codex.after(
        ends(f"You hit your usage limit. Try again at {words}.", "usage_limit_exceeded", at)
    )
    assert session.conversation.limit == (reset.timestamp(), is_weekly, None)


def test_the_last_message_keeps_a_question_that_was_asked_in_passing(codex):
    assert codex.after(says("First"), says(f"Done:\n{SECRET}"), ends()).activity[:2] == ("idle", "Done: •••")
    session = codex.after(event("task_started"), says("Drop it?", questions=[{}]), says("Tidied up."), ends())
    assert session.conversation.last_message == "Drop it?\nTidied up."
    assert codex.after(event("task_started"), ends()).conversation.last_message == ""


@pytest.mark.parametrize(
    ("call", "commands", "patched"),
    [
        (function("exec_command", cmd="make"), ["make"], []),
        (function("shell", command=["bash", "-lc", "make all"]), ["make all"], []),
        ({"type": "local_shell_call", "action": {"command": ["ls", "-l"]}}, ["ls -l"], []),
        (script(PATCH) | {"name": "apply_patch"}, [], ["docs/a b.md", "/b.md"]),
        (script(f"await tools.apply_patch({json.dumps(PATCH)})"), [], ["docs/a b.md", "/b.md"]),
        (
            script("/* cmd: 'no' */ tools.exec_command({cmd: 'echo \\'a\\''}); f({\"cmd\": `b`})"),
            ["echo 'a'", "b"],
            [],
        ),
        (script("tools.exec_command({cmd: 'rm ' + name})"), [], []),
    ],
)
def test_what_a_call_runs_and_writes(call, commands, patched):
    assert read_call(call, 0)[3:5] == (tuple(commands), tuple(patched))


def test_tools_have_whole_paths_in_the_folder_of_the_turn(codex, tmp_path):
    session = codex.after(
        line("turn_context", payload={"cwd": str(tmp_path), "model": "gpt", "approval_policy": "never"}),
        response(script(f"tools.apply_patch({json.dumps(PATCH)}); tools.apply_patch(built)")),
        item("FileChange", status="completed", changes={"/b.md": {}, "/built.md": {}}),
        plan("pending"),
    )
    assert [it.path for it in session.conversation.tools] == [f"{tmp_path}/docs/a b.md", "/b.md", "/built.md"]
    assert (codex.folder, session.model, session.asks_permission) == (tmp_path, "gpt", None)


def test_a_tool_runs_until_its_output_and_a_shell_until_it_ends(codex):
    call = response(function("exec_command", cmd=f"serve \x1b[2J{SECRET}"))
    assert codex.after(call).activity[:2] == ("tool", "Shell serve •••")
    session = codex.after(output("call", "Process running with session ID 7"))
    assert (session.activity.kind, [job[:2] for job in session.jobs]) == ("thinking", [(False, "serve •••")])
    assert codex.after(item("CommandExecution", process_id="7", command=["serve"])).jobs == ()


def test_a_subagent_is_a_job_and_a_sign_of_life(codex, blog):
    child = {"agent_thread_id": thread_id(2), "agent_path": "/root/scout"}
    later = int(time.time()) + 30
    os.utime(rollout(blog, thread_id(2), thread_source="subagent"), (later, later))
    session = codex.after(item("SubAgentActivity", kind="started", **child), ends())
    assert ([job[:2] for job in session.jobs], session.heard_at) == ([(True, "scout")], later)
    assert codex.after(item("SubAgentActivity", kind="completed", **child)).jobs == ()


def test_a_turn_and_a_job_that_were_cut_off_do_not_outlive_a_resume(codex):
    before = time.time() - 60
    call = response(function("exec_command", cmd="serve"), before)
    settings = event("thread_settings_applied", thread_settings={"model": "gpt"})
    session = codex.after(call, output("call", "Process running with session ID 7"), settings)
    assert (session.state, session.jobs) == ("idle", ())


def test_a_client_whose_threads_are_on_a_server_is_never_called_idle(blog):
    with subprocess.Popen([sys.executable, "-c", "input()", "--cloud"], stdin=subprocess.PIPE) as client:
        session = (
            DRIVERS["codex"]
            .follow(Agent("codex", client.pid, blog, codex_home()))
            .observe(time.time())
            .session
        )
        client.communicate(b"\n")
    assert session.state == "unknown"


def test_a_client_is_not_idle_until_it_has_started(blog, monkeypatch):
    view = pane.PaneView("", read_screen(screen(EMPTY, footer=["? for shortcuts"])))
    monkeypatch.setattr(pane, "view_of", lambda _: view)
    follower = DRIVERS["codex"].follow(Agent("codex", os.getpid(), blog, codex_home()))
    assert follower.observe(time.time()).session.state == "unknown"
    load(ID)
    assert follower.observe(time.time()).session.state == "idle"


def test_an_older_client_is_matched_by_its_folder(blog):
    rollout(blog, "old", event("task_started"), count(50_000, 1))
    session = (
        DRIVERS["codex"].follow(Agent("codex", os.getpid(), blog, codex_home())).observe(time.time()).session
    )
    assert (session.id, session.state) == ("old", "busy")


def test_the_plan_ticks_and_is_one_object_while_unchanged(codex):
    first = codex.after(plan("in_progress", "pending")).own_list
    assert (first.is_agents_own, [task.state for task in first.tasks]) == (True, ["active", "open"])
    assert codex.after(plan("in_progress", "pending"), count(20_000, 1)).own_list is first
    refused = codex.after(plan("completed", call_id="off"), output("off", "unsupported call: update_plan"))
    assert refused.own_list is first
    assert codex.after(plan("completed", "completed")).own_list.is_complete
    assert codex.after(plan()).own_list is None


@pytest.mark.parametrize(
    ("source", "steps"),
    [
        ("tools.update_plan({plan: [{status: 'pending', step: \"\\u6c49 {a}\"},]})", [("汉 {a}", "pending")]),
        ("const plan = [{step: `A`, status: 'completed'}]; tools.update_plan({plan})", [("A", "completed")]),
        ("tools.update_plan({plan: [{step: 'A', status: 'completed'}, {step, status}]})", []),
        ("tools.update_plan({plan: [{step: 'A', status: 'completed'}, ...rest]})", []),
        ("tools.update_plan({plan: names.map(name => ({step: name, status: 'pending'}))})", []),
        ("text('tools.update_plan({plan: []})')", None),
    ],
)
def test_a_plan_in_a_script_is_read_whole_or_not_at_all(source, steps):
    assert read_call(script(source), 0).plan == (None if steps is None else tuple(steps))


def test_the_plan_the_model_and_compactions_are_found_far_back(codex):
    filler = [output("x", "x" * 500_000)] * 12
    settings = line("turn_context", payload={"model": "gpt"})
    session = codex.after(
        settings, plan("pending"), line("compacted"), *filler, line("compacted"), count(20_000, 1)
    )
    assert (len(session.own_list.tasks), session.model, session.compactions) == (1, "gpt", 2)


def test_a_compaction_too_long_to_read_is_counted_once(codex):
    done = item("ContextCompaction")
    codex.after(count(90_000, 1), line("compacted"), done, count(90_000, 2))
    session = codex.after(line("compacted", payload="x" * 3_000_000), done)
    assert (session.compactions, session.readings["ctx"].percent) == (2, None)


def test_a_fork_has_what_its_parent_had_then(codex, blog):
    codex.after(line("compacted"), plan("pending"), count(100_500, 1), ends())
    base = {"thread_id": ID, "end_byte_offset": codex.path.stat().st_size}
    append(codex.path, plan("completed"), count(200_000, 2))
    rollout(blog, thread_id(2), history_base=base)
    load(thread_id(2))
    session = codex.after()
    assert (session.id, session.readings["ctx"].tokens, session.compactions) == (thread_id(2), 100_500, 1)
    assert (session.own_list.tally.done, session.conversation.is_new) == (0, False)


@pytest.mark.parametrize(("config", "percent"), [("", 94), ("model_auto_compact_token_limit = 135_200", 50)])
def test_where_codex_compacts_by_itself(codex, config, percent):
    write(codex_home() / "config.toml", config)
    session = codex.after(count(20_000, 1))
    assert (round(session.readings["ctx"].compacts_at), session.window_tokens) == (percent, 258_400)


LINES = [
    plan("pending"),
    ends("Try again at 1:05 PM, usage limit", "usage_limit_exceeded"),
    ends("no", http(500)),
    says("ok"),
    response(script("tools.exec_command({cmd: 'a'})")),
    output("script", "Process running with session ID 7"),
    item("CommandExecution", process_id="7", command=["a"]),
    item("FileChange", status="completed", changes={"/a": {}}),
    item("SubAgentActivity", kind="started", agent_thread_id=ID, agent_path="/root/a"),
    line("turn_context", payload={"cwd": "/a", "model": "gpt"}),
    line("world_state", payload={"state": {"command_sessions": {"sessions": {"7": {"status": "Running"}}}}}),
]


SOURCES = st.lists(
    st.sampled_from(
        ["tools.update_plan", "step", "status", "cmd", "\\ud800", "\\u", *"(){}[]:,.'\"`/*\\\x1b"]
    )
).map("".join)


@given(st.lists(st.sampled_from(LINES).flatmap(damaged) | SOURCES.map(script).map(response), max_size=6))
def test_damaged_lines_leave_only_clean_text(entries):
    digest = CodexDigest()
    for position, entry in enumerate(entries):
        digest.add(entry, position)
    jobs = [*digest.under_way.shells.values(), *digest.under_way.subagents.values()]
    assert "\x1b" not in "".join([digest.conversation().last_message or "", *(job.name for job in jobs)])


@pytest.mark.parametrize(
    ("left", "has_crashed"),
    [
        ("  ? for shortcuts\nKilled\n$\n0", True),
        ("$\n1", True),
        ("thread 'main' panicked\n$\n0", True),
        ("  ? for shortcuts\nKilled\n$ codex\nTo reconnect, run:\n  codex resume id\n$\n0", False),
        ("$\n0", False),
    ],
)
def test_a_crash_leaves_its_screen_behind(monkeypatch, left, has_crashed):
    monkeypatch.setattr(pane.tmux, "run", lambda *_: left)
    assert pane.shows_a_crash("%1") is has_crashed
