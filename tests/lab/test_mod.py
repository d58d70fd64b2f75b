"""The mod inside the real Claude Code, driven through its channel."""

import json
import os
import shutil
import signal
import time

import psutil
import pytest

from sessionwatch.agents.claude.mod import channel as mod_channel
from sessionwatch.agents.claude.mod import mailbox
from sessionwatch.agents.claude.mod.mailbox import Pulse
from sessionwatch.model.orders import Obstacle
from sessionwatch.system.processes import Process
from tests.lab.lab import bash, usage
from tests.support.mod import connect, deny, order
from tests.support.projects import write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

SKILL = "---\nname: track-session\ndescription: Tracks\n---\ntracked $ARGUMENTS\n"
COMPACT = order("/compact", needs_idle=True)


def settle(lab, channel):
    wait(lambda: channel.look() == (None, None, False), 60, lab.pane.screen)


def gate(lab, name):
    """A tool call that runs until the file is made."""
    return bash(f"touch {lab.run}/{name}.waits; until [ -e {lab.run}/{name} ]; do sleep 0.1; done")


def await_gate(lab, name):
    wait((lab.run / f"{name}.waits").exists, 60, lab.pane.screen)


def ask(agent, heartbeat=None, **fields):
    """An order that the channel would never write."""
    contact = Pulse(agent).contact()
    return contact.mailbox.await_answer(contact.mailbox.post(heartbeat or contact.heartbeat, fields))


def leave(box, name, content, rings=1):
    write(box.folder / f"{name}.order", content)
    (box.folder / "bell").write_text(f"{name}\n" * rings)


def test_words_go_past_whatever_is_in_the_prompt(claude, monkeypatch):
    write(claude.project / ".claude/skills/track-session/SKILL.md", SKILL)
    lab = claude.start(channel="mod", vim=True, in_tmux=False, allow=["Bash", "Agent"])
    agent, channel = connect(lab, monkeypatch, "/track-session save", "/absent")

    def goes(words, heard):
        assert channel.submit(order(words)) == words
        lab.hears(heard)
        settle(lab, channel)

    lab.pane.type("!")
    lab.pane.sees("shell mode")
    goes("no shell runs this", "no shell runs this")
    lab.pane.keys("BSpace")
    lab.pane.loses("shell mode")
    lab.pane.paste("half a thought")
    lab.pane.sees("half a thought", "INSERT")
    lab.pane.keys("Escape")
    lab.pane.loses("INSERT")
    long_note = "! " + "先别改数据库。" * 150
    goes(long_note, long_note)
    goes("/track-session save", "tracked save")
    assert channel.submit(order("/absent save", "save your progress")) == "save your progress"
    lab.hears("save your progress")
    settle(lab, channel)
    assert channel.submit(COMPACT) == "/compact"
    lab.hears("/compact")
    settle(lab, channel)
    assert lab.draft() == "half a thought"

    before = lab.status()["agent"]["session_id"]
    assert channel.submit(order("/clear", needs_idle=True)) == "/clear"
    wait(lambda: lab.status()["agent"]["session_id"] != before)

    agent_call = {"description": "dig", "prompt": "dig in", "subagent_type": "general-purpose"}
    lab.queue(when="delegate", tools=[{"name": "Agent", "input": agent_call}])
    lab.queue(when="dig in", tools=gate(lab, "dug"))
    assert channel.submit(order("delegate")) == "delegate"
    await_gate(lab, "dug")
    wait(lambda: Pulse(agent).contact().heartbeat.turn is None)
    assert channel.interrupt() is Obstacle.NO_TURN
    lab.pane.keys("A", "C-u")
    for key in ("Down", "Down", "Enter"):
        time.sleep(0.5)  # the footer's selection shows only as a colour
        lab.pane.keys(key)
    lab.pane.sees("Message @")
    assert channel.submit(order("for the main agent")) == "for the main agent"
    lab.hears("for the main agent")
    assert not any("for the main agent" in it.read_text() for it in lab.config.rglob("subagents/*.jsonl"))


