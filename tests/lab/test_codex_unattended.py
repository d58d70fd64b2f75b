"""What the real Codex does for an unattended run: declined dialogs, goals, rewinds and a full context."""

import json
import sys
import time

import pytest

from sessionwatch.agents.codex import declining
from sessionwatch.agents.extras import DeclinePolicy
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.agent import EventKind
from sessionwatch.sending import guard
from tests.lab.codex_helpers import ASKS, NO_NAMES, Run, enter, follow, tokens
from tests.lab.lab import HERE, usage
from tests.support.codex import command, function, script
from tests.support.mod import order
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

POLICY = DeclinePolicy(1, "Nobody is here. Park the task.")
TOO_LONG = {"status": 400, "body": {"error": {"code": "context_length_exceeded", "message": "too long"}}}


def prompts(session):
    return [it.text for it in session.conversation.events if it.kind is EventKind.PROMPT]


def takes_keys(lab):
    return lab.pane.show("#{pane_input_off}") == "0"


def test_a_command_an_edit_and_a_question_are_declined_and_the_model_is_told(codex, monkeypatch):
    monkeypatch.setattr(declining, "TYPING_PAUSE", 0)
    run = Run(monkeypatch, codex.start(arguments=["-s", "read-only"]))
    assert run.support.why_cannot_decline(run.snapshot()) is None
    assert "-a never" in str(run.snapshot().session.mode_warning)
    patch = "*** Begin Patch\\n*** Add File: new.txt\\n+x\\n*** End Patch"
    codex.queue(when="go", tools=command("touch a", **ASKS) + command("touch b", **ASKS))
    codex.queue(items=[script(f'await tools.apply_patch("{patch}")')])
    codex.say("go")
    run.go(POLICY, lambda it: len(run.declined) == 3 and it.state == "idle")
    assert sorted(run.declined) == [
        ("Edit", "new.txt", None),
        ("Shell", "touch a", 'prefix_rule(pattern=["touch", "a"], decision="allow")'),
        ("Shell", "touch b", 'prefix_rule(pattern=["touch", "b"], decision="allow")'),
    ]
    assert not any((codex.project / name).exists() for name in ("a", "b", "new.txt"))
    assert codex.heard("go", POLICY.message) == ["go", POLICY.message, POLICY.message]

    wait(lambda: takes_keys(codex))
    codex.pane.keys("BTab")
    run.until(lambda it: "Plan mode" in str(it.mode_warning))
    options = [{"label": name, "description": name} for name in ("Postgres", "SQLite")]
    question = {"id": "db", "header": "DB", "question": "Which one?", "options": options}
    codex.queue(when="ask", items=[function("request_user_input", questions=[question])])
    enter(codex, "ask")
    run.go(POLICY, lambda it: len(run.declined) == 4 and it.state == "idle")
    assert run.declined[-1] == ("Question", "Which one?", None)
    assert codex.heard(POLICY.message) == [POLICY.message] * 3
    assert prompts(run.snapshot().session) == ["go", "ask"]


def test_an_mcp_call_a_form_and_wider_permissions_are_declined(codex, monkeypatch):
    monkeypatch.setattr(declining, "TYPING_PAUSE", 0)
    server = f'command = "{sys.executable}", args = ["{HERE}/form_server.py"]'
    config = (
        f"features.request_permissions_tool = true\nmcp_servers.asks = {{{server}}}\n"
        f'mcp_servers.forms = {{{server}, default_tools_approval_mode = "approve"}}\n'
    )
    run = Run(monkeypatch, codex.start(codex_config=config))
    calls = {
        "tool": script("await tools.mcp__asks__ask({})", "tool"),
        "form": script("await tools.mcp__forms__ask({})", "form"),
        "wider": function(
            "request_permissions", permissions={"network": {"enabled": True}}, reason="To fetch"
        ),
    }
    for count, (word, call) in enumerate(calls.items(), 1):
        wait(lambda: takes_keys(codex))
        codex.queue(when=word, items=[call])
        enter(codex, word)
        run.go(POLICY, lambda it: len(run.declined) == count and it.state == "idle")  # noqa: B023
    assert [it[:2] for it in run.declined] == [
        ("MCP asks", 'Allow the asks MCP server to run tool "ask"?'),
        ("MCP forms", "Which region?"),
        ("Permissions", "To fetch"),
    ]
    assert codex.heard(POLICY.message) == [POLICY.message] * 3
    (rollout,) = codex.home.glob(".codex/sessions/**/*.jsonl")
    assert (
        rollout.read_text().count("the form got:") == rollout.read_text().count("the form got: decline") > 0
    )


def test_stop_pauses_a_goal_and_a_command_outside_tmux_sees_the_agent(codex, monkeypatch):
    until = follow(monkeypatch, codex.start())
    codex.turn("hello")
    outside = json.loads(codex.server.call("status", "--json", folder=codex.project).stdout)
    assert (outside["agent"]["kind"], outside["gauges"]["5h"]["percent"]) == ("codex", 22)
    codex.set(stall=2)
    enter(codex, "/goal Build the shed")
    until(lambda it: it.goal == ("Build the shed", True))
    refused = codex.call("autopilot")
    assert (refused.returncode, "/goal" in refused.stderr) == (1, True), refused
    stopped = codex.call("send", "stop")
    assert (stopped.returncode, "/goal is paused" in stopped.stdout + stopped.stderr) == (0, True), stopped
    until(lambda it: it.goal == ("Build the shed", False) and it.state == "idle")


