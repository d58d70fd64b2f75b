"""Declining dialogs in the real Claude Code, through the seam that a run uses."""

import json
import re
import sys
import time

import pytest

from sessionwatch.agents.claude.mod import runs
from sessionwatch.agents.claude.mod.mailbox import Pulse
from sessionwatch.agents.extras import Declined
from sessionwatch.model.agent import AgentState
from tests.lab.lab import HERE, bash
from tests.support.claude import look
from tests.support.mod import NOBODY, SteppedRun, connect, connect_in_tmux
from tests.support.projects import write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

OPTIONS = [{"label": label, "description": label} for label in ("Yes", "No")]
QUESTION = {
    "questions": [{"question": "Drop it?", "header": "Table", "options": OPTIONS, "multiSelect": False}]
}
TAKES_KEYS_AFTER = 1.5
"""A new dialog ignores keys for a moment, and shows no sign of it."""


def call(name, **given):
    return [{"name": name, "input": given}]


def delegate(prompt):
    return call("Agent", description="dig", prompt=prompt, subagent_type="general-purpose")


def refusals(lab):
    return sum(NOBODY in text for request in lab.requests() for text in request["texts"])


def await_dialog(lab, agent):
    return wait(lambda: Pulse(agent).contact().heartbeat.dialog, 30, lab.pane.screen)


def is_waiting(lab):
    return look(lab.project).state is AgentState.WAITING


@pytest.fixture(autouse=True)
def brief_typing(monkeypatch):
    monkeypatch.setattr(runs, "TYPING_PAUSE", 0)


def test_each_kind_of_dialog_is_declined_and_named_with_a_rule_that_works(claude, monkeypatch):
    lab = claude.start(channel="mod")
    agent, _ = connect_in_tmux(lab, monkeypatch)
    page = f"http://127.0.0.1:{(lab.run / 'port').read_text()}/page"
    note = lab.project / "a note (new).txt"
    work = [*bash("touch ran"), *call("Write", file_path=str(note), content="x"), *bash("rm -r docs")]
    lab.queue(when="work", tools=work)
    lab.queue(tools=call("WebFetch", url=page, prompt="read"))
    lab.queue(tools=call("AskUserQuestion", **QUESTION))
    lab.say("work")
    await_dialog(lab, agent)  # it is open before the run begins
    assert look(lab.project).session.activity.text == "Bash touch ran"
    with SteppedRun(agent, after=0.3) as run:
        assert run.support.why_cannot_decline(run.snapshot) is None
        wait(lambda: refusals(lab) == 5, 90, lab.pane.screen)
        lab.await_state("idle")
    assert run.declined == [
        Declined("Bash", "touch ran", "Bash(touch ran)"),
        Declined("Write", note.name, f"Edit(/{lab.project}/a note \\(new\\).txt)"),
        Declined("Bash", "rm -r docs", "Bash(rm -r docs)"),
        Declined("WebFetch", page, "WebFetch(domain:127.0.0.1)"),
        Declined("AskUserQuestion", "Drop it?", None),
    ]
    made = [lab.project / "ran", note, lab.project / "docs"]
    assert [path.exists() for path in made] == [False, False, True]

    lab.say("/exit")
    wait(lambda: look(lab.project).agent is None)
    rules = {"permissions": {"allow": [it.rule for it in run.declined if it.rule]}}
    write(lab.project / ".claude/settings.local.json", json.dumps(rules))
    lab.launch()
    lab.queue(when="again", tools=work)
    lab.turn("again")
    assert [path.exists() for path in made] == [True, True, False]


def test_a_declined_plan_leaves_plan_mode_and_its_warning(claude, monkeypatch):
    lab = claude.start(channel="mod", arguments=["--permission-mode", "plan"])
    agent, _ = connect_in_tmux(lab, monkeypatch)
    lab.queue(when="plan", tools=call("ExitPlanMode"))
    with SteppedRun(agent, after=0.3) as run:
        lab.say("plan")
        wait(lambda: refusals(lab) and run.declined, 30, lab.pane.screen)
    assert [(it.tool, it.rule) for it in run.declined] == [("ExitPlanMode", None)]
    lab.pane.sees("plan mode on")
    assert "In plan mode" in str(look(lab.project).session.mode_warning)


@pytest.mark.parametrize("in_tmux", [True, False])
def test_a_person_s_typing_and_answer_win(claude, monkeypatch, in_tmux):
    lab = claude.start(channel="mod", in_tmux=in_tmux)
    agent, _ = (connect_in_tmux if in_tmux else connect)(lab, monkeypatch)
    lab.queue(when="ask", tools=bash("touch began; sleep 6; touch ended"))
    with SteppedRun(agent, after=2) as run:
        lab.say("ask")
        await_dialog(lab, agent)
        for _ in range(6 if in_tmux else 16):  # a terminal's own clock moves every 8 s
            lab.terminal.type("\x1b[C")  # the right arrow, which chooses nothing
            time.sleep(0.8)
        lab.pane.sees("Do you want to proceed?", "Autopilot declines this after 2 s")
        lab.terminal.type("\r")
        wait((lab.project / "ended").exists, 30, lab.pane.screen)
        lab.await_state("idle")
    assert (run.declined, refusals(lab)) == ([], 0)