def test_turns_dialogs_and_stops(claude, monkeypatch):
    lab = claude.start(channel="mod", allow=["Bash(touch /tmp/*)", "Bash(until:*)", "Bash(sleep:*)"])
    agent, channel = connect(lab, monkeypatch)
    client = psutil.Process(agent.pid)

    def sleepers():
        return [it for it in client.children(recursive=True) if Process(it.pid).name() == "sleep"]

    assert channel.interrupt() is Obstacle.NOT_BUSY
    lab.queue(when="wait", tools=bash("sleep 300"))
    lab.say("wait")
    wait(sleepers, 60, lab.pane.screen)
    assert channel.submit(COMPACT) is Obstacle.BUSY
    assert ask(agent, do="say", text="late", joinsTurn=False).result == "busy"
    assert channel.interrupt() is None
    wait(lambda: not sleepers())
    settle(lab, channel)

    lab.queue(when="ask", tools=bash("rm -r docs"))
    lab.say("ask")
    lab.await_state("waiting")
    assert (channel.submit(order("save")), channel.interrupt()) == (Obstacle.DIALOG, Obstacle.DIALOG)
    deny(lab)
    settle(lab, channel)

    # A background command that ends wakes the agent, and that must not count as the user's input.
    background = {"command": "sleep 300", "description": "lab", "run_in_background": True}
    lab.queue(when="serve", tools=[{"name": "Bash", "input": background}])
    lab.turn("serve")
    lab.queue(when="think", stall=60)
    lab.say("think")
    lab.hears("think")
    lab.pane.keys("Escape")
    wait(lambda: channel.look().obstacle is Obstacle.STOPPED_BY_YOU)
    requests = len(lab.requests())
    wait(sleepers)[0].kill()
    wait(lambda: len(lab.requests()) > requests, 60, lab.pane.screen)
    assert channel.submit(order("save")) is Obstacle.STOPPED_BY_YOU
    lab.pane.keys("C-u")
    wait(lab.is_at_empty_prompt)
    lab.turn("go on")
    settle(lab, channel)
    assert lab.heard("save", "late") == []
    assert (lab.project / "docs").exists()


def test_a_hold_and_the_end_of_a_turn(claude, monkeypatch):
    lab = claude.start(channel="mod", allow=["Bash"])
    agent, channel = connect(lab, monkeypatch)
    assert wait(lambda: Pulse(agent).facts().compacts_at) == 83.5
    monkeypatch.setattr(mod_channel, "HOLD_FOR", 600)
    monkeypatch.setattr(mod_channel, "HOLD_RENEWAL", 0)

    def requests_of(word, *steps, percent=90):
        """What the client asks of the API in one turn, whose first reply fills the context."""
        before = len(lab.requests())
        lab.queue(when=word, tools=bash("true"), usage=usage(percent))
        for step in steps:
            lab.queue(**step)
        assert channel.submit(order(word)) == word
        lab.hears(word)
        settle(lab, channel)
        return [request["kind"] for request in lab.requests()[before:]]

    tool, small = {"tools": bash("true")}, {"usage": usage(10)}
    too_long = {"status": 400, "error": "prompt is too long: 1000001 tokens > 1000000 maximum"}
    lab.turn("hello")

    monkeypatch.setattr(mod_channel, "HELD_REQUESTS", 2)
    channel.hold_compaction(True)
    assert requests_of("few", tool, tool, small, small) == ["main", "main", "main", "compact", "main"]
    assert requests_of("held", too_long, small, small) == ["main", "main", "compact", "main"]
    assert requests_of("low", too_long, small, small, percent=30) == ["main", "main", "compact", "main"]
    assert requests_of("brim", small, small, percent=477) == ["main", "compact", "main"]
    monkeypatch.setattr(mod_channel, "HOLD_FOR", 0)
    channel.hold_compaction(True)
    assert requests_of("lapsed", small, small) == ["main", "compact", "main"]

    lab.queue(when="long", tools=gate(lab, "first"), usage=usage(10))
    lab.queue(tools=gate(lab, "second"))
    channel.submit(order("long"))
    await_gate(lab, "first")
    assert channel.submit(order("save", "save now")) == "save now"
    (lab.run / "first").touch()
    await_gate(lab, "second")
    assert lab.heard("save", "save now")[-1] == "save now"
    before = len(lab.requests())
    channel.end_turn()
    ask(agent, do="hold")  # orders are taken in turn, so the one before has been too
    (lab.run / "second").touch()
    settle(lab, channel)
    assert len(lab.requests()) == before
    assert requests_of("next", tool, percent=10) == ["main", "main", "main"]