def test_a_dialog_waits_for_someone_who_is_typing_and_their_answer_wins(codex, monkeypatch):
    monkeypatch.setattr(declining, "TYPING_PAUSE", 600)
    run = Run(monkeypatch, codex.start())
    codex.queue(when="go", tools=command("touch allowed", **ASKS))
    codex.say("go")
    run.go(POLICY, lambda it: it.state == "waiting")
    codex.terminal.type("\x1b[B\x1b[A")
    overdue_at = time.time() + 3 * POLICY.after
    run.go(POLICY, lambda it: it.now > overdue_at)
    run.support.close()  # as when the run's process dies
    codex.terminal.type("\r")
    run.go(POLICY, lambda it: it.state == "idle")
    assert (codex.project / "allowed").exists()
    assert (run.declined, codex.heard(POLICY.message)) == ([], [])


def test_it_says_why_it_cannot_decline(codex, monkeypatch):
    run = Run(monkeypatch, codex.start(codex_config=NO_NAMES))
    codex.turn("first")
    assert run.support.why_cannot_decline(run.snapshot()) is None
    first = run.snapshot().session.id
    enter(codex, "/clear")
    run.until(lambda it: it.id not in (first, None))
    assert "thread-id" in str(run.support.why_cannot_decline(run.snapshot()))

    codex.pane = codex.shell()  # the first one's server is still there
    codex.launch("--no-daemon", "-c", 'tui.terminal_title=["thread-id"]')
    run = Run(monkeypatch, codex)
    assert "--no-daemon" in str(run.support.why_cannot_decline(run.snapshot()))


def test_a_goal_in_each_of_its_states(codex, monkeypatch):
    until = follow(monkeypatch, codex.start())

    def goal_is(is_active):
        return until(
            lambda it: it.goal == ("Build the shed", is_active) and (it.state == "busy") == is_active
        )

    codex.turn("hello")
    codex.set(stall=1)
    enter(codex, "/goal Build the shed")
    assert DRIVERS["codex"].pause_goal(until.following.agent, goal_is(True)) is None
    goal_is(False)
    codex.pane.sees("Goal paused")
    for error, shown in (
        (TOO_LONG, "Goal stalled"),
        ({"status": 429, "limits": {"5h": [1, 900]}}, "Goal hit"),
    ):
        codex.set(stall=1)
        enter(codex, "/goal resume")
        goal_is(True)
        codex.set(**error)
        session = goal_is(False)
        codex.pane.sees(shown)
    assert (str(session.conversation.limit.name), prompts(session)) == ("the 5h limit", ["hello"])
    enter(codex, "/goal clear")
    until(lambda it: it.goal is None)


def test_rewinds_and_a_full_context(codex, monkeypatch):
    until = follow(monkeypatch, codex.start())

    def grow(percent):
        codex.set(usage=usage(percent))
        enter(codex, f"grow to {percent}")
        return until(tokens(percent * 2000 + 50))

    def rewind(prompt):
        for key, sign in (("Escape", "esc again"), ("Escape", "↵ rewind")):
            codex.pane.keys(key)
            codex.pane.sees(sign)
        codex.pane.keys("Enter")
        wait(lambda: codex.draft() == prompt, describe=codex.pane.screen)
        codex.pane.keys("C-c")

    grow(20)
    before = grow(45)
    rewind("grow to 45")
    until(tokens(40_050))
    assert grow(30).conversation.position > before.conversation.position
    grow(60)
    rewind("grow to 60")
    until(tokens(60_050))
    assert grow(100).id == before.id

    codex.set(**TOO_LONG)
    enter(codex, "more")
    session = until(lambda it: it.conversation.failure)
    assert (session.conversation.failure[1:], session.readings["ctx"].tokens) == ((False, True), 200_050)
    codex.set()
    enter(codex, "/compact")
    until(lambda it: it.compactions == 1 and it.state == "idle")
    assert grow(10).conversation.failure is None


@pytest.mark.keys
def test_the_keys_send_the_longest_paste_that_codex_does_not_fold(codex, monkeypatch):
    monkeypatch.setattr(guard, "MAX_TYPED", 1000)
    keys = codex.start(size=(60, 20)).guard(monkeypatch)
    words = " ".join(f"word{number}" for number in range(200))
    for text in (
        words[:599] + ".",
        words[:999] + ".",
        "".join(f"第{it}步完成后保存。" for it in range(200))[:1000],
    ):
        assert keys.submit(order(text)) == text
        codex.hears(text)
        codex.await_state("idle")
    codex.pane.paste(words[:1001])
    codex.pane.sees("[Pasted Content 1001 chars]")