@pytest.mark.parametrize("second", ["same reply", "next reply", "queued read", "subagent"])
def test_a_late_enter_lands_on_nothing(claude, monkeypatch, second):
    lab = claude.start(channel="mod", allow=["Agent"])
    agent, _ = connect_in_tmux(lab, monkeypatch)
    first, behind = bash("touch first"), bash("touch second")
    if second == "queued read":
        first, behind = (call("Read", file_path=str(write(lab.run / it, "secret!"))) for it in "ab")
    if second == "subagent":
        lab.queue(when="dig in", tools=behind, stall=1)
        lab.queue(when="go", tools=delegate("dig in") + first)
    else:
        lab.queue(when="go", tools=first if second == "next reply" else first + behind)
        lab.queue(**({"tools": behind} if second == "next reply" else {}))
    lab.say("go")
    await_dialog(lab, agent)
    if second == "subagent":
        lab.hears("dig in")
    with SteppedRun(agent, after=3) as run:
        wait(lambda: run.declined, 30, lab.pane.screen)
        for _ in range(12):
            lab.pane.keys("Enter")
            time.sleep(0.25)
        run.after = 0.3
        wait(lambda: len(run.declined) == 2 == refusals(lab), 30, lab.pane.screen)
    assert not (lab.project / "first").exists()
    assert not (lab.project / "second").exists()
    assert "secret!" not in json.dumps(lab.requests())


def test_a_subagent_s_dialogs_are_named_and_declined(claude, monkeypatch):
    lab = claude.start(channel="mod", allow=["Agent"])
    agent, _ = connect_in_tmux(lab, monkeypatch)
    page = f"http://127.0.0.1:{(lab.run / 'port').read_text()}/page"
    lab.queue(when="go", tools=delegate("dig in"))
    lab.queue(when="dig in", tools=bash("touch dug") + call("WebFetch", url=page, prompt="read"))
    lab.say("go")
    lab.await_state("waiting")
    assert look(lab.project).session.activity.text == "Bash touch dug"
    with SteppedRun(agent, after=0.3) as run:
        wait(lambda: len(run.declined) == 2 == refusals(lab), 30, lab.pane.screen)
    assert [it.tool for it in run.declined] == ["Bash", "WebFetch"]


def test_a_form_is_declined_unless_it_has_been_answered(claude, monkeypatch):
    server = {"command": sys.executable, "args": [str(HERE / "form_server.py")]}
    servers = write(claude.run / "mcp.json", json.dumps({"mcpServers": {"forms": server}}))
    lab = claude.start(channel="mod", allow=["mcp__forms"], arguments=["--mcp-config", servers])
    agent, _ = connect_in_tmux(lab, monkeypatch)
    for word in ("answered", "left"):
        lab.queue(when=word, tools=call("mcp__forms__ask"))
    lab.say("answered")
    lab.pane.sees("Which region?")
    time.sleep(TAKES_KEYS_AFTER)
    lab.pane.keys("Left")
    lab.pane.sees("❯ Accept")
    lab.pane.keys("Enter")
    wait(lambda: not is_waiting(lab), describe=lab.pane.screen)
    with SteppedRun(agent, after=0.3) as run:
        wait(lambda: "the form got: accept" in json.dumps(lab.requests()), describe=lab.pane.screen)
        lab.await_state("idle")
        lab.say("left")
        wait(lambda: refusals(lab) and run.declined, 30, lab.pane.screen)
        lab.await_state("idle")
    assert run.declined == [Declined("mcp__forms__ask", "Which region?", None)]


def test_with_no_policy_or_a_dead_run_a_dialog_waits_and_can_be_answered(claude, monkeypatch):
    lab = claude.start(channel="mod")
    agent, _ = connect_in_tmux(lab, monkeypatch)
    lab.queue(when="ask", tools=bash("touch allowed"))
    with SteppedRun(agent) as run:
        lab.say("ask")
        await_dialog(lab, agent)
        time.sleep(2)
        run.after = 2
        time.sleep(0.5)
        run.die()
        time.sleep(3)
        assert (is_waiting(lab), run.declined) == (True, [])
        lab.pane.keys("Enter")
        wait((lab.project / "allowed").exists, describe=lab.pane.screen)


def test_on_a_normal_day_the_model_hears_the_same_with_the_mod_as_without(new_lab):
    def day(*flags):
        lab = new_lab("claude").start(channel="mod", connect=False, launch=False)
        assert lab.call("setup", "--yes", *flags).returncode == 0
        lab.launch()
        if not flags:
            lab.await_mod()
        page = f"http://127.0.0.1:{(lab.run / 'port').read_text()}/page"
        for word, tools, key in (
            ("allow", bash("touch made; echo made"), "Enter"),
            ("answer", call("AskUserQuestion", **QUESTION), "Enter"),
            ("fetch", call("WebFetch", url=page, prompt="read"), "Enter"),
            ("refuse", bash("rm made"), "Escape"),
        ):
            lab.queue(when=word, tools=tools)
            lab.say(word)
            lab.await_state("waiting")
            time.sleep(TAKES_KEYS_AFTER)
            lab.pane.keys(key)
            lab.await_state("idle")
        lab.turn("goodbye")
        assert ((lab.project / "made").exists(), "sessionwatch" in lab.pane.screen()) == (True, False)
        heard = json.dumps([(it["texts"], it["tools"]) for it in lab.requests()], indent=0)
        return re.sub(r"127.0.0.1:\d+|lab-\w+|[\da-f-]{36}", "", heard)

    assert day() == day("--no-mod")