def test_a_hold_knows_of_an_earlier_threshold(claude, monkeypatch):
    lab = claude.start(
        channel="mod", allow=["Bash"], settings={"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}}
    )
    _, channel = connect(lab, monkeypatch)
    monkeypatch.setattr(mod_channel, "HOLD_FOR", 600)
    lab.turn("hello")
    wait(lambda: lab.status()["gauges"]["ctx"]["compacts_at"] == 45)
    channel.hold_compaction(True)
    lab.queue(when="held", tools=bash("true"), usage=usage(50))
    for word in ("held", "released"):
        assert channel.submit(order(word)) == word
        wait(lambda: len(lab.requests()) >= 3)
        settle(lab, channel)
        assert ("/compact" in lab.heard()) == (word == "released")
        channel.hold_compaction(False)


def test_an_older_client_ignores_the_mod_and_gets_keys(new_lab):
    lab = new_lab("claude", "2.1.240").start(channel="mod")
    assert lab.call("send", "save").returncode == 0
    lab.hears("save")
    assert lab.status()["agent"]["channel"] == "keys"
    assert "too old for the mod" in lab.call("doctor").stdout


def test_a_mod_with_no_mailbox_leaves_the_client_working(claude):
    lab = claude.start(channel="mod", launch=False, allow=["Bash"])
    write(lab.home / ".local/state/sessionwatch/v1/mail", "a file where the mailboxes belong")
    lab.launch()
    lab.turn("hello")
    lab.queue(when="work", tools=bash("touch worked"), usage=usage(90))
    lab.queue(usage=usage(10))
    lab.turn("work")
    lab.hears("/compact")
    assert ((lab.project / "worked").exists(), lab.status()["agent"]["channel"]) == (True, "keys")
    assert "sessionwatch" not in lab.pane.screen()


def test_an_order_runs_at_most_once_and_only_where_it_was_meant(claude, monkeypatch):
    lab = claude.start(channel="mod")
    agent, channel = connect(lab, monkeypatch)
    pulse = Pulse(agent)
    first = pulse.contact()
    assert channel.submit(order("once")) == "once"
    settle(lab, channel)
    assert channel.submit(COMPACT) == "/compact"
    lab.hears("/compact")
    settle(lab, channel)
    first.mailbox.put("commands", ["model"])  # where the first release's mod kept its list
    assert ask(agent, do="run", command="model", args="opus") == ("refused", "not allowed")
    assert ask(agent, do="eval") == ("refused", "unknown order")
    with monkeypatch.context() as patch:
        patch.setattr(mailbox, "COLLECT_TIMEOUT", -1)
        name = first.mailbox.post(first.heartbeat, {"do": "say", "text": "expired"})
    assert first.mailbox.await_answer(name).result == "expired"
    leave(first.mailbox, "1", '{"do": "sa')
    twice = {"do": "say", "text": "rung twice", "load": first.heartbeat.load, "expires": 1e14}
    leave(first.mailbox, "2", json.dumps(twice), rings=2)
    lab.hears("rung twice")
    settle(lab, channel)

    source = lab.config / "skills/sessionwatch/hooks/listener.js"
    source.write_text(source.read_text().replace("HEARTBEAT_MS = 15000", "HEARTBEAT_MS = 1000"))
    assert "outdated" in lab.call("doctor").stdout
    lab.say("/reload-plugins")
    wait(lambda: (contact := pulse.contact()) and contact.heartbeat.load != first.heartbeat.load, 60)
    assert ask(agent, first.heartbeat, do="say", text="earlier load").result == "expired"

    shutil.rmtree(first.mailbox.folder.parent)
    assert pulse.facts() is None
    wait(pulse.facts, 60)

    lab.pane.keys("Left")
    wait(lambda: (contact := pulse.contact()) and contact.session.pid != agent.pid, 60, lab.pane.screen)
    settle(lab, channel)
    assert channel.submit(order("parked")) == "parked"
    lab.hears("parked")
    assert lab.heard("once", "expired", "earlier load", "rung twice", "parked") == [
        "once",
        "/compact",
        "rung twice",
        "parked",
    ]


def test_a_killed_client_leaves_nothing_behind_for_the_next(claude, monkeypatch):
    lab = claude.start(channel="mod")
    agent, channel = connect(lab, monkeypatch)
    lab.turn("hello")
    contact = Pulse(agent).contact()
    listeners = psutil.Process(agent.pid).children(recursive=True)
    names = {Process(it.pid).name() for it in listeners}
    left = {"do": "say", "text": "left", "load": contact.heartbeat.load, "expires": 1e14}
    os.kill(agent.pid, signal.SIGKILL)
    assert {"sh", "cat"} <= names
    wait(lambda: not any(Process(it.pid).is_alive() for it in listeners))
    wait(lambda: channel.submit(order("save")) is Obstacle.GONE)

    lab.pane = lab.shell()
    lab.launch("--resume", contact.session.session_id)
    agent, channel = connect(lab, monkeypatch)
    # As if the new client had been given the same pid.
    leave(Pulse(agent).contact().mailbox, "0", json.dumps(left))
    assert channel.submit(order("resumed")) == "resumed"
    lab.hears("resumed")
    assert lab.heard("left", "save") == []
