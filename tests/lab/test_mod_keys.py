"""The monitor's keys and `send` with the mod as their channel."""

import json
from functools import partial

import pytest

from tests.lab import test_claude_keys as on_keys
from tests.lab.lab import bash
from tests.support.mod import deny
from tests.support.terminal import wait

pytestmark = pytest.mark.agents


@pytest.fixture
def claude(claude):
    def start(plain_start, **options):
        plain_start(channel="mod", **options).await_mod()
        return claude

    claude.start = partial(start, claude.start)
    return claude


def senders(lab):
    """Who the transcript says sent each prompt."""
    lines = [line for it in lab.config.glob("projects/*/*.jsonl") for line in it.read_text().splitlines()]
    entries = (it.get("attachment", it) for it in map(json.loads, lines))
    return [
        it["origin"]["kind"] for it in entries if it["type"] in ("user", "queued_command") and "origin" in it
    ]


@pytest.mark.parametrize(
    "test",
    [
        on_keys.test_at_a_real_desk_the_gauges_show_and_the_keys_arrive,
        on_keys.test_keys_reach_the_model_mid_turn,
    ],
)
def test_what_keys_do_the_mod_does(claude, test):
    test(claude)
    assert "plugin" in senders(claude)


def test_with_no_tmux_and_a_draft_every_key_works(claude):
    monitor = claude.start(in_tmux=False, allow=["Bash(sleep:*)"]).monitor()
    assert claude.call("doctor").returncode == 0, claude.call("doctor").stdout
    claude.queue(tools=bash("touch approved"))
    claude.say("go")
    monitor.sees("waiting for your answer")
    for action in ("save", "interrupt", "cycle"):
        refused = claude.call("send", action)
        assert (refused.returncode, "a dialog is open" in refused.stderr) == (1, True)
    monitor.keys("s")
    monitor.sees("save is waiting: a dialog is open")
    deny(claude)
    monitor.sees("save delivered", "idle")

    claude.pane.type("half typed")
    claude.queue(when="continue", tools=bash("sleep 300"))
    assert claude.call("send", "continue").returncode == 0
    monitor.sees("sleep 300")
    monitor.keys("X")
    monitor.sees("idle")
    monitor.keys("x")
    monitor.sees("stop delivered")
    assert claude.heard("save", "continue", "stop") == ["save", "continue", "stop"]
    assert (claude.draft(), (claude.project / "approved").exists()) == ("half typed", False)


def test_after_the_user_s_escape_only_tmux_can_carry_a_key(claude):
    claude.start(allow=["Bash"])
    claude.queue(tools=bash("touch began; sleep 300"))
    claude.say("work")
    wait((claude.project / "began").exists, 60)
    claude.pane.keys("Escape")
    claude.await_state("idle")
    outside = claude.server.call("send", "save", folder=claude.project)
    assert (outside.returncode, "stopped by you" in outside.stderr) == (1, True)
    assert claude.call("send", "save").returncode == 0
    claude.await_state("idle")
    assert claude.server.call("send", "stop", folder=claude.project).returncode == 0
    assert (claude.heard("save", "stop"), senders(claude)) == (["save", "stop"], ["human", "human", "plugin"])
