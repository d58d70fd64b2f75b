"""The channel's half of the mailbox. The test plays the mod; tests/lab has the real one."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessionwatch.agents.claude.mod import mailbox
from sessionwatch.agents.claude.mod import mailbox as pulse
from sessionwatch.agents.registry import DRIVERS, direct_channel, find_agents, needs_setup
from sessionwatch.config.values import Settings
from sessionwatch.model.orders import Obstacle
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.tasks.locate import Scope
from tests.support.claude import Conversation
from tests.support.mod import PlayedMod, order
from tests.support.terminal import wait


@pytest.fixture
def conversation(tmp_path):
    return Conversation(tmp_path).run()


@pytest.fixture
def agent(conversation):
    return find_agents([])[0]


@pytest.fixture
def mod():
    with PlayedMod() as played:
        yield played


@pytest.fixture
def channel(agent):
    return direct_channel(agent, ["/track-session save"])


def exchange(call, mod, *receipts):
    """What the call returns, and the orders that it left."""
    with ThreadPoolExecutor() as pool:
        result = pool.submit(call)
        orders = [mod.answer(receipt) for receipt in receipts]
        return result.result(), orders


def test_only_some_agents_have_these_capabilities(agent, channel):
    other = agent._replace(kind="codex")
    assert (direct_channel(other, []), DRIVERS["codex"].open_probe(other), needs_setup("codex")) == (
        None,
        None,
        False,
    )
    assert needs_setup(agent.kind)


def test_an_order_names_its_target_and_expiry_and_leaves_no_trace(channel, mod):
    result, (sent,) = exchange(lambda: channel.submit(order("a\x1b[31m\nnote")), mod, {"result": "done"})
    assert time.time() < sent.pop("expires") / 1000 + 60 < time.time() + 120
    assert (result, sent) == ("a note", {"do": "say", "text": "a note", "joinsTurn": False, "load": "one"})
    assert sorted(os.listdir(mod.folder)) == ["bell", "heartbeat"]


def test_it_runs_only_its_own_commands_and_the_wording_s(channel, mod):
    assert {channel.submit(order(text)) for text in ("/model opus", "/track", "/", " ")} == {
        Obstacle.UNSAFE_TEXT
    }
    _, (sent,) = exchange(lambda: channel.submit(order("/track-session start")), mod, {"result": "done"})
    assert (sent["command"], sent["args"]) == ("track-session", "start")
    assert not (mod.folder / "commands").exists()
    mod.beat(revision=None)  # the first mod has no list of its own
    exchange(lambda: channel.submit(order("/compact")), mod, {"result": "done"})
    assert json.loads((mod.folder / "commands").read_text()) == ["clear", "compact", "track-session"]


def test_a_turn_that_has_just_begun_is_joined_unless_the_order_needs_idle(channel, mod):
    busy, done = {"result": "busy"}, {"result": "done"}
    result, orders = exchange(lambda: channel.submit(order("save", "save now")), mod, busy, done)
    assert (result, [it["joinsTurn"] for it in orders]) == ("save now", [False, True])
    assert exchange(lambda: channel.submit(order("/compact", needs_idle=True)), mod, busy)[0] is Obstacle.BUSY


@pytest.mark.parametrize(
    ("receipt", "obstacle"),
    [
        ({"result": "refused", "reason": "a hook blocked it"}, Obstacle.REFUSED),
        ({"result": "refused", "reason": "the session was stopped and nobody..."}, Obstacle.STOPPED_BY_YOU),
        ({"result": "expired"}, Obstacle.NOT_COLLECTED),
        ({"result": "something new"}, Obstacle.NO_RECEIPT),
        ([], Obstacle.NO_RECEIPT),
    ],
)
def test_each_receipt_has_its_outcome(channel, mod, receipt, obstacle):
    assert exchange(lambda: channel.submit(order("save")), mod, receipt)[0] is obstacle


def test_an_order_that_is_not_collected_is_withdrawn(channel, mod, monkeypatch):
    monkeypatch.setattr(mailbox, "COLLECT_TIMEOUT", 0.01)
    assert channel.submit(order("save")) is Obstacle.NOT_COLLECTED
    assert mod.orders() == []


def test_a_mod_that_dies_with_an_order_in_hand_leaves_its_outcome_unknown(channel, mod):
    with ThreadPoolExecutor() as pool:
        result = pool.submit(channel.submit, order("save"))
        mod.take()
        mod.close()
        assert result.result() is Obstacle.NO_RECEIPT


@pytest.mark.parametrize(
    ("status", "heartbeat", "obstacle"),
    [
        ("waiting", {}, Obstacle.DIALOG),
        ("something new", {}, Obstacle.UNKNOWN_STATE),
        ("idle", {"isStopped": True}, Obstacle.STOPPED_BY_YOU),
        ("busy", {}, Obstacle.BUSY),
        ("idle", {"turn": "t"}, Obstacle.BUSY),
        ("idle", {"protocol": 2}, Obstacle.UNKNOWN_STATE),
    ],
)
def test_nothing_is_posted_past_an_obstacle(conversation, channel, mod, status, heartbeat, obstacle):
    conversation.run(status)
    mod.beat(**heartbeat)
    compact = order("/compact", needs_idle=True)
    assert (channel.inspect(compact).obstacle, channel.submit(compact)) == (obstacle, obstacle)
    assert mod.orders() == []


def test_a_suspended_or_dead_client_is_gone(conversation, agent):
    with subprocess.Popen(["sleep", "60"]) as client, PlayedMod(client.pid):
        conversation.run(pid=client.pid)
        channel = direct_channel(agent._replace(pid=client.pid), [])
        before = channel.look().obstacle
        try:
            client.send_signal(signal.SIGSTOP)
            wait(lambda: channel.look().obstacle is Obstacle.GONE)
        finally:
            client.kill()
    assert (before, channel.look().obstacle) == (None, Obstacle.GONE)


def test_a_turn_can_be_interrupted_even_after_a_stop(channel, mod):
    mod.beat(turn="t", isStopped=True)
    result, (sent,) = exchange(channel.interrupt, mod, {"result": "done"})
    assert (result, sent["do"], sent["turn"]) == (None, "abort", "t")


def test_a_hold_is_renewed_sparingly_and_released_once(channel, mod, monkeypatch):
    monkeypatch.setattr("sessionwatch.agents.claude.mod.channel.HOLD_RENEWAL", 600)
    for is_held in (False, True, True, False, False):
        channel.hold_compaction(is_held)
    channel.end_turn()  # none is running
    hold, release = (json.loads(path.read_text()) for path in mod.orders())
    assert (hold["belowTokens"], hold["requests"], release["until"]) == (950_000, 20, 0)
    assert hold["until"] < (time.time() + 60) * 1000


@pytest.mark.parametrize("spoil", ["mode", "parent's mode", "owner", "link", "no listener", "no pipe"])
def test_only_a_private_mailbox_with_a_listener_counts(agent, mod, monkeypatch, spoil):
    assert DRIVERS["claude"].open_probe(agent).facts().compacts_at == 83.5
    match spoil:
        case "mode":
            mod.folder.chmod(0o730)
        case "parent's mode":
            mod.folder.parent.chmod(0o707)
        case "owner":
            monkeypatch.setattr(os, "getuid", lambda: mod.folder.stat().st_uid + 1)
        case "link":
            mod.folder.symlink_to(mod.folder.rename(mod.folder.with_name("elsewhere")))
        case "no listener":
            mod.close()
        case "no pipe":
            (mod.folder / "bell").unlink()
            (mod.folder / "bell").touch()
    assert DRIVERS["claude"].open_probe(agent).facts() is None


def test_on_a_full_disk_the_mod_gives_way_to_the_keys(agent, mod, monkeypatch):
    assert DRIVERS["claude"].open_probe(agent).facts()
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result((4096, 4096, 100, 0, 0, 9, 9, 9, 0, 255)))
    assert DRIVERS["claude"].open_probe(agent).facts() is None


def test_an_old_heartbeat_is_dead_unless_it_was_fresh_a_moment_ago(agent, mod, monkeypatch):
    watching = DRIVERS["claude"].open_probe(agent)
    assert watching.facts()
    os.utime(mod.folder / "heartbeat", (0, time.time() - 3600))
    assert (bool(watching.facts()), DRIVERS["claude"].open_probe(agent).facts()) == (True, None)
    monkeypatch.setattr(pulse, "GRACE", 0)
    assert watching.facts() is None


@pytest.mark.parametrize("fields", [{"threshold": None}, {"scale": 0}, {"threshold": 1e9}, {"scale": "x"}])
def test_an_impossible_threshold_is_unknown(agent, mod, fields):
    mod.beat(**fields)
    assert DRIVERS["claude"].open_probe(agent).facts().compacts_at is None


@pytest.mark.parametrize("keys_only", [False, True])
def test_the_monitor_knows_the_channel_and_does_not_watch_its_heartbeat(conversation, mod, keys_only):
    conversation.report(40)
    monitor = Monitor(Scope(conversation.project), Settings(keys_only=keys_only))
    snapshot = monitor.settled_snapshot(time.time())
    assert snapshot.channel == (None if keys_only else "mod")
    assert (snapshot.ctx.reading.percent, snapshot.ctx.reading.compacts_at) == (40, 83.5)
    assert not monitor.sources & {mod.folder, mod.folder / "heartbeat"}


def test_a_command_that_the_mod_may_not_run_goes_as_its_sentence(channel, mod):
    receipts = {"result": "refused", "reason": "not allowed"}, {"result": "done"}
    result, _ = exchange(lambda: channel.submit(order("/track-session save", "save now")), mod, *receipts)
    assert result == "save now"


def test_guidance_is_written_once_until_its_words_change(channel, mod):
    path = mod.folder / "guidance"
    channel.guide_compactions("keep T1", "reread TODO.md")
    assert json.loads(path.read_text())["afterwards"] == "reread TODO.md"
    path.unlink()
    channel.guide_compactions("keep T1", "reread TODO.md")
    assert not path.exists()
    channel.guide_compactions("keep T2", "reread TODO.md")
    assert json.loads(path.read_text())["instructions"] == "keep T2"


def test_the_first_mod_is_not_asked_to_keep_a_note(channel, mod):
    mod.beat(revision=None)
